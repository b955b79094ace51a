"""A user's mechanism object, handed to the jobs of a study, which are other processes."""

import pickle
import sys
from pathlib import Path
from typing import Any

import cloudpickle

from dpsize_lib.disk.checksums import digest
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.external.plugin import PluginMechanism


def _identity(mechanism: object) -> str:
    """Return a checksum of an object and its class. That of its pickle would differ between processes."""
    from datasets.fingerprint import Hasher

    module_name = type(mechanism).__module__
    module_file = Path(getattr(sys.modules.get(module_name), "__file__", None) or "")
    # A class in a module is pickled by its name alone, so its code has to be added.
    is_pickled_by_name = module_name != "__main__" and module_file.is_file()
    return Hasher.hash([mechanism, digest(module_file) if is_pickled_by_name else False])


def handed_over(mechanism: object, path: Path) -> dict[str, Any]:
    """Store a mechanism at `path`, and return its entry under `mechanisms`."""
    if isinstance(mechanism, str | type):
        raise DpsizeError("'mechanism' takes an object, such as MyMechanism(2) or Rewriter('diffractor', 1).")
    if isinstance(mechanism, PluginMechanism):
        mechanism = mechanism.unwrapped()
    name = type(mechanism).__name__
    PluginMechanism(mechanism, name)  # This checks its methods and its guarantee.
    try:
        content = cloudpickle.dumps(mechanism)
    except (pickle.PicklingError, TypeError) as error:
        raise DpsizeError(
            f"'{name}' cannot be copied to another process ({error}). Open its connections inside rewrite(), "
            "or rewrite the texts with Rewriter and give their column as 'rewritten'."
        ) from None
    identity = _identity(mechanism)
    search_path = [str(Path(folder).absolute()) for folder in sys.path]
    path.write_bytes(pickle.dumps({"identity": identity, "search_path": search_path, "object": content}))
    return {"type": f"{__name__}:restored", "options": {"path": str(path), "identity": identity}}


def restored(path: str, identity: str) -> Any:
    """Return the object that `handed_over` stored. A study's jobs call this as they would a user's class."""
    stored = pickle.loads(Path(path).read_bytes()) if Path(path).is_file() else {}
    if stored.get("identity") != identity:
        raise DpsizeError(
            "The mechanism of this study was an object in Python. Call evaluate() with it again."
        )
    sys.path += [folder for folder in stored["search_path"] if folder not in sys.path]
    return pickle.loads(stored["object"])
