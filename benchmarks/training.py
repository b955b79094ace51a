"""The fast recipe beside Trainer's defaults: BERT-tiny tells speeches before 1977 from later ones."""

from collections.abc import Iterator
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np
from sample_texts import shuffled_speeches
from timing import Result, seconds_of, sized

from dpsize_lib.classifiers import create_classifier
from dpsize_lib.config import parse
from dpsize_lib.config.classifiers import TransformerSettings

MODEL = "google/bert_uncased_L-2_H-128_A-2"
TRAINING_ROWS = sized(3000, quick=1000)
SEEDS = range(sized(3, quick=1))


class MeanFit(NamedTuple):
    """The time and the score of a recipe's fits, averaged over the seeds."""

    seconds: float
    micro_f1: float


def _fit_with(recipe: str) -> MeanFit:
    frame = shuffled_speeches()
    texts = frame[["text"]]
    classes = (frame["year"] >= 1977).to_numpy().astype(int)
    classifier = create_classifier(parse(TransformerSettings, {"model": MODEL, "recipe": recipe}))
    classifier.fit(texts[:64], classes[:64], 0)  # warms up
    seconds = []
    scores = []
    for seed in SEEDS:
        fit = partial(classifier.fit, texts[:TRAINING_ROWS], classes[:TRAINING_ROWS], seed)
        seconds.append(seconds_of(fit))
        is_right = classifier.predict(texts[TRAINING_ROWS:]) == classes[TRAINING_ROWS:]
        scores.append(100 * np.mean(is_right))
    return MeanFit(fmean(seconds), fmean(scores))


def measure() -> Iterator[Result]:
    trainer = _fit_with("trainer")
    fast = _fit_with("fast")
    speedup = trainer.seconds / fast.seconds
    yield Result("Fine-tuning", "Trainer defaults", speedup, 2, f"{fast.seconds:.1f} s a fit")
    yield Result(
        "Fine-tuning",
        "their micro-F1, less 1 point at most",
        ratio=fast.micro_f1 / trainer.micro_f1,
        target=1 - 1 / trainer.micro_f1,
        detail=f"{fast.micro_f1:.1f} against {trainer.micro_f1:.1f}",
    )
