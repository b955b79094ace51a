"""Telling the attribute from the rewrite and the kept columns together.

The attacker knows the attribute of the training rows, and is scored on the validation rows. A row's `group`
numbers its combination of kept values. A guess is a series with an attribute value for each validation row.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dpsize_lib.analysis.files import best_guess
from dpsize_lib.attacks.methods.many_views import ManyViews
from dpsize_lib.inspection.readings import distinct_texts, reading_of, with_lead
from dpsize_lib.metrics.attackers import ScoreWithChance, strongest
from dpsize_lib.metrics.bootstrap import Bootstrap, Estimate
from dpsize_lib.verdict.evidence import Reading

_LOPSIDED = 0.75
"""If a guess is right this often, accuracy hardly rises even when everyone with a rare value is exposed."""
_TEXT_WEIGHTS = (1, 4, 16)
"""What a point of a classifier's score may be worth in log-odds."""
_FEWEST_FOR_A_MODEL = 20
_LIKELIEST_IN_GROUP = 3
_SMOOTHING = 0.1


def _group_counts(train: pd.DataFrame) -> pd.DataFrame:
    """Return how many training rows each group has of each attribute value, the most first.

    The value is in the column `leading`, as in stored predictions.
    """
    counts = train[["group", "attribute"]].value_counts().reset_index()
    return counts.rename(columns={"attribute": "leading"})


def _guess_by_columns(train: pd.DataFrame, validation: pd.DataFrame) -> pd.Series:
    """Guess the commonest value of the row's group, or of all rows if the group has no training row."""
    commonest_in_group = _group_counts(train).drop_duplicates("group").set_index("group")["leading"]
    return validation["group"].map(commonest_in_group).fillna(train["attribute"].mode()[0])


def _guess_within_groups(train: pd.DataFrame, validation: pd.DataFrame) -> pd.Series:
    """Guess with a model for each group, since a word may point to one person here and to another there."""
    guess = _guess_by_columns(train, validation)
    validation_rows = validation.groupby("group").groups
    for group, group_train in train.groupby("group"):
        codes, classes = pd.factorize(group_train["attribute"], sort=True)
        if group not in validation_rows or len(group_train) < _FEWEST_FOR_A_MODEL or len(classes) < 2:
            continue
        model = ManyViews(group_train["rewrite"].tolist(), codes, c=1.0)
        rows = validation_rows[group]
        scores = model.scores(validation.loc[rows, "rewrite"].tolist())
        guess.loc[rows] = classes[scores.argmax(axis=1)]
    return guess


def _guess_by_text_and_columns(
    train: pd.DataFrame, validation: pd.DataFrame, predictions: pd.DataFrame
) -> Iterator[pd.Series]:
    """Yield a guess for each weight of the text, by adding each value's log-count in the group to its score.

    A row's options are the values that lead in the attacker's predictions, and the commonest of its group.
    """
    if "leading" not in predictions:
        predictions = predictions.assign(leading=predictions["predicted"], leads=1.0)
    rows = validation[["id", "group"]]
    counts = _group_counts(train)
    scored_values = predictions[["id", "leading", "leads"]].explode(["leading", "leads"])
    common_values = counts.groupby("group").head(_LIKELIEST_IN_GROUP)[["group", "leading"]]
    options = pd.concat([rows.merge(scored_values), rows.merge(common_values).assign(leads=0.0)])
    options = options.astype({"leads": float, "leading": "str"}).drop_duplicates(["id", "leading"])
    options = options.merge(counts, how="left")
    log_counts = np.log(options["count"].fillna(0) + _SMOOTHING)
    for weight in _TEXT_WEIGHTS:
        scores = weight * options["leads"] + log_counts
        best_options = options.loc[scores.groupby(options["id"]).idxmax()]
        yield validation["id"].map(best_options.set_index("id")["leading"])


def _hits_of_best_guess(hits: np.ndarray) -> np.ndarray:
    """Return for each half of the rows its hits[guess, row] under the guess that is best on the other half.

    That way no guess is chosen for its luck.
    """
    is_odd = np.arange(hits.shape[1]) % 2 == 1
    best_on_even = hits[:, ~is_odd].sum(axis=1).argmax()
    best_on_odd = hits[:, is_odd].sum(axis=1).argmax()
    return np.where(is_odd, hits[best_on_even], hits[best_on_odd])


