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
    """Return the module:Class behind each entry point of a group."""
    return {point.name: point.value for point in entry_points(group=group)}


def declared_in(package: str, base: type[T]) -> list[type[T]]:
    """Return the subclasses of `base` that the package's modules define. Its subpackages are not imported."""
    classes: list[Any] = []
    for entry in iter_modules(import_module(package).__path__):
        if entry.ispkg:
            continue
        module = import_module(f"{package}.{entry.name}")
        for value in vars(module).values():
            if inspect.isclass(value) and value.__module__ == module.__name__ and base in value.__mro__:
                classes.append(value)
    return classes


def _locate(name: str, group: str) -> tuple[str, str]:
    """Return the module and the attribute behind a name, and let imports search the working directory."""
    working_directory = os.fspath(Path.cwd())
    if working_directory not in sys.path:
        # It comes last, so that a user's statistics.py does not stand in for the one that a library wants.
        sys.path.append(working_directory)
    target = name if ":" in name else installed(group)[name]
    module, _, attribute = target.partition(":")
    return module, attribute


def module_of(name: str, group: str) -> str:
    """Return the name of the module that holds a user's class."""
    return _locate(name, group)[0]


def source_file(name: str, group: str) -> Path | None:
    """Return the file of the class's module without running it, or None if that module is no file."""
    module = module_of(name, group)
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if spec is None:
        raise DpsizeError(
            f"The module '{module}' of '{name}' was not found. Put {module.replace('.', '/')}.py in the "
            "working directory, or install its package."
        )
    if spec.origin and Path(spec.origin).is_file():
        return Path(spec.origin)
    return None


def _place_in_users_code(error: Exception) -> str:
    """Return ' at line N of FILE' for the error's place in the user's code, or nothing if it has none."""
    other_code = ("<", str(Path(__file__).parent), str(Path(inspect.__file__).with_name("importlib")))
    for frame in traceback.extract_tb(error.__traceback__):
        if not frame.filename.startswith(other_code):
            return f" at line {frame.lineno} of {Path(frame.filename).name}"
    return ""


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
        if sees_texts:
            detail = "its message may quote a text, and DPSIZE_TRACEBACK=1 shows it"
        else:
            detail = str(error).rstrip(".")
        place = _place_in_users_code(error)
        raise DpsizeError(f"{what} raised {type(error).__name__}{place}: {detail}.") from None


def instantiate(name: str, group: str, arguments: list[Any], options: dict[str, Any], device: str) -> Any:
    """Create a user's class. It gets `device` only if it has a parameter of that name."""
    source_file(name, group)
    module, attribute = _locate(name, group)
    with calling(f"Importing '{name}'", sees_texts=False):
        users_class: Any = reduce(getattr, attribute.split("."), import_module(module))
    with calling(f"Creating '{name}'", sees_texts=False):
        if "device" in inspect.signature(users_class).parameters:
            options = {"device": device} | options
        return users_class(*arguments, **options)


def require_methods(instance: object, name: str, *methods: str) -> None:
    """Stop unless a user's object has all of these methods."""
    for method in methods:
        if not callable(getattr(instance, method, None)):
            raise DpsizeError(f"'{name}' has no method {method}(). It needs {' and '.join(methods)}.")
