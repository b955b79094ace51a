"""A table that can be written as CSV, Markdown, LaTeX and HTML, with every cell staying text in each."""

import html
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from jinja2 import Template
from tabulate import tabulate

from dpsize_lib.disk.atomic import write_text
from dpsize_lib.disk.storage import write_csv

_LATEX_ESCAPES = str.maketrans(
    {
        "&": r"\&",
        "%": r"\%",
        "$": r"\$",
        "#": r"\#",
        "_": r"\_",
        "{": r"\{",
        "}": r"\}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }
)
# An underscore inside a word is no markup, and names read better without a backslash.
_MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]<|$&~]|(?<![^\W_])_|_(?![^\W_])")
_HTML_TABLE = Template(
    """\
{% macro table_row(cells, tag) -%}
  <tr>
  {%- for cell in cells -%}
    <{{ tag }} class={{ alignments[loop.index0] }}>{{ render(cell) | safe }}</{{ tag }}>
  {%- endfor -%}
  </tr>
{%- endmacro -%}
<table><thead>{{ table_row(header, "th") }}</thead><tbody>
{% for row in rows %}{{ table_row(row, "td") }}{% if not loop.last %}
{% endif %}{% endfor %}
</tbody></table>""",
    autoescape=True,
)


@dataclass(frozen=True)
class Cell:
    """A cell's text, and how it is set."""

    text: str
    bold: bool = False
    italic: bool = False
    marks: str = ""
    """Footnote letters."""
    below: str = ""
    """A second, smaller line. Markdown has no room for it."""
    aside: str = ""
    """A second line that no form may leave out. Markdown has it after a semicolon."""


class Advice(str):
    """A note for whoever runs the study, such as what to set or where to look. LaTeX leaves it out."""


@dataclass(frozen=True)
class _Markup:
    """How one language writes a cell. Each pattern has %s for what it wraps, and the last two have {}."""

    escape: Callable[[str], str]
    bold: str
    italic: str
    marks: str
    two_lines: str
    with_aside: str

    def render(self, cell: Cell | str) -> str:
        if isinstance(cell, str):
            cell = Cell(cell)
        text = self.escape(" ".join(cell.text.split()))
        if cell.italic:
            text = self.italic % text
        if cell.bold:
            text = self.bold % text
        if cell.marks:
            text += self.marks % cell.marks
        if cell.below:
            text = self.two_lines.format(text, self.escape(cell.below))
        if cell.aside:
            text = self.with_aside.format(text, self.escape(cell.aside))
        return text

    def render_all(self, cells: Sequence[Cell | str]) -> list[str]:
        return [self.render(cell) for cell in cells]


_MARKDOWN = _Markup(
    escape=lambda text: _MARKDOWN_SPECIALS.sub(r"\\\g<0>", text),
    bold="**%s**",
    italic="*%s*",
    marks=" (%s)",
    two_lines="{}",
    with_aside="{}; {}",
)
_LATEX_LINES = r"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{}\\[-3pt]{{\scriptsize {}}}\end{{tabular}}"
_LATEX = _Markup(
    escape=lambda text: text.translate(_LATEX_ESCAPES),
    bold=r"\textbf{%s}",
    italic=r"\textit{%s}",
    marks=r"\textsuperscript{%s}",
    two_lines=_LATEX_LINES,
    with_aside=_LATEX_LINES,
)
_HTML = _Markup(
    escape=html.escape,
    bold="<b>%s</b>",
    italic="<i>%s</i>",
    marks="<sup>%s</sup>",
    two_lines="{}<br><small>{}</small>",
    with_aside="{}<br><small>{}</small>",
)


def as_markdown(text: str) -> str:
    """Return a text on one line, escaped so that Markdown shows it as it is."""
    return _MARKDOWN.render(text)


def fixed(value: float, decimals: int) -> str:
    """Return a number with so many decimals and no negative zero, or n/a for NaN."""
    return "n/a" if math.isnan(value) else f"{value:z.{decimals}f}"


def p_value(value: float) -> str:
    """Return a p-value with four decimals, or with an exponent if it is small."""
    return f"{value:.1e}" if value < 0.001 else fixed(value, 4)


