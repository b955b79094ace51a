"""JSON Lines, and JSON documents that hold a table."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import fold_name, matches, places_to_read
from dpsize_lib.formats.json_layouts import build_object, find_records
from dpsize_lib.formats.streams import BYTE_ORDER_MARK, format_of, open_text, read_lines
from dpsize_lib.formats.values import ABSENT, Number, Row, Rows, batch_rows

SETTINGS = ("encoding",)
_ASSIGNMENT = re.compile(r"\A\s*(?:(?:var|let|const)\s+)?[\w.$]+[ \t]*=|(?<=[\]}]);\s*\Z")
"""What a JavaScript file, as in an archive of tweets, has around its JSON."""
_CHARACTERS_LOOKED_AT = 2**24
_DECODER = json.JSONDecoder(
    object_pairs_hook=build_object,
    parse_int=Number,
    parse_float=Number,
    parse_constant=lambda name: None if name == "NaN" else Number(name),
    strict=False,
)


def _decode(text: str, path: Path, line: int | None = None) -> Any:
    """Parse a whole file's JSON, or that of one `line`."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        reason = error.msg
        line = line or error.lineno
    except ValueError as error:
        reason = str(error)
    except RecursionError:
        reason = "it is nested too deeply"
    place = f"Line {line} of {path}" if line else str(path)
    raise DpsizeError(f"{place} is not valid JSON ({reason}).")


def _first_two_lines(path: Path, encoding: str | None) -> list[str]:
    """Return up to two filled lines from a file's start, stripped."""
    lines: list[str] = []
    characters_left = _CHARACTERS_LOOKED_AT
    with open_text(path, encoding, whole=False) as stream:
        while len(lines) < 2:
            line = stream.readline(characters_left)
            if not line:
                break
            if line.strip():
                lines.append(line.strip())
            # A line costs at least 100, so that blank lines run out soon.
            characters_left -= max(len(line), min(characters_left, 100))
    return lines


def _is_json_lines(path: Path, encoding: str | None) -> bool:
    """Tell JSON Lines from a document by the first lines, since many files named .json are JSON Lines."""
    lines = _first_two_lines(path, encoding)
    if format_of(path) == "jsonl":
        return not lines or not lines[0].startswith("[")
    return len(lines) == 2 and lines[0].endswith("}") and all(line.startswith("{") for line in lines)


def _read_document(path: Path, encoding: str | None) -> Any:
    with open_text(path, encoding) as stream:
        text = stream.read()
    if path.suffix.lower() == ".js":
        text = _ASSIGNMENT.sub("", text)
    return _decode(text, path)


def _with_nested_values(record: dict[str, Any], dotted_names: Sequence[str]) -> dict[str, Any]:
    """Return a record with the nested values that names such as user.id ask for, under those names."""
    for name in dotted_names:
        value: Any = record
        for key in name.split("."):
            value = value.get(key, ABSENT) if isinstance(value, dict) else ABSENT
        if value is not ABSENT:
            record = {name: value} | record
    return record


class _Records:
    """The numbered records of a file, which can be gone through again. A blank line is an empty record."""

    def __init__(self, path: Path, needed: Sequence[str], encoding: str | None, all_columns: bool) -> None:
        self._path = path
        self._encoding = encoding
        self._document_records: list[Any] | None = None
        self.unit = "line"
        if not _is_json_lines(path, encoding):
            self._document_records = find_records(_read_document(path, encoding), needed, path)
            self.unit = "record"
        # With all columns, a copy of the file would hold the nested original beside its rewrite.
        self._dotted_names = [] if all_columns else [name for name in needed if "." in name]

    def _read_values(self) -> Iterator[Any]:
        if self._document_records is not None:
            yield from self._document_records
            return
        with open_text(self._path, self._encoding) as stream:
            for number, line in enumerate(read_lines(stream, self._path), start=1):
                if line.strip():
                    yield _decode(line.lstrip(BYTE_ORDER_MARK), self._path, number)
                else:
                    yield None

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, value in enumerate(self._read_values(), start=1):
            if value is None:
                yield number, {}
            elif isinstance(value, dict):
                yield number, _with_nested_values(value, self._dotted_names)
            else:
                raise DpsizeError(f"{self.unit.capitalize()} {number} of {self._path} is not a JSON object.")


def _collect_keys(records: _Records, needed: Sequence[str], all_columns: bool) -> list[str]:
    """Return the keys of all records, or of as many as it takes to find the needed ones."""
    keys: dict[str, None] = {}
    for _, record in records:
        keys.update(dict.fromkeys(record))
        if not all_columns and all(matches(list(keys), name) for name in needed):
            break
    return list(keys)


def _refuse_nested_names(keys: Sequence[str], needed: Sequence[str], path: Path) -> None:
    for name in needed:
        outer_key = name.partition(".")[0]
        if not matches(keys, name) and outer_key in keys:
            raise DpsizeError(
                f"'{name}' is nested in {path}, and only a key at the top of each record can be rewritten. "
                "Flatten the records first, as pandas.json_normalize does."
            )


def _refuse_other_spellings(record: dict[str, Any], spellings: dict[str, str], place: str) -> None:
    """Fail if a record lacks a needed key only because it spells it in another way."""
    for key in record:
        usual = spellings.get(fold_name(key), key)
        if usual not in record:
            raise DpsizeError(f"The key '{usual}' is spelled '{key}' at {place}.")


def _join_message(pieces: list[Any]) -> str | list[Any]:
    """Return a formatted message of a chat export as one text, and any other list as it is.

    Such a message is a list of plain pieces and of {type, text} objects.
    """
    if all(isinstance(piece, str) for piece in pieces):
        return pieces
    texts = []
    for piece in pieces:
        text = piece.get("text") if isinstance(piece, dict) and "type" in piece else piece
        if not isinstance(text, str):
            return pieces
        texts.append(text)
    return "".join(texts)


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool) -> Rows:
    """Open a JSON file for reading the needed keys, or all of them."""
    records = _Records(path, needed, form.encoding, all_columns)
    keys = _collect_keys(records, needed, all_columns)
    if not keys:
        raise DpsizeError(f"{path} is empty.")
    if all_columns:
        _refuse_nested_names(keys, needed, path)
    names = [keys[place] for place in places_to_read(keys, needed, all_columns, path)]
    needed_folded = {fold_name(name) for name in needed}
    spellings = {fold_name(name): name for name in names if fold_name(name) in needed_folded}

    def read_chosen_cells() -> Iterator[Row]:
        for number, record in records:
            if not record:
                rows.skipped += 1
                continue
            if any(name not in record for name in spellings.values()):
                _refuse_other_spellings(record, spellings, f"{records.unit} {number} of {path}")
            for name in spellings.values():
                if type(record.get(name)) is list:
                    record = record | {name: _join_message(record[name])}
            yield Row(number, [record.get(name, ABSENT) for name in names])

    rows = Rows(names, batch_rows(read_chosen_cells()), records.unit)
    return rows