def _measure_accuracy(
    validation: pd.DataFrame,
    is_counted: np.ndarray,
    text_guesses: Sequence[pd.Series],
    group_guesses: Mapping[str, pd.Series],
    bootstrap: Bootstrap,
) -> Reading:
    """Return the accuracy of the strongest method on the validation rows that are counted."""
    ids = validation["id"][is_counted]
    truth = validation["attribute"][is_counted]
    hits = {method: (guess[is_counted] == truth).to_numpy() for method, guess in group_guesses.items()}
    text_hits = np.array([guess[is_counted] == truth for guess in text_guesses])
    hits["text and columns"] = _hits_of_best_guess(text_hits)
    chance = bootstrap.mean(ids, best_guess(truth))
    attacks = {
        method: ScoreWithChance(bootstrap.mean(ids, is_hit), chance) for method, is_hit in hits.items()
    }
    _, best = strongest(attacks)
    return with_lead(reading_of(best.score), chance.value, *best.advantage.interval())


def _balanced_accuracy(
    ids: pd.Series, is_hit: np.ndarray, is_rare: np.ndarray, bootstrap: Bootstrap
) -> Estimate:
    """Return the mean of the accuracy on the rare rows and that on the others."""
    rare = bootstrap.mean(ids[is_rare], is_hit[is_rare])
    common = bootstrap.mean(ids[~is_rare], is_hit[~is_rare])
    return Estimate((rare.value + common.value) / 2, (rare.draws + common.draws) / 2)


def _measure_minority(
    train: pd.DataFrame, validation: pd.DataFrame, guesses: Sequence[pd.Series], bootstrap: Bootstrap
) -> Reading:
    """Return how well the commonest value is told from all others, with both sides weighted alike."""
    commonest = validation["attribute"].mode()[0]
    is_rare = (validation["attribute"] != commonest).to_numpy()
    sides = train["attribute"].where(train["attribute"] == commonest, f"not {commonest}")
    if not is_rare.any() or sides.nunique() < 2:
        return Reading()
    rows_per_side = sides.value_counts().min()
    balanced_train = train.assign(attribute=sides).groupby("attribute").sample(rows_per_side, random_state=0)

    def is_on_right_side(guess: pd.Series) -> np.ndarray:
        return (guess != commonest).to_numpy() == is_rare

    weights = np.where(is_rare, 1 / is_rare.sum(), 1 / (~is_rare).sum())
    weighted_hits = np.array([is_on_right_side(guess) for guess in guesses]) * weights
    hits = {
        "trained on all rows": _hits_of_best_guess(weighted_hits) > 0,
        "columns": is_on_right_side(_guess_by_columns(balanced_train, validation)),
        "within groups": is_on_right_side(_guess_within_groups(balanced_train, validation)),
    }
    attacks = {}
    for method, is_hit in hits.items():
        score = _balanced_accuracy(validation["id"], is_hit, is_rare, bootstrap)
        attacks[method] = ScoreWithChance(score, Estimate.exact(50.0))
    _, best = strongest(attacks)
    about = "with the commonest value and all others weighted alike"
    return replace(reading_of(best.score), chance=50.0, about=about)


def measure_attribute_leak(
    rows: pd.DataFrame, groups: pd.Series, attackers: Sequence[pd.DataFrame], bootstrap: Bootstrap
) -> Iterator[Reading]:
    """Yield the best attack on all validation rows, and on their distinct texts if those are fewer.

    Where one value is far the commonest, a last reading says how well the others are told from it.
    `attackers` are the stored predictions of the study's attackers, who see the text alone.
    """
    rows = rows.assign(group=groups)
    train = rows[rows["part"] == "train"]
    validation = rows[rows["part"] == "validation"]
    has_columns = groups.nunique() > 1

    text_guesses = []
    for predictions in attackers:
        text_guesses.append(validation["id"].map(predictions.set_index("id")["predicted"]))
        if has_columns:
            text_guesses.extend(_guess_by_text_and_columns(train, validation, predictions))
    group_guesses = {}
    if has_columns:
        group_guesses["columns"] = _guess_by_columns(train, validation)
        group_guesses["within groups"] = _guess_within_groups(train, validation)

    every_row = np.ones(len(validation), bool)
    yield _measure_accuracy(validation, every_row, text_guesses, group_guesses, bootstrap)
    is_distinct = distinct_texts(validation["original"])
    if is_distinct.any() and not is_distinct.all():
        reading = _measure_accuracy(validation, is_distinct, text_guesses, group_guesses, bootstrap)
        yield replace(reading, about="without empty and repeated texts")
    if best_guess(validation["attribute"]).mean() >= _LOPSIDED:
        yield _measure_minority(train, validation, [*text_guesses, *group_guesses.values()], bootstrap)
