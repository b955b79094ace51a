"""A summary, which is all that a synthesizer's writing may know of a corpus."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dpsize_lib.disk.storage import read_frame, read_record, write_frame

NO_LABEL = ""
"""The label of every row of a corpus that has none."""


@dataclass(frozen=True)
class Summary:
    """The noisy statistics of a corpus. The guarantee covers all of it, so it is as safe as the file."""

    counts: dict[str, float]
    """The noisy number of persons for each label that is released."""
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    """Further statistics by name, as arrays of numbers or of strings."""

    @property
    def labels(self) -> list[str]:
        return list(self.counts)

    def shares(self) -> np.ndarray:
        """Return each label's share, in the order of `labels`. A negative count stands for next to none."""
        counts = np.maximum(list(self.counts.values()), 1e-9)
        return counts / counts.sum()

    def rows_per_label(self, rows: int) -> np.ndarray:
        """Divide so many rows among the labels by their shares. The largest remainders are rounded up."""
        exact = rows * self.shares()
        whole = exact.astype(int)
        largest_remainders = np.argsort(whole - exact, kind="stable")
        whole[largest_remainders[: rows - whole.sum()]] += 1
        return whole

    def numbers(self) -> np.ndarray:
        """Return all its numbers as one vector."""
        numeric = [array.ravel() for array in self.arrays.values() if array.dtype.kind != "U"]
        return np.concatenate([list(self.counts.values()), *numeric])

    def strings(self) -> list[str]:
        """Return all the text that it holds."""
        strings = [*self.counts, *self.arrays]
        for array in self.arrays.values():
            if array.dtype.kind == "U":
                strings += array.ravel().tolist()
        return strings

    def equals(self, other: "Summary") -> bool:
        """Tell whether the two hold the same strings and the same numbers."""
        return self.strings() == other.strings() and np.array_equal(self.numbers(), other.numbers())

    def write(self, path: Path, record: Mapping[str, Any]) -> None:
        """Store the summary as a table of one row, with a column for each array."""
        columns = {name: pa.array([array.ravel()]) for name, array in self.arrays.items()}
        layouts = [[name, array.dtype.str, array.shape] for name, array in self.arrays.items()]
        write_frame(pa.table(columns), path, {**record, "counts": [*self.counts.items()], "arrays": layouts})

    @classmethod
    def read(cls, path: Path) -> "Summary":
        record = read_record(path)
        stored = read_frame(path)
        arrays = {}
        for name, dtype, shape in record["arrays"]:
            arrays[name] = np.array(stored[name].iloc[0], dtype).reshape(shape)
        return cls(dict(record["counts"]), arrays)


def written_rows(texts_by_label: Mapping[str, list[str]]) -> pd.DataFrame:
    """Return the frame that `Synthesizer.write` answers with."""
    rows = [(text, label) for label, texts in texts_by_label.items() for text in texts]
    return pd.DataFrame(rows, columns=["text", "label"], dtype="str")
