"""Which variants and sizes meet a user's limits, at the cautious ends of their intervals."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm

from dpsize_lib.analysis.flags import has_flag
from dpsize_lib.analysis.lengths import SUFFIX, worst_groups
from dpsize_lib.analysis.measures import select, utility_rows
from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.disk.paths import ORIGINAL

_KEYS, _LINE = ["dataset", "variant", "split"], ["dataset", "variant"]
_BARS = {
    "control": "a control",
    "no_guarantee": "no guarantee",
    "misaligned": "rows look misaligned",
    "not_measurable": "privacy is not measurable",
    "one_class": "its attackers predicted a single class",
}
DEFAULT_MOST = 50.0
"""The limit on linkage and on reconstruction, unless the user gives another."""


@dataclass(frozen=True)
class Limits:
    """In percent, but for the cosine. A given limit rejects a variant on which it was not measured."""

    min_utility: float | None = None
    max_attack: float | None = None
    max_linked: float | None = None
    max_recovered: float | None = None
    min_cosine: float | None = None


class Risk(NamedTuple):
    limit: str
    default: float | None
    subject: str
    finding: str


RISKS = {
    "attack": Risk(
        "max_attack", None, "the attack on the attribute", "the attribute is inferred for {} of the texts"
    ),
    "linked": Risk("max_linked", DEFAULT_MOST, "linkage", "{} of the rewrites are linked to their originals"),
    "words_recovered": Risk("max_recovered", DEFAULT_MOST, "reconstruction", "{} of the words are read back"),
}


def _ends(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


def _named(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    return rows.rename(columns=dict(zip(["value", "low", "high"], _ends(name), strict=True)))


def above_ceiling(measures: pd.DataFrame) -> list[str]:
    """The variants whose guarantee an attack has refuted."""
    linked = measures[measures["metric"] == "linked"]
    return list(linked.loc[has_flag(linked, "above_ceiling"), "variant"].unique())


def _candidates(measures: pd.DataFrame, attacker: str, refuted: Collection[str]) -> pd.DataFrame:
    utility, attack = utility_rows(measures), select(measures, attacker)
    unattacked = utility.assign(value=np.nan, low=np.nan, high=np.nan)
    attack = _named(pd.concat([attack, unattacked]).drop_duplicates(_KEYS), "attack")
    utility = _named(utility, "utility").assign(guessing=utility["advantage_low"] <= 0)
    rows = attack.merge(utility[[*_KEYS, *_ends("utility"), "guessing"]], on=_KEYS)
    rows["barred"] = ""
    rows.loc[rows["guessing"], "barred"] = "utility does not clearly beat a guess"
    rows.loc[rows["utility"].isna() & has_flag(rows, "noise"), "barred"] = "its rewrites are unreadable"
    for flag, reason in reversed(_BARS.items()):
        rows.loc[has_flag(rows, flag), "barred"] = reason
    rows.loc[rows["variant"].isin(refuted), "barred"] = "the audit refuted its guarantee"
    rows.loc[rows["variant"].isin(above_ceiling(measures)), "barred"] = "linkage REFUTED its guarantee"
    rows.loc[rows["variant"] == ORIGINAL, "barred"] = "not rewritten"
    return rows


def trade_offs(
    measures: pd.DataFrame, attacker: str = "strongest", refuted: Collection[str] = ()
) -> pd.DataFrame:
    """Utility beside the attack for each dataset, variant and size. `barred` says why one is no candidate."""
    return _candidates(measures, attacker, refuted).dropna(subset=["attack", "utility"])


def _widened(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Bonferroni's correction for each dataset's candidates, on the scale where a share's error is even."""
    count = (rows["barred"] == "").groupby(rows["dataset"]).transform("sum").clip(lower=1)
    factor, rows = norm.isf(0.025 / count) / norm.isf(0.025), rows.assign(candidates=count)
    for name in names:
        value, *ends = (np.arcsin(np.sqrt(rows[one].clip(0, 100) / 100)) for one in _ends(name))
        for column, end in zip(_ends(name)[1:], ends, strict=True):
            rows[column] = (100 * np.sin((value + factor * (end - value)).clip(0, np.pi / 2)) ** 2).round(9)
    return rows


def _at_any_size(rows: pd.DataFrame, name: str, beside: Sequence[str] = ()) -> pd.DataFrame:
    """What an attacker knows does not shrink with the release, so its best result stands for every size."""
    columns = [*_ends(name), *beside]
    best = (
        rows.sort_values(name, ascending=False, kind="stable")
        .drop_duplicates(_LINE)
        .set_index(_LINE)[columns]
    )
    best[f"{name}_high"] = rows.groupby(_LINE)[f"{name}_high"].max()
    return rows.drop(columns=columns).join(best, on=_LINE)


def _misses(row: Any, limits: Limits) -> Iterator[tuple[float, str]]:
    """Each reason against a row, with the points by which it misses."""
    if limits.min_utility is not None and row["utility_low"] < limits.min_utility:
        yield limits.min_utility - row["utility_low"], f"its utility may be below {limits.min_utility:g}%"
    if limits.min_utility is not None and np.isnan(row["utility_low"]):
        yield limits.min_utility, "its utility was not measured, for want of a label"
    if np.isnan(row["utility_low"]) and np.isnan(row.get("cosine", np.nan)):
        yield 100, "nothing shows what it keeps, since it has neither a utility nor a cosine"
    if (least := limits.min_cosine) is not None and not row["cosine"] >= least:
        found = "was not measured" if np.isnan(row["cosine"]) else f"is {row['cosine']:.3f}, below {least:g}"
        yield 100 * (least - np.nan_to_num(row["cosine"])), f"its cosine to the originals {found}"
    for name, risk in RISKS.items():
        given, high = getattr(limits, risk.limit), row.get(f"{name}_high", np.nan)
        most = risk.default if given is None else given
        if given is not None and np.isnan(high):
            yield 100 - given, f"{risk.subject} was not tried or not measured"
        elif most is not None and high > most:
            found = risk.finding.format(f"{row[name]:.1f}% (up to {high:.1f}%)")
            yield high - most, f"{found}, and the limit is {most:g}%"
        elif most is not None and (shown := row.get(f"{name}_group_shown", np.nan)) > most:
            found = risk.finding.format(f"{row[f'{name}_group_value']:.1f}%")
            yield shown - most, f"among texts of {row[f'{name}_group']}, {found}, and the limit is {most:g}%"


