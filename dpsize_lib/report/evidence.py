"""Gathering, from a study's results and the ledger, the evidence on which a verdict rests."""

import json
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from dpsize_lib.analysis.flags import VARIANT_FLAGS, split_flags
from dpsize_lib.analysis.lengths import SUFFIX
from dpsize_lib.analysis.measures import select
from dpsize_lib.corpora.computed_labels import label_rule
from dpsize_lib.corpora.subsample import subsample
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.inspection.columns import combinations, kept_columns, label_name
from dpsize_lib.inspection.readings import group_reading, with_lead
from dpsize_lib.inspection.stored import Inspection
from dpsize_lib.ledger.account import Account
from dpsize_lib.report.results import Results
from dpsize_lib.runtime.job import Job
from dpsize_lib.stages.inspect_file import inspect_file, usual_columns
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.verdict.evidence import Evidence, Loss, Reading

logger = logging.getLogger(__name__)
_NOT_INSPECTED = Inspection({}, repeats=math.nan, validation_rows=0, label_classes=0)


def _reading(row: Any, about: str = "") -> Reading:
    reading = Reading(row.value, row.low, row.high, row.chance, about=about)
    if math.isnan(row.advantage_low):
        return reading
    return with_lead(reading, row.chance, row.advantage_low, row.advantage_high)


def _largest(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["rows"] == rows["rows"].max()]


