"""The vectors that the jobs of one run share, so that each distinct text is embedded once per encoder.

They lie in a hidden folder of the results, which is as private as the corpus. It is removed with the run, so
that nothing of a text outlives its removal from the corpus.

A job first claims the keys that no other has, by listing them in a folder of its own, called a lot. It holds
the lot's lock until the vectors are stored, and a job that needs one of them waits for that lock.
"""

import shutil
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dpsize_lib.disk.atomic import atomic_path, write_text
from dpsize_lib.disk.checksums import key_of
from dpsize_lib.store.work import locked

if TYPE_CHECKING:
    import numpy as np

Compute = Callable[[list[str]], "np.ndarray"]
"""A function that returns a vector for each of one or more keys."""
_FOLDER = ".shared"
_KEYS_FILE = "keys.txt"
_VECTORS_FILE = "vectors.npy"
_MOST_VECTORS = 250_000
"""Once an encoder has so many, no more are stored. Those of the default encoder then take 400 MB."""
_results: Path | None = None


def share_vectors_in(results: Path) -> None:
    """Let this process share its vectors with the other jobs that write to these results."""
    global _results
    _results = results


def remove_shared_vectors(results: Path) -> None:
    """Remove the vectors of these results. No other run may be writing to them."""
    shutil.rmtree(results / _FOLDER, ignore_errors=True)


class _Place(NamedTuple):
    """Where a vector is stored, or will be."""

    lot: Path
    row: int


class SharedVectors:
    """The vectors of one encoder. Outside a job, nothing is stored."""

    def __init__(self, identity: object) -> None:
        """`identity` is a value that JSON can hold, and covers all but the key that shapes a vector."""
        self._folder = None if _results is None else _results / _FOLDER / key_of(identity)
        self._places: dict[str, _Place] = {}
        self._known_lots: set[Path] = set()

    def get(self, keys: Sequence[str], compute: Compute) -> "np.ndarray":
        """Return the vector of each key, and compute only those that no other job has claimed."""
        import numpy as np  # The start of a job imports this module, and stays light.

        distinct_keys = list(dict.fromkeys(keys))
        vectors = self._compute_unclaimed(distinct_keys, compute)
        keys_by_lot = defaultdict(list)
        for key in distinct_keys:
            if key not in vectors:
                keys_by_lot[self._places[key].lot].append(key)
        for lot, lot_keys in keys_by_lot.items():
            vectors.update(zip(lot_keys, self._read(lot, lot_keys, compute), strict=True))
        return np.stack([vectors[key] for key in keys])

    def _compute_unclaimed(self, keys: list[str], compute: Compute) -> dict[str, "np.ndarray"]:
        """Return the vectors of those keys that are in no lot, and store them as a new one."""
        import numpy as np

        if self._folder is None:
            return dict(zip(keys, compute(keys), strict=True))
        self._folder.mkdir(parents=True, exist_ok=True)
        lot = None
        with ExitStack() as claim:
            with locked(self._folder, wait=True):
                self._list_new_lots(self._folder)
                unclaimed = [key for key in keys if key not in self._places]
                if not unclaimed:
                    return {}
                if len(self._places) < _MOST_VECTORS:
                    lot = self._folder / uuid.uuid4().hex
                    lot.mkdir()
                    claim.enter_context(locked(lot, wait=True))
                    write_text("\n".join(unclaimed), lot / _KEYS_FILE)
            vectors = compute(unclaimed)
            if lot:
                with atomic_path(lot / _VECTORS_FILE) as scratch:
                    np.save(scratch, vectors)
        return dict(zip(unclaimed, vectors, strict=True))

    def _list_new_lots(self, folder: Path) -> None:
        """Note the place of each key that has been claimed since the last call."""
        for keys_file in folder.glob(f"*/{_KEYS_FILE}"):
            lot = keys_file.parent
            if lot not in self._known_lots:
                self._known_lots.add(lot)
                for row, key in enumerate(keys_file.read_text().split()):
                    self._places[key] = _Place(lot, row)

    def _read(self, lot: Path, keys: list[str], compute: Compute) -> "np.ndarray":
        """Wait for a lot's vectors and return those of these keys. If its job has died, compute them."""
        import numpy as np

        with locked(lot, wait=True):
            is_stored = (lot / _VECTORS_FILE).exists()
        if not is_stored:
            return compute(keys)
        return np.load(lot / _VECTORS_FILE, mmap_mode="r")[[self._places[key].row for key in keys]]
