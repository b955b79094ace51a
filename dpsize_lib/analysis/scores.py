"""The score stage: one tidy row per classifier, size, variant and metric of a dataset."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.analysis.flags import join_flags
from dpsize_lib.config.datasets import MajorityGuess
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.catalogue import BUILT_IN
from dpsize_lib.metrics.f1 import f1_scores
from dpsize_lib.metrics.gain import majority_score, relative_gain
from dpsize_lib.metrics.ranks import chance_rank, sampled_interval

NOISE_SHARE = 0.4
"""Rewrites count as noise when this share of all others is closer to the original. Chance is 0.5."""

Row = dict[str, Any]


@dataclass(frozen=True)
class Scored:
    """One kind of fit, with a value per seed."""

    micro: list[float]
    macro: list[float]
    one_class: bool
    majority_share: float
    ids: frozenset[str]

    @classmethod
    def read(cls, by_seed: dict[int, Path]) -> "Scored":
        frames = [read_frame(by_seed[seed]) for seed in sorted(by_seed)]
        micro, macro = zip(*(f1_scores(rows["truth"], rows["predicted"]) for rows in frames), strict=True)
        one_class = any(rows["predicted"].nunique() == 1 for rows in frames)
        share = frames[0]["truth"].value_counts(normalize=True).iloc[0]
        return cls(list(micro), list(macro), one_class, share, frozenset(frames[0]["id"]))


def _over_seeds(metric: str, values: Sequence[float], flags: Sequence[str]) -> Row:
    std = np.std(values, ddof=1) if len(values) > 1 else np.nan
    return {"metric": metric, "value": np.mean(values), "std": std, "seeds": len(values), "flags": flags}


def _fit_rows(fits: dict[str, Scored]) -> Iterator[Row]:
    for role, fit in fits.items():
        row = _over_seeds(role, fit.micro, ["one_class"] * fit.one_class)
        yield row | {"macro_f1": np.mean(fit.macro), "chance": 100 * fit.majority_share}


def _gain_rows(fits: dict[str, Scored], baseline: dict[str, Scored], guess: MajorityGuess) -> Iterator[Row]:
    """Gamma per seed, each against the baseline of the same seed."""
    majority = majority_score(baseline["utility"].majority_share, guess)
    reached = np.mean(baseline["utility"].micro)
    weak = reached - majority < 2 * np.sqrt(reached * (100 - reached) / len(baseline["utility"].ids))
    for role in ("static", "adaptive"):
        parts = fits["utility"], baseline["utility"], fits[role], baseline[role]
        gains = [
            relative_gain(utility, original_utility, attack, original_attack, majority)
            for utility, original_utility, attack, original_attack in zip(
                *(p.micro for p in parts), strict=True
            )
        ]
        flags = {
            "undefined": np.isnan(gains).any(),
            "unstable": weak and not np.isnan(gains).any(),
            "one_class_utility": parts[0].one_class or parts[1].one_class,
            "one_class_attacker": parts[2].one_class or parts[3].one_class,
        }
        yield _over_seeds(f"gamma_{role}", gains, [name for name, raised in flags.items() if raised])


def _rank_rows(path: Path, query: str) -> list[Row]:
    ranks, record = read_frame(path), read_record(path)
    pool = record.get("pool", len(ranks))
    chance = chance_rank(pool, record["settings"]["cap"])
    metrics = {"nn": query, "nn_query_original": "original", "nn_query_private": "private"}
    return [
        {"metric": metric, "value": ranks[f"query_{side}"].mean(), "chance": chance, "flags": []}
        | (sampled_interval(ranks[f"query_{side}"].to_numpy(), pool) if len(ranks) < pool else {})
        for metric, side in metrics.items()
    ]


class DatasetFiles:
    """A dataset's files, sorted by what their own records say they are."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.summary: Row = {}
        self.dataset = Path()
        self.variants: dict[str, Row] = {}
        self.sizes: dict[float, Row] = {}
        self.ranks: dict[tuple[str, float], Path] = {}
        self.predictions: dict[tuple[str, str, float], dict[str, dict[int, Path]]] = defaultdict(dict)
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
            else:
                self.ranks[made["variant"], made["size"]] = path

    def fits(self, classifier: str, variant: str, size: float) -> dict[str, Scored]:
        roles = self.predictions.get((classifier, variant, size), {})
        fits = {role: Scored.read(by_seed) for role, by_seed in roles.items()}
        if "static" in fits:
            # On original text the adaptive attacker is the static one.
            fits.setdefault("adaptive", fits["static"])
        return fits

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


COLUMNS = [
    *("dataset", "split", "mechanism", "epsilon", "metric", "value"),
    *("std", "seeds", "macro_f1", "chance", "flags", "classifier", "variant"),
    *("rows", "train_rows", "validation_rows", "empty_rewrites", "truncated_texts", "low", "high"),
    *("mechanism_type", "budget_level", "avg_words", "utility_labels", "privacy_labels"),
]


def score_dataset(paths: Sequence[Path], settings: dict[str, Any]) -> pd.DataFrame:
    files = DatasetFiles(paths)
    variants = [({"variant": "original", "mechanism": "baseline"}, list[str]())]
    for variant in (one for one in settings["variants"] if one["variant"] in files.variants):
        columns, flags = files.describe(variant["variant"])
        if variant.get("control"):  # that it says nothing is its purpose, and no warning
            flags = ["control", *(flag for flag in flags if flag != "noise")]
        variants.append((variant | columns, flags))

    scores = []
    for classifier in settings["classifiers"]:
        for size in sorted(files.sizes, key=lambda size: files.sizes[size]["rows"]):
            baseline = files.fits(classifier, "original", size)
            shared = {"dataset": settings["dataset"], "split": size, "classifier": classifier}
            shared |= files.summary | files.sizes[size]
            for variant, flags in variants:
                name = variant["variant"]
                fits = baseline if name == "original" else files.fits(classifier, name, size)
                if not fits:  # in a study that is not finished
                    continue
                if any(fit.ids != baseline["utility"].ids for fit in fits.values()):
                    raise DpsizeError(f"The predictions for {name} at size {size:g} cover different rows.")
                rows = list(_fit_rows(fits))
                if name != "original":
                    if "static" in fits:
                        rows += _gain_rows(fits, baseline, settings["majority_guess"])
                    if (name, size) in files.ranks:
                        rows += _rank_rows(files.ranks[name, size], settings["query"])
                scores += [
                    shared | variant | row | {"flags": join_flags([*row["flags"], *flags])} for row in rows
                ]
    return pd.DataFrame(scores, columns=COLUMNS).astype({"epsilon": float})
