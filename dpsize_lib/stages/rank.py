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
from dpsize_lib.neural.models import resolve_device

_REUSABLE = [f"_{direction}_{kind}" for direction in ("original", "private") for kind in ("closer", "reach")]


def _identity(sides: tuple[np.ndarray, np.ndarray], rows: int, settings: dict[str, Any], device: str) -> str:
    """Counts are taken over only from the very same vectors, counted in the very same way."""
    kind = resolve_device(device).type
    digest = hashlib.sha256(f"{kind} {TILES[kind]} {settings.get('stage_version')}".encode())
    for side in sides:
        digest.update(np.ascontiguousarray(side[:rows]).data)
    return digest.hexdigest()


def _earlier(
    folder: Path, sides: tuple[np.ndarray, np.ndarray], settings: dict[str, Any], device: str
) -> np.ndarray | None:
    best = None
    for path in folder.glob("[0-9]*.parquet"):
        with suppress(DpsizeError, OSError, KeyError):  # being replaced, or made without such counts
            made = read_record(path)["reusable"]
            rows = made["rows"]
            larger = (0 if best is None else best.shape[2]) < rows <= len(sides[0])
            if larger and made["identity"] == _identity(sides, rows, settings, device):
                best = read_frame(path, _REUSABLE).to_numpy()[:rows].T.reshape(2, 2, rows).copy()
    return best


def write_ranks(
    sample: pd.DataFrame,
    sides: tuple[np.ndarray, np.ndarray],
    settings: dict[str, Any],
    device: str,
    output: Path,
) -> None:
    """`sides` are the vectors of the sample's originals and of its rewrites."""
    record: dict[str, Any] = {"settings": settings, "pool": len(sample)}
    if (queries := settings.get("queries", len(sample))) < len(sample):
        # A sample's rows are in seeded random order, so the first are a random draw.
        counts = count_first(*sides, device, queries)
        ranks = ranks_from(counts, sample["text"], settings["cap"])
    else:
        counts, reusable = count_all(*sides, device, _earlier(output.parent, sides, settings, device))
        rows = reusable.shape[2]
        ranks = ranks_from(counts, sample["text"], settings["cap"])
        ranks[_REUSABLE] = np.pad(reusable.reshape(4, rows).T, [(0, len(sample) - rows), (0, 0)])
        record["reusable"] = {"rows": rows, "identity": _identity(sides, rows, settings, device)}
    ranks["tied"] = ties_from(counts, sample["text"])
    ranks.insert(0, "id", sample["id"].array[: len(ranks)])
    write_frame(ranks, output, record)
