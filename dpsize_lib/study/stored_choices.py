"""What a stored study was made with, where the configuration leaves the choice to a default.

A new default must not replace finished rewrites and fits, so the stored choice takes its place.
"""

from collections.abc import Iterable, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from dpsize_lib.study.config import Config
from dpsize_lib.study.sources import stored_record


def stored_duplicates(results: Path, dataset: str) -> str | None:
    """Return how the dataset's stored split treats copies, or None if it has no split yet."""
    files = (results.joinpath(kind, dataset).rglob("[0-9]*.parquet") for kind in ("samples", "predictions"))
    for path in chain(*files):
        if sample := stored_record(str(path)).get("sample"):
            return sample.get("duplicates", "apart")
    return None


def _has_cut(settings: Any, files: Iterable[Path], key: str) -> bool:
    """Tell whether long texts are left to the default, and one of these files was made by cutting them."""
    if "long_texts" not in type(settings).model_fields or "long_texts" in settings.model_fields_set:
        return False
    made = (stored_record(str(path)).get("settings", {}).get(key, {}) for path in files)
    return any(options.get("type") == settings.type and "long_texts" not in options for options in made)


def cutting_mechanisms(config: Config) -> list[str]:
    """Return the mechanisms that cut long texts only because their stored rewrites did."""
    return [
        name
        for name, settings in config.mechanisms.items()
        if _has_cut(settings, config.results.glob(f"private/*/{name}[-.]*parquet"), "mechanism")
    ]


def _cutting_classifiers(config: Config) -> list[str]:
    return [
        name
        for name, settings in config.classifiers.items()
        if _has_cut(
            settings, islice(config.results.glob(f"predictions/*/{name}/*/*/*/[0-9]*.parquet"), 1), "options"
        )
    ]


def _with_cuts(catalogue: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {**catalogue, **{name: catalogue[name].model_copy(update={"long_texts": "cut"}) for name in names}}


def with_stored_cuts(config: Config) -> Config:
    """Return the configuration with 'long_texts: cut' wherever stored results were made so."""
    return config.model_copy(
        update={
            "mechanisms": _with_cuts(config.mechanisms, cutting_mechanisms(config)),
            "classifiers": _with_cuts(config.classifiers, _cutting_classifiers(config)),
        }
    )