def _latex_row(cells: Sequence[Cell | str]) -> str:
    return " & ".join(_LATEX.render_all(cells)) + r" \\"


def _latex_label(path: Path) -> str:
    """Return the label of a table's file, with its folder since a dataset's card and table share a name."""
    if path.parent.name == "tables":
        return path.stem
    return f"{path.parent.name}-{path.stem}"


@dataclass(frozen=True)
class Table:
    """A table's numbers, and the cells that show them to a reader."""

    title: str
    data: pd.DataFrame
    """The CSV form, unrounded."""
    header: Sequence[Cell | str]
    rows: Sequence[Sequence[Cell | str]]
    notes: Sequence[str] = ()
    text_columns: int = 1
    """How many columns, from the left, are not numbers."""
    without_rows: str = "Nothing of this was measured."
    """The sentence that LaTeX has in place of a table with no rows."""

    def _alignments(self) -> list[str]:
        return ["left" if column < self.text_columns else "right" for column in range(len(self.header))]

    def grid(self) -> str:
        """Return the cells as Markdown, without title and notes."""
        return tabulate(
            [_MARKDOWN.render_all(row) for row in self.rows],
            _MARKDOWN.render_all(self.header),
            tablefmt="pipe",
            disable_numparse=True,
            colalign=self._alignments() if self.rows else None,
        )

    def markdown(self) -> str:
        """Return the title, the cells and the notes as Markdown."""
        paragraphs = [f"**{_MARKDOWN.render(self.title)}**", self.grid(), *_MARKDOWN.render_all(self.notes)]
        return "\n\n".join(paragraphs) + "\n"

    def _latex_tabular(self) -> list[str]:
        """Return the lines of the cells, without the columns that are blank in every row."""
        columns = [column for column in range(len(self.header)) if any(row[column] for row in self.rows)]
        header, *rows = (_latex_row([row[column] for column in columns]) for row in [self.header, *self.rows])
        # A variant's budget goes below its mechanism, or nine such columns would not fit a page.
        header = re.sub(r"([\w\\]+)-(\d[^ ]*)", r"\\shortstack[r]{\1\\\\\2}", header)
        alignments = self._alignments()
        return [
            r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.75\textheight}",
            r"\begin{tabular}{" + "".join(alignments[column][0] for column in columns) + "}",
            r"\toprule",
            header,
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{adjustbox}",
        ]

    def latex(self, label: str = "") -> str:
        """Return a float to \\input, labelled tab:`label`. It needs the booktabs and adjustbox packages."""
        label = re.sub("[^A-Za-z0-9_-]+", "-", label or self.title.lower())
        lines = [
            r"% Needs \usepackage{booktabs,adjustbox}",
            r"\begin{table*}",
            r"\centering\setlength{\tabcolsep}{4pt}",
            *(self._latex_tabular() if self.rows else [_LATEX.render(self.without_rows)]),
            r"\caption{" + _LATEX.render(self.title) + ".}",
            r"\label{tab:" + label + "}",
        ]
        notes = [note for note in self.notes if not isinstance(note, Advice)]
        if notes and self.rows:
            lines.append(r"\parbox{\linewidth}{\footnotesize " + " ".join(_LATEX.render_all(notes)) + "}")
        lines.append(r"\end{table*}")
        return "\n".join(lines) + "\n"

    def html(self) -> str:
        """Return the cells as an HTML table, without title and notes."""
        if any(len(row) != len(self.header) for row in self.rows):
            raise ValueError(f"A row of the table '{self.title}' is not as wide as its header.")
        return _HTML_TABLE.render(
            header=self.header, rows=self.rows, alignments=self._alignments(), render=_HTML.render
        )

    def write(self, paths: Sequence[Path]) -> None:
        """Write the table to each path, in the form that the path's suffix names."""
        for path in paths:
            if path.suffix == ".csv":
                write_csv(self.data, path)
            elif path.suffix == ".md":
                write_text(self.markdown(), path)
            else:
                write_text(self.latex(_latex_label(path)), path)
