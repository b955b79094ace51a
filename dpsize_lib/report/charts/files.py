"""Charts as PDF, SVG and PNG.

The margins are set here, in inches. A layout engine would measure every label again for each format, which
takes longer than the drawing.
"""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dpsize_lib.config.study import FigureSettings
from dpsize_lib.disk.atomic import atomic_path
from dpsize_lib.errors import DpsizeError
from dpsize_lib.report.charts.axes import draw_chart, write_budgets
from dpsize_lib.report.charts.chart import Chart
from dpsize_lib.report.charts.legend import figure_notes, legend_entries

_TEXT_SIZE = 9
_TITLE_SIZE = 10
_NOTE_SIZE = 8
_PARAMETERS: Any = {
    "figure.dpi": 160,
    "savefig.dpi": "figure",
    # Matplotlib brings both. The first suits a paper set in Times, and is far quicker to embed in a PDF.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": _TEXT_SIZE,
    "lines.linewidth": 1.1,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "grid.color": "0.92",
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.pad": 0,
    "ytick.major.pad": 0,
    "text.parse_math": False,  # A user's label stays text.
    "svg.hashsalt": "dpsize",  # It gives the same bytes each time.
    "pdf.fonttype": 42,  # Publishers refuse Type 3.
}
_NO_DATES: dict[str, dict[str, None]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}
_NO_LIGATURES = ("-liga",)
"""A ligature, as in "diffractor", would embed the font in a PDF a second time."""

_CHART_WIDTH = 3.6
_CHART_HEIGHT = 2.8
_NARROWEST_CHART = 2.0
_LOWEST_AXES = 0.5
_LEFT_MARGIN = 0.55
_RIGHT_MARGIN = 0.14
_TICK_HEIGHT = 0.2
_EDGE = 0.05


def _line_height(size: float) -> float:
    """Return the inches that a line of text takes at this font size."""
    return 1.25 * size / 72


def _characters_in(inches: float, size: float) -> int:
    """Return about how many characters fit into a width at this font size."""
    return max(1, int(72 * inches / (0.48 * size)))


def _wrapped(text: str, inches: float, size: float) -> str:
    return textwrap.fill(text, _characters_in(inches, size))


def _height_of(texts: Sequence[str], size: float) -> float:
    """Return the inches that the tallest of these texts takes."""
    return _line_height(size) * max((len(text.splitlines()) for text in texts), default=0)


