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


class PluginClassifier:
    def __init__(self, settings: PluginClassifierSettings, device: str = "auto") -> None:
        self.name, self.classes = settings.type, 0
        self.instance = instantiate(self.name, CLASSIFIERS, [], settings.options, device)
        require_methods(self.instance, self.name, "fit", "predict")
        if isinstance(self.instance, Saves | Loads):
            require_methods(self.instance, self.name, "save", "load")

    def fit(self, texts: pd.DataFrame, classes: np.ndarray, seed: int) -> None:
        self.classes = int(classes.max()) + 1
        with calling(f"fit() of '{self.name}'", sees_texts=True):
            self.instance.fit(texts.reset_index(drop=True), classes, seed)

    def predict(self, texts: pd.DataFrame) -> np.ndarray:
        with calling(f"predict() of '{self.name}'", sees_texts=True):
            codes = np.asarray(self.instance.predict(texts.reset_index(drop=True)))
        if codes.shape != (len(texts),):
            raise DpsizeError(
                f"'{self.name}' predicted an array of shape {codes.shape} for {len(texts):,} texts."
            )
        if codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() >= self.classes:
            raise DpsizeError(f"'{self.name}' must predict whole numbers from 0 to {self.classes - 1}.")
        return codes

    def scores(self, texts: pd.DataFrame) -> np.ndarray | None:
        if not isinstance(self.instance, GivesScores):
            return None
        with calling(f"scores() of '{self.name}'", sees_texts=True):
            scores = np.asarray(self.instance.scores(texts.reset_index(drop=True)), dtype=np.float32)
        if scores.shape != (len(texts), self.classes) or not np.isfinite(scores).all():
            raise DpsizeError(f"scores() of '{self.name}' must give a finite number per text and class.")
        return scores

    def save(self, folder: Path) -> None:
        (folder / "classes.json").write_text(json.dumps(self.classes))
        with calling(f"Saving '{self.name}'", sees_texts=True):
            if isinstance(self.instance, Saves):
                self.instance.save(folder)
            else:
                (folder / "model.pickle").write_bytes(pickle.dumps(self.instance))

    def load(self, folder: Path) -> None:
        self.classes = json.loads((folder / "classes.json").read_text())
        with calling(f"Loading '{self.name}'", sees_texts=True):
            if isinstance(self.instance, Loads):
                self.instance.load(folder)
            else:
                self.instance = pickle.loads((folder / "model.pickle").read_bytes())

    def provenance(self) -> dict[str, Any]:
        return {}
