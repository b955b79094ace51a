"""How a measured share and its error margin are put into words."""

import math

_MOST_GROWTH = 100


def in_percent(value: float, bound: float) -> str:
    """Return a share with the cautious end of its interval, as in "8.2% (up to 9.9%)"."""
    if math.isnan(bound) or f"{bound:.1f}" == f"{value:.1f}":
        return f"{value:.1f}%"
    return f"{value:.1f}% ({'up' if bound > value else 'down'} to {bound:.1f}%)"


def more_rows(value: float, bound: float, limit: float, rows: int, kind: str) -> str:
    """Say how many rows would keep the margin within the limit. It shrinks with their square root."""
    remedy = "Add rows, or raise 'validation.share'." if kind == "validation rows" else "Add rows."
    room = abs(limit - value)
    if math.isnan(room) or math.isnan(bound):
        return f"The error margin crosses the limit. {remedy}"
    if abs(bound - value) >= math.sqrt(_MOST_GROWTH) * room:
        return (
            "The result lies almost on the limit, and more rows would hardly settle it. Try another budget."
        )
    needed = 10 * math.ceil(rows * ((bound - value) / room) ** 2 / 10)
    return (
        f"The error margin crosses the limit. It would fit with about {needed:,} {kind}, not "
        f"{rows:,}. {remedy}"
    )
