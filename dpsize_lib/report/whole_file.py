"""The attacks on a variant's whole file, which the tables set beside those on one text at a time."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from dpsize_lib.inspection.stored import Inspection

_METRICS = {"linked": "linked", "attribute": "strongest"}
"""For each of an inspection's measures, the metric that has the same goal."""


def whole_file_attacks(inspections: Iterable[Path]) -> pd.DataFrame:
    """Return what these inspections found on all texts, as `analysis.headlines` takes it."""
    rows = []
    for path in inspections:
        readings = Inspection.read(path).readings
        for measure, metric in _METRICS.items():
            if measure in readings:
                on_all_texts = readings[measure][0]
                rows.append([path.parent.name, path.stem, metric, on_all_texts.value, "on the whole file"])
    return pd.DataFrame(rows, columns=["dataset", "variant", "metric", "value", "how"]).astype(
        {"value": float}
    )
