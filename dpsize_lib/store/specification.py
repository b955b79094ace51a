"""A job before it runs: all that shapes its result, and the files that it will write."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Specification:
    """Everything that shapes one job's result. The same specification gives the same result."""

    settings: dict[str, Any]
    """The job's slice of the configuration, with its stage and that stage's version."""
    inputs: list[str] = field(default_factory=list)
    """The results of other jobs that it reads."""
    sources: dict[str, str] = field(default_factory=dict)
    """The fingerprints of what it reads from outside the study, such as a corpus, code or a local model."""
    deleted_source: Path | None = None
    """A file that the user has deleted since the result was made. The result then stands in for it."""
    unrecorded: dict[str, Any] = field(default_factory=dict)
    """Values that the job is given and that nothing stores, such as names.

    Whatever of them shapes the result has its hash among the settings or the sources.
    """
    parts: list[str] = field(default_factory=list)
    """Shares of its work that other jobs do first. The result is the same with and without them."""


@dataclass(frozen=True)
class PlannedJob:
    """One job of a study, whether or not it has run."""

    rule: str
    wildcards: dict[str, str]
    outputs: list[str]
    specification: Specification
    folder: Path | None
    """The results folder that keeps its receipt.

    It is None for an output that studies share. Such a file is named after its specification instead.
    """

    @property
    def settings(self) -> dict[str, Any]:
        return self.specification.settings

    @property
    def needed_files(self) -> list[str]:
        """Return the files that have to be there before it starts."""
        return [*self.specification.inputs, *self.specification.parts]
