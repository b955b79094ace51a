"""The Markdown in which the statement and the data sheet are written."""

from collections.abc import Iterable, Mapping

import pandas as pd

from dpsize_lib.formats.table import Table, as_markdown


def bullet_list(sentences: Iterable[str]) -> str:
    """Return plain sentences as a list in Markdown."""
    return "\n".join(f"- {as_markdown(sentence)}" for sentence in sentences)


def text_table(header: list[str], rows: list[list[str]]) -> str:
    """Return a table of plain text in Markdown, with no title and no notes."""
    return Table("", pd.DataFrame(), header, rows, [], text_columns=len(header)).grid()


def document(title: str, sections: Mapping[str, Iterable[str]]) -> str:
    """Return a document with a heading for each section. The sections' paragraphs are Markdown already."""
    parts = [f"# {as_markdown(title)}"]
    for heading, paragraphs in sections.items():
        parts.append(f"## {heading}")
        parts.extend(paragraph for paragraph in paragraphs if paragraph)
    return "\n\n".join(parts) + "\n"
