"""What was written, as both of a release's documents need to know it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from dpsize_lib.formats.table import as_markdown
from dpsize_lib.mechanisms import Guarantee


@dataclass(frozen=True)
class Written:
    name: str
    sha256: str
    date: str
    rows: int
    text_column: str
    copied_columns: list[str]
    computed_label: str | None
    """The column of a label that was computed from each rewrite."""
    settings: Mapping[str, Any]
    guarantee: Guarantee


def bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {as_markdown(sentence)}" for sentence in sentences)


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)


def document(title: str, sections: Mapping[str, Iterable[str]]) -> str:
    """Return Markdown with a heading for each section, whose parts are Markdown already."""
    parts = [f"# {as_markdown(title)}"]
    for heading, body in sections.items():
        parts += [f"## {heading}", *filter(None, body)]
    return "\n\n".join(parts) + "\n"
