"""JSON Lines, and JSON documents that hold a table."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import kept_places, matches
from dpsize_lib.formats.streams import format_of, lines_of, open_text
from dpsize_lib.formats.values import ABSENT, Number, Rows, batched

SETTINGS = ("encoding",)
Records = Iterator[tuple[int, dict[str, Any] | None]]
"""Numbered records; a blank line is None."""
_ASSIGNMENT = re.compile(r"\A\s*(?:(?:var|let|const)\s+)?[\w.$]+[ \t]*=|(?<=[\]}]);\s*\Z")
"""What a JavaScript file, as in an archive of tweets, has around its JSON."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return record


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_int=Number,
    parse_float=Number,
    parse_constant=lambda name: None if name == "NaN" else Number(name),
    strict=False,
)


def _decode(text: str, path: Path, line: int | None = None) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        line = line or getattr(error, "lineno", None)
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        where = f"Line {line} of {path}" if line else str(path)
        raise DpsizeError(f"{where} is not valid JSON ({getattr(error, 'msg', reason)}).") from None


def _has_lines(path: Path, encoding: str | None) -> bool:
    """Many files named .json are JSON Lines."""
    with open_text(path, encoding, whole=False) as stream:
        start, left = list[str](), 2**24
        while len(start) < 2 and (line := stream.readline(left)):
            start += filter(None, [line.strip()])
            left -= max(len(line), min(left, 100))  # so that blank lines run out soon
    if format_of(path) == "jsonl":
        return not (start and start[0].startswith("["))
    return len(start) == 2 and start[0].endswith("}") and all(line.startswith("{") for line in start)


def _lines(path: Path, encoding: str | None) -> Iterator[tuple[int, Any]]:
    with open_text(path, encoding) as stream:
        for number, line in enumerate(lines_of(stream, path), start=1):
            yield number, _decode(line.lstrip("\ufeff"), path, number) if line.strip() else None


def _table(document: Any, needed: Sequence[str], path: Path) -> list[Any]:
    """The records of a list, of an object that wraps one, or of the layouts that pandas writes."""
    if isinstance(document, list):
        return document
    parts = document if isinstance(document, dict) else {}
    lists = [part for part in parts.values() if isinstance(part, list) and part and isinstance(part[0], dict)]
    fitting = [part for part in lists if matches(list(part[0]), needed[0])] if needed else lists
    has_needed = bool(parts) and all(matches(list(parts), name) for name in needed)
    try:
        if not lists and isinstance(parts.get("columns"), list) and isinstance(parts.get("data"), list):
            return [_object(list(zip(parts["columns"], row, strict=True))) for row in parts["data"]]
        if has_needed and not fitting and all(isinstance(column, list) for column in parts.values()):
            return [dict(zip(parts, row, strict=True)) for row in zip(*parts.values(), strict=True)]
    except (ValueError, TypeError):
        raise DpsizeError(f"The columns of {path} are not all of one length.") from None
    if parts and all(isinstance(part, dict) for part in parts.values()):
        if not has_needed:
            return list(parts.values())
        keys = dict.fromkeys(key for column in parts.values() for key in column)
        return [{name: column.get(key) for name, column in parts.items()} for key in keys]
    if has_needed and not fitting:
        return [parts]
    if len(found := fitting or lists) != 1:
        raise DpsizeError(f"{path} holds {len(found)} lists of records, and a table needs exactly one.")
    return found[0]


def _flat(record: dict[str, Any], dotted: Sequence[str]) -> dict[str, Any]:
    """With the nested values that names such as user.id ask for."""
    for name in dotted:
        value: Any = record
        for key in name.split("."):
            value = value.get(key, ABSENT) if isinstance(value, dict) else ABSENT
        if value is not ABSENT:
            record = {name: value} | record
    return record


def _in_one_piece(value: Any) -> Any:
    """A chat export gives a formatted message as a list of plain pieces and of {type, text} objects."""
    if not isinstance(value, list) or all(isinstance(piece, str) for piece in value):
        return value
    pieces: list[Any] = [
        piece.get("text") if isinstance(piece, dict) and "type" in piece else piece for piece in value
    ]
    return "".join(pieces) if all(isinstance(piece, str) for piece in pieces) else value


def open_rows(path: Path, needed: Sequence[str], form: TextFormat, all_columns: bool) -> Rows:
    unit = "line" if _has_lines(path, form.encoding) else "record"
    if unit == "record":
        with open_text(path, form.encoding) as stream:
            text = stream.read()
        text = _ASSIGNMENT.sub("", text) if path.suffix.lower() == ".js" else text
        table = _table(_decode(text, path), needed, path)
        del text
    # A copy of the file would hold the nested original beside its rewrite.
    dotted = [] if all_columns else [name for name in needed if "." in name]

    def records() -> Records:
        for number, record in _lines(path, form.encoding) if unit == "line" else zip(count(1), table):
            if not isinstance(record, dict | None):
                raise DpsizeError(f"{unit.capitalize()} {number} of {path} is not a JSON object.")
            yield number, record and _flat(record, dotted)

    keys: dict[str, None] = {}
    for _, record in records():
        keys.update(dict.fromkeys(record or ()))
        if not all_columns and all(matches(list(keys), name) for name in needed):
            break
    if not keys:
        raise DpsizeError(f"{path} is empty.")
    header = list(keys)
    for name in needed:
        if all_columns and not matches(header, name) and name.partition(".")[0] in header:
            raise DpsizeError(
                f"'{name}' is nested in {path}, and only a key at the top of each record can be rewritten. "
                "Flatten the records first, as pandas.json_normalize does."
            )
    names = [header[place] for place in kept_places(header, needed, all_columns, path)]
    spelling = {name.strip().casefold(): name for name in names if any(matches([name], n) for n in needed)}

    def read() -> Iterator[tuple[int, list[Any]]]:
        for number, record in records():
            if not record:
                rows.skipped += 1
                continue
            for key in record if any(name not in record for name in spelling.values()) else ():
                if (usual := spelling.get(key.strip().casefold(), key)) not in record:
                    raise DpsizeError(f"The key '{usual}' is spelled '{key}' at {unit} {number} of {path}.")
            for name in spelling.values():
                if type(record.get(name)) is list:
                    record = record | {name: _in_one_piece(record[name])}
            yield number, [record.get(name, ABSENT) for name in names]

    rows = Rows(names, batched(read()), unit)
    return rows
