"""Rewrites that were made elsewhere, joined to a dataset by id."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from dpsize_lib.config.base import (
    Positive,
    Settings,
    UserPath,
    number_label,
)
from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.corpora.shards import Shards
from dpsize_lib.disk.globs import expanded
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import Guarantee, no_guarantee
from dpsize_lib.mechanisms.settings import MaybeBudgeted
from dpsize_lib.mechanisms.text.blocked import Blocklist

logger = logging.getLogger(__name__)


class Claim(Settings):
    notion: Literal["pure", "approximate", "metric"] = "pure"
    unit: str
    """What one epsilon is spent on, such as word or document."""
    epsilon: Positive | None = None
    """The variant's budget if unset."""
    delta: Annotated[float, Field(ge=0, lt=1)] = 0.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.notion == "pure" and self.delta:
            raise ValueError("a 'delta' needs 'notion: approximate'")
        return self


class FilesSettings(MaybeBudgeted, TextFormat):
    """Rewrites that were made elsewhere."""

    type: Literal["files"]
    path: UserPath
    """A file or a glob, in which {budget} and {dataset} are filled in."""
    id: str | Literal[False] = "id"
    """False if the rows stand in the order of the dataset's source, and the dataset has no `id`."""
    text: str = "text"
    unknown_ids: Literal["error", "ignore"] = "error"
    """What to do about rows whose id the dataset lacks."""
    guarantee: Claim | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        several, per_budget = len(self.budgets or ()) > 1, "{budget}" in str(self.path)
        if several and not per_budget:
            raise ValueError("with several 'budgets', 'path' must hold {budget}")
        if per_budget and not self.budgets:
            raise ValueError("a 'path' with {budget} needs 'budgets'")
        if self.guarantee and not (self.guarantee.epsilon or self.budgets):
            raise ValueError("'guarantee' needs an 'epsilon', or the mechanism 'budgets'")
        if self.guarantee and self.guarantee.epsilon and several:
            raise ValueError("one 'guarantee.epsilon' cannot hold for several 'budgets'")
        return self

    def file(self, dataset: str, budget: float | None) -> Path:
        return Path(
            str(self.path).replace("{dataset}", dataset).replace("{budget}", number_label(budget or 0))
        )

    def files(self, dataset: str, budget: float | None) -> list[Path]:
        return expanded(self.file(dataset, budget))

    can_rewrite = False
    replays = 0

    def create(self, budget: float | None, device: str) -> "Rewritten":
        return Rewritten(self, budget)

    def finished_rewrites(self, dataset: str, budget: float | None) -> list[Path]:
        return self.files(dataset, budget)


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
        source = Shards(files, [settings.id or settings.text, settings.text], settings)
        ids = source.column(settings.id) if settings.id else pd.Series(range(len(source))).astype("str")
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
        return list(map(Blocklist(path).masked, rewrites)) if (path := settings.never_write) else rewrites

    def _check_alignment(self, originals: list[str], rewrites: list[str], path: Path) -> None:
        from dpsize_lib.metrics.alignment import misalignment

        if problem := misalignment(originals, rewrites):
            self.warnings = [f"The rows of {path.name} look misaligned: {problem}."]
            logger.warning(self.warnings[0])
