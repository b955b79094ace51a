"""The HTML pages. None needs a network, and the templates escape all that they are given."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from jinja2 import Environment, PackageLoader, Template

from dpsize_lib.formats.table import Table
from dpsize_lib.mechanisms.guarantee import format_loss
from dpsize_lib.report.charts.specs import chart_spec
from dpsize_lib.verdict.criterion import Answer
from dpsize_lib.verdict.limits import LIMIT_FLAGS, option


def _template(name: str) -> Template:
    return Environment(loader=PackageLoader("dpsize_lib.report", "."), autoescape=True).get_template(name)


def render_preview(tables: Sequence[Table]) -> str:
    """Return the page that shows a few rewrites beside their originals."""
    return _template("preview.html").render(tables=tables)


def render_report(provenance: dict[str, Any], **contents: Any) -> str:
    """Return the report's page. `contents` are the further variables of the template report.html."""
    from plotly.offline import get_plotlyjs

    return _template("report.html").render(
        provenance=provenance,
        config=json.dumps(provenance["config"], indent=2, ensure_ascii=False),
        plotly=get_plotlyjs(),
        chart_spec=chart_spec,
        is_finite=math.isfinite,
        format_loss=format_loss,
        flags=LIMIT_FLAGS,
        outcomes={answer: answer.outcome for answer in Answer},
        flag_data={name: asdict(flag) | {"option": option(name)} for name, flag in LIMIT_FLAGS.items()},
        **contents,
    )
