"""The conclusions of a study in plain sentences, each made from its numbers."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pandas as pd

from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.analysis.curves import RowsNeeded
from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.selection import MeasureRow, at_largest_size, by_metric, select
from dpsize_lib.analysis.trade_offs import refuted_by_linkage, trade_offs
from dpsize_lib.report.results import Results
from dpsize_lib.report.tables.attacks import text_attacks
from dpsize_lib.report.tables.cells import with_interval
from dpsize_lib.report.tables.conclusions import describe_rows_needed
from dpsize_lib.store.paths import ORIGINAL

_ATTACK_CLAUSES = {
    "linked": "{percent} are linked to their originals, where the guarantee allows {row.ceiling:.3g}%",
    "words_recovered": "{percent} of the words are read back",
    "names_leaked": "{percent} of the names leak",
}


def _percent(row: MeasureRow) -> str:
    """Return a measure in percent, with its interval."""
    return f"{row.value:.1f}% ({row.low:.1f} to {row.high:.1f})"


def _against_a_guess(row: MeasureRow) -> str:
    """Return an accuracy beside that of a guess."""
    return f"{_percent(row)} where a guess gets {row.chance:.1f}%"


def _measures_of(measures: pd.DataFrame, variant: str) -> dict[str, MeasureRow]:
    """Return the measures of one variant that the sentences quote, by metric."""
    rows = measures[measures["variant"] == variant]
    return by_metric(select(rows, "utility", "strongest", "pooled", "linked", "reid_1"))


def _rows_needed_sentences(conclusions: Conclusions, dataset: str, variant: str) -> Iterator[str]:
    """Say how many rows a variant needs for the target utility, if its learning curve tells anything."""
    row = conclusions.needed.set_index(["dataset", "variant", "metric"]).loc[dataset, variant, "utility"]
    needed = RowsNeeded(row["rows"], row["rows_low"], row["rows_high"], row["status"])
    goal = f"a utility of {row['target']:.1f}%"
    if needed.status in ("interpolated", "extrapolated"):
        yield f"For {goal} it needs about {describe_rows_needed(needed)} rows, {needed.status}."
    elif needed.status == "declined":
        yield f"It has not reached {goal}, and its learning curve predicts too poorly to say when it would."
    elif needed.status == "out of reach":
        sentence = f"Its learning curve does not reach {goal} within ten times the rows"
        if math.isfinite(needed.rows_low):
            sentence += f", though its interval does from {needed.rows_low:,.0f}"
        yield f"{sentence}."


def _unlabelled_sentences(largest: pd.DataFrame) -> Iterator[str]:
    """Yield the attacker's accuracy on each variant of a dataset that has no label."""
    for row in select(largest, "strongest").itertuples():
        yield f"On the {row.variant} texts, the strongest attacker is right for {_against_a_guess(row)}."
    yield "There is no label, so utility and gamma were not measured."


def _baseline_sentences(utility: MeasureRow, attack: MeasureRow | None) -> Iterator[str]:
    """Yield what the utility model and the strongest attacker achieve on original text."""
    start = f"With {utility.rows:,} rows of original text, utility is {_against_a_guess(utility)}"
    if attack is None:
        yield f"{start}. There is no attribute, so no attacker was trained."
        return
    yield f"{start}, and the strongest attacker is right for {_against_a_guess(attack)}."
    if not attack.advantage_low > 0:
        yield (
            "Privacy is not measurable: an attacker that fails on original text says nothing by failing on "
            "rewrites."
        )


def _sound_gains(largest: pd.DataFrame, refuted: Collection[str]) -> pd.DataFrame:
    """Return the gammas that are fit to name a best variant by."""
    sound_variants = trade_offs(largest, refuted=refuted).query("is_sound")["variant"]
    gains = select(largest, "gamma_strongest")
    is_doubtful = has_flag(gains, "unstable", "unbounded", "undefined", "noise")
    return gains[gains["variant"].isin(sound_variants) & ~is_doubtful]


def _close_rivals(best: MeasureRow, gains: pd.DataFrame) -> list[str]:
    """Return the other variants whose gamma is not clearly below the best one."""
    rivals = []
    for rival in gains[gains["variant"] != best.variant].itertuples():
        least_lead = pd.Series(best.draws - rival.draws).quantile(0.025)
        if least_lead <= 0:
            rivals.append(rival.variant)
    return rivals


