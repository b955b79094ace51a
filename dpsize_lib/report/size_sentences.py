"""What a study says about the effect of size, in plain sentences."""

import math
from collections.abc import Iterator
from enum import IntEnum

import pandas as pd

from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.selection import select
from dpsize_lib.analysis.size_effects import ALL_DATASETS, ALL_REWRITES, SizeEffect
from dpsize_lib.formats.table import p_value
from dpsize_lib.store.paths import ORIGINAL


class _Trend(IntEnum):
    """The sign of a slope, if its test leaves no doubt about it."""

    FALLS = -1
    UNCLEAR = 0
    RISES = 1


_GAMMA_TRENDS = {
    _Trend.UNCLEAR: "shows no clear effect of size",
    _Trend.RISES: "rises with size",
    _Trend.FALLS: "falls with size",
}
_ATTACK_TRENDS = {
    _Trend.UNCLEAR: "Whether more data changes privacy is not clear",
    _Trend.RISES: "More data means less privacy",
    _Trend.FALLS: "More data means more privacy",
}


def _find_effect(effects: pd.DataFrame, outcome: str, variant: str = ALL_REWRITES) -> SizeEffect | None:
    """Return an outcome's slope among one dataset's effects, or None if it could not be estimated."""
    matching = effects[(effects["outcome"] == outcome) & (effects["variant"] == variant)]
    return next(matching.itertuples(), None)


def _trend(effect: SizeEffect | None) -> _Trend:
    if effect is None or effect.p_holm >= 0.05:
        return _Trend.UNCLEAR
    return _Trend.RISES if effect.slope > 0 else _Trend.FALLS


def _per_doubling(effect: SizeEffect, decimals: int) -> str:
    """Return the change that twice the rows bring, with its interval."""
    slope, low, high = (math.log(2) * value for value in (effect.slope, effect.low, effect.high))
    return f"{slope:+z.{decimals}f} ({low:+z.{decimals}f} to {high:+z.{decimals}f})"


def _explain_gamma(effects: pd.DataFrame, trend: _Trend) -> Iterator[str]:
    """Say which of gamma's two parts clearly move it in the direction of its trend, if any does."""
    rises = trend == _Trend.RISES
    causes = []
    if _trend(_find_effect(effects, "utility_kept")) == trend:
        causes.append(f"rewrites keep a {'larger' if rises else 'smaller'} share of the utility")
    if _trend(_find_effect(effects, "attack_kept")) == -trend:
        side = "original text" if rises else "rewrites"
        causes.append(f"the attacker on {side} improves faster, in proportion")
    if causes:
        yield f"Gamma {'rises' if rises else 'falls'} because {' and '.join(causes)}."


def _privacy_sentences(effects: pd.DataFrame) -> Iterator[str]:
    """Yield how gamma and the strongest attacker change with size, from one dataset's effects."""
    gain = _find_effect(effects, "gamma_strongest")
    if gain is None:
        yield (
            "The effect of size on gamma cannot be estimated: that needs three sizes with a stable gamma, "
            "from rewrites that are readable."
        )
    else:
        yield (
            f"Gamma against the strongest attacker {_GAMMA_TRENDS[_trend(gain)]}: {_per_doubling(gain, 3)} "
            f"per doubling of the rows, p {p_value(gain.p_holm)}."
        )
    on_rewrites = _find_effect(effects, "strongest")
    on_original = _find_effect(effects, "strongest", ORIGINAL)
    if on_rewrites is None or on_original is None:
        return
    yield (
        f"{_ATTACK_TRENDS[_trend(on_rewrites)]}: per doubling, the attacker's accuracy changes by "
        f"{_per_doubling(on_rewrites, 1)} points on rewrites, and by {_per_doubling(on_original, 1)} on "
        "original text."
    )
    if _trend(gain) != _Trend.UNCLEAR:
        yield from _explain_gamma(effects, _trend(gain))


def _dataset_sentences(measures: pd.DataFrame, effects: pd.DataFrame) -> Iterator[str]:
    """Yield how one dataset's privacy changes with size, if it is measurable, and how its utility does."""
    is_measurable = (~has_flag(select(measures, "strongest"), "not_measurable")).any()
    has_label = not select(measures, "utility").empty
    if is_measurable and has_label:
        yield from _privacy_sentences(effects)
    utility = _find_effect(effects, "utility")
    if utility is not None:
        yield f"Per doubling of the rows, utility on rewrites changes by {_per_doubling(utility, 1)} points."


def size_sentences(conclusions: Conclusions) -> dict[str, list[str]]:
    """Return the sentences on size by dataset. Those on all datasets together come first."""
    effects = conclusions.effects
    sentences = {}
    overall = effects[effects["dataset"] == ALL_DATASETS]
    if _find_effect(overall, "gamma_strongest") is not None:
        sentences[ALL_DATASETS] = list(_privacy_sentences(overall))
    for dataset, measures in conclusions.measures.groupby("dataset", sort=False):
        sentences[dataset] = list(_dataset_sentences(measures, effects[effects["dataset"] == dataset]))
    return sentences
