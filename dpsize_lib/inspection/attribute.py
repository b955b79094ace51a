"""Telling the attribute from the rewrite and the kept columns together.

The attacker knows the attribute of the training rows, and is scored on the validation rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dpsize_lib.analysis.files import best_guess
from dpsize_lib.attacks.methods.many_views import ManyViews
from dpsize_lib.inspection.readings import distinct_texts, reading_of, with_lead
from dpsize_lib.metrics.attackers import Attack, strongest
from dpsize_lib.metrics.bootstrap import Bootstrap, Estimate
from dpsize_lib.verdict.evidence import Reading

_LOPSIDED = 0.75
"""If a guess is right this often, accuracy hardly rises even when everyone with a rare value is exposed."""
_TEXT_WEIGHTS = (1, 4, 16)
"""What a point of a classifier's score may be worth in log-odds."""
_FEWEST_FOR_A_MODEL, _LIKELIEST_IN_GROUP, _SMOOTHING = 20, 3, 0.1


def _group_counts(train: pd.DataFrame) -> pd.DataFrame:
    """Return how many training rows each group has of each attribute value, the most first."""
    return train[["group", "attribute"]].value_counts().reset_index().rename(columns={"attribute": "leading"})


def _by_columns(train: pd.DataFrame, held: pd.DataFrame) -> pd.Series:
    likeliest = _group_counts(train).drop_duplicates("group").set_index("group")["leading"]
    return held["group"].map(likeliest).fillna(train["attribute"].mode()[0])


def _within_groups(train: pd.DataFrame, held: pd.DataFrame) -> pd.Series:
    """Fit a model for each group, since a word may point to one person here and to another there."""
    named, asked = _by_columns(train, held), held.groupby("group").groups
    for group, known in train.groupby("group"):
        codes, classes = pd.factorize(known["attribute"], sort=True)
        if group in asked and len(known) >= _FEWEST_FOR_A_MODEL and len(classes) > 1:
            scores = ManyViews(known["rewrite"].tolist(), codes, 1.0).scores(
                held.loc[asked[group], "rewrite"].tolist()
            )
            named.loc[asked[group]] = classes[scores.argmax(axis=1)]
    return named


def _with_columns(train: pd.DataFrame, held: pd.DataFrame, predictions: pd.DataFrame) -> Iterator[pd.Series]:
    """Add the log of each value's share in the row's group to an attacker's scores, at several weights."""
    if "leading" not in predictions:
        predictions = predictions.assign(leading=predictions["predicted"], leads=1.0)
    rows, counts = held[["id", "group"]], _group_counts(train)
    by_text = rows.merge(predictions[["id", "leading", "leads"]].explode(["leading", "leads"]))
    by_group = rows.merge(counts.groupby("group").head(_LIKELIEST_IN_GROUP)[["group", "leading"]]).assign(
        leads=0.0
    )
    options = pd.concat([by_text, by_group]).astype({"leads": float, "leading": "str"})
    options = options.drop_duplicates(["id", "leading"]).merge(counts, how="left")
    log_shares = np.log(options["count"].fillna(0) + _SMOOTHING)
    for weight in _TEXT_WEIGHTS:
        best = (weight * options["leads"] + log_shares).groupby(options["id"]).idxmax()
        yield held["id"].map(options.loc[best].set_index("id")["leading"])


def _chosen_on_other_half(hits: np.ndarray) -> np.ndarray:
    """Take for each half of the rows the method that is best on the other, so that luck chooses none."""
    is_odd = np.arange(hits.shape[1]) % 2 == 1
    for_odd, for_even = (hits[:, half].sum(axis=1).argmax() for half in (~is_odd, is_odd))
    return np.where(is_odd, hits[for_odd], hits[for_even])


def _tell_minority(
    train: pd.DataFrame, held: pd.DataFrame, guesses: Sequence[pd.Series], bootstrap: Bootstrap
) -> Reading:
    """Return how well the commonest value is told from all others, with both sides weighted alike."""
    commonest = held["attribute"].mode()[0]
    is_rare = (held["attribute"] != commonest).to_numpy()
    sides = train.assign(
        attribute=train["attribute"].where(train["attribute"] == commonest, f"not {commonest}")
    )
    if not is_rare.any() or sides["attribute"].nunique() < 2:
        return Reading()
    even = sides.groupby("attribute").sample(sides["attribute"].value_counts().min(), random_state=0)
    hits = np.array([(named != commonest) == is_rare for named in guesses])
    weights = np.where(is_rare, 1 / is_rare.sum(), 1 / (~is_rare).sum())
    methods = {
        "trained on all rows": _chosen_on_other_half(hits * weights) > 0,
        "columns": (_by_columns(even, held) != commonest).to_numpy() == is_rare,
        "within groups": (_within_groups(even, held) != commonest).to_numpy() == is_rare,
    }
    attacks = {}
    for name, is_right in methods.items():
        rare, common = (bootstrap.mean(held["id"][side], is_right[side]) for side in (is_rare, ~is_rare))
        score = Estimate((rare.value + common.value) / 2, (rare.draws + common.draws) / 2)
        attacks[name] = Attack(score, Estimate.exact(50.0))
    about = "with the commonest value and all others weighted alike"
    return replace(reading_of(strongest(attacks)[1].score), chance=50.0, about=about)


def tell_attribute(
    rows: pd.DataFrame, groups: pd.Series, attackers: Sequence[pd.DataFrame], bootstrap: Bootstrap
) -> Iterator[Reading]:
    """Yield the best attack on all validation rows, and on their distinct texts if those are fewer.

    `attackers` are the stored predictions of the study's attackers, who see the text alone.
    """
    rows = rows.assign(group=groups)
    train, held = rows[rows["part"] == "train"], rows[rows["part"] == "validation"]
    guesses, has_columns = list[pd.Series](), groups.nunique() > 1
    for predictions in attackers:
        guesses.append(held["id"].map(predictions.set_index("id")["predicted"]))
        if has_columns:
            guesses.extend(_with_columns(train, held, predictions))
    by_text = np.array([guess == held["attribute"] for guess in guesses])
    others = {}
    if has_columns:
        others = {"columns": _by_columns(train, held), "within groups": _within_groups(train, held)}

    subsets = {"": np.ones(len(held), bool)}
    distinct = distinct_texts(held["original"])
    if distinct.any() and not distinct.all():
        subsets["without empty and repeated texts"] = distinct
    for about, chosen in subsets.items():
        ids, truth = held["id"][chosen], held["attribute"][chosen]
        hits = {name: (named[chosen] == truth).to_numpy() for name, named in others.items()}
        hits["text and columns"] = _chosen_on_other_half(by_text[:, chosen])
        chance = bootstrap.mean(ids, best_guess(truth))
        _, best = strongest({name: Attack(bootstrap.mean(ids, one), chance) for name, one in hits.items()})
        reading = with_lead(reading_of(best.score), chance.value, *best.advantage.interval())
        yield replace(reading, about=about)
    if best_guess(held["attribute"]).mean() >= _LOPSIDED:
        yield _tell_minority(train, held, [*guesses, *others.values()], bootstrap)
