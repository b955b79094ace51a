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

_RECORD_FILE = "dpsize.json"
_LEADING_CLASSES = 20
"""So many of an attacker's best classes are stored for each text."""
_ROWS_AT_ONCE = 20_000
_SCORES_AT_ONCE = 20_000_000


def rows_at_once(classes: int) -> int:
    """Return how many texts are scored together, so that their scores take little memory."""
    return min(_ROWS_AT_ONCE, _SCORES_AT_ONCE // classes)


def _text_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the only columns that a classifier may see."""
    return rows.filter(["text", "text_pair"])


def leading_classes(scores: np.ndarray, classes: list[str]) -> dict[str, Any]:
    """Return the columns of an attacker's predictions, from a score for each text and class.

    `predicted` is the best class, and `leading` lists the best few in order. `leads` says how far the score
    of each of those lies above that of the last.
    """
    ranking = np.argsort(-scores, axis=1, kind="stable")[:, :_LEADING_CLASSES]
    leading_scores = np.take_along_axis(scores, ranking, axis=1).astype(np.float32)
    leading_names = np.array(classes, dtype=object)[ranking]
    leads = leading_scores - leading_scores[:, -1:]
    return {"predicted": leading_names[:, 0], "leading": list(leading_names), "leads": list(leads)}


@dataclass(frozen=True)
class Fit:
    """A trained classifier, with the names of the classes that its numbers stand for."""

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
        """Train a classifier on the sample's training rows. It may keep checkpoints in `work`."""
        if target not in sample:
            raise DpsizeError(f"An attacker needs the dataset to have an '{target}'.")
        rows = sample[sample["part"] == "train"]
        codes, classes = pd.factorize(rows[target], sort=True)
        classifier = create_classifier(settings, device)
        if isinstance(classifier, KeepsCheckpoints):
            classifier.work = work
        texts = _text_columns(rows)
        classifier.fit(texts, codes, seed)
        provenance = dict(classifier.provenance())
        if isinstance(classifier, CountsCuts):
            provenance["truncated"] = classifier.count_cut(texts)
        return cls(classifier, target, classes.tolist(), provenance)

    def _class_names(self, codes: np.ndarray) -> np.ndarray:
        # The codes are clipped because a network has two outputs even if training held one class.
        known_codes = codes.clip(max=len(self.classes) - 1)
        return np.array(self.classes, dtype=object)[known_codes]

    def _predict(self, texts: pd.DataFrame) -> dict[str, Any]:
        """Return the columns of the predictions for these texts.

        An attacker also gives its leading classes, so that its evidence can be added up over texts.
        """
        if self.target == "attribute" and isinstance(self.classifier, GivesScores):
            scores = self.classifier.scores(texts)
            if scores is not None:
                return leading_classes(scores[:, : len(self.classes)], self.classes)
        return {"predicted": self._class_names(self.classifier.predict(texts))}

    def predictions(self, sample: pd.DataFrame) -> pd.DataFrame:
        """Return the truth and the prediction for each validation row.

        Classes that training never saw stay in, and count as errors.
        """
        rows = sample[sample["part"] == "validation"]
        frames = []
        step = rows_at_once(len(self.classes))
        for start in range(0, len(rows), step):
            batch = rows.iloc[start : start + step]
            predicted_columns = self._predict(_text_columns(batch))
            frames.append(pd.DataFrame({"id": batch["id"], "truth": batch[self.target], **predicted_columns}))
        return pd.concat(frames)

    def write_predictions(
        self, sample: Path, output: Path, settings: dict[str, Any], dataset: Path | None = None
    ) -> None:
        """Store the predictions for a stored sample's validation rows.

        If the `dataset` is given, those rows are also predicted from their original texts.
        """
        record = {
            "settings": settings,
            "provenance": self.provenance,
            "sample": read_record(sample)["sample"],
        }
        rows = read_frame(sample).query("part == 'validation'")
        predictions = self.predictions(rows)
        if dataset:
            originals = read_frame(dataset, ["id", "text"])
            original_positions = positions(rows["id"], originals["id"], dataset)
            rows["text"] = originals["text"].array[original_positions]
            predictions["predicted_on_original"] = self.predictions(rows)["predicted"]
        write_frame(predictions, output, record)

    def save(self, folder: Path, settings: dict[str, Any]) -> None:
        """Store the fit as a folder, which appears whole or not at all."""
        record = {
            "target": self.target,
            "classes": self.classes,
            "provenance": self.provenance,
            "settings": settings,
        }
        with atomic_path(folder) as scratch:
            scratch.mkdir()
            self.classifier.save(scratch)
            (scratch / _RECORD_FILE).write_text(json.dumps(stamp(record)))

    @classmethod
    def load(cls, folder: Path, settings: ClassifierSettings, device: str) -> "Fit":
        """Read the fit that `save` stored in this folder."""
        classifier = create_classifier(settings, device)
        try:
            record = json.loads((folder / _RECORD_FILE).read_text())
            check_format(record, folder)
            classifier.load(folder)
        except (ValueError, KeyError, EOFError, FileNotFoundError, BadZipFile, SafetensorError) as error:
            raise DpsizeError(
                f"The attacker {folder} is damaged. Delete that folder and run again."
            ) from error
        return cls(classifier, record["target"], record["classes"], record["provenance"])
