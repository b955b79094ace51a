"""Finding the records of a table in a JSON document."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import matches


def build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return the pairs as a dict. A repeated key raises a ValueError, since it would lose a value."""
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("an object has the same key twice")
    return record


def _is_list_of_records(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict)


def _from_names_and_rows(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the records of {"columns": names, "data": rows}, which is pandas' `split` layout."""
    records = []
    for row in document["data"]:
        pairs = list(zip(document["columns"], row, strict=True))
        records.append(build_object(pairs))
    return records


def _from_column_lists(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the records of {name: values}."""
    rows = zip(*document.values(), strict=True)
    return [dict(zip(document, row, strict=True)) for row in rows]


def _from_column_objects(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the records of {name: {row: value}}, which is pandas' `columns` layout."""
    row_keys: dict[str, None] = {}
    for column in document.values():
        row_keys.update(dict.fromkeys(column))
    records = []
    for row_key in row_keys:
        records.append({name: column.get(row_key) for name, column in document.items()})
    return records


def find_records(document: Any, needed: Sequence[str], path: Path) -> list[Any]:
    """Return the records of a list, of an object that wraps one, or of the layouts that pandas writes."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        document = {}
    values = list(document.values())
    record_lists = [value for value in values if _is_list_of_records(value)]
    fitting_lists = record_lists
    if needed:
        fitting_lists = [records for records in record_lists if matches(list(records[0]), needed[0])]
    keys_are_columns = bool(document) and all(matches(list(document), name) for name in needed)
    has_names_and_rows = isinstance(document.get("columns"), list) and isinstance(document.get("data"), list)

    try:
        if has_names_and_rows and not record_lists:
            return _from_names_and_rows(document)
        if keys_are_columns and not fitting_lists and all(isinstance(value, list) for value in values):
            return _from_column_lists(document)
    except (ValueError, TypeError):
        raise DpsizeError(f"The columns of {path} are not all of one length.") from None
    if values and all(isinstance(value, dict) for value in values):
        if keys_are_columns:
            return _from_column_objects(document)
        return values  # pandas' `index` layout
    if keys_are_columns and not fitting_lists:
        return [document]  # a single record
    candidates = fitting_lists or record_lists
    if len(candidates) != 1:
        raise DpsizeError(f"{path} holds {len(candidates)} lists of records, and a table needs exactly one.")
    return candidates[0]
