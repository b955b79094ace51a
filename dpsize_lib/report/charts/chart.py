"""A chart apart from how it is drawn: the page and the figure files share it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import cycle
from typing import NamedTuple
from zlib import crc32

import pandas as pd

COLORS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"]
"""These are from Okabe and Ito's palette, which stays apart under colour blindness. Markers differ too."""
_ALL_COLORS = [*COLORS, "#332288", "#882255", "#999933", "#777777", "#663300"]
MARKERS = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "star"]


def _choose(options: Sequence[str], budget: Fraction, offset: int) -> str:
    """Return the option at the budget modulo their number, which is prime so that a fraction has a place."""
    count = len(options)
    residue = budget.numerator * pow(budget.denominator, -1, count)
    return options[(offset + residue) % count]


def style_of(mechanism: str, budget: float) -> tuple[str, str]:
    """Return a colour and a marker that follow from the variant alone, whatever else a study holds.

    The budget is taken modulo 11 and 7, so two whole budgets look the same only if they are 77 apart.
    """
    exact_budget = Fraction(str(budget)) if budget > 0 else Fraction(0)
    offset = crc32(mechanism.encode())
    return _choose(_ALL_COLORS, exact_budget, offset), _choose(MARKERS, exact_budget, offset)


@dataclass(frozen=True)
class Series:
    """Points that share an entry in the legend."""

    name: str
    mechanism: str
    """It is empty for a series that every filter shows."""
    color: str
    marker: str
    points: pd.DataFrame
    """`x` and `y`; perhaps `low`, `high`, `x_low`, `x_high` and `hollow`. The page also needs `hover`."""
    joined: bool = True
    band: pd.DataFrame | None = None
    """A fitted curve, as in `Curve.band`."""
    dashed: bool = False

    def curve_parts(self) -> list[tuple[pd.DataFrame, str]]:
        """Return the fitted curve in two parts: "solid" up to the last point, and "dash" beyond it."""
        if self.band is None:
            return []
        largest = self.points["x"].max()
        measured = self.band[self.band["rows"] <= largest + 0.5]
        extrapolated = self.band[self.band["rows"] >= largest - 0.5]
        return [(measured, "solid"), (extrapolated, "dash")]


class Level(NamedTuple):
    """A labelled horizontal line."""

    label: str
    height: float
    dash: str = "dot"


@dataclass(frozen=True)
class Chart:
    """One pair of axes with all that is drawn in it."""

    dataset: str
    title: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    log_x: bool = True
    level: Level | None = None
    """The line of chance, or of no gain."""
    front: pd.DataFrame | None = None
    """`x` and `y` of the frontier."""
    note: str = ""
    legend_title: str = ""
    references: Sequence[Level] = ()
    """The lines of the variants that the series are held against."""
    ticks: Mapping[float, str] | None = None
    """The labels of the horizontal axis, in place of the usual ones."""
    y_range: tuple[float, float] | None = None
    hollow: str = ""
    """What a hollow marker means."""

    @property
    def has_hollow(self) -> bool:
        """Whether any marker is hollow, so that the legend must explain it."""
        return any("hollow" in series.points and series.points["hollow"].any() for series in self.series)

    @property
    def lines(self) -> list[Level]:
        """All horizontal lines. The references take turns at two dashes, to be told apart."""
        lines = [self.level] if self.level else []
        for reference, dash in zip(self.references, cycle(["dash", "dashdot"]), strict=False):
            lines.append(reference._replace(dash=dash))
        return lines
