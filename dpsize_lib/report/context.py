"""What a reader should know beside a variant's criteria. No limit applies to any of it."""

from collections.abc import Iterator

import pandas as pd

from dpsize_lib.analysis.selection import select
from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.config import number_label
from dpsize_lib.report.results import Results
from dpsize_lib.study.variants import Variant

_FURTHER_RISKS = {
    "names_leaked": (
        "{value:.1f}% of the names and identifiers get through, where chance gives {chance:.1f}%."
    ),
    "most_exposed": "The most exposed author or group is recognised in {value:.1f}% of their texts.",
    "pooled": (
        "An attacker who knows that {pool_texts} texts share their attribute tells it in {value:.1f}% of "
        "such sets. --attacker pooled holds that to the limit too."
    ),
}


def variant_measures(results: Results, dataset: str, variant: str) -> pd.DataFrame:
    """Return the measures of one variant of a dataset, at all sizes."""
    measures = results.measures
    return measures[(measures["dataset"] == dataset) & (measures["variant"] == variant)]


def introduction(variant: Variant) -> str:
    """Say what a variant's name stands for, and what its rewrites are."""
    if not variant.settings.can_rewrite:
        return f"{variant.name} stands for rewrites that were made elsewhere."
    budget = "" if variant.budget is None else f" at the budget (epsilon) {number_label(variant.budget)}"
    sentence = f"{variant.name} rewrites each text with the mechanism {variant.settings.type}{budget}."
    return f"{sentence} {variant.settings.substitute() or ''}".strip()


def not_tried(measures: pd.DataFrame) -> list[str]:
    """Return the attacks that did not run against a variant, and the methods that the others left out."""
    has_attribute = "strongest" in set(measures["metric"])
    skipped = []
    for name, attack in OPTIONAL.items():
        rows = measures[measures["metric"].isin(list(attack.metrics))]
        if rows.empty:
            if has_attribute or not attack.infers:
                skipped.append(name)
            continue
        methods = rows.iloc[0]["not_tried"]
        if methods:
            skipped.append(f"{name} by {methods}")
    return skipped


def further_risks(results: Results, dataset: str, variant: str) -> Iterator[str]:
    """Yield a sentence on each risk that was measured and has no limit, and on what was not tried."""
    measures = variant_measures(results, dataset, variant)
    pool_texts = results.study.config.analysis.pool_texts
    for metric, sentence in _FURTHER_RISKS.items():
        rows = select(measures, metric).dropna(subset="value")
        if len(rows):
            worst = rows.nlargest(1, "value").iloc[0]
            yield sentence.format(value=worst["value"], chance=worst["chance"], pool_texts=pool_texts)
    skipped = not_tried(measures)
    if skipped:
        yield f"Not tried, and perhaps stronger: {'; '.join(skipped)}."
