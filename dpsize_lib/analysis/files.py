"""A dataset's stored outcomes. Each fit is read and scored here, once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dpsize_lib.attacks.catalogue import ATTACKS, BASELINE, FITTED, INFERRING
from dpsize_lib.disk.storage import column_names, positions, read_frame, read_record
from dpsize_lib.mechanisms.catalogue import BUILT_IN
from dpsize_lib.metrics.attackers import ScoreWithChance
from dpsize_lib.metrics.bootstrap import Bootstrap, Estimate
from dpsize_lib.metrics.f1 import macro_f1_by_row, percent

NOISE_SHARE = 0.4
"""Rewrites count as noise when this share of all others is closer to the original. Chance is 0.5."""
NO_CLASSIFIER = ""
"""What the column `classifier` holds for a measure that belongs to none of them."""
_ANSWERS = ["id", "truth", "predicted", "predicted_on_original"]

Row = dict[str, Any]
"""A row of a frame that is being built, by column."""


def read_seeds(by_seed: dict[int, Path], columns: Sequence[str] = _ANSWERS) -> list[pd.DataFrame]:
    """Return a frame for each seed with those of the columns that it has, all in the first one's order."""
    frames: list[pd.DataFrame] = []
    for seed in sorted(by_seed):
        path = by_seed[seed]
        rows = read_frame(path, [name for name in column_names(path) if name in columns])
        first_ids = frames[0]["id"] if frames else rows["id"]
        frames.append(rows.iloc[positions(first_ids, rows["id"], path)].reset_index(drop=True))
    return frames


def best_guess(truth: pd.Series) -> np.ndarray:
    """Return for each row whether it is right to name the most frequent class."""
    most_frequent = truth.value_counts().sort_index().idxmax()
    return (truth == most_frequent).to_numpy()


@dataclass(frozen=True)
class Scored:
    """The scores of one model in percent. Each sequence has an item for each seed."""

    micro: list[float]
    macro: list[float]
    one_class: bool
    """Whether any seed's model always named the same class."""
    majority_share: float
    """The share of the most frequent class, from 0 to 1."""
    ids: frozenset[str]
    frames: Sequence[pd.DataFrame] = field(default=(), compare=False, repr=False)
    hits: Sequence[np.ndarray] = field(default=(), compare=False, repr=False)
    macro_by_row: Sequence[np.ndarray] = field(default=(), compare=False, repr=False)

    @classmethod
    def of(cls, frames: Sequence[pd.DataFrame], column: str = "predicted") -> "Scored":
        """Score the predictions in `column`. Each seed's frame must have the same rows in the same order."""
        hits = [(rows[column] == rows["truth"]).to_numpy() for rows in frames]
        macro = []
        macro_by_row = []
        for rows in frames:
            macro_f1, by_row = macro_f1_by_row(rows["truth"], rows[column])
            macro.append(percent(macro_f1))
            macro_by_row.append(by_row)
        return cls(
            micro=[percent(is_right.mean()) for is_right in hits],
            macro=macro,
            one_class=any(rows[column].nunique() == 1 for rows in frames),
            majority_share=best_guess(frames[0]["truth"]).mean(),
            ids=frozenset(frames[0]["id"]),
            frames=frames,
            hits=hits,
            macro_by_row=macro_by_row,
        )

    @cached_property
    def value(self) -> float:
        """The accuracy, as the mean over the seeds."""
        return float(np.mean(self.micro))

    def with_draws(self, bootstrap: Bootstrap) -> ScoreWithChance:
        """Return the model's accuracy and that of a guess, each with the bootstrap's draws."""
        rows = self.frames[0]
        score_draws = bootstrap.mean(rows["id"], np.array(self.hits)).draws
        chance_draws = bootstrap.mean(rows["id"], np.array(best_guess(rows["truth"]))).draws
        score = Estimate(self.value, score_draws)
        chance = Estimate(percent(self.majority_share), chance_draws)
        return ScoreWithChance(score, chance, self.one_class)

    def macro_with_draws(self, bootstrap: Bootstrap) -> Estimate:
        """Return the model's macro-F1 with the bootstrap's draws."""
        draws = bootstrap.mean(self.frames[0]["id"], np.array(self.macro_by_row)).draws
        return Estimate(float(np.mean(self.macro)), draws)


class FitKey(NamedTuple):
    """What the models of all roles and seeds that are scored together have in common."""

    classifier: str
    variant: str
    size: float


class VariantFacts(NamedTuple):
    """The columns and flags that all rows of a variant share."""

    columns: Row
    flags: list[str]


