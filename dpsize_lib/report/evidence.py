"""Gathering, from a study's results and the ledger, the evidence on which a verdict rests."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from dpsize_lib.analysis.flags import split_flags, variant_flags
from dpsize_lib.analysis.lengths import SUFFIX
from dpsize_lib.analysis.repeats import stretched_over
from dpsize_lib.analysis.selection import MeasureRow, at_largest_size, by_metric, select
from dpsize_lib.corpora.computed_labels import label_rule
from dpsize_lib.disk.storage import count_rows, read_frame, read_record
from dpsize_lib.errors import DpsizeError
from dpsize_lib.inspection.columns import combinations, kept_columns, label_name, usual_columns
from dpsize_lib.inspection.readings import group_reading, with_lead
from dpsize_lib.inspection.stored import Inspection
from dpsize_lib.jobs import measuring
from dpsize_lib.jobs.synthesis import summary_file
from dpsize_lib.ledger.account import Account
from dpsize_lib.report.results import Results
from dpsize_lib.runtime.job import Job
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.verdict.evidence import Evidence, KeptColumns, Loss, Reading, SyntheticFacts
from dpsize_lib.verdict.repeats import least_favourable

logger = logging.getLogger(__name__)
_NOT_INSPECTED = Inspection({}, repeats=math.nan, validation_rows=0, label_classes=0)


def _reading(row: MeasureRow, about: str = "") -> Reading:
    """Return a measure as a reading, with its lead over a guess if that was measured."""
    reading = Reading(row.value, row.low, row.high, row.chance, about=about)
    if math.isnan(row.advantage_low):
        return reading
    return with_lead(reading, row.chance, row.advantage_low, row.advantage_high)


def _readings(measures: pd.DataFrame, metric: str, about: str = "") -> list[Reading]:
    """Return a reading for each size at which a metric was measured."""
    return [_reading(row, about) for row in select(measures, metric).itertuples()]


def _readings_by_length(measures: pd.DataFrame, metric: str) -> Iterator[Reading]:
    """Yield each group of lengths at the size where the attack does best on it."""
    groups = select(measures, metric + SUFFIX).dropna(subset="value").sort_values("value", ascending=False)
    for row in groups.drop_duplicates("group").itertuples():
        yield group_reading(_reading(row), row.group, row.units)


def _inspected(inspection: Inspection, name: str) -> list[Reading]:
    """Return an inspection's readings of a measure. If it has none, return one that is not measured."""
    return list(inspection.readings.get(name) or [Reading()])


def _value_or_lowest(reading: Reading) -> float:
    """Return a key by which a reading that is not measured sorts below all others."""
    return -math.inf if math.isnan(reading.value) else reading.value


def _linkage(measures: pd.DataFrame, inspection: Inspection, at_full_size: bool) -> list[Reading]:
    """Return the attack on the whole file, raised to whatever the study's other searches found in it."""
    whole, *groups = _inspected(inspection, "linked")
    if not at_full_size:
        return [whole, *groups]
    largest = at_largest_size(measures)
    searches = ["linked", "reid_1"] if math.isnan(whole.value) else ["linked"]
    for search in select(largest, *searches).itertuples():
        if math.isnan(whole.value) or search.value > whole.value:
            whole = replace(whole, value=search.value, low=search.low)
        if search.high > whole.high:
            whole = replace(whole, high=search.high)
    for group in _readings_by_length(largest, "linked"):
        groups.append(replace(group, about=f"{group.about}, and one rewrite at a time"))
    return [whole, *groups]


def _words_recovered(measures: pd.DataFrame) -> list[Reading]:
    """Return the share of the words that is read back: of all texts, and then by their length."""
    on_all_texts = _readings(at_largest_size(measures), "words_recovered")
    return [*on_all_texts, *_readings_by_length(measures, "words_recovered")]


