"""A classifier that is fitted on a sample's training rows, and predicts its validation rows."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from safetensors import SafetensorError

from dpsize_lib.classifiers import Classifier, CountsCuts, GivesScores, KeepsCheckpoints, create_classifier
from dpsize_lib.config.classifiers import ClassifierSettings
from dpsize_lib.disk.atomic import atomic_path
from dpsize_lib.disk.storage import check_format, positions, read_frame, read_record, stamp, write_frame
from dpsize_lib.errors import DpsizeError

_RECORD = "dpsize.json"
_LEADING, _ROWS_AT_ONCE = 20, 20_000


def _texts(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.filter(["text", "text_pair"])


def leading_classes(scores: np.ndarray, classes: list[str]) -> dict[str, Any]:
    """The columns of an attacker's predictions."""
    ranked = np.argsort(-scores, axis=1, kind="stable")[:, :_LEADING]
    best, named = (
        np.take_along_axis(scores, ranked, axis=1).astype(np.float32),
        np.array(classes, dtype=object)[ranked],
    )
    return {"predicted": named[:, 0], "leading": list(named), "leads": list(best - best[:, -1:])}


@dataclass(frozen=True)
class Fit:
    classifier: Classifier
    target: str
    """The column that is predicted: label or attribute."""
    classes: list[str]
    provenance: dict[str, Any]

    @classmethod
    def train(
        cls,
        sample: pd.DataFrame,
        target: str,
        settings: ClassifierSettings,
        seed: int,
        device: str,
        work: Path | None = None,
    ) -> "Fit":
        if target not in sample:
            raise DpsizeError(f"An attacker needs the dataset to have an '{target}'.")
        rows = sample[sample["part"] == "train"]
        codes, classes = pd.factorize(rows[target], sort=True)
        classifier = create_classifier(settings, device)
        if isinstance(classifier, KeepsCheckpoints):
            classifier.work = work
        classifier.fit(_texts(rows), codes, seed)
        cut = {"truncated": classifier.count_cut(_texts(rows))} if isinstance(classifier, CountsCuts) else {}
        return cls(classifier, target, classes.tolist(), classifier.provenance() | cut)

    def _named(self, codes: np.ndarray) -> np.ndarray:
        # Clipped because a network has two outputs even if training held one class.
        return np.array(self.classes, dtype=object)[codes.clip(max=len(self.classes) - 1)]

    def _predict(self, texts: pd.DataFrame) -> dict[str, Any]:
        """An attacker also gives its leading classes, so that its evidence can be added up over texts."""
        classifier = self.classifier
        scores = (
            classifier.scores(texts)
            if self.target == "attribute" and isinstance(classifier, GivesScores)
            else None
        )
        if scores is None:
            return {"predicted": self._named(classifier.predict(texts))}
        return leading_classes(scores[:, : len(self.classes)], self.classes)

    def predictions(self, sample: pd.DataFrame) -> pd.DataFrame:
        """One row per validation row. Classes that training never saw stay in, and count as errors."""
        rows = sample[sample["part"] == "validation"]
        parts = (rows.iloc[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE))
        return pd.concat(
            pd.DataFrame({"id": part["id"], "truth": part[self.target], **self._predict(_texts(part))})
            for part in parts
        )

    def write_predictions(
        self, sample: Path, output: Path, settings: dict[str, Any], dataset: Path | None = None
    ) -> None:
        """Given the `dataset`, the validation rows are also predicted from their original texts."""
        record = {
            "settings": settings,
            "provenance": self.provenance,
            "sample": read_record(sample)["sample"],
        }
        rows = read_frame(sample).query("part == 'validation'")
        predictions = self.predictions(rows)
        if dataset:
            originals = read_frame(dataset, ["id", "text"])
            rows["text"] = originals["text"].array[positions(rows["id"], originals["id"], dataset)]
            predictions["predicted_on_original"] = self.predictions(rows)["predicted"]
        write_frame(predictions, output, record)

    def save(self, folder: Path, settings: dict[str, Any]) -> None:
        record = {"target": self.target, "classes": self.classes, "provenance": self.provenance}
        with atomic_path(folder) as scratch:
            scratch.mkdir()
            self.classifier.save(scratch)
            (scratch / _RECORD).write_text(json.dumps(stamp({**record, "settings": settings})))

    @classmethod
    def load(cls, folder: Path, settings: ClassifierSettings, device: str) -> "Fit":
        classifier = create_classifier(settings, device)
        try:
            record = json.loads((folder / _RECORD).read_text())
            check_format(record, folder)
            classifier.load(folder)
        except (ValueError, KeyError, EOFError, FileNotFoundError, BadZipFile, SafetensorError) as error:
            raise DpsizeError(
                f"The attacker {folder} is damaged. Delete that folder and run again."
            ) from error
        return cls(classifier, record["target"], record["classes"], record["provenance"])