def _weighed(rows: pd.DataFrame, limits: Limits) -> pd.DataFrame:
    """Best first. `shortfall` adds up the points by which the limits are missed."""
    misses = [list(_misses(row, limits)) for row in rows.to_dict("records")]
    rows = rows.assign(
        shortfall=[sum(points for points, _ in some) for some in misses],
        reasons=pd.Series(
            [[reason for _, reason in some] for some in misses], index=rows.index, dtype=object
        ),
    )
    return rows.sort_values(["shortfall", "attack_high", "utility_low"], ascending=[True, True, False])


def judged(rows: pd.DataFrame, min_utility: float, max_attack: float) -> pd.DataFrame:
    """The candidates among `trade_offs`, weighed by these two limits alone."""
    return _weighed(_at_any_size(rows, "attack").query("barred == ''"), Limits(min_utility, max_attack))


def _with_worst_groups(rows: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
    """For each risk, the group of lengths that fares worst."""
    metrics = {
        "attack": ["strongest"],
        "linked": ["linked", "reid_1"],
        "words_recovered": ["words_recovered"],
    }
    for name, behind in metrics.items():
        found = measures[measures["metric"].isin([metric + SUFFIX for metric in behind])]
        worst = worst_groups(found.reindex(columns=[*_LINE, "group", "units", "value", "low"]))
        columns = {"group": f"{name}_group", "value": f"{name}_group_value", "shown": f"{name}_group_shown"}
        rows = rows.join(worst.set_index(_LINE)[list(columns)].rename(columns=columns), on=_LINE)
    return rows


def _not_tried(measures: pd.DataFrame) -> dict[Any, list[str]]:
    """By dataset and variant: whole attacks, and the methods of those that were run."""
    found: dict[Any, list[str]] = {}
    for line, rows in measures.groupby(_LINE):
        found[line] = []
        for name, kind in OPTIONAL.items():
            if (own := rows[rows["metric"].isin(list(kind.metrics))]).empty:
                found[line] += [name] * (not kind.infers or "strongest" in set(rows["metric"]))
            elif methods := own.iloc[0].get("not_tried"):
                found[line].append(f"{name} by {methods}")
    return found


def verdicts(
    measures: pd.DataFrame,
    limits: Limits,
    attacker: str = "strongest",
    refuted: Collection[str] = (),
    cosines: Mapping[tuple[str, str], float] | None = None,
    pending: Mapping[tuple[str, str], Sequence[str]] | None = None,
) -> pd.DataFrame:
    """Every rewritten variant at every size, best first. One is recommended if it has no `reasons`.

    `cosines`, and the attacks that are `pending`, are by dataset and variant.
    """
    rows = _candidates(measures, attacker, refuted).query("variant != @ORIGINAL")
    # Where linkage was not tried, the paper's neighbour search still shows the least that it would find.
    linked = pd.concat([select(measures, "linked"), select(measures, "reid_1")]).drop_duplicates(_KEYS)
    for name, found in (
        ("linked", linked),
        *((name, select(measures, name)) for name in ("words_recovered", "linked_ceiling")),
    ):
        rows = rows.merge(_named(found, name)[[*_KEYS, *_ends(name)]], on=_KEYS, how="left")
    rows = _widened(rows, ["utility", *RISKS])
    for name in RISKS:
        rows = _at_any_size(rows, name, ["linked_ceiling"] * (name == "linked"))
    rows = _with_worst_groups(rows, measures)
    lines, not_tried = list(zip(rows["dataset"], rows["variant"], strict=True)), _not_tried(measures)
    rows["cosine"] = [(cosines or {}).get(line, np.nan) for line in lines]
    rows["not_tried"] = [not_tried[line] for line in lines]
    rows["pending"] = [list((pending or {}).get(line, ())) for line in lines]
    rows = _weighed(rows, limits)
    rows["reasons"] = [
        [
            *[row["barred"]] * bool(row["barred"]),
            *row["reasons"],
            *[f"not tried yet: {', '.join(row['pending'])}"] * bool(row["pending"]),
            *["linkage was not tried"]
            * (
                limits.max_linked is not None
                and "linkage" in row["not_tried"]
                and row["linked_high"] <= limits.max_linked
            ),
        ]
        for row in rows.to_dict("records")
    ]
    return rows.assign(recommended=[not reasons for reasons in rows["reasons"]])


def at_largest_size(rows: pd.DataFrame, variant: str) -> Any:
    """From one dataset's `verdicts`, the row by which a release of the variant is judged."""
    return rows[rows["variant"] == variant].sort_values("rows").iloc[-1]


def frontier(rows: pd.DataFrame) -> pd.DataFrame:
    """The candidates that no other beats in both utility and attack."""
    rows = rows[rows["barred"] == ""].sort_values(["attack", "utility"], ascending=[True, False])
    return rows[rows["utility"] > rows["utility"].cummax().shift(fill_value=-1)]
