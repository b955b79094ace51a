"""How column names, budgets, measured shares and their error margins are put into words."""

import math
from collections.abc import Iterable

FINISH_THE_STUDY = "Finish the study with 'dpsize run'."
NAME_THE_PERSONS = (
    "Each value of the attribute counts as one person. If it is a group such as gender, name the column of "
    "persons under 'person', or set 'person: row' if each row is someone else's."
)
_MOST_GROWTH = 100
"""The largest factor by which advice asks for the number of rows to grow."""


def quote_names(names: Iterable[str]) -> str:
    """Return the names of columns for use in a sentence, as in "'topic', 'day'"."""
    return ", ".join(f"'{name}'" for name in names)


def format_budget(epsilon: float) -> str:
    """Return a budget with at most three decimals, rounded down so that whoever uses it keeps the limit."""
    return f"{math.floor(1000 * epsilon) / 1000:g}"


def format_share(value: float, bound: float) -> str:
    """Return a share with the cautious end of its interval, as in "8.2% (up to 9.9%)"."""
    if math.isnan(bound) or f"{bound:.1f}" == f"{value:.1f}":
        return f"{value:.1f}%"
    direction = "up" if bound > value else "down"
    return f"{value:.1f}% ({direction} to {bound:.1f}%)"


def advise_more_rows(value: float, bound: float, limit: float, rows: int, unit: str) -> str:
    """Say how many rows would keep the error margin within the limit.

    The margin shrinks with the square root of their number. `unit` is "rows" or "validation rows".
    """
    remedy = "Add rows, or raise 'validation.share'." if unit == "validation rows" else "Add rows."
    room = abs(limit - value)
    if math.isnan(room) or math.isnan(bound):
        return f"The error margin crosses the limit. {remedy}"
    margin = abs(bound - value)
    if margin >= math.sqrt(_MOST_GROWTH) * room:
        return (
            "The result lies almost on the limit, and more rows would hardly settle it. Try another budget."
        )
    needed_rows = 10 * math.ceil(rows * (margin / room) ** 2 / 10)
    return (
        f"The error margin crosses the limit. It would fit with about {needed_rows:,} {unit}, "
        f"not {rows:,}. {remedy}"
    )
