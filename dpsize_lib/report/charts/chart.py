"""A chart apart from how it is drawn: the page and the figure files share it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from dpsize_lib.report.charts.style import Look

BUDGET_NOTE = "Numbers beside points are nominal budgets. A mechanism's markers grow with its budget."


class Tag(NamedTuple):
    """A budget that is written beside a point."""

    x: float
    y: float
    text: str


@dataclass(frozen=True)
class Series:
    """Points that share an entry in the legend."""

    label: str
    mechanism: str
    """It is empty for a series that every filter shows."""
    look: Look
    points: pd.DataFrame
    """`x`, `y` and `size`; perhaps `low`, `high`, `x_low`, `x_high` and `hollow`. The page needs `hover`."""
    tags: Sequence[Tag] = ()
    warnings: Sequence[str] = ()
    joined: bool = True
    band: pd.DataFrame | None = None
    """A fitted curve, as in `Curve.band`."""
    dashed: bool = False

    @property
    def name(self) -> str:
        """The entry in the legend."""
        return f"{self.label} ({', '.join(self.warnings)})" if self.warnings else self.label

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
    color: str = "#808080"


@dataclass(frozen=True)
class Chart:
    """One pair of axes with all that is drawn in it."""

    dataset: str
    title: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    log_x: bool = True
    levels: Sequence[Level] = ()
    """The line of chance or of no gain, and those of the variants that the series are held against."""
    front: pd.DataFrame | None = None
    """`x` and `y` of the frontier."""
    note: str = ""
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
    def has_front(self) -> bool:
        """Whether the frontier has enough points for a line."""
        return self.front is not None and len(self.front) > 1

    @property
    def budget_note(self) -> str:
        """How to read the budgets, or nothing if no point has one."""
        return BUDGET_NOTE if any(series.tags for series in self.series) else ""
