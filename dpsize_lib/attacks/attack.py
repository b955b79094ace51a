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
from dpsize_lib.metrics.bootstrap import Bootstrap, Estimate


@dataclass(frozen=True)
class OwnTexts:
    """What an attacker may learn from: the training rows, but for copies of validation texts."""

    originals: list[str]
    rewrites: list[list[str]]
    """Each is a rewrite of all the originals. Empty for original text."""
    attributes: list[str]


@dataclass(frozen=True)
class Case:
    """One variant of one dataset at one size, as the job of an attack gets it."""

    rows: pd.DataFrame
    """The sample in its order: `id`, `original`, `rewrite`, `part`, and `attribute` if there is one."""
    variant: Mapping[str, Any] | None = None
    """The mechanism's settings, which hold no seed, if the attack needs "mechanism"."""
    files: Mapping[str, Path] = field(default_factory=dict)
    """Those of the attack's `needs` that the study has."""
    device: str = "cpu"
    rewritten: bool = True
    """False on original text, where `rewrite` is the original."""

    @cached_property
    def mechanism(self) -> Mechanism | None:
        return mechanism_for_job(dict(self.variant), self.device) if self.variant else None

    @property
    def runs_model_per_pair(self) -> bool:
        settings = self.variant and parse(MechanismSettings, self.variant["mechanism"])
        return isinstance(settings, Declaration) and runs_model(settings) and not settings.quick_likelihood

    @property
    def scored(self) -> pd.DataFrame:
        """The validation rows, which are in seeded random order."""
        return self.rows[self.rows["part"] == "validation"]

    def replays(self, rows: pd.DataFrame, most: int) -> list[list[str]]:
        """Fresh rewrites of these rows, if the attack needs "replay" and the study has any."""
        if not (path := self.files.get("replay")):
            return []
        stored = read_frame(path, column_names(path)[: 1 + most])
        stored = stored.iloc[positions(rows["id"], stored["id"], path)]
        return [stored[name].tolist() for name in stored.columns[1:]]

    def _is_unseen(self, texts: list[str]) -> np.ndarray:
        """False for the originals of the validation rows, and for their copies."""
        scored = self.scored["original"].tolist()
        return first_copies([*scored, *texts])[len(scored) :] >= len(scored)

    def public_texts(self) -> list[str]:
        texts = read_public_text(PublicText())
        return list(compress(texts, self._is_unseen(texts)))

    def own_texts(self, pairs: int) -> OwnTexts:
        """With every row's own rewrite, and as many fresh ones as keep the total within `pairs`."""
        rows = self.rows[self._is_unseen(self.rows["original"].tolist()) & (self.rows["part"] == "train")]
        rewrites = [rows["rewrite"].tolist(), *self.replays(rows, max(0, pairs // max(1, len(rows)) - 1))]
        return OwnTexts(
            rows["original"].tolist(),
            rewrites if self.rewritten else [],
            rows["attribute"].tolist() if "attribute" in rows else [],
        )


@dataclass(frozen=True)
class Outcomes:
    rows: pd.DataFrame
    """With an `id`, and the columns that the attack `writes`."""
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Plain values that are stored beside them."""


@dataclass(frozen=True)
class Evidence:
    """Stored outcomes, with all that is needed to measure them at one size."""

    rows: pd.DataFrame
    record: Mapping[str, Any]
    bootstrap: Bootstrap
    settings: Mapping[str, Any]
    """Of the score stage."""
    scores: Mapping[str, float]
    """What `Attack.scores` gave, by metric."""
    sample_rows: int = 0
    """At this size. The outcomes may be of a larger sample, which begins with these rows."""
    predictions: Sequence[pd.DataFrame] = ()
    """For each seed, those of the most accurate attacker of the attribute, if there is one."""
    predictor: str = ""


@dataclass(frozen=True)
class Measure:
    metric: str
    estimate: Estimate
    columns: Mapping[str, Any] = field(default_factory=dict)
    """Further columns of the table of measures, such as `chance`, `units` and `attacker`."""


def best_method(
    metric: str, results: Mapping[str, tuple[Estimate, Estimate]], methods: Iterable[str], units: int
) -> Measure:
    """Of those `methods` that have a score and a chance in `results`. The rest are named as not tried."""
    from dpsize_lib.metrics import attackers

    name, best = attackers.strongest({name: attackers.Attack(*both) for name, both in results.items()})
    skipped = ", ".join(method for method in methods if method not in results)
    columns = {"attacker": name, "chance": best.chance.value, "units": units, "not_tried": skipped}
    return Measure(metric, best.score, columns)


class Attack(Settings):
    # A subclass with a `name`, in a module of this package, is in the catalogue. Its fields are its options.
    name: ClassVar[str]
    knows: ClassVar[str]
    """What the attacker holds, as the report says it."""
    needs: ClassVar[Sequence[str]] = ()
    """Kinds of file from `disk.paths`, or names of attacks, as in "embeddings" or "original embeddings".
    "mechanism" stands for the files that the mechanism needs in order to run."""
    writes: ClassVar[Sequence[str]]
    """The columns of its outcomes. Each may also begin the names of several."""
    metrics: ClassVar[Mapping[str, str]]
    """Each with its heading in tables."""

    version: ClassVar[int] = 1
    """Raise it when the outcomes change, and studies make them again."""
    stored_as: ClassVar[str] = "outcomes"
    """Any other kind of file is made by a rule of its own, in every study, as the paper's attacks are."""
    infers: ClassVar[bool] = False
    """Whether its outcomes are predictions of the attribute, which makes it a rival for `strongest`."""
    learns_from_rewrites: ClassVar[bool] = False
    on_original: ClassVar[bool] = False
    """Whether it also runs on original text."""
    every_size: ClassVar[bool] = True
    """False if one job at the largest size serves all sizes."""
    allowance: ClassVar[Allowance] = Allowance(4000, 8, 20, 0.2)

    def downloads(self) -> list[ModelSettings]:
        """The models that it loads."""
        return []

    def runs_model(self, mechanism: Declaration | None) -> bool:
        """Whether its job gets a GPU and a model's threads. There is no mechanism on original text."""
        return bool(self.downloads())

    def seconds(self, rows: int) -> float:
        """A rough cost on one core, for `dpsize plan`."""
        return 1 + rows / 2000

    def model_seconds(self, rows: int, mechanism: Mechanism | None, per_rewrite: float) -> float:
        """What a job that runs a model takes beyond that, given the mechanism's seconds for one text."""
        return 0

    def run(self, case: Case) -> Outcomes:
        raise NotImplementedError

    @classmethod
    def scores(cls, path: Path, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Its rows in the tables that follow the paper."""
        return []

    @classmethod
    def asked(cls, evidence: Evidence) -> pd.DataFrame:
        """The outcomes that count at this size."""
        return evidence.rows

    @classmethod
    def measure(cls, evidence: Evidence) -> Iterator[Measure]:
        """Unless an attack says otherwise, each metric is the mean of its column of shares, in percent."""
        rows = evidence.rows
        for metric in cls.metrics:
            estimate = evidence.bootstrap.mean(rows["id"], rows[metric].to_numpy())
            yield Measure(metric, estimate, {"units": len(rows)})