def _by_length(rows: pd.DataFrame, metric: str) -> Iterator[Reading]:
    """Yield each group of lengths at the size where the attack does best on it."""
    groups = select(rows, metric + SUFFIX).dropna(subset="value").sort_values("value", ascending=False)
    for row in groups.drop_duplicates("group").itertuples():
        yield group_reading(_reading(row), row.group, row.units)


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
        self.results, self.study, self.dataset, self._attacker = results, results.study, dataset, attacker
        self._measures = results.measures[results.measures["dataset"] == dataset]
        self.frame = read_frame(Path(self.study.dataset_file(dataset)))
        if keep is None:
            keep = list(filter(None, [label_name(self.study, dataset)]))
        self.kept = kept_columns(self.study, dataset, self.frame, keep)
        self.account = Account(self.study, dataset, self.frame, without_release)
        self.variants = results.variants_of(dataset)
        self._cosines, self._guarantees = results.cosines(), results.table("guarantees")

    @cached_property
    def _keeps_the_usual(self) -> bool:
        """Tell whether the kept columns group the rows as those of the study's own inspection do."""
        usual = usual_columns(self.frame, label_rule(self.study.config.root(self.dataset)) is not None)
        return combinations(self.kept.copied).equals(combinations(usual))

    def _inspection(self, variant: str) -> Inspection:
        """Return the stored inspection, or attack the file anew if it keeps other columns."""
        study, facts = self.study, self.kept.facts
        if not self.results.has(path := study.inspection_file(self.dataset, variant)):
            return _NOT_INSPECTED
        stored = Inspection.read(Path(path))
        if self._keeps_the_usual:
            return stored
        if facts.with_originals or facts.to_coarsen_may_be_text:  # refused, whatever an attack would find
            harmless = {
                name: one for name, one in stored.readings.items() if name not in ("linked", "attribute")
            }
            return replace(stored, readings=harmless)
        inputs = list(map(Path, study.inspection_inputs(self.dataset, variant)))
        if missing := [str(path) for path in inputs if not path.exists()]:
            raise DpsizeError(
                f"The attack on these kept columns needs {missing[0]}, which was deleted. Give it to "
                "'dpsize run' as a target."
            )
        logger.info(f"Attacking {variant} together with the kept columns.")
        settings = json.loads(study.inspection_settings(self.dataset, variant))
        return inspect_file(
            Job(inputs, [], settings, study.config.device, 1, study.config.results), self.kept.copied
        )

    def _loss(self, variant: str) -> Loss | None:
        if self._guarantees is None:
            return None
        stated = self._guarantees.set_index("variant").loc[variant]
        epsilon, delta = float(stated["epsilon_per_document"]), float(stated["delta"])
        if delta and stated["unit"] != "document":  # the deltas of a text's parts would add up
            epsilon = math.inf
        loss = self.account.loss(epsilon, delta)
        return replace(loss, is_claimed=bool(stated["claimed"]), is_tested=self.results.passed_audit(variant))

    def _studied_rows(self, own: pd.DataFrame) -> int:
        size, config = _largest(own)["split"].iloc[0], self.study.config
        if size == 1:
            return len(self.frame)
        return len(
            subsample(self.frame, size, self.study.validation(self.dataset), config.sample_seed, self.dataset)
        )

    def _linked(self, own: pd.DataFrame, inspection: Inspection, at_full_size: bool) -> list[Reading]:
        """Return the attack on the whole file, raised to whatever the study's other searches found."""
        whole, *groups = inspection.readings.get("linked") or [Reading()]
        others = select(_largest(own), "linked", *(["reid_1"] if math.isnan(whole.value) else []))
        for row in others.itertuples() if at_full_size else ():
            if math.isnan(whole.value) or row.value > whole.value:
                whole = replace(whole, value=row.value, low=row.low)
            if row.high > whole.high:
                whole = replace(whole, high=row.high)
        for group in _by_length(_largest(own), "linked") if at_full_size else ():
            groups.append(replace(group, about=f"{group.about}, and one rewrite at a time"))
        return [whole, *groups]

    def _attribute(self, own: pd.DataFrame, inspection: Inspection) -> list[Reading]:
        """Return every attack, the best first. What an attacker knows does not shrink with the file."""
        if "attribute" not in self.frame:
            return []
        readings = list(inspection.readings.get("attribute") or [Reading()])
        readings += [_reading(row) for row in select(own, "strongest").itertuples()]
        if self._attacker == "pooled":
            pooled = select(own, "pooled").itertuples()
            readings += [_reading(row, "by pooling texts") for row in pooled] or [Reading()]
        readings.sort(
            key=lambda reading: -math.inf if math.isnan(reading.value) else reading.value, reverse=True
        )
        return [*readings, *_by_length(own, "strongest")]

    def _use(self, own: pd.DataFrame, inspection: Inspection) -> tuple[Reading, Reading]:
        """Return accuracy and macro-F1 on real text."""
        if label_rule(self.study.config.root(self.dataset)):
            accuracy, macro_f1 = (
                inspection.readings.get(name, [Reading()])[0] for name in ("accuracy", "macro_f1")
            )
            return accuracy, macro_f1
        fits = select(_largest(own), "utility_on_original")
        if fits.empty or not inspection.label_classes:
            return Reading(), Reading()
        fit, baselines = next(fits.itertuples()), select(self._measures, "utility")
        original = baselines[(baselines["variant"] == ORIGINAL) & (baselines["split"] == fit.split)].iloc[0]
        # Guessing each class as often as it occurs gets one over their number, which no other guess beats.
        guess = 100 / inspection.label_classes
        macro_f1 = Reading(fit.macro_f1, fit.macro_f1_low, fit.macro_f1_high, guess, original["macro_f1"])
        return replace(_reading(fit), original=original["value"]), macro_f1

    def _flags(self, variant: str, own: pd.DataFrame) -> frozenset[str]:
        flags = set(split_flags(*own["flags"])) & set(VARIANT_FLAGS)
        of_attackers = split_flags(*select(_largest(own), "strongest")["flags"])
        if "not_measurable" in of_attackers:
            flags.add("not_measurable")
        # A linear model's training cannot fail, so if it names one class, that is its best answer.
        config = self.study.config
        has_linear = any(config.classifiers[name].type == "linear" for name in config.classifier)
        if "one_class" in of_attackers and not has_linear:
            flags.add("one_class")
        if self.results.is_refuted(variant):
            flags.add("refuted")
        if "text_pair" in self.frame:
            flags.add("text_pair")
        return frozenset(flags)

    def of(self, variant: str) -> Evidence:
        """Return the evidence on one variant, with intervals that hold for all the dataset's variants."""
        own, inspection = self._measures[self._measures["variant"] == variant], self._inspection(variant)
        settings, studied_rows = self.study.variants[variant].settings, self._studied_rows(own)
        accuracy, macro_f1 = self._use(own, inspection)
        words = select(_largest(own), "words_recovered")
        evidence = Evidence(
            variant,
            rows=len(self.frame),
            studied_rows=studied_rows,
            validation_rows=inspection.validation_rows,
            kept=self.kept.facts,
            loss=self._loss(variant),
            linked=self._linked(own, inspection, studied_rows == len(self.frame)),
            words_recovered=[*map(_reading, words.itertuples()), *_by_length(own, "words_recovered")],
            attribute=self._attribute(own, inspection),
            repeats=inspection.repeats,
            accuracy=accuracy,
            macro_f1=macro_f1,
            closeness=inspection.readings.get("closeness", [Reading()])[0],
            cosine=self._cosines.get((self.dataset, variant), math.nan),
            flags=self._flags(variant, own),
            pending=self.results.pending_attacks(self.dataset, variant),
            dataset_has_label=self.study.has_label(self.dataset),
            advice_on_use=settings.advice_on_use(),
            can_be_released=settings.can_rewrite,
        )
        candidates = [one for one in self.study.variants_of([self.dataset]) if not one.settings.control]
        return evidence.widened(max(1, len(candidates)))
