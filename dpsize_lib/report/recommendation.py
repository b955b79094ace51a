"""The answer of `dpsize recommend`, in words or as JSON."""

import json
import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pandas as pd

from dpsize_lib.analysis.curves import Curve
from dpsize_lib.analysis.measures import select
from dpsize_lib.analysis.recommend import RISKS, Limits, at_largest_size, verdicts
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.formats.table import Table, fixed
from dpsize_lib.report.plain_words import counted
from dpsize_lib.report.tables.conclusions import rows_needed
from dpsize_lib.report.tables.measures import ranged

_HEADINGS = {"utility": "Utility", "attack": "Attack", "linked": "Linked", "words_recovered": "Read back"}


def _table(title: str, rows: pd.DataFrame) -> str:
    def cell(row: Any, name: str) -> str:
        return (
            "not tried"
            if math.isnan(row[name])
            else ranged(row[name], row[f"{name}_low"], row[f"{name}_high"])
        )

    cells = [
        [
            row["variant"],
            f"{row['rows']:,}",
            *(cell(row, name) for name in _HEADINGS),
            fixed(row["linked_ceiling"], 1),
        ]
        for row in rows.to_dict("records")
    ]
    note = (
        f"In percent. The 95% intervals are widened for {counted(rows['candidates'].iloc[0], 'candidate')}, "
        "and each attack is the best at any size. The share that can be linked lies between Linked and the "
        "ceiling, which is what the guarantee allows."
    )
    return Table(title, rows, ["Variant", "Rows", *_HEADINGS.values(), "Ceiling"], cells, [note]).markdown()


def _closest(
    rows: pd.DataFrame, measures: pd.DataFrame, limits: Limits, settings: AnalysisSettings
) -> Iterator[str]:
    best = rows.iloc[0]
    yield "Nothing is recommended. No variant and size is shown to meet all the limits.\n"
    yield _table("Closest, and not recommended", rows.head(1))
    yield f"{best['variant']} comes closest: {'; '.join(best['reasons'])}."
    if limits.min_utility and best["utility_low"] < limits.min_utility:
        utility = select(measures[measures["variant"] == best["variant"]], "utility")
        needed = Curve.fit(utility, settings.backtest_error).rows_for(limits.min_utility)
        if needed["status"] == "extrapolated":
            enough = rows_needed(needed)
            yield f"It would reach that utility at about {enough} rows, where attackers learn more too."


def _beyond_the_limits(
    variant: str, measures: pd.DataFrame, attacker: str, settings: AnalysisSettings
) -> Iterator[str]:
    sentences = {
        "names_leaked": "Of the names and identifiers in the originals, {} percent get through.",
        "most_exposed": "The most exposed author or group is recognised in {} percent of their texts.",
        "pooled": f"An attacker who pools {settings.pool_texts} texts by one author or group gets {{}} "
        "percent. Use --attacker pooled if texts can be linked.",
    }
    for metric in (metric for metric in sentences if metric != attacker):
        found = select(measures, metric).query("variant == @variant").dropna(subset="value")
        for row in found.nlargest(1, "value").itertuples():
            chance = f" Chance gives {row.chance:.1f}." * (metric == "names_leaked")
            yield f"{variant}: {sentences[metric].format(ranged(row.value, row.low, row.high))}{chance}"


def _rejections(rows: pd.DataFrame) -> Iterator[str]:
    rejected = rows[~rows["recommended"] & (rows["barred"] == "")].sort_values(["variant", "rows"])
    for name, some in rejected.groupby("variant"):
        yield f"Rejected: {name}"
        reasons = some.explode("reasons")
        for reason, sizes in reasons.groupby("reasons", sort=False)["rows"]:
            where = (
                "every size"
                if len(sizes) == ((rows["variant"] == name) & (rows["barred"] == "")).sum()
                else f"{', '.join(f'{size:,}' for size in sizes)} rows"
            )
            yield f"- At {where}, {reason}."
    for reason, some in rows[rows["barred"] != ""].groupby("barred", sort=False):
        partly = some["variant"].isin(rows.loc[rows["barred"] == "", "variant"]).any()
        names = ", ".join(sorted(set(some["variant"])))
        yield f"Not considered{' at some sizes' * bool(partly)} ({reason}): {names}."


def _not_tried(rows: pd.DataFrame) -> Iterator[str]:
    skipped = rows.drop_duplicates("variant").sort_values("variant")
    for attacks, names in skipped.groupby(skipped["not_tried"].str.join("; "), sort=False)["variant"]:
        if attacks:
            yield f"These were not tried against {', '.join(names)}, and may do better: {attacks}."
    if any(rows["pending"]):
        yield "`dpsize run` carries out the attacks that were not tried yet, and keeps all finished work."


def verdict_lines(
    rows: pd.DataFrame,
    measures: pd.DataFrame,
    limits: Limits,
    attacker: str,
    guarantees: Mapping[str, str],
    settings: AnalysisSettings,
) -> Iterator[str]:
    """About one dataset, from its `verdicts`."""
    met, candidates = rows[rows["recommended"]], rows[rows["barred"] == ""]
    if candidates.empty:
        yield "Nothing can be recommended: no variant is a candidate."
    elif met.empty:
        yield from _closest(candidates, measures, limits, settings)
    else:
        yield "These meet the limits at the cautious ends of their intervals. The lowest attack is first.\n"
        yield _table("Recommended", met)
        for name in met["variant"].unique():
            yield f"{name}: {guarantees[name]}"
            largest = at_largest_size(rows, name)
            if not largest["recommended"]:
                yield (
                    f"{name}: `dpsize release` refuses it, since at the largest size, {largest['rows']:,} "
                    f"rows, {'; '.join(largest['reasons'])}."
                )
            yield from _beyond_the_limits(name, measures, attacker, settings)
    yield from _rejections(rows)
    yield from _not_tried(rows)


def recommendation(
    measures: pd.DataFrame,
    limits: tuple[float, float],
    attacker: str,
    guarantees: Mapping[str, str],
    settings: AnalysisSettings,
    refuted: Collection[str] = (),
) -> Iterator[str]:
    """Lines about one dataset. `limits` are the least utility and the most attack."""
    asked = Limits(*limits)
    return verdict_lines(
        verdicts(measures, asked, attacker, refuted), measures, asked, attacker, guarantees, settings
    )


def verdict_json(rows: pd.DataFrame, unfinished: Collection[str]) -> str:
    """`rows` are `verdicts`, each with its `guarantee`."""
    ends = [f"{name}{end}" for name in ("utility", *RISKS) for end in ("", "_low", "_high")]
    shown = [
        "dataset",
        "variant",
        "split",
        "rows",
        *ends,
        "linked_ceiling",
        "cosine",
        "guarantee",
        "not_tried",
    ]
    sides = {
        "recommended": rows.loc[rows["recommended"], shown],
        "rejected": rows.loc[~rows["recommended"], [*shown, "reasons"]],
    }
    answer = {name: json.loads(side.to_json(orient="records")) for name, side in sides.items()}
    return json.dumps(answer | {"unfinished": list(unfinished)}, indent=2)
