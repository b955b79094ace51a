"""The paper's scores: a row per classifier, size, variant and metric. `measures` adds their intervals."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.analysis.files import DatasetFiles, Row, Scored, VariantFacts
from dpsize_lib.analysis.flags import join_flags
from dpsize_lib.attacks.catalogue import ATTACKS, BASELINE, FITTED
from dpsize_lib.config.datasets import MajorityGuess
from dpsize_lib.errors import DpsizeError
from dpsize_lib.metrics.gain import majority_score, relative_gain
from dpsize_lib.store.paths import ORIGINAL, variant_name

COLUMNS = [
    "dataset", "split", "mechanism", "epsilon", "metric", "value",
    "std", "seeds", "macro_f1", "chance", "flags", "classifier", "variant",
    "rows", "train_rows", "validation_rows", "empty_rewrites", "truncated_texts", "low", "high",
    "mechanism_type", "budget_level", "avg_words", "utility_labels", "privacy_labels",
]  # fmt: skip
_TYPES = {"epsilon": float, "value": float, "metric": "str", "flags": "str"}
"""A dataset with neither a label nor a rewriter has no scores, from which these could be inferred."""


def _row_over_seeds(metric: str, values: Sequence[float], flags: Sequence[str]) -> Row:
    """Return the mean and the standard deviation of a value per seed."""
    std = np.std(values, ddof=1) if len(values) > 1 else np.nan
    return {"metric": metric, "value": np.mean(values), "std": std, "seeds": len(values), "flags": flags}


def _fit_rows(fits: dict[str, Scored]) -> Iterator[Row]:
    """Yield the accuracy of the utility model and of each attacker."""
    for role, fit in fits.items():
        flags = ["one_class"] if fit.one_class else []
        row = _row_over_seeds(role, fit.micro, flags)
        yield row | {"macro_f1": np.mean(fit.macro), "chance": 100 * fit.majority_share}


def _is_near_a_guess(utility: Scored, majority: float) -> bool:
    """Tell whether the utility is less than two standard errors above the score of a guess."""
    standard_error = np.sqrt(utility.value * (100 - utility.value) / len(utility.ids))
    return bool(utility.value - majority < 2 * standard_error)


def _gain_rows(fits: dict[str, Scored], baseline: dict[str, Scored], guess: MajorityGuess) -> Iterator[Row]:
    """Yield the gamma of each attacker. Each seed is held against the baseline of the same seed."""
    utility = fits["utility"]
    original_utility = baseline["utility"]
    majority = majority_score(original_utility.majority_share, guess)
    for role in FITTED:
        attack = fits[role]
        original_attack = baseline[role]
        by_seed = zip(utility.micro, original_utility.micro, attack.micro, original_attack.micro, strict=True)
        gains = [relative_gain(*accuracies, majority) for accuracies in by_seed]
        flags = []
        if np.isnan(gains).any():
            flags.append("undefined")
        elif _is_near_a_guess(original_utility, majority):
            flags.append("unstable")
        if utility.one_class or original_utility.one_class:
            flags.append("one_class_utility")
        if attack.one_class or original_attack.one_class:
            flags.append("one_class_attacker")
        yield _row_over_seeds(f"gamma_{role}", gains, flags)


def _describe_variants(files: DatasetFiles, settings: Mapping[str, Any]) -> Iterator[VariantFacts]:
    """Yield the columns and flags of the original text, and then those of each repeat that has a file."""
    yield VariantFacts({"variant": ORIGINAL, "mechanism": "baseline"}, [])
    for variant in settings["variants"]:
        for repeat in files.variants:
            if variant_name(repeat) != variant["variant"]:
                continue
            columns, flags = files.describe(repeat)
            if variant.get("control"):  # That it says nothing is its purpose, and deserves no warning.
                flags = ["control", *(flag for flag in flags if flag != "noise")]
            yield VariantFacts(variant | columns | {"variant": repeat}, flags)


def score_size(files: DatasetFiles, settings: Mapping[str, Any], size: float) -> pd.DataFrame:
    """Return the scores of every classifier at one size. Each repeat is a variant of its own here."""
    scores = []
    for variant_columns, variant_flags in _describe_variants(files, settings):
        variant = variant_columns["variant"]
        attack_rows: list[Row] = []
        for attack, path in files.outcomes_at(variant, size).items():
            attack_rows += ATTACKS[attack].scores(path, settings)
        for classifier in settings["classifiers"]:
            baseline = files.fits(classifier, ORIGINAL, size)
            fits = files.fits(classifier, variant, size)
            if baseline and not fits:  # The study is not finished.
                continue
            if len({fit.ids for fit in [*baseline.values(), *fits.values()]}) > 1:
                raise DpsizeError(f"The predictions for {variant} at size {size:g} cover different rows.")
            rows = list(_fit_rows(fits))
            if variant != ORIGINAL and BASELINE in fits and "utility" in fits:
                rows += _gain_rows(fits, baseline, settings["majority_guess"])
            shared = {"dataset": settings["dataset"], "split": size, "classifier": classifier}
            shared |= files.summary | files.sizes[size] | variant_columns
            for row in rows + attack_rows:
                flags = join_flags([*row["flags"], *variant_flags])
                scores.append(shared | row | {"flags": flags})
    return pd.DataFrame(scores, columns=COLUMNS).astype(_TYPES)


def by_classifier(sizes: Sequence[pd.DataFrame], settings: Mapping[str, Any]) -> pd.DataFrame:
    """Join the scores of all sizes, and sort them in the study's order of the classifiers."""
    order = pd.Index(settings["classifiers"]).get_indexer
    return pd.concat(sizes).sort_values("classifier", key=order, kind="stable", ignore_index=True)
