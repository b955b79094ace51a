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

_NEIGHBOURS = 5
_MOST_TEXTS = 2000


def _fit_and_score(train: pd.DataFrame, validation: pd.DataFrame, settings: LinearSettings) -> Scored:
    """Return how well a classifier of the label does. With no row to train on, it is always wrong."""
    if train.empty:
        predictions = pd.DataFrame({"id": validation["id"], "truth": validation["label"], "predicted": ""})
    else:
        predictions = Fit.train(train, "label", settings, 0, "cpu").predictions(validation)
    return Scored.of([predictions])


def computed_label_use(
    rows: pd.DataFrame, rule: LabelRule, settings: LinearSettings, bootstrap: Bootstrap
) -> tuple[Reading, Reading]:
    """Return accuracy and macro-F1 on real text, after training on labels that come from the rewrites."""
    real = rows[["id", "label", "part"]].assign(text=rows["original"])
    train = real[real["part"] == "train"]
    validation = real[real["part"] == "validation"]
    rewrites = rows.loc[train.index, "rewrite"]
    released = train.assign(text=rewrites, label=rule.labels(rewrites))
    from_released = _fit_and_score(released[released["label"] != ""], validation, settings)
    from_original = _fit_and_score(train, validation, settings)

    fit = from_released.with_draws(bootstrap)
    accuracy = with_lead(reading_of(fit.score), fit.chance.value, *fit.advantage.interval())
    accuracy = replace(accuracy, original=from_original.value)
    macro_f1 = reading_of(from_released.macro_with_draws(bootstrap))
    macro_f1 = replace(macro_f1, chance=100 / validation["label"].nunique(), original=from_original.macro[0])
    return accuracy, macro_f1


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
    distinct_ids = case.rows.loc[distinct_texts(case.rows["original"]), "id"]
    shuffled_ids = distinct_ids.sample(frac=1, random_state=0)
    half = min(len(shuffled_ids) // 2, _MOST_TEXTS)
    if "embeddings" not in case.files or half <= _NEIGHBOURS:
        return Reading()
    first_half = shuffled_ids.iloc[:half]
    second_half = shuffled_ids.iloc[half : 2 * half]
    real = read_embeddings(case.files["original embeddings"], first_half)
    by_originals = covered(real, read_embeddings(case.files["original embeddings"], second_half))
    by_rewrites = covered(real, read_embeddings(case.files["embeddings"], second_half))
    reading = reading_of(bootstrap.mean(first_half, by_rewrites))
    return replace(reading, chance=0.0, original=100 * float(by_originals.mean()))
