"""The HTML pages. None needs a network, and the templates escape all that they are given."""

import base64
import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, Template

from dpsize_lib import __version__
from dpsize_lib.formats.table import Table
from dpsize_lib.mechanisms.guarantee import format_loss
from dpsize_lib.verdict.criterion import Answer
from dpsize_lib.verdict.limits import FLAGS, option

if TYPE_CHECKING:
    from dpsize_lib.report.charts.chart import Chart


@dataclass(frozen=True)
class Block:
    table: Table
    dataset: str = ""
    """If it is about one only."""
    is_open: bool = False
    wraps: bool = False


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    lead: str
    charts: Sequence["Chart"] = ()
    blocks: Sequence[Block] = ()
    is_open: bool = False
    """Whether it belongs to the findings on size, and not to the details that are folded away."""

    @property
    def has_contents(self) -> bool:
        return any(chart.series for chart in self.charts) or any(block.table.rows for block in self.blocks)


def _template(name: str) -> Template:
    return Environment(loader=PackageLoader("dpsize_lib.report", "."), autoescape=True).get_template(name)


def render_preview(tables: Sequence[Table]) -> str:
    warning = "This page holds original texts. Keep it as private as the corpus."
    return _template("plain.html").render(title="Preview", sentences=[warning], tables=tables)


def render_report(provenance: dict[str, Any], **contents: Any) -> str:
    from plotly.offline import get_plotlyjs

    from dpsize_lib.report.charts.specs import chart_spec

    config = json.dumps(provenance["config"], indent=2, ensure_ascii=False)
    tools = {
        "plotly": get_plotlyjs(),
        "chart_spec": chart_spec,
        "known": math.isfinite,
        "format_loss": format_loss,
        "flags": FLAGS,
        "outcomes": {answer: answer.outcome for answer in Answer},
        "flag_data": {name: asdict(flag) | {"option": option(name)} for name, flag in FLAGS.items()},
    }
    return _template("report.html").render(provenance=provenance, config=config, **tools, **contents)


def render_page(
    finding: str, cautions: Sequence[str], figure: Path, tables: Sequence[Table], config: dict[str, Any]
) -> str:
    """A plain page of one figure and some tables, with no script."""
    return _template("plain.html").render(
        title="Dataset size and the privacy-utility trade-off",
        sentences=[finding, *cautions],
        figure=base64.b64encode(figure.read_bytes()).decode(),
        tables=tables,
        config=json.dumps(config, indent=2),
        version=__version__,
    )
