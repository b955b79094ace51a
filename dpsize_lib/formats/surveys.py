"""Stata and SPSS files, which pyreadstat reads. A code counts as its label, and a missing code as empty."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import places_to_read
from dpsize_lib.formats.streams import format_of, seekable
from dpsize_lib.formats.values import Row, Rows, batch_rows

SETTINGS = ("encoding",)
_EXACT_BELOW = {"float": 2**24, "double": 2**53}


def _read(path: Path, form: TextFormat, **options: Any) -> tuple[dict[str, list[Any]], Any]:
    """Return the file's columns by name, and its description."""
    import pyreadstat

    is_stata = format_of(path) == "stata"
    read = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
    try:
        return read(seekable(path), output_format="dict", encoding=form.encoding, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError):
        raise DpsizeError(
            f"{path} is not a readable {'Stata' if is_stata else 'SPSS'} file. If it is an old one with "
            "accents, set 'encoding'."
        ) from None


def _shown_value(value: Any, labels: Mapping[Any, str], stored_type: str) -> Any:
    """Return a code's label, and a whole number without its point unless it has lost digits."""
    if value in labels:
        return labels[value]
    if not isinstance(value, float):
        return value
    if math.isnan(value):
        return None
    if not value.is_integer():
        return value
    return int(value) if abs(value) <= _EXACT_BELOW.get(stored_type, 2**53) else f"{value:.16e}"


def _read_rows(path: Path, form: TextFormat, names: list[str]) -> Iterator[Row]:
    columns, description = _read(path, form, usecols=names)
    shown_columns = []
    for name in names:
        labels = description.variable_value_labels.get(name, {})
        stored_type = description.readstat_variable_types[name]
        shown_columns.append([_shown_value(value, labels, stored_type) for value in columns[name]])
    for number, cells in enumerate(zip(*shown_columns, strict=True), start=1):
        yield Row(number, list(cells))


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool) -> Rows:
    """Open a Stata or SPSS file for reading the needed columns, or all of them."""
    header = _read(path, form, metadataonly=True)[1].column_names
    names = [header[place] for place in places_to_read(header, needed, all_columns, path)]
    return Rows(names, batch_rows(_read_rows(path, form, names)), "row")
