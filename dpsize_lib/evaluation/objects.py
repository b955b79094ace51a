"""A user's mechanism object, handed to the jobs of a study, which are other processes."""

import pickle
import sys
from pathlib import Path
from typing import Any

import cloudpickle

from dpsize_lib.disk.checksums import digest
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.external.plugin import PluginMechanism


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
    from datasets.fingerprint import Hasher

    # Not the pickle's checksum, which differs between processes. It holds a module's class by name only.
    module = Path(getattr(sys.modules.get(type(mechanism).__module__), "__file__", None) or "")
    by_name = type(mechanism).__module__ != "__main__" and module.is_file()
    identity = Hasher.hash([mechanism, by_name and digest(module)])
    search_path = [str(Path(one).absolute()) for one in sys.path]
    path.write_bytes(pickle.dumps({"identity": identity, "search_path": search_path, "object": content}))
    return {"type": f"{__name__}:restored", "options": {"path": str(path), "identity": identity}}


def restored(path: str, identity: str) -> Any:
    stored = pickle.loads(Path(path).read_bytes()) if Path(path).is_file() else {}
    if stored.get("identity") != identity:
        raise DpsizeError(
            "The mechanism of this study was an object in Python. Call evaluate() with it again."
        )
    sys.path += [folder for folder in stored["search_path"] if folder not in sys.path]
    return pickle.loads(stored["object"])