def _best_gain_sentences(
    best: MeasureRow, gains: pd.DataFrame, largest: pd.DataFrame, pool_texts: int
) -> Iterator[str]:
    """Yield what the variant with the highest of the `gains` achieves, and what attackers do against it."""
    measured = _measures_of(largest, best.variant)
    claim = f"{best.variant} has the highest gamma there, {with_interval(best.value, best.low, best.high, 2)}"
    rivals = _close_rivals(best, gains)
    if rivals:
        claim += f", though not clearly above {' or '.join(rivals)}"
    yield (
        f"{claim}. Its utility is {_percent(measured['utility'])} and its attacker gets "
        f"{_percent(measured['strongest'])}."
    )
    if best.low <= 0:
        comparison = "worse" if best.high < 0 else "not clearly better"
        yield (
            f"Original text has a gamma of 0, so by this measure {best.variant} is {comparison} than no "
            "rewriting."
        )
    if "pooled" in measured:
        yield (
            f"An attacker who pools {pool_texts} of its texts by one author or group gets "
            f"{_percent(measured['pooled'])}."
        )
    if "reid_1" in measured and "linked" not in measured:
        yield (
            "Someone who holds an original finds its rewrite at the first try in "
            f"{_percent(measured['reid_1'])} of cases."
        )


def _largest_size_sentences(
    conclusions: Conclusions, dataset: str, largest: pd.DataFrame, refuted: Collection[str]
) -> Iterator[str]:
    """Yield the scores on original text, and then those of the best variant: by gamma, or else by utility."""
    original = _measures_of(largest, ORIGINAL)
    if "utility" not in original:
        yield from _unlabelled_sentences(largest)
        return
    yield from _baseline_sentences(original["utility"], original.get("strongest"))

    gains = _sound_gains(largest, refuted)
    if gains.empty:
        rewrites = largest[(largest["variant"] != ORIGINAL) & ~has_flag(largest, "control")]
        best = next(select(rewrites, "utility").nlargest(1, "value").itertuples(), None)
        if best is None:
            return
        yield f"Of the rewrites, {best.variant} has the highest utility, {_percent(best)}."
    else:
        best = next(gains.nlargest(1, "value").itertuples())
        yield from _best_gain_sentences(best, gains, largest, conclusions.settings.pool_texts)
    yield from _rows_needed_sentences(conclusions, dataset, best.variant)


def _attack_clause(row: Any) -> str:
    """Say what a row of `text_attacks` achieves, and what the same attack achieves at best."""
    clause = _ATTACK_CLAUSES[row.metric].format(percent=_percent(row), row=row)
    if row.highest_how:
        clause += f" (the attack gets {row.highest:.1f}% {row.highest_how})"
    return clause


def _attack_sentences(measures: pd.DataFrame, whole_file: pd.DataFrame) -> Iterator[str]:
    """Yield each refuted guarantee, and what the attacks achieve against each mechanism's smallest budget."""
    for variant in refuted_by_linkage(measures):
        yield f"The guarantee of {variant} is REFUTED: more of its rewrites were linked than it allows."
    attacks = text_attacks(measures, whole_file).dropna(subset="value")
    for _, mechanism_rows in attacks[~has_flag(attacks, "control")].groupby("mechanism", sort=False):
        variant = mechanism_rows["variant"].iloc[0]
        row_of = by_metric(mechanism_rows[mechanism_rows["variant"] == variant])
        clauses = [_attack_clause(row_of[metric]) for metric in _ATTACK_CLAUSES if metric in row_of]
        if not clauses:
            continue
        subject = "Of the rewrites"
        if variant != "rewritten":
            subject += f" by {variant}"
        if mechanism_rows["variant"].nunique() > 1:
            subject += ", the smallest budget"
        yield f"{subject}, {'; '.join(clauses)}."


def conclusion_sentences(
    conclusions: Conclusions, on_size: Mapping[str, list[str]], results: Results
) -> dict[str, list[str]]:
    """Return each dataset's sentences on attacks, size and its best variant. Brackets hold 95% intervals."""
    sentences = dict(on_size)
    for dataset, measures in conclusions.measures.groupby("dataset", sort=False):
        sentences[dataset] = [
            *_attack_sentences(measures, results.whole_file_attacks),
            *sentences[dataset],
            *_largest_size_sentences(conclusions, dataset, at_largest_size(measures), results.refuted),
        ]
    return sentences
