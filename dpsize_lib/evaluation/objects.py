"""A user's mechanism object, handed to the jobs of a study, which are other processes."""

import pickle
import sys
from pathlib import Path
from typing import Any

import cloudpickle

from dpsize_lib.disk.checksums import digest
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.plugin import PluginMechanism


def handed_over(mechanism: object, path: Path) -> dict[str, Any]:
    """Store it at `path`, and return its entry under `mechanisms`."""
    if isinstance(mechanism, str | type):
        raise DpsizeError("'mechanism' takes an object, such as MyMechanism(2) or Rewriter('diffractor', 1).")
    mechanism = mechanism.unwrapped() if isinstance(mechanism, PluginMechanism) else mechanism
    PluginMechanism(mechanism, name := type(mechanism).__name__)  # checks its methods and its guarantee
    try:
        content = cloudpickle.dumps(mechanism)
    except (pickle.PicklingError, TypeError) as error:
        raise DpsizeError(
            f"'{name}' cannot be copied to another process ({error}). Open its connections inside rewrite(), "
            "or rewrite the texts with Rewriter and give their column as 'rewritten'."
        ) from None
    path.write_bytes(pickle.dumps(([str(Path(one).absolute()) for one in sys.path], content)))
    return {"type": f"{__name__}:restored", "options": {"path": str(path), "sha256": digest(path)}}


def restored(path: str, sha256: str) -> Any:
    if not Path(path).is_file() or digest(Path(path)) != sha256:
        raise DpsizeError(
            "The mechanism of this study was an object in Python. Call evaluate() with it again."
        )
    search_path, content = pickle.loads(Path(path).read_bytes())
    sys.path += [folder for folder in search_path if folder not in sys.path]
    return pickle.loads(content)
