"""The classifiers, behind one protocol and a registry that imports only what is asked for."""

from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from dpsize_lib.config.classifiers import ClassifierSettings
from dpsize_lib.config.plugins import stage_of

_REGISTRY = {
    "linear": "dpsize_lib.classifiers.linear:LinearClassifier",
    "transformer": "dpsize_lib.classifiers.transformer:TransformerClassifier",
    "plugin": "dpsize_lib.classifiers.plugin:PluginClassifier",
}


class Classifier(Protocol):
    """`texts` has the column `text`, and `text_pair` if there is one. Classes are numbered from 0."""

    def fit(self, texts: pd.DataFrame, classes: np.ndarray, seed: int) -> None: ...

    def predict(self, texts: pd.DataFrame) -> np.ndarray: ...

    def save(self, folder: Path) -> None: ...

    def load(self, folder: Path) -> None: ...

    def provenance(self) -> dict[str, Any]: ...


@runtime_checkable
class GivesScores(Protocol):
    def scores(self, texts: pd.DataFrame) -> np.ndarray | None:
        """A number for each text and class, of which the largest is the prediction."""


@runtime_checkable
class CountsCuts(Protocol):
    def count_cut(self, texts: pd.DataFrame) -> int:
        """How many of these texts it reads only in part."""


@runtime_checkable
class KeepsCheckpoints(Protocol):
    work: Path | None


@runtime_checkable
class Saves(Protocol):
    def save(self, folder: Path) -> None: ...


@runtime_checkable
class Loads(Protocol):
    def load(self, folder: Path) -> None: ...


def create_classifier(settings: ClassifierSettings, device: str = "auto") -> Classifier:
    module, name = _REGISTRY[stage_of(settings)].split(":")
    return getattr(import_module(module), name)(settings, device)
