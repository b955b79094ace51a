"""What an attack is, what it is given, and what it gives back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from dpsize_lib.config.base import Allowance, ModelSettings, Settings
from dpsize_lib.mechanisms import Mechanism, mechanism_for_job
from dpsize_lib.metrics.bootstrap import Bootstrap, Estimate


@dataclass(frozen=True)
class Case:
    """One variant of one dataset at one size, as the job of an attack gets it."""

    rows: pd.DataFrame
    """The sample in its order: `id`, `original`, `rewrite`, `part`, and `attribute` if there is one."""
    variant: Mapping[str, Any] | None = None
    """The mechanism's settings, which hold no seed. None for original text."""
    files: Mapping[str, Path] = field(default_factory=dict)
    """Those of the attack's `needs` that the study has."""
    device: str = "cpu"

    @cached_property
    def mechanism(self) -> Mechanism | None:
        return mechanism_for_job(dict(self.variant), self.device) if self.variant else None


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


@dataclass(frozen=True)
class Measure:
    metric: str
    estimate: Estimate
    columns: Mapping[str, Any] = field(default_factory=dict)
    """Further columns of the table of measures, such as `chance`, `units` and `attacker`."""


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
    allowance: ClassVar[Allowance] = Allowance(4000, 8, 20, 0.2)

    def downloads(self) -> list[ModelSettings]:
        """The models that it loads."""
        return []

    def seconds(self, rows: int) -> float:
        """A rough cost on one core, for `dpsize plan`."""
        return 1 + rows / 2000

    def run(self, case: Case) -> Outcomes:
        raise NotImplementedError

    @classmethod
    def scores(cls, path: Path, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Its rows in the tables that follow the paper."""
        return []

    @classmethod
    def measure(cls, evidence: Evidence) -> Iterator[Measure]:
        """Unless an attack says otherwise, each metric is the mean of its column of shares, in percent."""
        rows = evidence.rows
        for metric in cls.metrics:
            estimate = evidence.bootstrap.mean(rows["id"], rows[metric].to_numpy())
            yield Measure(metric, estimate, {"units": len(rows)})