class DatasetFiles:
    """A dataset's files, sorted by what their own records say they are."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.dataset = Path()
        self.summary: Row = {}
        self.variants: dict[str, Row] = {}
        """The record of each variant's rewrites."""
        self.sizes: dict[float, Row] = {}
        """The numbers of rows in each size's sample."""
        self.outcomes: dict[str, dict[tuple[str, float], Path]] = {name: {} for name in ATTACKS}
        """The files of the attacks that predict no attribute: by attack, and then by variant and size."""
        self.predictions: dict[tuple[str, str, float], dict[str, dict[int, Path]]] = defaultdict(dict)
        """The files of predictions: by classifier, variant and size, then by role, and then by seed."""
        self._scored: dict[FitKey, dict[str, Scored]] = {}
        for path in paths:
            self._add(path)

    def _add(self, path: Path) -> None:
        """File a path under what its record says it is."""
        record = read_record(path)
        settings = record["settings"]
        if "summary" in record:
            self.dataset = path
            self.summary = record["summary"]
        elif "guarantee" in record:
            self.variants[settings["variant"]] = record
        elif "role" in settings:
            roles = self.predictions[settings["classifier"], settings["variant"], settings["size"]]
            roles.setdefault(settings["role"], {})[settings["seed"]] = path
            self.sizes[settings["size"]] = record["sample"]
        elif settings.get("stage") == "subsample":
            self.sizes[settings["size"]] = record["sample"]
        elif settings.get("attack") in INFERRING:
            roles = self.predictions[NO_CLASSIFIER, settings["variant"], settings["size"]]
            roles[settings["attack"]] = {0: path}
        else:
            attack = settings.get("attack", "neighbors")
            self.outcomes[attack][settings["variant"], settings["size"]] = path

    def ascending_sizes(self) -> list[float]:
        """Return the sizes in the order of their rows, since a size may be a share or a count."""
        return sorted(self.sizes, key=lambda size: self.sizes[size]["rows"])

    def scored(self, classifier: str, variant: str, size: float) -> dict[str, Scored]:
        """Return the scored models by role. To save memory, those of only one size are held at a time."""
        key = FitKey(classifier, variant, size)
        if key not in self._scored:
            self._scored = {held: fits for held, fits in self._scored.items() if held.size == size}
            roles = self.predictions.get(key, {})
            self._scored[key] = {role: Scored.of(read_seeds(by_seed)) for role, by_seed in roles.items()}
        return self._scored[key]

    def fits(self, classifier: str, variant: str, size: float) -> dict[str, Scored]:
        """Return the models as the paper's tables have them: on original text one attacker stands for all."""
        fits = dict(self.scored(classifier, variant, size))
        if BASELINE in fits:
            for role in FITTED:
                fits.setdefault(role, fits[BASELINE])
        return fits

    def outcomes_at(self, variant: str, size: float) -> dict[str, Path]:
        """Return each attack's file. An attack that does not run at every size gives its largest sample's."""
        chosen = {}
        for attack, files in self.outcomes.items():
            if ATTACKS[attack].every_size:
                if (variant, size) in files:
                    chosen[attack] = files[variant, size]
                continue
            paths = [path for (attacked, _), path in files.items() if attacked == variant]
            if paths:
                chosen[attack] = max(paths, key=lambda path: read_record(path)["sample_rows"])
        return chosen

    def sample_rows(self, size: float) -> int:
        """Return the number of training and validation rows at a size."""
        return self.sizes[size]["train_rows"] + self.sizes[size]["validation_rows"]

    def _is_noise(self, variant: str) -> bool:
        """Tell whether the rewrites are unreadable: by their ranks, or else by the mechanism's settings."""
        ranks = self.outcomes["neighbors"]
        sizes = [size for ranked, size in ranks if ranked == variant]
        if sizes:
            largest = max(sizes, key=lambda size: self.sizes[size]["rows"])
            return bool(read_frame(ranks[variant, largest])["share_closer"].mean() >= NOISE_SHARE)
        settings = self.variants[variant]["settings"]
        model = settings["mechanism"].get("model")
        return any(declaration.known_as_noise(model, settings["budget"]) for declaration in BUILT_IN.values())

    def describe(self, variant: str) -> VariantFacts:
        """Return the columns and flags that all rows of a variant share."""
        record = self.variants[variant]
        flags = []
        if self._is_noise(variant):
            flags.append("noise")
        if record["guarantee"]["notion"] == "none":
            flags.append("no_guarantee")
        if record["guarantee"].get("claimed", False):
            flags.append("claimed")
        if record["settings"].get("stage") == "files" and record["provenance"]["warnings"]:
            flags.append("misaligned")
        columns = {
            "empty_rewrites": record["empty_rewrites"],
            "truncated_texts": record["provenance"].get("truncated", 0),
        }
        return VariantFacts(columns, flags)
