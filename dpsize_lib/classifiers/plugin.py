"""A user's own class behind the Classifier protocol, with its answers checked."""

import json
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.classifiers import GivesScores, Loads, Saves
from dpsize_lib.config.classifiers import PluginClassifierSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.plugins import CLASSIFIERS, calling, instantiate, require_methods

_CLASS_COUNT_FILE = "classes.json"
_PICKLE_FILE = "model.pickle"


class PluginClassifier:
    """A wrapper that calls a user's classifier, and turns its faults into errors that quote no text."""

    def __init__(self, settings: PluginClassifierSettings, device: str = "auto") -> None:
        self.name = settings.type
        self.class_count = 0
        self.instance = instantiate(self.name, CLASSIFIERS, [], settings.options, device)
        require_methods(self.instance, self.name, "fit", "predict")
        if isinstance(self.instance, Saves | Loads):
            require_methods(self.instance, self.name, "save", "load")

    def fit(self, texts: pd.DataFrame, classes: np.ndarray, seed: int) -> None:
        self.class_count = int(classes.max()) + 1
        with calling(f"fit() of '{self.name}'", sees_texts=True):
            self.instance.fit(texts.reset_index(drop=True), classes, seed)

    def predict(self, texts: pd.DataFrame) -> np.ndarray:
        """Return the user's predictions, which must be one known class for each text."""
        with calling(f"predict() of '{self.name}'", sees_texts=True):
            codes = np.asarray(self.instance.predict(texts.reset_index(drop=True)))
        if codes.shape != (len(texts),):
            raise DpsizeError(
                f"'{self.name}' predicted an array of shape {codes.shape} for {len(texts):,} texts."
            )
        if codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() >= self.class_count:
            raise DpsizeError(f"'{self.name}' must predict whole numbers from 0 to {self.class_count - 1}.")
        return codes

    def scores(self, texts: pd.DataFrame) -> np.ndarray | None:
        """Return the user's scores, or None if their class has no method for them."""
        if not isinstance(self.instance, GivesScores):
            return None
        with calling(f"scores() of '{self.name}'", sees_texts=True):
            scores = np.asarray(self.instance.scores(texts.reset_index(drop=True)), dtype=np.float32)
        if scores.shape != (len(texts), self.class_count) or not np.isfinite(scores).all():
            raise DpsizeError(f"scores() of '{self.name}' must give a finite number per text and class.")
        return scores

    def save(self, folder: Path) -> None:
        """Store the model with its own `save`, or else as a pickle."""
        (folder / _CLASS_COUNT_FILE).write_text(json.dumps(self.class_count))
        with calling(f"Saving '{self.name}'", sees_texts=True):
            if isinstance(self.instance, Saves):
                self.instance.save(folder)
            else:
                (folder / _PICKLE_FILE).write_bytes(pickle.dumps(self.instance))

    def load(self, folder: Path) -> None:
        self.class_count = json.loads((folder / _CLASS_COUNT_FILE).read_text())
        with calling(f"Loading '{self.name}'", sees_texts=True):
            if isinstance(self.instance, Loads):
                self.instance.load(folder)
            else:
                self.instance = pickle.loads((folder / _PICKLE_FILE).read_bytes())

    def provenance(self) -> dict[str, Any]:
        return {}
