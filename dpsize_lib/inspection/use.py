"""What a recipient gets from the file, where the study's own fits do not show it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dpsize_lib.analysis.files import Scored
from dpsize_lib.attacks.attack import Case
from dpsize_lib.classifiers.fit import Fit
from dpsize_lib.config.classifiers import LinearSettings
from dpsize_lib.corpora.computed_labels import LabelRule
from dpsize_lib.disk.storage import read_embeddings
from dpsize_lib.inspection.readings import distinct_texts, reading_of, with_lead
from dpsize_lib.metrics.bootstrap import Bootstrap
from dpsize_lib.verdict.evidence import Reading

_NEIGHBOURS, _MOST_TEXTS = 5, 2000


def _scored(train: pd.DataFrame, held: pd.DataFrame, settings: LinearSettings) -> Scored:
    if train.empty:
        return Scored.of([pd.DataFrame({"id": held["id"], "truth": held["label"], "predicted": ""})])
    return Scored.of([Fit.train(train, "label", settings, 0, "cpu").predictions(held)])


def computed_label_use(
    rows: pd.DataFrame, rule: LabelRule, settings: LinearSettings, bootstrap: Bootstrap
) -> tuple[Reading, Reading]:
    """Return accuracy and macro-F1 on real text, after training on labels that come from the rewrites."""
    real = rows[["id", "label", "part"]].assign(text=rows["original"])
    train, held = real[real["part"] == "train"], real[real["part"] == "validation"]
    rewrites = rows.loc[train.index, "rewrite"]
    released = train.assign(text=rewrites, label=rule.labels(rewrites))
    own, original = _scored(released[released["label"] != ""], held, settings), _scored(train, held, settings)
    fit = own.with_draws(bootstrap)
    accuracy = with_lead(reading_of(fit.score), fit.chance.value, *fit.advantage.interval())
    macro_f1 = replace(reading_of(own.macro_with_draws(bootstrap)), chance=100 / held["label"].nunique())
    return replace(accuracy, original=original.value), replace(macro_f1, original=original.macro[0])


def covered(real: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Mark the real texts to which one of the others is as close as their fifth nearest real text."""
    among_real = real @ real.T
    np.fill_diagonal(among_real, -np.inf)
    radius = np.partition(among_real, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS]
    return (real @ others.T).max(axis=1) >= radius


def closeness(case: Case, bootstrap: Bootstrap) -> Reading:
    """Return how much of one half of the corpus the rewrites of the other half cover.

    This measure is known as coverage. No text meets its own rewrite, so copying earns nothing
    that the originals would not, and text about other things covers next to nothing.
    """
    ids = case.rows.loc[distinct_texts(case.rows["original"]), "id"].sample(frac=1, random_state=0)
    half = min(len(ids) // 2, _MOST_TEXTS)
    if "embeddings" not in case.files or half <= _NEIGHBOURS:
        return Reading()
    asked, others = ids.iloc[:half], ids.iloc[half : 2 * half]
    real = read_embeddings(case.files["original embeddings"], asked)
    by_originals = covered(real, read_embeddings(case.files["original embeddings"], others))
    by_rewrites = covered(real, read_embeddings(case.files["embeddings"], others))
    reading = reading_of(bootstrap.mean(asked, by_rewrites))
    return replace(reading, chance=0.0, original=100 * float(by_originals.mean()))
