"""Fingerprints of what a mechanism, a classifier or an attack reads from outside the study."""

import ast
import re
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, requires, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dpsize_lib.config.base import ModelSettings, Settings
from dpsize_lib.config.plugins import Plugin
from dpsize_lib.disk.checksums import fingerprint, key_of
from dpsize_lib.mechanisms.settings import Declaration
from dpsize_lib.plugins import module_of, source_file

_LIBRARY = "dpsize_lib"
_INSTALLED_FOLDERS = {"site-packages", "dist-packages"}


def outside_sources(settings: Settings) -> dict[str, str]:
    """Return the fingerprints of the local models, the code and the files that these settings name."""
    sources = {}
    for model in models_in(settings):
        if Path(model.model).is_dir():
            sources[f"model {model.model}"] = fingerprint(Path(model.model))
    if isinstance(settings, Plugin):
        sources |= plugin_sources(settings)
    if isinstance(settings, Declaration):
        for key, path in settings.all_reads().items():
            sources[key] = fingerprint(path)
    return sources


def models_in(settings: Settings) -> list[ModelSettings]:
    """Return the settings themselves if they are a model's, and those of each model that they hold."""
    candidates = [settings, *(value for _, value in settings)]
    return [candidate for candidate in candidates if isinstance(candidate, ModelSettings)]


def plugin_sources(settings: Plugin) -> dict[str, str]:
    """Return the fingerprints of a user's code, and of the files that its options name."""
    module = module_of(settings.type, settings.group)
    if module.partition(".")[0] == _LIBRARY:
        return {}  # The stage's version stands for dpsize's own code.
    sources = {"code": _code_fingerprint(module, source_file(settings.type, settings.group))}
    for path in _option_files(settings.options):
        sources[f"option {path}"] = fingerprint(path)
    return sources


def _option_files(value: Any) -> Iterator[Path]:
    """Yield each file, and each folder of a model, that a text among the options names."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _option_files(item)
    elif isinstance(value, str) and value:
        try:
            path = Path(value).expanduser()
            is_input = path.is_file() or (path / "config.json").is_file()
        except (OSError, RuntimeError):  # The text is no path: a long prompt, say.
            return
        if is_input:
            yield path


def _code_fingerprint(module: str, module_file: Path | None) -> str:
    """Return one checksum of a module and of all that it imports, directly or not, without running it.

    The user's own modules count by their content, and other installed packages by their version.
    """
    top_level = module.partition(".")[0]
    files = set(_own_files(top_level))
    versions = {} if files else _installed_versions(top_level)
    if module_file:
        files.update(_python_files(module_file))
    seen_modules: set[str] = set()
    unread = list(files)
    while unread:
        for name in _imported_names(unread.pop()) - seen_modules:
            seen_modules.add(name)
            own_files = _own_files(name)
            if not own_files:
                versions |= _installed_versions(name)
            unread += [file for file in own_files if file not in files]
            files.update(own_files)
    return key_of([sorted((file.name, fingerprint(file)) for file in files), versions])


def _python_files(module_file: Path) -> list[Path]:
    """Return a module's file, or all modules of its package if it is an __init__.py."""
    if module_file.name == "__init__.py":
        return list(module_file.parent.rglob("*.py"))
    return [module_file]


def _imported_names(file: Path) -> set[str]:
    """Return the top-level modules that a file imports anywhere, apart from Python's own and dpsize."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # The job that imports it will say where the fault is.
        return set()
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and node.level == 0:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {_LIBRARY}


def _own_files(name: str) -> list[Path]:
    """Return the files of a top-level module or package, unless it is missing or an installed copy."""
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    places = [Path(place) for place in spec.submodule_search_locations or [spec.origin or ""]]
    files: list[Path] = []
    for place in places:
        if _INSTALLED_FOLDERS & set(place.parts) or place.is_relative_to(sysconfig.get_path("stdlib")):
            continue
        if place.is_file():
            files.append(place)
        elif spec.submodule_search_locations:
            files += place.rglob("*.py")
    return files


def _installed_versions(module: str) -> dict[str, str]:
    """Return the version of each package that provides a module, unless dpsize itself depends on it.

    An update of numpy or torch reruns no built-in mechanism, and so it reruns no user's class either.
    """
    return {name: version(name) for name in _foreign_packages().get(module, [])}


@cache
def _foreign_packages() -> dict[str, list[str]]:
    """Return the installed packages that dpsize does not depend on, by the modules that they provide."""
    try:
        requirements = requires("dpsize") or []
    except PackageNotFoundError:  # A conda job has the library on its path, without its metadata.
        requirements = []
    dependencies = {_normalized(line) for line in requirements if "extra ==" not in line}
    packages = {}
    for module, names in packages_distributions().items():
        packages[module] = [name for name in names if _normalized(name) not in dependencies]
    return packages


def _normalized(requirement: str) -> str:
    """Return the package's name in a requirement, spelt as packaging standards compare names."""
    name = re.split(r"[^\w.-]", requirement, maxsplit=1)[0]
    return re.sub(r"[-_.]+", "-", name).lower()
