"""What an attack is, what it is given, and what it gives back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dpsize_lib.config.base import Allowance, ModelSettings, Settings, parse
from dpsize_lib.config.datasets import PublicText
from dpsize_lib.config.plugins import runs_model
from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.corpora.public_text import read_public_text
from dpsize_lib.disk.storage import column_names, positions, read_frame
from dpsize_lib.mechanisms import Mechanism, mechanism_for_job
from dpsize_lib.mechanisms.catalogue import MechanismSettings
from dpsize_lib.mechanisms.settings import Declaration
from dpsize_lib.metrics import attackers
from dpsize_lib.metrics.bootstrap import Bootstrap, Estimate


@dataclass(frozen=True)
class OwnTexts:
    """The texts that an attacker learns from: the training rows, but no copy of a validation text."""

    originals: list[str]
    rewrites: list[list[str]]
    """Each list is a rewrite of all the originals. There is none on original text."""
    attributes: list[str]


@dataclass(frozen=True)
class Case:
    """One variant of one dataset at one size, as the job of an attack gets it."""

    rows: pd.DataFrame
    """The sample in its order: `id`, `original`, `rewrite`, `part`, and `attribute` if there is one."""
    variant: Mapping[str, Any] | None = None
    """The mechanism's settings, which hold no seed, if the attack needs "mechanism"."""
    files: Mapping[str, Path] = field(default_factory=dict)
    """The file for each of the attack's `needs` that the study has."""
    device: str = "cpu"
    rewritten: bool = True
    """False on original text, where `rewrite` is the original."""

    @cached_property
    def mechanism(self) -> Mechanism | None:
        """The mechanism that made the rewrites, or None if the attacker is not given it."""
        if not self.variant:
            return None
        return mechanism_for_job(dict(self.variant), self.device)

    @property
    def runs_model_per_pair(self) -> bool:
        """Whether the mechanism must run a model for the likelihood of each pair of text and rewrite."""
        if not self.variant:
            return False
        settings = parse(MechanismSettings, self.variant["mechanism"])
        return isinstance(settings, Declaration) and runs_model(settings) and not settings.quick_likelihood

    @property
    def scored(self) -> pd.DataFrame:
        """The validation rows, which are in seeded random order."""
        return self.rows[self.rows["part"] == "validation"]

    def replays(self, rows: pd.DataFrame, most: int) -> list[list[str]]:
        """Return up to `most` fresh rewrites of these rows, if the case has a file for "replay"."""
        path = self.files.get("replay")
        if not path:
            return []
        id_and_replays = column_names(path)[: 1 + most]
        stored = read_frame(path, id_and_replays)
        stored = stored.iloc[positions(rows["id"], stored["id"], path)]
        return [stored[name].tolist() for name in stored.columns[1:]]

    def _is_unscored(self, texts: list[str]) -> np.ndarray:
        """Mark the texts that are neither the original of a validation row nor a copy of one."""
        scored = self.scored["original"].tolist()
        first_copy = first_copies([*scored, *texts])[len(scored) :]
        return first_copy >= len(scored)

    def public_texts(self) -> list[str]:
        """Return the bundled public texts, without any copy of a validation text."""
        texts = read_public_text(PublicText())
        return list(compress(texts, self._is_unscored(texts)))

    def own_texts(self, pairs: int) -> OwnTexts:
        """Return the attacker's texts with their rewrites, and fresh ones up to `pairs` rewrites in all."""
        is_unscored = self._is_unscored(self.rows["original"].tolist())
        rows = self.rows[is_unscored & (self.rows["part"] == "train")]
        rewrites = []
        if self.rewritten:
            rewrites_per_text = pairs // max(1, len(rows))
            fresh_rewrites = self.replays(rows, max(0, rewrites_per_text - 1))
            rewrites = [rows["rewrite"].tolist(), *fresh_rewrites]
        attributes = rows["attribute"].tolist() if "attribute" in rows else []
        return OwnTexts(rows["original"].tolist(), rewrites, attributes)


