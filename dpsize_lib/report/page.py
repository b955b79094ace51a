"""The report, which holds no corpus text, and the preview, which does. Neither needs a network."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, Template

from dpsize_lib import __version__
from dpsize_lib.report.table import Table


def _template(name: str) -> Template:
    return Environment(loader=PackageLoader("dpsize_lib.report", "."), autoescape=True).get_template(name)


def render_preview(tables: Sequence[Table]) -> str:
    return _template("preview.html").render(tables=tables)


def render_page(
    finding: str, cautions: Sequence[str], figure: Path, tables: Sequence[Table], config: dict[str, Any]
) -> str:
    return _template("page.html").render(
        finding=finding,
        cautions=cautions,
        figure=base64.b64encode(figure.read_bytes()).decode(),
        tables=tables,
        config=json.dumps(config, indent=2),
        version=__version__,
    )
