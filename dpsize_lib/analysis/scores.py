"""The paper's scores: a row per classifier, size, variant and metric. `measures` adds their intervals."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.analysis.files import DatasetFiles, Row, Scored
from dpsize_lib.analysis.flags import join_flags
from dpsize_lib.attacks.catalogue import ATTACKS, BASELINE, FITTED
from dpsize_lib.config.datasets import MajorityGuess
from dpsize_lib.errors import DpsizeError
from dpsize_lib.metrics.gain import majority_score, relative_gain
from dpsize_lib.store.paths import ORIGINAL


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
    reached = baseline["utility"].value
    weak = reached - majority < 2 * np.sqrt(reached * (100 - reached) / len(baseline["utility"].ids))
    for role in FITTED:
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


COLUMNS = [
    *("dataset", "split", "mechanism", "epsilon", "metric", "value"),
    *("std", "seeds", "macro_f1", "chance", "flags", "classifier", "variant"),
    *("rows", "train_rows", "validation_rows", "empty_rewrites", "truncated_texts", "low", "high"),
    *("mechanism_type", "budget_level", "avg_words", "utility_labels", "privacy_labels"),
]


def describe_variants(files: DatasetFiles, settings: Mapping[str, Any]) -> list[tuple[Row, list[str]]]:
    """The columns and flags of each, original text first."""
    variants = [({"variant": ORIGINAL, "mechanism": "baseline"}, list[str]())]
    for variant in (one for one in settings["variants"] if one["variant"] in files.variants):
        columns, flags = files.describe(variant["variant"])
        if variant.get("control"):  # that it says nothing is its purpose, and no warning
            flags = ["control", *(flag for flag in flags if flag != "noise")]
        variants.append((variant | columns, flags))
    return variants


def score_size(files: DatasetFiles, settings: Mapping[str, Any], size: float) -> pd.DataFrame:
    scores = []
    for variant, flags in describe_variants(files, settings):
        name = variant["variant"]
        outcomes = files.outcomes_at(name, size).items()
        attacks = [row for attack, path in outcomes for row in ATTACKS[attack].scores(path, settings)]
        for classifier in settings["classifiers"]:
            baseline, fits = (files.fits(classifier, one, size) for one in (ORIGINAL, name))
            if baseline and not fits:  # in a study that is not finished
                continue
            if len({fit.ids for fit in [*baseline.values(), *fits.values()]}) > 1:
                raise DpsizeError(f"The predictions for {name} at size {size:g} cover different rows.")
            rows = list(_fit_rows(fits))
            if name != ORIGINAL and BASELINE in fits and "utility" in fits:
                rows += _gain_rows(fits, baseline, settings["majority_guess"])
            shared = {"dataset": settings["dataset"], "split": size, "classifier": classifier}
            shared |= files.summary | files.sizes[size] | variant
            scores += [
                shared | row | {"flags": join_flags([*row["flags"], *flags])} for row in rows + attacks
            ]
    return pd.DataFrame(scores, columns=COLUMNS).astype({"epsilon": float})


def by_classifier(sizes: Sequence[pd.DataFrame], settings: Mapping[str, Any]) -> pd.DataFrame:
    """The scores of all sizes, with the first classifier's first."""
    order = pd.Index(settings["classifiers"]).get_indexer
    return pd.concat(sizes).sort_values("classifier", key=order, kind="stable", ignore_index=True)


def score_dataset(paths: Sequence[Path], settings: dict[str, Any]) -> pd.DataFrame:
    files = DatasetFiles(paths)
    return by_classifier([score_size(files, settings, size) for size in files.ascending_sizes()], settings)
