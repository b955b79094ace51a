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
    """What was measured on one variant as the file that would be handed over."""

    readings: Mapping[str, Sequence[Reading]]
    """The keys are linked, attribute and closeness, and for a computed label accuracy and macro_f1."""
    repeats: float
    """How many rewrites repeat an original, beyond what coincidence explains."""
    validation_rows: int
    label_classes: int
    """How many classes the label has among the validation rows."""

    def write(self, path: Path, settings: Mapping[str, Any]) -> None:
        """Store the readings as a table, with the counts and the job's settings in its record."""
        rows = []
        for measure, readings in self.readings.items():
            for reading in readings:
                rows.append({"measure": measure, **asdict(reading)})
        columns = ["measure", *(field.name for field in fields(Reading))]
        counts = {
            "repeats": self.repeats,
            "validation_rows": self.validation_rows,
            "label_classes": self.label_classes,
        }
        write_frame(pd.DataFrame(rows, columns=columns), path, {"settings": settings, "counts": counts})

    @classmethod
    def read(cls, path: Path) -> "Inspection":
        """Return the inspection that `write` stored at this path."""
        readings: dict[str, list[Reading]] = {}
        for row in read_frame(path).to_dict("records"):
            measure = row.pop("measure")
            readings.setdefault(measure, []).append(Reading(**row))
        return cls(readings, **read_record(path)["counts"])
