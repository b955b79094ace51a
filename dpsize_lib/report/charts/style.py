"""How a study's variants look and are named in its charts, and which of them a figure shows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
import pandas as pd

from dpsize_lib.config import number_label
from dpsize_lib.config.study import FigureSettings
from dpsize_lib.store.paths import ORIGINAL

_FIRST_COLORS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"]
"""These are from Okabe and Ito's palette, which stays apart under colour blindness. Markers differ too."""
_FURTHER_COLORS = ["#332288", "#882255", "#999933", "#663300"]
_MARKERS = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "star"]
_PAPER_MECHANISMS = ["diffractor", "dp_prompt", "dp_bart"]
"""These choose their looks before all others, and so have the same in every study."""
USUAL_MARKER_SIZE = 5.5
_SMALLEST_MARKER_SIZE = 3.5
_LARGEST_MARKER_SIZE = 7.5


class Look(NamedTuple):
    """The colour and the marker of a mechanism."""

    color: str
    marker: str


_ORIGINAL_LOOK = Look("#222222", "x")


def _starting_at(options: Sequence[str], place: int) -> list[str]:
    """Return all options, going round from the one at this place."""
    start = place % len(options)
    return [*options[start:], *options[:start]]


def _free_look(place: int, taken: Sequence[Look]) -> Look:
    """Return a look that is not taken, of the least used colour and marker. `place` decides among equals."""
    color_uses = Counter(look.color for look in taken)
    marker_uses = Counter(look.marker for look in taken)
    colors = _starting_at(_FIRST_COLORS, place) + _starting_at(_FURTHER_COLORS, place)
    color = min(colors, key=lambda color: color_uses[color])
    markers = _starting_at(_MARKERS, place)
    marker = min(markers, key=lambda marker: (Look(color, marker) in taken, marker_uses[marker]))
    return Look(color, marker)


@dataclass(frozen=True)
class Style:
    """A mechanism has one colour and marker. A budget shows in the marker's size, and in a number by it."""

    budgets: Mapping[str, Sequence[float]]
    """The budgets of each of the study's mechanisms, whether or not a chart shows it."""
    labels: Mapping[str, str] = field(default_factory=dict)
    figure: FigureSettings = field(default_factory=FigureSettings)

    @classmethod
    def of_job(cls, settings: Mapping[str, Any], figure: str) -> Self:
        """Return the style of one of the figures that a job with these settings draws."""
        style = settings["style"]
        return cls(style["budgets"], style["labels"], FigureSettings(**style["figures"].get(figure, {})))

    @cached_property
    def looks(self) -> dict[str, Look]:
        """The look of each mechanism. It follows from the name, unless another of the study's has it."""
        places = {name: place for place, name in enumerate(_PAPER_MECHANISMS) if name in self.budgets}
        for name in sorted(self.budgets):
            places.setdefault(name, crc32(name.encode()))
        looks: dict[str, Look] = {}
        for name, place in places.items():
            looks[name] = _free_look(place, list(looks.values()))
        return looks | {ORIGINAL: _ORIGINAL_LOOK}

    def marker_size(self, mechanism: str, budget: float) -> float:
        """Return a variant's marker size in points, which grows with its budget's rank in the mechanism."""
        budgets = sorted(self.budgets.get(mechanism, ()))
        if len(budgets) < 2:
            return USUAL_MARKER_SIZE
        sizes = np.linspace(_SMALLEST_MARKER_SIZE, _LARGEST_MARKER_SIZE, len(budgets))
        return float(sizes[budgets.index(budget)])

    def label(self, name: str) -> str:
        """Return what a figure calls a dataset, a mechanism or a variant."""
        if name in self.labels:
            return self.labels[name]
        mechanism, _, budget = name.partition("-")
        if mechanism in self.labels:
            return f"{self.labels[mechanism]}, \N{GREEK SMALL LETTER EPSILON} = {budget}"
        return name

    def shows(self, dataset: str, variant: str) -> bool:
        """Tell whether the figure shows this variant of this dataset."""
        if self.figure.datasets and dataset not in self.figure.datasets:
            return False
        chosen = self.figure.variants
        return not chosen or variant in chosen or variant.partition("-")[0] in chosen

    def shown(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows whose dataset and variant the figure shows."""
        keys = zip(rows["dataset"], rows["variant"], strict=True)
        return rows[np.array([self.shows(*key) for key in keys], dtype=bool)]


def budget_text(budget: float) -> str:
    """Return the number that stands beside a variant's point, or nothing if it has no budget."""
    return "" if pd.isna(budget) else number_label(budget)
