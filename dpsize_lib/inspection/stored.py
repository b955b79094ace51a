"""The result of inspecting a file, and its stored form."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.verdict.evidence import Reading


@dataclass(frozen=True)
class Inspection:
    readings: Mapping[str, Sequence[Reading]]
    """By measure: linked, attribute, closeness, and for a computed label accuracy and macro_f1."""
    repeats: float
    validation_rows: int
    label_classes: int
    """Among the validation rows."""

    def write(self, path: Path, settings: Mapping[str, Any]) -> None:
        rows = [
            {"measure": name, **asdict(one)} for name, readings in self.readings.items() for one in readings
        ]
        table = pd.DataFrame(rows, columns=["measure", *(field.name for field in fields(Reading))])
        counts = {name: value for name, value in vars(self).items() if name != "readings"}
        write_frame(table, path, {"settings": settings, "counts": counts})

    @classmethod
    def read(cls, path: Path) -> "Inspection":
        readings: dict[str, list[Reading]] = {}
        for row in read_frame(path).to_dict("records"):
            readings.setdefault(row.pop("measure"), []).append(Reading(**row))
        return cls(readings, **read_record(path)["counts"])
