"""Rewrites that were made elsewhere, joined to a dataset by id."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from dpsize_lib.config.base import Positive, Settings, UserPath, number_label
from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.corpora.shards import Shards
from dpsize_lib.disk.globs import expanded
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import Guarantee, no_guarantee
from dpsize_lib.mechanisms.settings import MaybeBudgeted
from dpsize_lib.mechanisms.text.blocked import Blocklist

logger = logging.getLogger(__name__)


class Claim(Settings):
    """The guarantee that a user states for texts that were made elsewhere."""

    notion: Literal["pure", "approximate", "metric"] = "pure"
    unit: str
    """What one epsilon is spent on, such as word, document or person."""
    epsilon: Positive | None = None
    """The variant's budget if unset."""
    delta: Annotated[float, Field(ge=0, lt=1)] = 0.0

    @model_validator(mode="after")
    def _refuse_delta_of_pure_dp(self) -> Self:
        if self.notion == "pure" and self.delta:
            raise ValueError("a 'delta' needs 'notion: approximate'")
        return self


class FinishedTexts(MaybeBudgeted, TextFormat):
    """The settings of any texts that were made elsewhere."""

    path: UserPath
    """A file or a glob, in which {budget} and {dataset} are filled in."""
    text: str = "text"
    guarantee: Claim | None = None

    can_run = False
    replays = 0

    @model_validator(mode="after")
    def _check_budgets(self) -> Self:
        """Require that each budget has its own file, and that a claimed guarantee has one epsilon."""
        several_budgets = self.budgets is not None and len(self.budgets) > 1
        file_per_budget = "{budget}" in str(self.path)
        if several_budgets and not file_per_budget:
            raise ValueError("with several 'budgets', 'path' must hold {budget}")
        if file_per_budget and not self.budgets:
            raise ValueError("a 'path' with {budget} needs 'budgets'")
        if self.guarantee and not (self.guarantee.epsilon or self.budgets):
            raise ValueError("'guarantee' needs an 'epsilon', or the mechanism 'budgets'")
        if self.guarantee and self.guarantee.epsilon and several_budgets:
            raise ValueError("one 'guarantee.epsilon' cannot hold for several 'budgets'")
        return self

    def claimed_guarantee(self, budget: float | None) -> Guarantee:
        """Return the guarantee that the configuration claims, if it claims one."""
        claim = self.guarantee
        if claim is None:
            return no_guarantee("The configuration states none for these files.")
        epsilon = claim.epsilon or budget
        assert epsilon  # the settings require one of them
        return Guarantee(claim.notion, claim.unit, epsilon, claim.delta, claimed=True)

    def file(self, dataset: str, budget: float | None) -> Path:
        """Return `path` with the dataset and the budget filled in. It may still be a glob."""
        path = str(self.path).replace("{dataset}", dataset)
        return Path(path.replace("{budget}", number_label(budget or 0)))

    def finished_rewrites(self, dataset: str, budget: float | None) -> list[Path]:
        """Return the files that hold the rewrites of this dataset at this budget."""
        return expanded(self.file(dataset, budget))


class FilesSettings(FinishedTexts):
    """Rewrites that were made elsewhere."""

    type: Literal["files"]
    id: str | Literal[False] = "id"
    """False if the rows stand in the order of the dataset's source, and the dataset has no `id`."""
    unknown_ids: Literal["error", "ignore"] = "error"
    """What to do about rows whose id the dataset lacks."""

    def create(self, budget: float | None, device: str) -> "Rewritten":
        return Rewritten(self, budget)


class Rewritten:
    """Stands in for a mechanism that was run elsewhere. Its rewrites come from `join`, not from `rewrite`."""

    shard_size = 1

    def __init__(self, settings: FilesSettings, budget: float | None) -> None:
        self.settings = settings
        self.budget = budget
        self.warnings: list[str] = []

    def guarantee(self) -> Guarantee:
        return self.settings.claimed_guarantee(self.budget)

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        raise DpsizeError(
            "A mechanism of type 'files' only holds finished rewrites, and cannot make new ones."
        )

    def provenance(self) -> dict[str, Any]:
        return {"warnings": self.warnings}

    def join(self, frame: pd.DataFrame, dataset: str) -> list[str]:
        """Return the rewrite of each row of `frame`, which holds the dataset's `id` and `text`."""
        settings = self.settings
        files = settings.finished_rewrites(dataset, self.budget)
        path = settings.file(dataset, self.budget)
        if settings.id:
            source = Shards(files, [settings.id, settings.text], settings)
            ids = source.column(settings.id)
        else:
            source = Shards(files, [settings.text, settings.text], settings)
            ids = pd.Series(range(len(source))).astype("str")

        _refuse_repeated_ids(ids, source)
        self._check_unknown_ids(~ids.isin(frame["id"]), source, path, dataset)
        rows = _find_rows(ids, frame["id"], path, dataset)
        rewrites = source.column(settings.text).iloc[rows].tolist()
        self._warn_if_misaligned(frame["text"].tolist(), rewrites, path)

        if settings.never_write:
            blocklist = Blocklist(settings.never_write)
            return [blocklist.masked(rewrite) for rewrite in rewrites]
        return rewrites

    def _check_unknown_ids(self, is_unknown: pd.Series, source: Shards, path: Path, dataset: str) -> None:
        """Refuse rows whose id the dataset lacks, or log their number if the settings ignore them."""
        if not is_unknown.any():
            return
        if self.settings.unknown_ids == "error":
            raise DpsizeError(
                f"The id at {source.place(is_unknown.idxmax())} is not in dataset '{dataset}' "
                f"({is_unknown.sum():,} are not). Ids are compared as typed, and are row numbers from 0 "
                "unless the dataset sets 'id'. If the dataset leaves rows out, set 'unknown_ids: ignore'."
            )
        logger.info(f"{is_unknown.sum():,} rows of {path} are not in the dataset, and are ignored.")

    def _warn_if_misaligned(self, originals: list[str], rewrites: list[str], path: Path) -> None:
        """Log and record a warning if the rewrites seem to belong to other rows."""
        from dpsize_lib.metrics.alignment import misalignment

        problem = misalignment(originals, rewrites)
        if problem:
            warning = f"The rows of {path.name} look misaligned: {problem}."
            self.warnings = [warning]
            logger.warning(warning)


def _refuse_repeated_ids(ids: pd.Series, source: Shards) -> None:
    repeated = ids.duplicated()
    if repeated.any():
        raise DpsizeError(
            f"The id at {source.place(repeated.idxmax())} repeats an earlier one ({repeated.sum():,} do)."
        )


def _find_rows(file_ids: pd.Series, dataset_ids: pd.Series, path: Path, dataset: str) -> np.ndarray:
    """Return the row of the files that holds each of the dataset's ids. A missing id is an error."""
    rows = pd.Index(file_ids).get_indexer(pd.Index(dataset_ids))
    missing = rows < 0
    if missing.any():
        raise DpsizeError(
            f"{path} lacks {missing.sum():,} of the ids of dataset '{dataset}', first that of its row "
            f"{missing.argmax() + 1}. Every text needs a rewrite, which may be empty."
        )
    return rows
