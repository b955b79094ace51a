"""A dataset's stored outcomes. Each fit is read and scored here, once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.attacks.catalogue import ATTACKS, BASELINE, FITTED, INFERRING
from dpsize_lib.disk.storage import column_names, positions, read_frame, read_record
from dpsize_lib.mechanisms.catalogue import BUILT_IN
from dpsize_lib.metrics.attackers import Attack
from dpsize_lib.metrics.bootstrap import Bootstrap, Estimate
from dpsize_lib.metrics.f1 import macro_f1_by_row, percent

NOISE_SHARE = 0.4
"""Rewrites count as noise when this share of all others is closer to the original. Chance is 0.5."""
ALL = ""
"""In the column `classifier`, for a measure that belongs to none of them."""
_ANSWERS = ["id", "truth", "predicted", "predicted_on_original"]

Row = dict[str, Any]


def read_seeds(by_seed: dict[int, Path], columns: Sequence[str] = _ANSWERS) -> list[pd.DataFrame]:
    """One frame per seed, all in one order, with those of the columns that it has."""
    paths = [by_seed[seed] for seed in sorted(by_seed)]
    frames = [read_frame(path, [name for name in column_names(path) if name in columns]) for path in paths]
    return [
        rows.iloc[positions(frames[0]["id"], rows["id"], path)].reset_index(drop=True)
        for path, rows in zip(paths, frames, strict=True)
    ]


def best_guess(truth: pd.Series) -> np.ndarray:
    """The rows that are right if the most frequent class is always named."""
    return (truth == truth.value_counts().sort_index().idxmax()).to_numpy()


@dataclass(frozen=True)
class Scored:
    """One kind of fit, with a value per seed."""

    micro: list[float]
    macro: list[float]
    one_class: bool
    majority_share: float
    ids: frozenset[str]
    frames: Sequence[pd.DataFrame] = field(default=(), compare=False, repr=False)
    hits: Sequence[np.ndarray] = field(default=(), compare=False, repr=False)
    macro_by_row: Sequence[np.ndarray] = field(default=(), compare=False, repr=False)

    @classmethod
    def of(cls, frames: Sequence[pd.DataFrame], column: str = "predicted") -> "Scored":
        """Each seed's frame has the same rows in the same order."""
        hits = [(rows[column] == rows["truth"]).to_numpy() for rows in frames]
        macro, by_row = zip(*(macro_f1_by_row(rows["truth"], rows[column]) for rows in frames), strict=True)
        one_class = any(rows[column].nunique() == 1 for rows in frames)
        share, ids = best_guess(frames[0]["truth"]).mean(), frozenset(frames[0]["id"])
        micro = [percent(right.mean()) for right in hits]
        return cls(micro, list(map(percent, macro)), one_class, share, ids, frames, hits, by_row)

    @classmethod
    def read(cls, by_seed: dict[int, Path]) -> "Scored":
        return cls.of(read_seeds(by_seed))

    @cached_property
    def value(self) -> float:
        return float(np.mean(self.micro))

    def with_draws(self, bootstrap: Bootstrap) -> Attack:
        ids, truth = self.frames[0]["id"], self.frames[0]["truth"]
        score, chance = (bootstrap.mean(ids, np.array(side)).draws for side in (self.hits, best_guess(truth)))
        return Attack(
            Estimate(self.value, score), Estimate(percent(self.majority_share), chance), self.one_class
        )

    def macro_with_draws(self, bootstrap: Bootstrap) -> Estimate:
        draws = bootstrap.mean(self.frames[0]["id"], np.array(self.macro_by_row)).draws
        return Estimate(float(np.mean(self.macro)), draws)


class DatasetFiles:
    """A dataset's files, sorted by what their own records say they are."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.summary: Row = {}
        self.dataset = Path()
        self.variants: dict[str, Row] = {}
        self.sizes: dict[float, Row] = {}
        self.outcomes: dict[str, dict[tuple[str, float], Path]] = {name: {} for name in ATTACKS}
        """Of the attacks that predict no attribute, by variant and size."""
        self.ranks = self.outcomes["neighbors"]
        self.predictions: dict[tuple[str, str, float], dict[str, dict[int, Path]]] = defaultdict(dict)
        self._scored: dict[tuple[str, str, float], dict[str, Scored]] = {}
        for path in paths:
            record = read_record(path)
            made = record["settings"]
            if "summary" in record:
                self.summary, self.dataset = record["summary"], path
            elif "guarantee" in record:
                self.variants[made["variant"]] = record
            elif "role" in made:
                roles = self.predictions[made["classifier"], made["variant"], made["size"]]
                roles.setdefault(made["role"], {})[made["seed"]] = path
                self.sizes[made["size"]] = record["sample"]
            elif made.get("stage") == "subsample":
                self.sizes[made["size"]] = record["sample"]
            elif made.get("attack") in INFERRING:
                self.predictions[ALL, made["variant"], made["size"]][made["attack"]] = {0: path}
            else:
                self.outcomes[made.get("attack", "neighbors")][made["variant"], made["size"]] = path

    def ascending_sizes(self) -> list[float]:
        return sorted(self.sizes, key=lambda size: self.sizes[size]["rows"])

    def scored(self, classifier: str, variant: str, size: float) -> dict[str, Scored]:
        """By role. Only the fits of one size are held at a time."""
        if (key := (classifier, variant, size)) not in self._scored:
            self._scored = {other: fits for other, fits in self._scored.items() if other[2] == size}
            roles = self.predictions.get(key, {})
            self._scored[key] = {role: Scored.read(by_seed) for role, by_seed in roles.items()}
        return self._scored[key]

    def fits(self, classifier: str, variant: str, size: float) -> dict[str, Scored]:
        """As the paper's tables have them: on original text, one attacker stands for all."""
        fits = self.scored(classifier, variant, size)
        return fits | {role: fits.get(role, fits[BASELINE]) for role in FITTED if BASELINE in fits}

    def outcomes_at(self, variant: str, size: float) -> dict[str, Path]:
        """An attack that does not run at every size stands with its largest sample."""
        chosen: dict[str, Path] = {}
        for name, found in self.outcomes.items():
            if ATTACKS[name].every_size:
                chosen |= {name: found[variant, size]} if (variant, size) in found else {}
            elif paths := [path for (other, _), path in found.items() if other == variant]:
                chosen[name] = max(paths, key=lambda path: read_record(path)["sample_rows"])
        return chosen

    def sample_rows(self, size: float) -> int:
        return self.sizes[size]["train_rows"] + self.sizes[size]["validation_rows"]

    def describe(self, variant: str) -> tuple[Row, list[str]]:
        """The columns and flags that all rows of a variant share."""
        record = self.variants[variant]
        if ranked := [size for name, size in self.ranks if name == variant]:
            largest = max(ranked, key=lambda size: self.sizes[size]["rows"])
            noise = read_frame(self.ranks[variant, largest])["share_closer"].mean() >= NOISE_SHARE
        else:
            model, budget = record["settings"]["mechanism"].get("model"), record["settings"]["budget"]
            noise = any(kind.known_as_noise(model, budget) for kind in BUILT_IN.values())
        flags = ["noise"] * bool(noise) + ["no_guarantee"] * (record["guarantee"]["notion"] == "none")
        flags += ["claimed"] * record["guarantee"].get("claimed", False)
        flags += ["misaligned"] * (
            record["settings"].get("stage") == "files" and bool(record["provenance"]["warnings"])
        )
        columns = {
            "empty_rewrites": record["empty_rewrites"],
            "truncated_texts": record["provenance"].get("truncated", 0),
        }
        return columns, flags
