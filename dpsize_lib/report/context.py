"""What a reader should know beside a variant's criteria. No limit applies to any of it."""

from collections.abc import Iterator

import pandas as pd

from dpsize_lib.analysis.measures import select
from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.config import number_label
from dpsize_lib.report.results import Results
from dpsize_lib.study.variants import Variant


def own_measures(results: Results, dataset: str, variant: str) -> pd.DataFrame:
    measures = results.measures
    return measures[(measures["dataset"] == dataset) & (measures["variant"] == variant)]


def introduction(variant: Variant) -> str:
    """Say what a variant's name stands for, and what its rewrites are."""
    if not variant.settings.can_rewrite:
        return f"{variant.name} stands for rewrites that were made elsewhere."
    budget = "" if variant.budget is None else f" at the budget (epsilon) {number_label(variant.budget)}"
    sentence = f"{variant.name} rewrites each text with the mechanism {variant.settings.type}{budget}."
    return f"{sentence} {variant.settings.substitute() or ''}".strip()


def not_tried(own: pd.DataFrame) -> list[str]:
    """Return the attacks that did not run against a variant, and the methods that the others left out."""
    found = []
    for name, kind in OPTIONAL.items():
        rows = own[own["metric"].isin(list(kind.metrics))]
        if rows.empty:
            if not kind.infers or "strongest" in set(own["metric"]):
                found.append(name)
        elif methods := rows.iloc[0]["not_tried"]:
            found.append(f"{name} by {methods}")
    return found


def further_risks(results: Results, dataset: str, variant: str) -> Iterator[str]:
    """Yield a sentence on each risk that was measured and has no limit, and on what was not tried."""
    own, texts = own_measures(results, dataset, variant), results.study.config.analysis.pool_texts
    sentences = {
        "names_leaked": (
            "{value:.1f}% of the names and identifiers get through, where chance gives {chance:.1f}%."
        ),
        "most_exposed": "The most exposed author or group is recognised in {value:.1f}% of their texts.",
        "pooled": f"An attacker who knows that {texts} texts share their attribute tells it in "
        "{value:.1f}% of such sets. --attacker pooled holds that to the limit too.",
    }
    for metric, sentence in sentences.items():
        for row in select(own, metric).dropna(subset="value").nlargest(1, "value").itertuples():
            yield sentence.format(value=row.value, chance=row.chance)
    if skipped := not_tried(own):
        yield f"Not tried, and perhaps stronger: {'; '.join(skipped)}."
