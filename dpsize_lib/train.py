"""The train stage: fit a classifier on a sample's training rows, and predict its validation rows."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.atomic import atomic_path
from dpsize_lib.classifiers import Classifier, create_classifier
from dpsize_lib.config.classifiers import ClassifierSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.storage import check_format, read_frame, read_record, stamp, write_frame

_RECORD = "dpsize.json"


def _texts(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.filter(["text", "text_pair"])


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
        if hasattr(classifier, "work"):
            classifier.work = work
        classifier.fit(_texts(rows), codes, seed)
        return cls(classifier, target, classes.tolist(), classifier.provenance())

    def predictions(self, sample: pd.DataFrame) -> pd.DataFrame:
        """One row per validation row. Classes that training never saw stay in, and count as errors."""
        rows = sample[sample["part"] == "validation"]
        # Clipped because a network has two outputs even if training held one class.
        codes = self.classifier.predict(_texts(rows)).clip(max=len(self.classes) - 1)
        predicted = np.array(self.classes, dtype=object)[codes]
        return pd.DataFrame({"id": rows["id"], "truth": rows[self.target], "predicted": predicted})

    def write_predictions(self, sample: Path, output: Path, settings: dict[str, Any]) -> None:
        record = {
            "settings": settings,
            "provenance": self.provenance,
            "sample": read_record(sample)["sample"],
        }
        write_frame(self.predictions(read_frame(sample)), output, record)

    def save(self, folder: Path, settings: dict[str, Any]) -> None:
        record = {"target": self.target, "classes": self.classes, "provenance": self.provenance}
        with atomic_path(folder) as scratch:
            scratch.mkdir()
            self.classifier.save(scratch)
            (scratch / _RECORD).write_text(json.dumps(stamp({**record, "settings": settings})))

    @classmethod
    def load(cls, folder: Path, settings: ClassifierSettings, device: str) -> "Fit":
        record = json.loads((folder / _RECORD).read_text())
        check_format(record, folder)
        classifier = create_classifier(settings, device)
        classifier.load(folder)
        return cls(classifier, record["target"], record["classes"], record["provenance"])
