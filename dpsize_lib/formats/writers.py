"""Writing rows batch by batch, in the format that a path's ending names."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import clear_frames
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from dpsize_lib.disk.atomic import atomic_path
from dpsize_lib.disk.storage import no_formula
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.streams import COMPRESSIONS, is_compressed, named_format
from dpsize_lib.formats.values import ABSENT, Number, as_json, as_text

Columns = Sequence[Any]
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767


def output_format(path: Path) -> str:
    kind, suffix = named_format(path), path.suffix.lower()
    if not kind or suffix in (".zip", ".xlsm") or (is_compressed(path) and kind in ("parquet", "xlsx")):
        raise DpsizeError(
            f"The output {path} must end in .parquet, .xlsx, .csv, .tsv, .jsonl or .json. The last four may "
            f"be followed by {', '.join(COMPRESSIONS)}."
        )
    return kind


def check_fits(path: Path, names: Sequence[str], rows: int) -> None:
    kind = output_format(path)
    if kind == "xlsx" and (rows >= _SHEET_ROWS or len(names) > _SHEET_COLUMNS):
        raise DpsizeError(f"{rows:,} rows of {len(names):,} columns do not fit an Excel sheet. Write a CSV.")
    if kind in ("json", "jsonl") and len(set(names)) < len(names):
        raise DpsizeError("Two columns have the same name, which JSON cannot hold. Rename one.")


def as_arrow(column: Any) -> pa.Array:
    """Only Parquet has column types; the cells of other formats become text."""
    if isinstance(column, pa.Array):
        return column
    texts = [None if value is None or value is ABSENT else as_text(value) for value in column]
    return pa.array(texts, pa.large_string())


def _rows(batches: Iterable[Columns]) -> Iterator[Sequence[Any]]:
    for columns in batches:
        yield from zip(*(c.to_pylist() if isinstance(c, pa.Array) else c for c in columns), strict=True)


def _write_parquet(path: Path, names: Sequence[str], batches: Iterable[Columns]) -> None:
    # The source's schema metadata is left behind: it could hold anything, the original texts included.
    tables = (pa.table(list(map(as_arrow, columns)), names=list(names)) for columns in batches)
    first = next(tables, pa.table([as_arrow([])] * len(names), names=list(names)))
    with pq.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_cell(sheet: Any, row: int, column: int, value: Any, formats: dict[str, Any]) -> None:
    if isinstance(value, Number) and f"{float(value):.15g}" == value:
        value = float(value)
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float | Decimal) and math.isfinite(value) and abs(float(value)) < 1e15:
        sheet.write_number(row, column, value)  # Excel keeps 15 digits, so longer ids go in as text
    elif isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None):
        kind = "time" if not isinstance(value, date) else "date" if len(as_text(value)) == 10 else "moment"
        sheet.write_datetime(row, column, value, formats[kind])
    elif len(text := as_text(value)) > _CELL_CHARACTERS:
        raise DpsizeError(
            f"Row {row} has a text of {len(text):,} characters, and an Excel cell holds "
            f"{_CELL_CHARACTERS:,}. Write another format."
        )
    elif text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], formats["text"])
    elif isinstance(value, str) or text:
        # The text format keeps Excel from reading "=1+1" as a formula even when the cell is edited.
        sheet.write_string(row, column, text, formats["text"])


def _write_workbook(path: Path, names: Sequence[str], batches: Iterable[Columns]) -> None:
    import xlsxwriter

    codes = {"text": "@", "date": "yyyy-mm-dd", "moment": "yyyy-mm-dd hh:mm:ss", "time": "[h]:mm:ss"}
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        # Packed in memory: XlsxWriter answers a failing write with tracebacks from its destructors.
        packed = io.BytesIO()
        book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = book.add_worksheet()
        formats = {name: book.add_format({"num_format": code}) for name, code in codes.items()}
        for row, values in enumerate(chain([names], _rows(batches))):
            for column, value in enumerate(values):
                _write_cell(sheet, row, column, value, formats)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            clear_frames(error.args[0].__traceback__)  # closes its archive while the buffer is open
            raise error.args[0] from None
    path.write_bytes(packed.getbuffer())


def _write_json(stream: IO[str], names: Sequence[str], batches: Iterable[Columns], lines: bool) -> None:
    records = (as_json(dict(zip(names, row, strict=True))) for row in _rows(batches))
    if lines:
        stream.writelines(f"{record}\n" for record in records)
    else:
        stream.write("[")
        stream.writelines(f"{',' * bool(number)}\n{record}" for number, record in enumerate(records))
        stream.write("\n]\n")


def write_rows(
    path: Path, names: Sequence[str], batches: Iterable[Columns], delimiter: str = ",", mode: int = 0o666
) -> None:
    kind = output_format(path)
    with atomic_path(path) as scratch:
        scratch.touch(mode)
        if kind in ("parquet", "xlsx"):
            (_write_parquet if kind == "parquet" else _write_workbook)(scratch, names, batches)
            return
        raw = COMPRESSIONS.get(path.suffix.lower(), open)(scratch, "wb")
        with io.TextIOWrapper(raw, "utf-8", newline="") as stream:
            if kind in ("json", "jsonl"):
                _write_json(stream, names, batches, lines=kind == "jsonl")
            else:
                writer = csv.writer(stream, delimiter="\t" if kind == "tsv" else delimiter.replace("\t", ","))
                rows = (
                    [cell if type(cell) is bool else as_text(cell) for cell in row] for row in _rows(batches)
                )
                writer.writerows(map(no_formula, row) for row in chain([names], rows))