def _synthetic_facts(measures: pd.DataFrame, record: Mapping[str, Any]) -> SyntheticFacts:
    """Return the facts of a synthesizer's largest size. Copying counts at any size."""
    largest = by_metric(at_largest_size(measures))
    membership = Reading()
    ceiling = math.nan
    if "membership" in largest:
        membership = _reading(largest["membership"])
        ceiling = largest["membership_ceiling"].value
    fit = Reading()
    if "corpus_fit" in largest:
        fit = _reading(largest["corpus_fit"])
    return SyntheticFacts(
        rows=record["synthetic_rows"],
        persons=record["persons"],
        labels=record["labels"],
        lost_labels=record["lost_labels"],
        lost_share=record["lost_share"],
        threshold=record["guarantee"]["threshold"],
        membership=membership,
        membership_ceiling=ceiling,
        copies=select(measures, "copies_beyond_chance")["value"].max(),
        copies_in_doubt=select(at_largest_size(measures), "copies_beyond_chance")["high"].max(),
        has_given_split=record["settings"]["has_given_split"],
        fit=fit,
        on_subject=select(at_largest_size(measures), "corpus_fit")["precision"].max(),
    )


class FileEvidence:
    """The files that a dataset's variants would give, all with the same kept columns."""

    def __init__(
        self,
        results: Results,
        dataset: str,
        keep: Sequence[str] | None = None,
        attacker: str = "strongest",
        without_release: str = "",
    ) -> None:
        """Without `keep`, the file keeps the label. The ledger's entry `without_release` is not counted."""
        self.results = results
        self.study = results.study
        self.dataset = dataset
        self.frame = read_frame(Path(self.study.dataset_file(dataset)))
        if keep is None:
            label = label_name(self.study, dataset)
            keep = [label] if label else []
        self.kept = kept_columns(self.study, dataset, self.frame, keep)
        self.account = Account(self.study, dataset, self.frame, without_release)
        self.variants = results.variants_of(dataset)
        self._attacker = attacker
        self._measures = results.measures[results.measures["dataset"] == dataset]
        self._cosines = results.cosines()
        self._guarantees = results.table("guarantees")
        self._has_computed_label = label_rule(self.study.config.root(dataset)) is not None

    @cached_property
    def _keeps_usual_columns(self) -> bool:
        """Whether the kept columns group the rows as those of the study's own inspection do."""
        usual = usual_columns(self.frame, self._has_computed_label)
        return combinations(self.kept.copied).equals(combinations(usual))

    def _inspect_anew(self, variant: str) -> Inspection:
        """Attack a variant's file together with the kept columns."""
        from dpsize_lib.stages.inspect_file import inspect_file  # It imports the attacks' libraries.

        study = self.study
        specification = measuring.inspect_file(study, self.dataset, variant)
        inputs = [Path(file) for file in specification.inputs]
        for path in inputs:
            if not path.exists():
                raise DpsizeError(
                    f"The attack on these kept columns needs {path}, which was deleted. Give it to "
                    "'dpsize run' as a target."
                )
        logger.info(f"Attacking {variant} together with the kept columns.")
        job = Job(inputs, [], specification.settings, study.config.device, 1, study.config.results)
        return inspect_file(job, self.kept.copied)

    def _inspection(self, variant: str) -> Inspection:
        """Return the stored inspection, or attack the file anew if it keeps other columns."""
        path = self.study.inspection_file(self.dataset, variant)
        if not self.results.has(path):
            return _NOT_INSPECTED
        stored = Inspection.read(Path(path))
        if self._keeps_usual_columns:
            return stored
        if self.kept.facts.with_originals or self.kept.facts.to_coarsen_may_be_text:
            # The file is refused whatever an attack would find, so its attacks are left unmeasured.
            readings = dict(stored.readings)
            readings.pop("linked", None)
            readings.pop("attribute", None)
            return replace(stored, readings=readings)
        return self._inspect_anew(variant)

    def _account_before(self, variant: str) -> Account:
        """Return what people have spent on other things than this variant's stored summary, if it has one."""
        if not self.study.is_synthetic(variant):
            return self.account
        summary = summary_file(self.study, self.dataset, variant)
        if not summary.exists():
            return self.account
        return Account(self.study, self.dataset, self.frame, read_record(summary)["release"])

    def _loss(self, variant: str) -> Loss | None:
        """Return the loss of the person who loses most, or None if the guarantees are not listed yet."""
        if self._guarantees is None:
            return None
        stated = self._guarantees.set_index("variant").loc[variant]
        is_per_person = self.study.is_synthetic(variant)
        epsilon = float(stated["epsilon" if is_per_person else "epsilon_per_document"])
        delta = float(stated["delta"])
        if delta and stated["unit"] != "document" and not is_per_person:
            epsilon = math.inf  # The deltas of a text's parts would add up.
        loss = self._account_before(variant).loss(epsilon, delta, is_per_person)
        return replace(loss, is_claimed=bool(stated["claimed"]), is_tested=self.results.passed_audit(variant))

    def _studied_rows(self, measures: pd.DataFrame) -> int:
        """Return how many of the dataset's rows are in the largest sample that was measured."""
        size = at_largest_size(measures)["split"].iloc[0]
        if size == 1:
            return len(self.frame)
        return count_rows(Path(self.study.split_file(self.dataset, size)))

    def _attribute(self, measures: pd.DataFrame, inspection: Inspection) -> list[Reading]:
        """Return the attacks on the attribute, the best first.

        All sizes count, since what an attacker knows does not shrink with the file.
        """
        if "attribute" not in self.frame:
            return []
        readings = _inspected(inspection, "attribute") + _readings(measures, "strongest")
        if self._attacker == "pooled":
            readings += _readings(measures, "pooled", "by pooling texts") or [Reading()]
        readings.sort(key=_value_or_lowest, reverse=True)
        return [*readings, *_readings_by_length(measures, "strongest")]

    def _use(self, measures: pd.DataFrame, label_classes: int) -> tuple[Reading, Reading]:
        """Return the accuracy and the macro-F1 on real text of the study's model of the file."""
        fits = select(at_largest_size(measures), "utility_on_original")
        if fits.empty or not label_classes:
            return Reading(), Reading()
        fit = next(fits.itertuples())
        utility = select(self._measures, "utility")
        original = utility[(utility["variant"] == ORIGINAL) & (utility["split"] == fit.split)].iloc[0]
        accuracy = replace(_reading(fit), original=original["value"])
        # Guessing each class as often as it occurs gets one over their number, which no other guess beats.
        guess = 100 / label_classes
        macro_f1 = Reading(fit.macro_f1, fit.macro_f1_low, fit.macro_f1_high, guess, original["macro_f1"])
        return accuracy, macro_f1

    def _flags(self, variant: str, measures: pd.DataFrame) -> frozenset[str]:
        """Return the warnings about a variant that bear on its verdict."""
        flags = set(variant_flags(*measures["flags"]))
        attacker_flags = split_flags(*select(at_largest_size(measures), "strongest")["flags"])
        if "not_measurable" in attacker_flags:
            flags.add("not_measurable")
        # A linear model's training cannot fail, so if it names one class, that is its best answer.
        config = self.study.config
        has_linear = any(config.classifiers[name].type == "linear" for name in config.classifier)
        if "one_class" in attacker_flags and not has_linear:
            flags.add("one_class")
        if self.results.is_refuted(variant):
            flags.add("refuted")
        if "text_pair" in self.frame:
            flags.add("text_pair")
        return frozenset(flags)

    def _cosine(self, repeat: str) -> float:
        """Return the repeat's own mean cosine, since the table of fidelity has the mean of all repeats."""
        path = self.study.file("fidelity", dataset=self.dataset, variant=repeat)
        if self.results.has(path):
            return read_frame(Path(path))["cosine"].item()
        return self._cosines.get((self.dataset, repeat), math.nan)

    def _of_rewrites(self, evidence: Evidence, measures: pd.DataFrame, repeat: str) -> Evidence:
        """Add what the attacks on pairs and the inspection of the whole file have found."""
        inspection = self._inspection(repeat)
        if self._has_computed_label:
            accuracy = _inspected(inspection, "accuracy")[0]
            macro_f1 = _inspected(inspection, "macro_f1")[0]
        else:
            accuracy, macro_f1 = self._use(measures, inspection.label_classes)
        return replace(
            evidence,
            validation_rows=inspection.validation_rows,
            linked=_linkage(measures, inspection, at_full_size=evidence.studied_rows == evidence.rows),
            words_recovered=_words_recovered(measures),
            attribute=self._attribute(measures, inspection),
            repeats=inspection.repeats,
            accuracy=accuracy,
            macro_f1=macro_f1,
            closeness=_inspected(inspection, "closeness")[0],
            cosine=self._cosine(repeat),
        )

    def _of_synthetic_file(self, evidence: Evidence, measures: pd.DataFrame, repeat: str) -> Evidence:
        """Add what was found on the file of the largest size. It has the label, and never another column."""
        size = self.results.largest_size(self.dataset, evidence.variant)
        path = Path(self.study.file("synthetic_outcomes", dataset=self.dataset, variant=repeat, size=size))
        record = read_record(path)
        accuracy, macro_f1 = self._use(measures, record["validation_labels"])
        return replace(
            evidence,
            validation_rows=record["sample"]["validation_rows"],
            kept=KeptColumns(has_label=evidence.dataset_has_label),
            repeats=select(measures, "repeats")["value"].max(),
            accuracy=accuracy,
            macro_f1=macro_f1,
            synthetic=replace(
                _synthetic_facts(measures, record),
                entangling_keys=self.study.config.entangling_keys(self.dataset),
            ),
        )

    def _of_repeat(self, repeat: str, measures: pd.DataFrame) -> Evidence:
        """Return the evidence on one repeat, with intervals that hold for all the dataset's variants."""
        variant = self.study.variant(repeat).name
        settings = self.study.variants[variant].settings
        shared = Evidence(
            variant,
            rows=len(self.frame),
            studied_rows=self._studied_rows(measures),
            kept=self.kept.facts,
            loss=self._loss(variant),
            flags=self._flags(variant, measures),
            pending=self.results.pending_attacks(self.dataset, variant),
            dataset_has_label=self.study.has_label(self.dataset),
            advice_on_use=settings.advice_on_use(),
            can_be_released=settings.can_run,
        )
        complete = self._of_synthetic_file if settings.synthesizes else self._of_rewrites
        candidates = [rival for rival in self.study.variants_of([self.dataset]) if not rival.settings.control]
        return complete(shared, measures, repeat).widened(max(1, len(candidates)))

    def of(self, variant: str) -> Evidence:
        """Return the evidence on one variant. If it has several repeats, that is the least favourable."""
        study = self.study
        measures = self.results.measures_of(self.dataset, variant)
        repeats = study.repeats_of(variant)
        if len(repeats) == 1:
            return self._of_repeat(variant, measures)
        path = study.repeat_measures_file(self.dataset, variant)
        if self.results.has(path):
            stored = read_frame(Path(path))
            own = stretched_over(stored[stored["variant"] == variant], measures)
            evidence = least_favourable(
                [
                    self._of_repeat(name, own[own["repeat"] == number])
                    for number, name in enumerate(repeats, 1)
                ]
            )
        else:  # Until the dataset is scored, `measures` are those of the main seed alone.
            evidence = self._of_repeat(variant, measures)
        if self.results.has(path, *study.judged_repeat_files(self.dataset, study.variants[variant])):
            return evidence
        return replace(evidence, pending=[*evidence.pending, "the repeats with other noise"])
