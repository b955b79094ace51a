"""A table that can be written as CSV, Markdown, LaTeX and HTML, with every cell staying text in each."""

import html
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from dpsize_lib.disk.storage import write_csv, write_text

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)
# An underscore inside a word is no markup, and names read better without a backslash.
_MARKDOWN = re.compile(r"[\\`*\[\]<|$&~]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False
    italic: bool = False
    marks: str = ""
    """Footnote letters."""
    below: str = ""
    """A second, smaller line. Markdown has no room for it."""


@dataclass(frozen=True)
class _Markup:
    escape: Callable[[str], str]
    bold: str
    italic: str
    marks: str
    two_lines: str

    def __call__(self, cell: Cell | str) -> str:
        cell = Cell(cell) if isinstance(cell, str) else cell
        text = self.escape(" ".join(cell.text.split()))
        text = self.italic % text if cell.italic else text
        text = self.bold % text if cell.bold else text
        text += self.marks % cell.marks if cell.marks else ""
        return self.two_lines.format(text, self.escape(cell.below)) if cell.below else text


_markdown = _Markup(lambda text: _MARKDOWN.sub(r"\\\g<0>", text), "**%s**", "*%s*", " (%s)", "{}")
_latex = _Markup(
    lambda text: text.translate(_LATEX),
    r"\textbf{%s}",
    r"\textit{%s}",
    r"\textsuperscript{%s}",
    r"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{}\\[-3pt]{{\scriptsize {}}}\end{{tabular}}",
)
_html = _Markup(html.escape, "<b>%s</b>", "<i>%s</i>", "<sup>%s</sup>", "{}<br><small>{}</small>")


def as_markdown(text: str) -> str:
    return _markdown(text)


def fixed(value: float, decimals: int) -> str:
    return "n/a" if math.isnan(value) else f"{value:z.{decimals}f}"


def p_value(value: float) -> str:
    return f"{value:.1e}" if value < 0.001 else fixed(value, 4)


@dataclass(frozen=True)
class Table:
    title: str
    data: pd.DataFrame
    """The CSV form, unrounded."""
    header: Sequence[Cell | str]
    rows: Sequence[Sequence[Cell | str]]
    notes: Sequence[str] = ()
    text_columns: int = 1
    """How many columns, from the left, are not numbers."""

    def _align(self) -> list[str]:
        return ["left" if column < self.text_columns else "right" for column in range(len(self.header))]

    def grid(self) -> str:
        """Return the cells as Markdown, without title and notes."""
        return tabulate(
            [list(map(_markdown, row)) for row in self.rows],
            list(map(_markdown, self.header)),
            tablefmt="pipe",
            disable_numparse=True,
            colalign=self._align() if self.rows else None,
        )

    def markdown(self) -> str:
        return "\n\n".join([f"**{_markdown(self.title)}**", self.grid(), *map(_markdown, self.notes)]) + "\n"

    def latex(self, label: str = "") -> str:
        """A float to \\input, with the label tab:`label`. It needs the booktabs and adjustbox packages."""
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in [self.header, *self.rows])
        # A variant's budget goes below its mechanism, or nine such columns would not fit a page.
        header = re.sub(r"([\w\\]+)-(\d[^ ]*)", r"\\shortstack[r]{\1\\\\\2}", header)
        lines = [
            r"% Needs \usepackage{booktabs,adjustbox}",
            r"\begin{table*}",
            r"\centering\setlength{\tabcolsep}{4pt}",
            r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.75\textheight}",
            rf"\begin{{tabular}}{{{''.join(side[0] for side in self._align())}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{adjustbox}",
            rf"\caption{{{_latex(self.title)}.}}",
            rf"\label{{tab:{re.sub('[^A-Za-z0-9_-]+', '-', label or self.title.lower())}}}",
            rf"\parbox{{\linewidth}}{{\footnotesize {' '.join(map(_latex, self.notes))}}}",
            r"\end{table*}",
        ]
        return "\n".join(lines) + "\n"

    def html(self) -> str:
        def line(cells: Sequence[Cell | str], tag: str) -> str:
            aligned = zip(cells, self._align(), strict=True)
            return (
                f"<tr>{''.join(f'<{tag} class={side}>{_html(cell)}</{tag}>' for cell, side in aligned)}</tr>"
            )

        body = "\n".join(line(row, "td") for row in self.rows)
        return f"<table><thead>{line(self.header, 'th')}</thead><tbody>\n{body}\n</tbody></table>"

    def _label(self, path: Path) -> str:
        """A dataset has a card and a table of one name."""
        return path.stem if path.parent.name == "tables" else f"{path.parent.name}-{path.stem}"

    def write(self, paths: Sequence[Path]) -> None:
        """Each path gets the form that its suffix names."""
        for path in paths:
            if path.suffix == ".csv":
                write_csv(self.data, path)
            else:
                write_text(self.markdown() if path.suffix == ".md" else self.latex(self._label(path)), path)
