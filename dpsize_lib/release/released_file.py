"""What was written, as both of a release's documents need to know it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dpsize_lib.mechanisms import Guarantee


@dataclass(frozen=True)
class ReleasedFile:
    """The facts of a released file. None of them is computed from the original texts."""

    name: str
    sha256: str
    date: str
    rows: int
    text_column: str
    copied_columns: list[str]
    computed_label: str | None
    """The column of a label that was computed from each rewrite."""
    synthetic_label: str | None
    """The column of a synthetic file's labels."""
    settings: Mapping[str, Any]
    """The variant's settings, as its job has them."""
    guarantee: Guarantee
