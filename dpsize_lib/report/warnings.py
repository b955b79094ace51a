"""What a reader must know before relying on a study."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from dpsize_lib.analysis.flags import FLAGS, has_flag
from dpsize_lib.analysis.selection import select
from dpsize_lib.analysis.synthetic import refuted_by_membership
from dpsize_lib.analysis.trade_offs import refuted_by_linkage
from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.corpora.checks.doubts import attribute_doubts, left_out_unasked, mended_rows
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.report.findings import cautions
from dpsize_lib.report.losses import loss_warnings
from dpsize_lib.report.results import Results
from dpsize_lib.study.config import Config


def _measure_warnings(name: str, measures: pd.DataFrame) -> Iterator[str]:
    """Yield where a dataset's privacy could not be measured, or only without a bounded interval."""
    attacks = select(measures, "strongest")
    unmeasurable_sizes = attacks.loc[has_flag(attacks, "not_measurable"), "rows"].unique()
    if len(unmeasurable_sizes):
        sizes = ", ".join(f"{rows:,}" for rows in unmeasurable_sizes)
        yield f"{name}, at {sizes} rows: {FLAGS['not_measurable'].meaning}."
    unbounded = has_flag(select(measures, "gamma_strongest"), "unbounded").sum()
    if unbounded:
        yield f"{name}: in {unbounded} of the scores, {FLAGS['unbounded'].meaning}. Use three seeds or more."


def _corpus_warnings(results: Results, name: str) -> Iterator[str]:
    """Yield the doubts about a dataset itself: its attribute, its mended rows and its duplicates."""
    path = Path(results.study.dataset_file(name))
    summary = read_record(path)["summary"]
    for sentence in left_out_unasked(summary.get("dropped", {})):
        yield f"{name}: {sentence}"
    if summary["privacy_labels"]:
        for doubt in attribute_doubts(read_frame(path, ["attribute"])["attribute"]):
            yield f"{name}: {doubt}"
    if summary.get("mended_rows"):
        yield f"{name}: {mended_rows(summary['mended_rows'])}"
    if results.study.validation(name).duplicates == "apart" and summary.get("repeated_texts") != 0:
        yield (
            f"{name}: duplicates are not kept together, so a text can stand in both training and validation."
        )


def _uses_speed_ups(config: Config) -> bool:
    """Tell whether any setting trades exact results for speed."""
    solvers = [getattr(config.classifiers[name], "solver", None) for name in config.classifier]
    return config.fast or config.neighbors.encoder.fast or "quick" in solvers


def _skipped_attacks(measures: pd.DataFrame) -> list[str]:
    """Return the attacks that could have run against some variant of the study, and ran against none."""
    metrics = set(measures["metric"])
    has_attribute = "strongest" in metrics
    skipped = []
    for name, attack in OPTIONAL.items():
        could_run = has_attribute or not attack.infers
        if could_run and metrics.isdisjoint(attack.metrics):
            skipped.append(name)
    return skipped


def study_warnings(results: Results) -> Iterator[str]:
    """Yield all warnings of a study. Refuted guarantees come first."""
    for variant in refuted_by_linkage(results.measures):
        yield f"{variant}: THE GUARANTEE IS REFUTED. More rewrites were linked than it allows."
    for variant in refuted_by_membership(results.synthetic):
        yield f"{variant}: THE GUARANTEE IS REFUTED. More members were told than it allows."
    for variant in results.refuted:
        yield f"{variant}: the audit refuted its guarantee."
    yield from cautions(results.scores)
    if _uses_speed_ups(results.study.config):
        yield (
            "The study uses speed-ups that change results, so an attacker may be slightly weaker. "
            "Confirm a close verdict without 'fast'."
        )
    skipped = _skipped_attacks(results.measures)
    if skipped and results.has_rewrites:
        yield f"These attacks were not tried, so privacy may be overstated: {', '.join(skipped)}."
    for name in results.datasets:
        yield from _measure_warnings(name, results.measures[results.measures["dataset"] == name])
        yield from _corpus_warnings(results, name)
        yield from loss_warnings(results, name)
