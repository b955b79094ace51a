"""The conclusions of a study in plain sentences, each made from its numbers."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd

from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.measures import select
from dpsize_lib.analysis.size_effects import ALL, REWRITES
from dpsize_lib.analysis.trade_offs import above_ceiling, trade_offs
from dpsize_lib.formats.table import p_value
from dpsize_lib.report.tables.attacks import worst_cases
from dpsize_lib.report.tables.conclusions import rows_needed
from dpsize_lib.report.tables.measures import ranged

_ATTACKED = {
    "linked": "{percent} are linked to their originals, where the guarantee allows {row.ceiling:.3g}%",
    "words_recovered": "{percent} of the words are read back",
    "names_leaked": "{percent} of the names leak",
}


def _effect(effects: pd.DataFrame, outcome: str, variant: str = REWRITES) -> Any:
    return next(effects[(effects["outcome"] == outcome) & (effects["variant"] == variant)].itertuples(), None)


def _direction(effect: Any) -> int:
    return 0 if effect.p_holm >= 0.05 else 1 if effect.slope > 0 else -1


def _per_doubling(effect: Any, decimals: int) -> str:
    slope, low, high = (math.log(2) * value for value in (effect.slope, effect.low, effect.high))
    return f"{slope:+z.{decimals}f} ({low:+z.{decimals}f} to {high:+z.{decimals}f})"


def _size_sentences(effects: pd.DataFrame) -> Iterator[str]:
    gain, attack = _effect(effects, "gamma_strongest"), _effect(effects, "strongest")
    if gain:
        verdict = ["shows no clear effect of size", "rises with size", "falls with size"][_direction(gain)]
        yield (
            f"Gamma against the strongest attacker {verdict}: {_per_doubling(gain, 3)} per doubling of the "
            f"rows, p {p_value(gain.p_holm)}."
        )
    else:
        yield (
            "The effect of size on gamma cannot be estimated: that needs three sizes with a stable gamma, "
            "from rewrites that are readable."
        )
    if not (attack and (original := _effect(effects, "strongest", "original"))):
        return
    meaning = [
        "Whether more data changes privacy is not clear",
        "More data means less privacy",
        "More data means more privacy",
    ][_direction(attack)]
    yield (
        f"{meaning}: per doubling, the attacker's accuracy changes by {_per_doubling(attack, 1)} points on "
        f"rewrites, and by {_per_doubling(original, 1)} on original text."
    )
    if gain and (way := _direction(gain)):
        causes = []
        if _direction(_effect(effects, "utility_kept")) == way:
            causes.append(f"rewrites keep a {'larger' if way > 0 else 'smaller'} share of the utility")
        if _direction(_effect(effects, "attack_kept")) == -way:
            side = "original text" if way > 0 else "rewrites"
            causes.append(f"the attacker on {side} improves faster, in proportion")
        if causes:
            yield f"Gamma {'rises' if way > 0 else 'falls'} because {' and '.join(causes)}."


def _rows_sentence(conclusions: Conclusions, dataset: str, name: str) -> Iterator[str]:
    needed = conclusions.needed.set_index(["dataset", "variant", "metric"]).loc[dataset, name, "utility"]
    goal = f"a utility of {needed['target']:.1f}%"
    if needed["status"] in ("interpolated", "extrapolated"):
        yield f"For {goal} it needs about {rows_needed(needed)} rows, {needed['status']}."
    elif needed["status"] == "declined":
        yield f"It has not reached {goal}, and its learning curve predicts too poorly to say when it would."
    elif needed["status"] == "out of reach":
        perhaps = f", though its interval does from {needed['rows_low']:,.0f}" * math.isfinite(
            needed["rows_low"]
        )
        yield f"Its learning curve does not reach {goal} within ten times the rows{perhaps}."


def _best_variant(conclusions: Conclusions, dataset: str, refuted: Collection[str]) -> Iterator[str]:
    rows = conclusions.measures[conclusions.measures["dataset"] == dataset]
    rows = rows[rows["rows"] == rows["rows"].max()]

    def of(variant: str, metric: str) -> Any:
        return next(select(rows[rows["variant"] == variant], metric).itertuples(), None)

    def percent(row: Any) -> str:
        return f"{row.value:.1f}% ({row.low:.1f} to {row.high:.1f})"

    utility, attack = of("original", "utility"), of("original", "strongest")
    if not utility:
        for row in select(rows, "strongest").itertuples():
            yield (
                f"On the {row.variant} texts, the strongest attacker is right for {percent(row)} where a "
                f"guess gets {row.chance:.1f}%."
            )
        yield "There is no label, so utility and gamma were not measured."
        return
    start = (
        f"With {utility.rows:,} rows of original text, utility is {percent(utility)} where a guess gets "
        f"{utility.chance:.1f}%"
    )
    if attack:
        yield (
            f"{start}, and the strongest attacker is right for {percent(attack)} where a guess gets "
            f"{attack.chance:.1f}%."
        )
    else:
        yield f"{start}. There is no attribute, so no attacker was trained."
    if attack and not attack.advantage_low > 0:
        yield (
            "Privacy is not measurable: an attacker that fails on original text says nothing by failing on "
            "rewrites."
        )
    gains, candidates = (
        select(rows, "gamma_strongest"),
        trade_offs(rows, refuted=refuted).query("is_sound"),
    )
    gains = gains[
        gains["variant"].isin(candidates["variant"])
        & ~has_flag(gains, "unstable", "unbounded", "undefined", "noise")
    ]
    if gains.empty:
        for row in (
            select(rows[~has_flag(rows, "control")], "utility").iloc[1:].nlargest(1, "value").itertuples()
        ):
            yield f"Of the rewrites, {row.variant} has the highest utility, {percent(row)}."
            yield from _rows_sentence(conclusions, dataset, row.variant)
        return
    best = gains.loc[gains["value"].idxmax()]
    name, rivals = best["variant"], gains[gains["variant"] != best["variant"]]
    close = [
        row.variant
        for row in rivals.itertuples()
        if pd.Series(best["draws"] - row.draws).quantile(0.025) <= 0
    ]
    yield (
        f"{name} has the highest gamma there, {ranged(best['value'], best['low'], best['high'], 2)}"
        + f", though not clearly above {' or '.join(close)}" * bool(close)
        + f". Its utility is {percent(of(name, 'utility'))} "
        + f"and its attacker gets {percent(of(name, 'strongest'))}."
    )
    if best["low"] <= 0:
        yield (
            f"Original text has a gamma of 0, so by this measure {name} is "
            f"{'worse' if best['high'] < 0 else 'not clearly better'} than no rewriting."
        )
    if pooled := of(name, "pooled"):
        yield (
            f"An attacker who pools {conclusions.settings.pool_texts} of its texts by one author or group "
            f"gets {percent(pooled)}."
        )
    if not of(name, "linked") and (found := of(name, "reid_1")):
        yield (
            f"Someone who holds an original finds its rewrite at the first try in {percent(found)} of cases."
        )
    yield from _rows_sentence(conclusions, dataset, name)


def _attack_sentences(measures: pd.DataFrame) -> Iterator[str]:
    """For each mechanism, about its smallest budget."""
    found = worst_cases(measures).dropna(subset="value")
    for name in above_ceiling(measures):
        yield f"The guarantee of {name} is REFUTED: more of its rewrites were linked than it allows."
    for _, variants in found[~has_flag(found, "control")].groupby("mechanism", sort=False):
        name = variants["variant"].iloc[0]
        rows = {row.metric: row for row in variants[variants["variant"] == name].itertuples()}
        parts = [
            sentence.format(percent=f"{row.value:.1f}% ({row.low:.1f} to {row.high:.1f})", row=row)
            for metric, sentence in _ATTACKED.items()
            if (row := rows.get(metric))
        ]
        smallest = ", the smallest budget" * (variants["variant"].nunique() > 1)
        if parts:
            maker = f" by {name}" * (name != "rewritten")
            yield f"Of the rewrites{maker}{smallest}, {'; '.join(parts)}."


def size_sentences(conclusions: Conclusions) -> dict[str, list[str]]:
    """By dataset, those on the effect of size."""
    effects, found = conclusions.effects, {}
    if _effect(overall := effects[effects["dataset"] == ALL], "gamma_strongest"):
        found[ALL] = list(_size_sentences(overall))
    for dataset, rows in conclusions.measures.groupby("dataset", sort=False):
        attacks = select(rows, "strongest")
        measurable = (~has_flag(attacks, "not_measurable")).any() and len(select(rows, "utility"))
        found[dataset] = list(_size_sentences(effects[effects["dataset"] == dataset])) if measurable else []
        if effect := _effect(effects[effects["dataset"] == dataset], "utility"):
            found[dataset].append(
                f"Per doubling of the rows, utility on rewrites changes by {_per_doubling(effect, 1)} points."
            )
    return found


def conclusion_sentences(conclusions: Conclusions, refuted: Collection[str] = ()) -> dict[str, list[str]]:
    """By dataset. Brackets hold 95% intervals."""
    found = size_sentences(conclusions)
    for dataset, rows in conclusions.measures.groupby("dataset", sort=False):
        found[dataset] = [
            *_attack_sentences(rows),
            *found[dataset],
            *_best_variant(conclusions, dataset, refuted),
        ]
    return found
