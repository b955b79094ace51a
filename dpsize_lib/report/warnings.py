"""What a reader must know before relying on a study."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from dpsize_lib.analysis.flags import FLAGS, has_flag
from dpsize_lib.analysis.measures import select
from dpsize_lib.analysis.trade_offs import above_ceiling
from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.corpora.checks.doubts import attribute_doubts, mended_rows
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.report.findings import cautions
from dpsize_lib.report.losses import loss_warnings
from dpsize_lib.report.results import Results
from dpsize_lib.store.paths import ORIGINAL


def _dataset_warnings(results: Results, name: str, measures: pd.DataFrame) -> Iterator[str]:
    attacks = select(measures, "strongest")
    if len(sizes := attacks.loc[has_flag(attacks, "not_measurable"), "rows"].unique()):
        yield (
            f"{name}, at {', '.join(f'{rows:,}' for rows in sizes)} rows: {FLAGS['not_measurable'].meaning}."
        )
    if count := has_flag(select(measures, "gamma_strongest"), "unbounded").sum():
        yield f"{name}: in {count} of the scores, {FLAGS['unbounded'].meaning}. Use three seeds or more."
    if len(select(measures, "reid_1")) < len(select(measures, "nn")):
        yield (
            f"{name}: ranks from an earlier dpsize give no re-identification rates. Delete ranks/ to get "
            "them."
        )
    summary = read_record(dataset := Path(results.study.dataset_file(name)))["summary"]
    if summary["privacy_labels"]:
        doubts = attribute_doubts(read_frame(dataset, ["attribute"])["attribute"])
        yield from (f"{name}: {doubt}" for doubt in doubts)
    if mended := summary.get("mended_rows"):
        yield f"{name}: {mended_rows(mended)}"
    repeats = summary.get("repeated_texts")
    if results.study.validation(name).duplicates == "apart" and repeats != 0:
        yield (
            f"{name}: duplicates are not kept together, so a text can stand in both training and validation."
        )
    yield from loss_warnings(results, name)
    rewritten = measures[measures["variant"] != ORIGINAL]
    if len(select(rewritten, "utility_on_original")) < len(select(rewritten, "utility")):
        yield (
            f"{name}: some fits are from an earlier dpsize. They have no utility on original text, and "
            "pool by votes."
        )


def study_warnings(results: Results) -> Iterator[str]:
    config = results.study.config
    for name in above_ceiling(results.measures):
        yield f"{name}: THE GUARANTEE IS REFUTED. More rewrites were linked than it allows."
    yield from (f"{name}: the audit refuted its guarantee." for name in results.refuted)
    yield from cautions(results.scores)
    solvers = [getattr(config.classifiers[name], "solver", None) for name in config.classifier]
    if config.fast or config.neighbors.encoder.fast or "quick" in solvers:
        yield (
            "The study uses speed-ups that change results, so an attacker may be slightly weaker. "
            "Confirm a close verdict without 'fast'."
        )
    measured = set(results.measures["metric"])
    if skipped := [
        name
        for name, kind in OPTIONAL.items()
        if measured.isdisjoint(kind.metrics) and (not kind.infers or "strongest" in measured)
    ]:
        yield f"These attacks were not tried, so privacy may be overstated: {', '.join(skipped)}."
    for name, measures in results.measures.groupby("dataset", sort=False):
        yield from _dataset_warnings(results, name, measures)
