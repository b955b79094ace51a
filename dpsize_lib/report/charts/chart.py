"""A chart apart from how it is drawn: the page and the figure files share it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import cycle
from zlib import crc32

import pandas as pd

COLORS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"]
"""From Okabe and Ito's palette, which stays apart under colour blindness. Markers differ as well."""
_ALL_COLORS = [*COLORS, "#332288", "#882255", "#999933", "#777777", "#663300"]
MARKERS = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "star"]


def style_of(mechanism: str, budget: float) -> tuple[str, str]:
    """A colour and a marker that follow from the variant alone, whatever else a study holds.

    The budget is taken modulo 11 and 7, so two whole budgets look the same only if they are 77 apart.
    """
    number, offset = Fraction(str(budget) if budget > 0 else 0), crc32(mechanism.encode())
    color, marker = (
        some[(offset + number.numerator * pow(number.denominator, -1, len(some))) % len(some)]
        for some in (_ALL_COLORS, MARKERS)
    )
    return color, marker


@dataclass(frozen=True)
class Series:
    name: str
    mechanism: str
    """Empty for what every filter shows."""
    color: str
    marker: str
    points: pd.DataFrame
    """`x` and `y`; perhaps `low`, `high`, `x_low`, `x_high` and `hollow`. The page also needs `hover`."""
    joined: bool = True
    band: pd.DataFrame | None = None
    """A fitted curve, as in `Curve.band`."""
    dashed: bool = False


@dataclass(frozen=True)
class Chart:
    dataset: str
    title: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    log_x: bool = True
    level: tuple[str, float] | None = None
    """A labelled horizontal line."""
    front: pd.DataFrame | None = None
    """`x` and `y` of the frontier."""
    note: str = ""
    legend_title: str = ""
    references: Sequence[tuple[str, float]] = ()
    """Further such lines."""
    ticks: Mapping[float, str] | None = None
    """The labels of the horizontal axis, in place of the usual ones."""
    y_range: tuple[float, float] | None = None
    hollow: str = ""
    """What a hollow marker means."""

    @property
    def has_hollow(self) -> bool:
        return any("hollow" in one.points and one.points["hollow"].any() for one in self.series)

    @property
    def lines(self) -> list[tuple[str, float, str]]:
        """All horizontal lines, each with its kind of dash."""
        dashes = zip(self.references, cycle(["dash", "dashdot"]), strict=False)
        return [*([(*self.level, "dot")] if self.level else []), *((*line, dash) for line, dash in dashes)]
