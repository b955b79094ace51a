"""A synthetic corpus that was made elsewhere."""

from pathlib import Path
from typing import Literal, NoReturn, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from dpsize_lib.corpora.selection import plain_labels
from dpsize_lib.corpora.shards import Shards
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.external.rewritten import FinishedTexts
from dpsize_lib.mechanisms.guarantee import PER_PERSON, Guarantee
from dpsize_lib.mechanisms.summary import NO_LABEL, Summary
from dpsize_lib.mechanisms.text.blocked import Blocklist
from dpsize_lib.mechanisms.text_vectors import TextVectors

_CANNOT_RUN = "A mechanism of type 'synthetic_file' only holds finished rows, and cannot make new ones."


class SyntheticFileSettings(FinishedTexts):
    """A synthetic corpus that was made elsewhere, from the dataset's training rows."""

    type: Literal["synthetic_file"]
    label: str = "label"
    """The file's column of labels, if the dataset has a label."""

    @model_validator(mode="after")
    def _require_claim_per_person(self) -> Self:
        if self.guarantee and (self.guarantee.unit != PER_PERSON or self.guarantee.notion == "metric"):
            raise ValueError("its 'guarantee' must be pure or approximate, with 'unit: person'")
        return self

    @property
    def synthesizes(self) -> bool:
        return True

    def create_synthesizer(self, budget: float | None, device: str, vectors: TextVectors) -> "SyntheticFile":
        return SyntheticFile(self, budget)


class SyntheticFile:
    """Stands in for a synthesizer that was run elsewhere. Its rows come from `read`."""

    def __init__(self, settings: SyntheticFileSettings, budget: float | None) -> None:
        self.settings = settings
        self.budget = budget

    def guarantee(self) -> Guarantee:
        return self.settings.claimed_guarantee(self.budget)

    def measure(self, rows: pd.DataFrame, rng: np.random.Generator) -> NoReturn:
        raise DpsizeError(_CANNOT_RUN)

    def write(self, summary: Summary, rows: int | None, rng: np.random.Generator) -> NoReturn:
        raise DpsizeError(_CANNOT_RUN)

    def read(self, dataset: str, real_labels: pd.Series | None) -> pd.DataFrame:
        """Return the file's `text` and `label`. `real_labels` is None if the dataset has no label."""
        settings = self.settings
        files = settings.finished_rewrites(dataset, self.budget)
        label_column = settings.text if real_labels is None else settings.label
        source = Shards(files, [settings.text, label_column], settings)
        texts = source.column(settings.text)
        if settings.never_write:
            texts = texts.map(Blocklist(settings.never_write).masked)
        if real_labels is None:
            return pd.DataFrame({"text": texts, "label": NO_LABEL})
        labels = plain_labels(source.column(label_column))
        _refuse_unknown_labels(~labels.isin(real_labels), source, files[0])
        return pd.DataFrame({"text": texts, "label": labels})


def _refuse_unknown_labels(is_unknown: pd.Series, source: Shards, path: Path) -> None:
    if is_unknown.any():
        raise DpsizeError(
            f"{is_unknown.sum():,} rows of {path.name} have a label that no training row has, first that at "
            f"{source.place(is_unknown.idxmax())}. Spell the labels as the dataset does."
        )
