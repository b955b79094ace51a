"""The results of a study that may not be finished."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path

import pandas as pd

from dpsize_lib.analysis.by_epsilon import by_epsilon
from dpsize_lib.analysis.measure_rows import measure_frame
from dpsize_lib.analysis.measures import scores_and_measures
from dpsize_lib.analysis.selection import at_largest_size
from dpsize_lib.analysis.synthetic import refuted_by_membership, synthetic_measures
from dpsize_lib.analysis.trade_offs import refuted_by_linkage
from dpsize_lib.config import number_label
from dpsize_lib.disk.storage import read_csv, read_frame, read_frames, read_record
from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs.measuring import score_dataset
from dpsize_lib.jobs.rewriting import mechanism_needs
from dpsize_lib.jobs.summaries import inspection_files
from dpsize_lib.jobs.synthesis import score_synthetic
from dpsize_lib.mechanisms.baselines.scrub import ScrubSettings
from dpsize_lib.report.tables.audit import audit_power_by_variant, audit_verdict_by_variant, refuted_variants
from dpsize_lib.report.whole_file import whole_file_attacks
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.store.receipts import read_receipt
from dpsize_lib.study.layout import Study
from dpsize_lib.study.variants import Variant


class Results:
    """The scores, tables and audits of a study, read from its current files alone."""

    def __init__(self, study: Study, current_files: Collection[Path]) -> None:
        self.study = study
        self._current_files = set(current_files)
        scores = []
        measures = []
        for dataset in study.selected:
            if tables := self._scores_and_measures(dataset):
                scores.append(tables[0])
                measures.append(tables[1])
        synthetic = [self._synthetic_measures(dataset) for dataset in study.selected]
        finished = [frame for frame in synthetic if frame is not None]
        self.synthetic = pd.concat(finished or [measure_frame([], "")], ignore_index=True)
        """The measures of the synthesizers. `measures` has those of the originals and of the rewriters."""
        if not scores:
            raise DpsizeError(
                f"No size of any variant in {study.results} is finished. `dpsize status` says what is."
            )
        self.scores = pd.concat([frame for frame in scores if len(frame)] or scores, ignore_index=True)
        self.measures = pd.concat(measures, ignore_index=True)

    def has(self, *files: str) -> bool:
        """Tell whether all these files are finished and current."""
        return self._current_files.issuperset(map(Path, files))

    def _finished_inputs(self, dataset: str) -> list[str]:
        """Return the files of each variant and size that has all its fits, and all of the baseline's."""
        study = self.study
        files = []
        for size in study.sizes:
            baseline = study.baseline_files(dataset, size)
            if not self.has(*baseline):
                continue
            if self._finished_synthetic(dataset, size):
                files += [study.dataset_file(dataset), *baseline]
            for variant in study.rewriters_of([dataset]):
                fits = study.fit_files(dataset, variant.name, size) or [
                    study.ranks_file(dataset, variant.name, size)
                ]
                if not self.has(*fits):
                    continue
                files += [
                    study.dataset_file(dataset),
                    study.texts_file(dataset, variant.name),
                    *baseline,
                    *fits,
                ]
                for name in (ORIGINAL, variant.name):
                    files += [file for file in study.attack_files(dataset, name, size) if self.has(file)]
        return list(dict.fromkeys(files))

    def _finished_synthetic(self, dataset: str, size: str) -> list[str]:
        """Return the outcomes of each synthesizer that is finished at this size, as the baseline is."""
        files = []
        for variant in self.study.synthesizers_of([dataset]):
            outcomes = self.study.synthetic_outcome_files(dataset, variant.name, size)
            if self.has(*outcomes, *self.study.baseline_files(dataset, size)):
                files += outcomes
        return files

    def _synthetic_measures(self, dataset: str) -> pd.DataFrame | None:
        """Return the stored measures of the dataset's synthesizers, or those of the part that is finished."""
        stored = self.study.file("synthetic_measures", dataset=dataset)
        if self.has(stored):
            return read_frame(Path(stored))
        files = [file for size in self.study.sizes for file in self._finished_synthetic(dataset, size)]
        if not files:
            return None
        paths = list(map(Path, [self.study.dataset_file(dataset), *files]))
        return synthetic_measures(paths, score_synthetic(self.study, dataset).settings)

    @property
    def datasets(self) -> list[str]:
        """The datasets of which some variant is finished at some size."""
        return [dataset for dataset in self.study.selected if self.variants_of(dataset)]

    @property
    def has_rewrites(self) -> bool:
        """Whether any rewriter is finished at some size."""
        return bool((self.measures["variant"] != ORIGINAL).any())

    @cached_property
    def _measures_by_variant(self) -> dict[tuple[str, str], pd.DataFrame]:
        """The measures of each dataset and variant, of which the report asks many times."""
        keys = ["dataset", "variant"]
        return dict([*self.measures.groupby(keys), *self.synthetic.groupby(keys)])

    def measures_of(self, dataset: str, variant: str) -> pd.DataFrame:
        """Return the measures of one variant of a dataset, at all sizes."""
        measures = self._measures_by_variant.get((dataset, variant))
        return self.measures.iloc[:0] if measures is None else measures

    def largest_size(self, dataset: str, variant: str) -> str:
        """Return the largest size at which a variant is finished, as it stands in the names of files."""
        return number_label(at_largest_size(self.measures_of(dataset, variant))["split"].iloc[0])

    def stated_guarantee(self, dataset: str, variant: str) -> str:
        """Return the variant's guarantee in the words that the study recorded."""
        path = self.study.texts_file(dataset, variant)
        if self.study.is_synthetic(variant):
            size = self.largest_size(dataset, variant)
            path = self.study.file("synthetic_outcomes", dataset=dataset, variant=variant, size=size)
        return read_record(Path(path))["guarantee"]["statement"]

    def _scores_and_measures(self, dataset: str) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        """Return the dataset's stored scores and measures, or else those of the part that is finished."""
        scores_file = self.study.file("scores", dataset=dataset)
        if self.has(scores_file):
            return read_frame(Path(scores_file)), read_frame(
                Path(self.study.file("measures", dataset=dataset))
            )
        paths = list(map(Path, self._finished_inputs(dataset)))
        if not paths:
            return None
        return scores_and_measures(paths, score_dataset(self.study, dataset).settings)

    def table(self, name: str) -> pd.DataFrame | None:
        """Return one of the study's own tables, or None unless it is current."""
        path = self.study.table_file(name)
        if not self.has(path):
            return None
        text_columns = ["dataset", "variant", "unit"]
        return read_csv(Path(path), text_columns).fillna(dict.fromkeys(text_columns, ""))

    def _has_audit(self, variant: Variant) -> bool:
        """Tell whether the variant's present mechanism has been audited, under whatever audit settings.

        A refutation stands until the mechanism changes. Only a current audit counts in a variant's favour.
        """
        path = self.study.audit_file(variant)
        if self.has(path):
            return True
        receipt = read_receipt(path, self.study.config.results)
        if receipt is None or not Path(path).exists():
            return False
        needs = mechanism_needs(self.study, variant)
        return needs.settings.items() <= receipt.settings.items() and needs.sources == receipt.sources

    @cached_property
    def audits(self) -> pd.DataFrame | None:
        """Return the checks of all audits, or None if there are none."""
        audited = [variant for variant in self.study.auditable() if self._has_audit(variant)]
        if not audited:
            return None
        return read_frames([Path(self.study.audit_file(variant)) for variant in audited])

    def statement(self, dataset: str, variant: str) -> str:
        """Return the variant's guarantee, and what the audit made of it."""
        guarantee = self.stated_guarantee(dataset, variant)
        if variant in refuted_by_membership(self.synthetic):
            return f"{guarantee} REFUTED: more members were told than it allows."
        if variant in refuted_by_linkage(self.measures):
            return f"{guarantee} REFUTED: more rewrites were linked than it allows."
        if self.audits is None or variant not in audit_verdict_by_variant(self.audits):
            return f"{guarantee} Audit: not run."
        verdict = audit_verdict_by_variant(self.audits)[variant]
        power = audit_power_by_variant(self.audits).get(variant, "")
        return f"{guarantee} Audit: {verdict}. {power}".strip()

    def cosines(self) -> dict[tuple[str, str], float]:
        """Return the mean cosine between a text and its rewrite, by dataset and variant."""
        table = self.table("fidelity")
        if table is not None:
            return table.set_index(["dataset", "variant"])["cosine"].to_dict()
        cosines = {}
        for dataset in self.study.selected:
            for variant in self.study.rewriters_of([dataset]):
                path = self.study.file("fidelity", dataset=dataset, variant=variant.name)
                if self.has(path):
                    cosines[dataset, variant.name] = read_frame(Path(path))["cosine"].item()
        return cosines

    @cached_property
    def whole_file_attacks(self) -> pd.DataFrame:
        """What the finished attacks on whole files found."""
        return whole_file_attacks(Path(file) for file in inspection_files(self.study) if self.has(file))

    def by_epsilon(self) -> pd.DataFrame:
        """Return each variant's utility and risks beside its true epsilon."""
        scrubs = [
            name
            for name, variant in self.study.variants.items()
            if isinstance(variant.settings, ScrubSettings)
        ]
        guarantees = self.table("guarantees")
        whole_file = self.whole_file_attacks
        return by_epsilon(self.measures, guarantees, self.cosines(), self.refuted, scrubs, whole_file)

    def variants_of(self, dataset: str) -> list[str]:
        """Return the dataset's variants of which some size is finished."""
        names = [variant.name for variant in self.study.variants_of([dataset])]
        return [name for name in names if not self.measures_of(dataset, name).empty]

    def _pending_by_size(self, dataset: str, variant: str) -> list[str]:
        """Return the attacks on the variant's samples that are not finished at every size."""
        study = self.study
        pending = []
        fits = []
        for size in study.sizes:
            fits += study.fit_files(dataset, ORIGINAL, size) + study.fit_files(dataset, variant, size)
        if not self.has(*fits):
            pending.append("the attackers of some sizes")
        for attack in study.config.attacks:
            if not all(
                self.has(*study.attack_files(dataset, variant, size, [attack])) for size in study.sizes
            ):
                pending.append(attack)
        return pending

    def pending_attacks(self, dataset: str, variant: str) -> list[str]:
        """Return the attacks that the study asks for and has not finished."""
        if self.study.is_synthetic(variant):
            sizes = self.study.synthetic_sizes(self.study.variants[variant])
            is_finished = self.measures_of(dataset, variant)["split"].nunique() == len(sizes)
            return [] if is_finished else ["the attacks at some sizes"]
        pending = []
        if not self.has(*self.study.score_files([dataset])):
            pending += self._pending_by_size(dataset, variant)
        is_control = self.study.variants[variant].settings.control
        if not is_control and not self.has(self.study.inspection_file(dataset, variant)):
            pending.append("the attacks on the whole file")
        return pending

    def passed_audit(self, variant: str) -> bool:
        """Tell whether a current audit, which could have refuted the guarantee, did not."""
        if self.audits is None or not self.has(self.study.audit_file(self.study.variants[variant])):
            return False
        return audit_verdict_by_variant(self.audits).get(variant) == "not refuted"

    def is_refuted(self, variant: str) -> bool:
        """Tell whether the audit or an attack has refuted the variant's guarantee."""
        by_attacks = [*refuted_by_linkage(self.measures), *refuted_by_membership(self.synthetic)]
        return variant in self.refuted or variant in by_attacks

    @property
    def refuted(self) -> list[str]:
        """Return the variants whose guarantee the audit has refuted."""
        return [] if self.audits is None else refuted_variants(self.audits)
