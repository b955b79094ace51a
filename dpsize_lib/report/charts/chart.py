"""A chart apart from how it is drawn: the page and the figure files share it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

import pandas as pd

COLORS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"]
"""From Okabe and Ito's palette, which stays apart under colour blindness. Markers differ as well."""
MARKERS = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "star"]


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

    @property
    def lines(self) -> list[tuple[str, float, str]]:
        """All horizontal lines, each with its kind of dash."""
        dashes = zip(self.references, cycle(["dash", "dashdot"]), strict=False)
        return [*([(*self.level, "dot")] if self.level else []), *((*line, dash) for line, dash in dashes)]
