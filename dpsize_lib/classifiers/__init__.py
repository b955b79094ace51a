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
    """A model that learns to tell a class from a text.

    `texts` has the column `text`, and `text_pair` if there is one. Classes are numbered from 0.
    """

    def fit(self, texts: pd.DataFrame, classes: np.ndarray, seed: int) -> None:
        """Train on these texts, each of which has one class."""

    def predict(self, texts: pd.DataFrame) -> np.ndarray:
        """Return the number of a class for each text."""

    def save(self, folder: Path) -> None:
        """Store the trained model in an existing folder."""

    def load(self, folder: Path) -> None:
        """Become the model that `save` stored in this folder."""

    def provenance(self) -> dict[str, Any]:
        """Return what the results should record of how the model was made."""


@runtime_checkable
class GivesScores(Protocol):
    """A classifier that can say how strongly it favours each class."""

    def scores(self, texts: pd.DataFrame) -> np.ndarray | None:
        """Return a number for each text and class, of which the largest is the prediction, or None."""


@runtime_checkable
class CountsCuts(Protocol):
    """A classifier that reads only the start of a long text."""

    def count_cut(self, texts: pd.DataFrame) -> int:
        """Return how many of these texts it reads only in part."""


@runtime_checkable
class KeepsCheckpoints(Protocol):
    """A classifier whose training can go on after a kill, if `work` names a folder for its checkpoints."""

    work: Path | None


@runtime_checkable
class Saves(Protocol):
    """A user's classifier that stores itself, and so need not be pickled."""

    def save(self, folder: Path) -> None: ...


@runtime_checkable
class Loads(Protocol):
    """A user's classifier that reads what it has stored."""

    def load(self, folder: Path) -> None: ...


def create_classifier(settings: ClassifierSettings, device: str = "auto") -> Classifier:
    """Return an untrained classifier of the type that the settings name."""
    module_name, class_name = _REGISTRY[stage_of(settings)].split(":")
    classifier_class = getattr(import_module(module_name), class_name)
    return classifier_class(settings, device)
