"""The rank stage: one size of one variant, starting from the counts of a smaller size where there are any."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.metrics.neighbors import TILES, count_all, count_first, ranks_from, ties_from
from dpsize_lib.neural.devices import resolve_device

_REUSABLE = ["_original_closer", "_original_reach", "_private_closer", "_private_reach"]
"""The columns from which a larger size can go on counting."""


def _identity(sides: tuple[np.ndarray, np.ndarray], rows: int, settings: dict[str, Any], device: str) -> str:
    """Return a checksum of the first rows' vectors, and of the way in which they are counted."""
    device_type = resolve_device(device).type
    digest = hashlib.sha256(f"{device_type} {TILES[device_type]} {settings.get('stage_version')}".encode())
    for side in sides:
        digest.update(np.ascontiguousarray(side[:rows]).data)
    return digest.hexdigest()


def _earlier_counts(
    folder: Path, sides: tuple[np.ndarray, np.ndarray], settings: dict[str, Any], device: str
) -> np.ndarray | None:
    """Return the counts of the largest finished size whose vectors are the first of these.

    Those files are a cache and no inputs, since the result is the same with and without them.
    """
    counts = None
    most_rows = 0
    for path in folder.glob("[0-9]*.parquet"):
        with suppress(DpsizeError, OSError, KeyError):  # It is being replaced, or has no such counts.
            reusable = read_record(path)["reusable"]
            rows = reusable["rows"]
            if not most_rows < rows <= len(sides[0]):
                continue
            if reusable["identity"] == _identity(sides, rows, settings, device):
                counts = read_frame(path, _REUSABLE).to_numpy()[:rows].T.reshape(2, 2, rows).copy()
                most_rows = rows
    return counts


def write_ranks(
    sample: pd.DataFrame,
    sides: tuple[np.ndarray, np.ndarray],
    settings: dict[str, Any],
    device: str,
    output: Path,
) -> None:
    """Store each row's ranks. `sides` are the vectors of the sample's originals and of its rewrites."""
    record: dict[str, Any] = {"settings": settings, "pool": len(sample)}
    queries = settings.get("queries", len(sample))
    if queries < len(sample):
        # A sample's rows are in seeded random order, so the first are a random draw.
        counts = count_first(*sides, device, queries)
        ranks = ranks_from(counts, sample["text"], settings["cap"])
    else:
        counts, reusable = count_all(*sides, device, _earlier_counts(output.parent, sides, settings, device))
        rows = reusable.shape[2]
        ranks = ranks_from(counts, sample["text"], settings["cap"])
        ranks[_REUSABLE] = np.pad(reusable.reshape(4, rows).T, [(0, len(sample) - rows), (0, 0)])
        record["reusable"] = {"rows": rows, "identity": _identity(sides, rows, settings, device)}
    ranks["tied"] = ties_from(counts, sample["text"])
    ranks.insert(0, "id", sample["id"].array[: len(ranks)])
    write_frame(ranks, output, record)
