"""Rewrites that were made elsewhere, joined to a dataset by id."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.config.mechanisms import FilesSettings
from dpsize_lib.corpora.shards import Shards
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import Guarantee, no_guarantee

logger = logging.getLogger(__name__)


class Rewritten:
    shard_size = 1

    def __init__(self, settings: FilesSettings, budget: float | None, device: str = "cpu") -> None:
        self.settings, self.budget, self.warnings = settings, budget, list[str]()

    def guarantee(self) -> Guarantee:
        if not (claim := self.settings.guarantee):
            return no_guarantee("The configuration states none for these files.")
        epsilon = claim.epsilon or self.budget
        assert epsilon  # the settings require one of them
        return Guarantee(claim.notion, claim.unit, epsilon, claim.delta, claimed=True)

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        raise DpsizeError(
            "A mechanism of type 'files' only holds finished rewrites, and cannot make new ones."
        )

    def provenance(self) -> dict[str, Any]:
        return {"warnings": self.warnings}

    def join(self, frame: pd.DataFrame, dataset: str) -> list[str]:
        """The rewrite of each row of `frame`."""
        settings = self.settings
        files, name = settings.files(dataset, self.budget), settings.file(dataset, self.budget)
        source = Shards(files, [settings.id, settings.text], settings)
        ids = source.column(settings.id)
        if (repeated := ids.duplicated()).any():
            raise DpsizeError(
                f"The id at {source.place(repeated.idxmax())} repeats an earlier one ({repeated.sum():,} do)."
            )
        if (unknown := ~ids.isin(frame["id"])).any() and settings.unknown_ids == "error":
            raise DpsizeError(
                f"The id at {source.place(unknown.idxmax())} is not in dataset '{dataset}' "
                f"({unknown.sum():,} are not). Ids are compared as typed, and are row numbers from 0 unless "
                "the dataset sets 'id'. If the dataset leaves rows out, set 'unknown_ids: ignore'."
            )
        if unknown.any():
            logger.info(f"{unknown.sum():,} rows of {name} are not in the dataset, and are ignored.")
        found = pd.Index(ids).get_indexer(pd.Index(frame["id"]))
        if (missing := found < 0).any():
            raise DpsizeError(
                f"{name} lacks {missing.sum():,} of the ids of dataset '{dataset}', first that of its row "
                f"{missing.argmax() + 1}. Every text needs a rewrite, which may be empty."
            )
        rewrites = source.column(settings.text).iloc[found].tolist()
        self._check_alignment(frame["text"].tolist(), rewrites, name)
        return rewrites

    def _check_alignment(self, originals: list[str], rewrites: list[str], path: Path) -> None:
        from dpsize_lib.metrics.alignment import misalignment

        if problem := misalignment(originals, rewrites):
            self.warnings = [f"The rows of {path.name} look misaligned: {problem}."]
            logger.warning(self.warnings[0])