@dataclass(frozen=True)
class Outcomes:
    """What an attack gives back to be stored."""

    rows: pd.DataFrame
    """A row for each attacked text, with its `id` and the columns that the attack `writes`."""
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Plain values that are stored beside the rows."""


@dataclass(frozen=True)
class StoredOutcomes:
    """Stored outcomes, with all that is needed to measure them at one size."""

    rows: pd.DataFrame
    record: Mapping[str, Any]
    """The record that is stored with the rows. It holds the `notes` of the outcomes."""
    bootstrap: Bootstrap
    settings: Mapping[str, Any]
    """The settings of the score stage."""
    scores: Mapping[str, float]
    """The values that `Attack.scores` gave, by metric."""
    sample_rows: int = 0
    """The number of rows at this size. The outcomes may be of a larger sample, which begins with them."""
    predictions: Sequence[pd.DataFrame] = ()
    """For each seed, the predictions of the most accurate attacker of the attribute, if there is one."""
    predictor: str = ""
    """The name of that attacker."""


@dataclass(frozen=True)
class Measure:
    """One row of the table of measures."""

    metric: str
    estimate: Estimate
    columns: Mapping[str, Any] = field(default_factory=dict)
    """Further columns of that table, such as `chance`, `units` and `attacker`."""


@dataclass(frozen=True)
class MethodResult:
    """What one of an attack's methods achieved, and what it would achieve by chance."""

    score: Estimate
    chance: Estimate


def measure_best_method(
    metric: str, results: Mapping[str, MethodResult], methods: Iterable[str], units: int
) -> Measure:
    """Return the measure of the best method. The `methods` without a result are named as not tried."""
    rivals = {
        method: attackers.ScoreWithChance(result.score, result.chance) for method, result in results.items()
    }
    name, best = attackers.strongest(rivals)
    not_tried = ", ".join(method for method in methods if method not in results)
    columns = {"attacker": name, "chance": best.chance.value, "units": units, "not_tried": not_tried}
    return Measure(metric, best.score, columns)


class Attack(Settings):
    """The base of all attacks. The fields of a subclass are its options.

    A subclass with a `name`, in a module of this package, is in the catalogue. One that a study can choose is
    described by its module's docstring, since a docstring of its own would go into config/schema.json.
    """

    name: ClassVar[str]
    knows: ClassVar[str]
    """What the attacker holds, as the report says it."""
    needs: ClassVar[Sequence[str]] = ()
    """Kinds of file from `store.paths`, or names of attacks, as in "embeddings" or "original embeddings".
    "mechanism" stands for the files that the mechanism needs in order to run."""
    writes: ClassVar[Sequence[str]]
    """The columns of its outcomes. Each may also begin the names of several."""
    metrics: ClassVar[Mapping[str, str]]
    """Its metrics, each with its heading in tables."""

    version: ClassVar[int] = 1
    """Raise it when the outcomes change, and studies make them again."""
    stored_as: ClassVar[str] = "outcomes"
    """Any other kind of file is made by a rule of its own, in every study, as the paper's attacks are."""
    infers: ClassVar[bool] = False
    """Whether its outcomes are predictions of the attribute, which makes it a rival for `strongest`."""
    learns_from_rewrites: ClassVar[bool] = False
    """Whether it is trained on rewritten text."""
    on_original: ClassVar[bool] = False
    """Whether it also runs on original text."""
    every_size: ClassVar[bool] = True
    """False if one job at the largest size serves all sizes."""
    allowance: ClassVar[Allowance] = Allowance(4000, 8, 20, 0.2)
    """The memory and the time that its job asks for."""

    def downloads(self) -> list[ModelSettings]:
        """Return the models that the attack loads."""
        return []

    def runs_model(self, mechanism: Declaration | None) -> bool:
        """Tell whether its job gets a GPU and a model's threads. There is no mechanism on original text."""
        return bool(self.downloads())

    def seconds(self, rows: int) -> float:
        """Return a rough cost on one core, for `dpsize plan`."""
        return 1 + rows / 2000

    def model_seconds(self, rows: int, mechanism: Mechanism | None, per_rewrite: float) -> float:
        """Return what a model adds to `seconds`, given the mechanism's seconds for one text."""
        return 0

    def run(self, case: Case) -> Outcomes:
        """Attack the case, and return the outcome for each attacked row."""
        raise NotImplementedError

    @classmethod
    def scores(cls, path: Path, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Return the attack's rows in the tables that follow the paper, from its file at `path`."""
        return []

    @classmethod
    def outcomes_at_size(cls, stored: StoredOutcomes) -> pd.DataFrame:
        """Return the outcomes that count at this size."""
        return stored.rows

    @classmethod
    def measure(cls, stored: StoredOutcomes) -> Iterator[Measure]:
        """Yield the attack's measures. By default each metric is the mean of its column, in percent."""
        rows = stored.rows
        for metric in cls.metrics:
            estimate = stored.bootstrap.mean(rows["id"], rows[metric].to_numpy())
            yield Measure(metric, estimate, {"units": len(rows)})
