"""Finding classes: a package's own, and users' that are named as `module:Class` or by an entry point."""

import inspect
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, reduce
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, TypeVar

from dpsize_lib.errors import DpsizeError

T = TypeVar("T")
MECHANISMS, CLASSIFIERS = "dpsize.mechanisms", "dpsize.classifiers"
"""The groups of entry points."""


@cache
def installed(group: str) -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group=group)}


def declared_in(package: str, base: type[T]) -> list[type[T]]:
    """The subclasses of `base` that the package's modules define. Its subpackages are not imported."""
    found = iter_modules(import_module(package).__path__)
    modules = (import_module(f"{package}.{one.name}") for one in found if not one.ispkg)
    classes: list[Any] = [
        kind
        for module in modules
        for kind in vars(module).values()
        if inspect.isclass(kind) and kind.__module__ == module.__name__ and base in kind.__mro__
    ]
    return classes


def _locate(name: str, group: str) -> tuple[str, str]:
    # Last, so that a user's statistics.py does not stand in for the one that a library wants.
    if (folder := os.fspath(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    module, _, attribute = (name if ":" in name else installed(group)[name]).partition(":")
    return module, attribute


def source_file(name: str, group: str) -> Path | None:
    """The class's module, found without running it. None if it is no file."""
    module, _ = _locate(name, group)
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if spec is None:
        raise DpsizeError(
            f"The module '{module}' of '{name}' was not found. Put {module.replace('.', '/')}.py in the "
            "working directory, or install its package."
        )
    return Path(spec.origin) if spec.origin and Path(spec.origin).is_file() else None


@contextmanager
def calling(what: str, sees_texts: bool) -> Iterator[None]:
    """Name a failure in a user's code. Once that has seen texts, its message could quote them."""
    try:
        yield
    except DpsizeError:
        raise
    except Exception as error:
        if os.getenv("DPSIZE_TRACEBACK") == "1":
            raise
        frames = traceback.extract_tb(error.__traceback__)
        ours = ("<", str(Path(__file__).parent), str(Path(inspect.__file__).with_name("importlib")))
        own = [frame for frame in frames if not frame.filename.startswith(ours)]
        where = f" at line {own[0].lineno} of {Path(own[0].filename).name}" if own else ""
        hidden = "its message may quote a text, and DPSIZE_TRACEBACK=1 shows it"
        detail = hidden if sees_texts else str(error).rstrip(".")
        raise DpsizeError(f"{what} raised {type(error).__name__}{where}: {detail}.") from None


def instantiate(name: str, group: str, arguments: list[Any], options: dict[str, Any], device: str) -> Any:
    """The class gets `device` only if it has a parameter of that name."""
    source_file(name, group)
    module, attribute = _locate(name, group)
    with calling(f"Importing '{name}'", sees_texts=False):
        kind: Any = reduce(getattr, attribute.split("."), import_module(module))
    with calling(f"Creating '{name}'", sees_texts=False):
        asked = {"device": device} if "device" in inspect.signature(kind).parameters else {}
        return kind(*arguments, **asked | options)


def require_methods(instance: object, name: str, *methods: str) -> None:
    for method in methods:
        if not callable(getattr(instance, method, None)):
            raise DpsizeError(f"'{name}' has no method {method}(). It needs {' and '.join(methods)}.")