class _Foot:
    """The legend and the notes below the charts."""

    def __init__(self, charts: Sequence[Chart], notes: Sequence[str], width: float) -> None:
        entries = legend_entries(charts)
        self._names = [_wrapped(name, width - 0.6, _TEXT_SIZE) for name, _ in entries]
        self._lines = [Line2D([], [], **properties) for _, properties in entries]
        longest_name = max(map(len, self._names), default=0)
        most_columns = max(1, _characters_in(width, _TEXT_SIZE) // (longest_name + 8))
        rows = math.ceil(len(entries) / most_columns)
        self._columns = math.ceil(len(entries) / max(1, rows))
        lines = [_wrapped(note, width - 2 * _EDGE, _NOTE_SIZE) for note in [*figure_notes(charts), *notes]]
        self._notes = "\n".join(lines)
        self._notes_height = _EDGE + _height_of([self._notes], _NOTE_SIZE)
        row_height = _height_of(self._names, _TEXT_SIZE) + 0.03
        self.height = self._notes_height + rows * row_height + _EDGE

    def draw(self, figure: Figure) -> None:
        """Add the legend and the notes to the foot of a figure."""
        middle = figure.get_figwidth() / 2
        inches = figure.dpi_scale_trans
        text: dict[str, Any] = {"size": _NOTE_SIZE, "color": "0.3", "fontfeatures": _NO_LIGATURES}
        figure.text(middle, _EDGE, self._notes, transform=inches, ha="center", va="bottom", **text)
        if not self._names:
            return
        legend = figure.legend(
            self._lines,
            self._names,
            loc="lower center",
            bbox_to_anchor=(middle, self._notes_height + _EDGE / 2),
            bbox_transform=inches,
            ncols=self._columns,
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            labelspacing=0.3,
            columnspacing=1.2,
            handletextpad=0.5,
        )
        for name in legend.get_texts():
            name.set_fontfeatures(_NO_LIGATURES)


def _chosen(setting: str | None, usual: str) -> str:
    """Return a title as the user set it, which may be empty, or else the usual one."""
    return usual if setting is None else setting


def _add_titles(axes: Axes, title: str, x_title: str, y_title: str) -> None:
    """Add the titles at fixed distances from the axes."""
    width = axes.bbox.width / axes.figure.dpi
    height = axes.bbox.height / axes.figure.dpi
    axes.set_title(title, y=1, pad=4, size=_TITLE_SIZE, fontfeatures=_NO_LIGATURES)
    axes.set_xlabel(x_title, fontfeatures=_NO_LIGATURES)
    axes.set_ylabel(_wrapped(y_title, height + 0.5, _TEXT_SIZE), va="top", fontfeatures=_NO_LIGATURES)
    axes.xaxis.set_label_coords(0.5, -_TICK_HEIGHT / height)
    axes.yaxis.set_label_coords((_EDGE - _LEFT_MARGIN) / width, 0.5)


def _draw_figure(
    charts: Sequence[Chart], settings: FigureSettings, per_row: int, same_scale: bool, notes: Sequence[str]
) -> Figure:
    """Lay the charts out in a grid of equal cells above the foot, and draw them."""
    columns = min(per_row, len(charts))
    width = settings.width or columns * _CHART_WIDTH
    columns = min(columns, int(width / _NARROWEST_CHART))
    rows = math.ceil(len(charts) / columns)
    foot = _Foot(charts, notes, width)
    height = settings.height or rows * _CHART_HEIGHT + foot.height
    cell_width = width / columns
    cell_height = (height - foot.height) / rows

    axes_width = cell_width - _LEFT_MARGIN - _RIGHT_MARGIN
    text_width = axes_width + 2 * _RIGHT_MARGIN
    titles = [_wrapped(_chosen(settings.title, chart.title), text_width, _TITLE_SIZE) for chart in charts]
    x_titles = [
        _wrapped(_chosen(settings.x_title, chart.x_title), text_width, _TEXT_SIZE) for chart in charts
    ]
    below = _TICK_HEIGHT + _height_of(x_titles, _TEXT_SIZE) + _EDGE
    axes_height = cell_height - below - _height_of(titles, _TITLE_SIZE) - 2 * _EDGE
    if axes_height < _LOWEST_AXES:
        needed = math.ceil(10 * (height + rows * (_LOWEST_AXES - axes_height))) / 10
        raise DpsizeError(
            f"A height of {height:g} inches under report.figures is too little for this figure's charts and "
            f"legend. Give it {needed:g} or more, or choose fewer variants or datasets."
        )

    figure = Figure(figsize=(width, height))
    for number, chart in enumerate(charts):
        row, column = divmod(number, columns)
        left = column * cell_width + _LEFT_MARGIN
        bottom = height - (row + 1) * cell_height + below
        place = (left / width, bottom / height, axes_width / width, axes_height / height)
        axes = figure.add_axes(place, sharey=figure.axes[0] if same_scale and number else None)
        _add_titles(axes, titles[number], x_titles[number], _chosen(settings.y_title, chart.y_title))
        draw_chart(axes, chart)
    # A shared scale is settled only now, and with it the room between the budgets.
    for axes, chart in zip(figure.axes, charts, strict=True):
        write_budgets(axes, chart)
    foot.draw(figure)
    return figure


def chart_figure(
    charts: Sequence[Chart],
    settings: FigureSettings,
    empty: str = "Nothing to plot: it needs a dataset with an attribute.",
    notes: Sequence[str] = (),
    per_row: int = 2,
    same_scale: bool = False,
) -> Figure:
    """Draw the charts with at most `per_row` to a row, and perhaps all on the same vertical scale.

    Without any chart, the figure shows the sentence `empty`.
    """
    with matplotlib.rc_context(_PARAMETERS):
        if charts:
            return _draw_figure(charts, settings, per_row, same_scale, notes)
        if settings.variants or settings.datasets:
            empty = "Nothing to plot for the variants and datasets that report.figures chooses."
        figure = Figure(figsize=(_CHART_WIDTH, 1))
        sentences = _wrapped(" ".join([empty, *notes]), _CHART_WIDTH, _TEXT_SIZE)
        figure.text(0.5, 0.5, sentences, ha="center", va="center")
        return figure


def save_figure(figure: Figure, paths: Sequence[Path]) -> None:
    """Write the figure to each path, in the format that its suffix names."""
    for path in paths:
        with atomic_path(path) as scratch, matplotlib.rc_context(_PARAMETERS):
            figure.savefig(scratch, metadata=_NO_DATES[path.suffix])
