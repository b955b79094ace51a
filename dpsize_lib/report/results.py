"""The results of a study that may not be finished."""

from collections.abc import Collection
from functools import cached_property
from itertools import chain
from json import loads
from pathlib import Path

import pandas as pd

from dpsize_lib.analysis.by_epsilon import by_epsilon
from dpsize_lib.analysis.measures import scores_and_measures
from dpsize_lib.analysis.trade_offs import above_ceiling
from dpsize_lib.disk.storage import read_csv, read_frame, read_frames, read_record
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.baselines.scrub import ScrubSettings
from dpsize_lib.report.tables.audit import power_of_each, refuted_variants, verdict_of_each
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.study.jobs import Study
from dpsize_lib.study.variants import Variant, describe


class Results:
    def __init__(self, study: Study, finished: Collection[Path]) -> None:
        """Only the `finished` files are read, since others may be stale."""
        self.study, self._finished = study, set(finished)
        found = [both for name in study.selected if (both := self._dataset(name))]
        if not found:
            raise DpsizeError(
                f"No size of any variant in {study.results} is finished. `dpsize status` says what is."
            )
        self.scores, self.measures = (pd.concat(side, ignore_index=True) for side in zip(*found, strict=True))

    def has(self, *files: str) -> bool:
        """Tell whether all these files are finished and current."""
        return self._finished.issuperset(map(Path, files))

    def _finished_inputs(self, name: str) -> list[str]:
        """Of each variant and size whose fits are all there, as are those on original text."""
        study, files = self.study, []
        for size in study.sizes:
            baseline = study.baseline_files(name, size)
            for variant in study.variants_of([name]) if self.has(*baseline) else ():
                fits = study.fit_files(name, variant.name, size) or [
                    study.ranks_file(name, variant.name, size)
                ]
                if self.has(*fits):
                    texts = [study.texts_file(name, one) for one in (ORIGINAL, variant.name)]
                    files += [
                        *texts,
                        *baseline,
                        *fits,
                        *filter(self.has, study.attack_files(name, ORIGINAL, size)),
                        *filter(self.has, study.attack_files(name, variant.name, size)),
                    ]
        return list(dict.fromkeys(files))

    def _dataset(self, name: str) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        if self.has(*self.study.score_files([name])):
            [scores], [measures] = self.study.score_files([name]), self.study.measure_files([name])
            return read_frame(Path(scores)), read_frame(Path(measures))
        paths = list(map(Path, self._finished_inputs(name)))
        return scores_and_measures(paths, loads(self.study.score_settings(name))) if paths else None

    def table(self, name: str) -> pd.DataFrame | None:
        path = f"{self.study.results}/tables/{self.study.table_name(name)}.csv"
        if not self.has(path):
            return None
        names = ["dataset", "variant", "unit"]
        return read_csv(Path(path), names).fillna(dict.fromkeys(names, ""))

    def _audited(self, variant: Variant) -> bool:
        """A verdict stands as long as the mechanism does, even if the audit's own settings have changed."""
        if not (path := Path(self.study.audit_file(variant))).exists():
            return False
        return describe(self.study.config, variant).items() <= read_record(path)["settings"].items()

    @cached_property
    def audits(self) -> pd.DataFrame | None:
        files = [Path(self.study.audit_file(one)) for one in self.study.auditable() if self._audited(one)]
        return read_frames(files) if files else None

    def statement(self, dataset: str, variant: str) -> str:
        """Its guarantee, and what the audit made of it."""
        stated = read_record(Path(self.study.texts_file(dataset, variant)))["guarantee"]["statement"]
        if variant in above_ceiling(self.measures):
            return f"{stated} REFUTED: more rewrites were linked than it allows."
        if self.audits is None or variant not in (verdicts := verdict_of_each(self.audits)):
            return f"{stated} Audit: not run."
        return f"{stated} Audit: {verdicts[variant]}. {power_of_each(self.audits).get(variant, '')}".strip()

    def _lines(self) -> list[tuple[str, str]]:
        return [(name, one.name) for name in self.study.selected for one in self.study.variants_of([name])]

    def cosines(self) -> dict[tuple[str, str], float]:
        """By dataset and variant, the mean cosine between a text and its rewrite."""
        if (table := self.table("fidelity")) is not None:
            return table.set_index(["dataset", "variant"])["cosine"].to_dict()
        files = {
            line: self.study.file("fidelity", dataset=line[0], variant=line[1]) for line in self._lines()
        }
        return {
            line: read_frame(Path(file))["cosine"].item() for line, file in files.items() if self.has(file)
        }

    def by_epsilon(self) -> pd.DataFrame:
        scrubs = [
            name for name, one in self.study.variants.items() if isinstance(one.settings, ScrubSettings)
        ]
        return by_epsilon(self.measures, self.table("guarantees"), self.cosines(), self.refuted, scrubs)

    def variants_of(self, dataset: str) -> list[str]:
        """Return the rewritten variants of which some size is finished."""
        names = self.measures.loc[self.measures["dataset"] == dataset, "variant"].unique()
        return [name for name in names if name != ORIGINAL]

    def pending_attacks(self, dataset: str, variant: str) -> list[str]:
        """Return the attacks that the study asks for and has not finished."""
        study, pending = self.study, list[str]()
        if not self.has(*study.score_files([dataset])):
            fits = (
                study.fit_files(dataset, one, size) for one in (ORIGINAL, variant) for size in study.sizes
            )
            if not self.has(*chain(*fits)):
                pending.append("the attackers of some sizes")
            for name in study.config.attacks:
                outcomes = (study.attack_files(dataset, variant, size, [name]) for size in study.sizes)
                if not self.has(*chain(*outcomes)):
                    pending.append(name)
        if not (
            study.variants[variant].settings.control or self.has(study.inspection_file(dataset, variant))
        ):
            pending.append("the attacks on the whole file")
        return pending

    def passed_audit(self, variant: str) -> bool:
        """Tell whether a current audit, which could have refuted the guarantee, did not."""
        is_current = self.has(self.study.audit_file(self.study.variants[variant]))
        return (
            is_current
            and self.audits is not None
            and verdict_of_each(self.audits).get(variant) == "not refuted"
        )

    def is_refuted(self, variant: str) -> bool:
        """By the audit, or by linkage."""
        return variant in (*self.refuted, *above_ceiling(self.measures))

    @property
    def refuted(self) -> list[str]:
        return [] if self.audits is None else refuted_variants(self.audits)
