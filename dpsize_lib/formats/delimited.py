"""CSV and TSV. The standard csv module parses them: it reports lines, and its errors quote no content."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import (
    Record,
    below_survey_headers,
    candidates,
    fit,
    is_blank,
    kept_places,
    named_width,
    repeats,
)
from dpsize_lib.formats.streams import lines_of, open_text
from dpsize_lib.formats.values import Rows, batched
from dpsize_lib.limits import MAX_CHARACTERS, too_long

SETTINGS = ("encoding", "delimiter", "quoted", "escape", "columns", "header_line")
csv.field_size_limit(MAX_CHARACTERS)


def _records(
    path: Path, form: TextFormat, delimiter: str, strict: bool = True, spaced: bool = False
) -> Iterator[Record]:
    with open_text(path, form.encoding, whole=strict) as stream:
        last = ""
        reader = csv.reader(
            (last := text for text in lines_of(stream, path)),
            delimiter=delimiter,
            strict=strict,
            skipinitialspace=spaced,
            escapechar="\\" if form.escape else None,
            quoting=csv.QUOTE_NONE if form.quoted is False else csv.QUOTE_MINIMAL,
        )
        line = 1
        try:
            for fields in reader:
                # Many TSV files are unquoted. Read as quoted, two stray quotes would merge the rows between.
                guessing = strict and delimiter == "\t" and form.quoted is None
                if guessing and reader.line_num > line and any("\t" in field for field in fields):
                    raise DpsizeError(
                        f"A quote at line {line} of {path} runs across tabs and lines. Set 'quoted' to false "
                        "if quotes are ordinary characters there, or to true if this is one field."
                    )
                yield line, fields
                line = reader.line_num + 1
        except csv.Error as error:
            if not strict:  # perhaps only with this delimiter
                return
            if "field limit" in str(error):
                unclosed = " Or it has an unclosed quote." * (reader.line_num > line)
                raise DpsizeError(too_long(f"line {line} of {path}") + unclosed) from None
            if '\\"' in last and not form.escape:
                raise DpsizeError(
                    f"Line {reader.line_num} of {path} has a backslash before a quote, as some databases "
                    "write it. Set 'escape: backslash', which on the command line is --escape backslash."
                ) from None
            raise DpsizeError(
                f"The row at line {line} of {path} has a stray or unclosed quote ({error}). Double the "
                "quotes inside quoted fields, or set 'quoted' to false if the file has no quoting."
            ) from None


def _find_header(path: Path, needed: Sequence[str], form: TextFormat) -> tuple[str, int, list[str]]:
    """The delimiter, the header's line (0 if there is none) and the column names."""
    # On a tie the first wins, so a one-column .tsv keeps its commas.
    usual = "\t,;|" if ".tsv" in path.name.lower() else ",\t;|"
    rows = [
        (delimiter, *record)
        for delimiter in form.delimiter or usual
        for record in candidates(_records(path, form, delimiter, strict=False), form.header_line)
    ]
    if not rows:
        with suppress(StopIteration):
            next(_records(path, form, usual[0]))  # says so if the first field is too long
        raise DpsizeError(f"{path} is empty.")
    if form.columns:
        width = len(form.columns)
        return (
            min(rows, key=lambda row: (len(row[2]) != width, row[1]))[0],
            form.header_line or 0,
            form.columns,
        )
    return max(rows, key=lambda row: fit(row[1:], needed))


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool) -> Rows:
    delimiter, header_line, header = _find_header(path, needed, form)
    kept = kept_places(header, needed, all_columns, path)
    # Where the header has a space after each delimiter, such spaces are layout and not text.
    spaced = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    # A line that ends in a delimiter adds a column with no name, which other lines need not have.
    named = named_width(header)

    def filled() -> Iterator[Record]:
        for line, fields in _records(path, form, delimiter, spaced=spaced):
            if line <= header_line or is_blank(fields, header) or repeats(fields, header):
                rows.skipped += line != header_line
            else:
                yield line, fields

    def read() -> Iterator[Record]:
        overflowing: dict[bool, int] = {}
        for line, fields in below_survey_headers(filled(), header, rows):
            if len(fields) < named or any(fields[len(header) :]):
                raise DpsizeError(
                    f"Line {line} of {path} has {len(fields)} fields where there are {len(header)} columns. "
                    f"A text that holds {delimiter!r} or a line break must be in double quotes."
                )
            # If only some rows fill such a column, it holds the rest of a text with a bare delimiter.
            overflowing.setdefault(named < len(fields) and named_width(fields) > named, line)
            if True in overflowing and (all_columns or False in overflowing):
                raise DpsizeError(
                    f"Line {overflowing[True]} of {path} has a value in a column with no name. Name the "
                    f"column, or put a text that holds {delimiter!r} in double quotes."
                )
            yield line, [fields[place] if place < len(fields) else "" for place in kept]

    rows = Rows([header[place] for place in kept], batched(read()), "line", delimiter)
    return rows
