"""What a reader should know beside a variant's criteria. No limit applies to any of it."""

from collections.abc import Iterator

from dpsize_lib.analysis.selection import at_largest_size, by_metric, select
from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.config import number_label
from dpsize_lib.report.results import Results
from dpsize_lib.study.variants import Variant

_FURTHER_RISKS = {
    "names_leaked": (
        "{value:.1f}% of the names and identifiers get through, where chance gives {chance:.1f}%."
    ),
    "most_exposed": "The most exposed author or group is recognised in {value:.1f}% of their texts.",
    "membership_hits": ("At {chance:g}% false alarms, the attacker finds {value:.1f}% of the corpus's rows."),
    "pooled": (
        "An attacker who knows that {pool_texts} texts share their attribute tells it in {value:.1f}% of "
        "such sets. --attacker pooled holds that to the limit too."
    ),
}


def introduction(variant: Variant) -> str:
    """Say what a variant's name stands for, and what its texts are."""
    synthesizes = variant.settings.synthesizes
    if not variant.settings.can_run:
        texts = "a synthetic file that was" if synthesizes else "rewrites that were"
        return f"{variant.name} stands for {texts} made elsewhere."
    work = "writes a new corpus" if synthesizes else "rewrites each text"
    budget = "" if variant.budget is None else f" at the budget (epsilon) {number_label(variant.budget)}"
    sentence = f"{variant.name} {work} with the mechanism {variant.settings.type}{budget}."
    return f"{sentence} {variant.settings.substitute() or ''}".strip()


def not_tried(results: Results, dataset: str, variant: str) -> list[str]:
    """Return the attacks that did not run against a variant, and the methods that the others left out."""
    if results.study.is_synthetic(variant):  # Its attacks always run.
        return []
    measures = results.measures_of(dataset, variant)
    has_attribute = "strongest" in set(measures["metric"])
    skipped = []
    for name, attack in OPTIONAL.items():
        rows = measures.loc[measures["metric"].isin(list(attack.metrics)), "not_tried"]
        if rows.empty:
            if has_attribute or not attack.infers:
                skipped.append(name)
            continue
        methods = rows.iloc[0]
        if methods:
            skipped.append(f"{name} by {methods}")
    return skipped


def further_risks(results: Results, dataset: str, variant: str) -> Iterator[str]:
    """Yield a sentence on each risk that was measured and has no limit, and on what was not tried."""
    measures = results.measures_of(dataset, variant)
    pool_texts = results.study.config.analysis.pool_texts
    if results.study.is_synthetic(variant):  # Other sizes are other files, which are not released.
        measures = at_largest_size(measures)
    risks = select(measures, *_FURTHER_RISKS)[["metric", "value", "chance"]].dropna(subset="value")
    worst = by_metric(risks.sort_values("value", ascending=False, kind="stable").drop_duplicates("metric"))
    for metric, sentence in _FURTHER_RISKS.items():
        if row := worst.get(metric):
            yield sentence.format(value=row.value, chance=row.chance, pool_texts=pool_texts)
    skipped = not_tried(results, dataset, variant)
    if skipped:
        yield f"Not tried, and perhaps stronger: {'; '.join(skipped)}."
