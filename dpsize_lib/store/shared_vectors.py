"""Arrays that several jobs of one run need, such as the vectors of a pool. The first job computes each.

They lie in a hidden folder of the results, which is as private as the corpus and is removed with the run.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from dpsize_lib.disk.atomic import atomic_path
from dpsize_lib.disk.checksums import key_of
from dpsize_lib.store.work import locked

if TYPE_CHECKING:
    import numpy as np

_FOLDER = ".shared"
_results: Path | None = None


def share_arrays_in(results: Path) -> None:
    """Let this process share its arrays with the other jobs that write to these results."""
    global _results
    _results = results


def shared_array(identity: object, compute: Callable[[], "np.ndarray"]) -> "np.ndarray":
    """Return what `compute` returns, or what it returned to an earlier job for the same `identity`.

    `identity` is a value that JSON can hold, and covers all that shapes the array. Outside a job nothing is
    stored.
    """
    import numpy as np  # The start of a job imports this module, and stays light.

    if _results is None:
        return compute()
    folder = _results / _FOLDER / key_of(identity)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "array.npy"
    with locked(folder, wait=True):
        if not path.exists():
            with atomic_path(path) as scratch:
                np.save(scratch, compute())
    return np.load(path)


def remove_shared_arrays(results: Path) -> None:
    """Remove the arrays of these results. No other run may be writing to them."""
    shutil.rmtree(results / _FOLDER, ignore_errors=True)
