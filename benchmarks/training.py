"""The fast recipe beside Trainer's defaults: BERT-tiny tells speeches before 1977 from later ones."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from timing import Result, corpus, seconds

from dpsize_lib.classifiers import create_classifier
from dpsize_lib.config import parse
from dpsize_lib.config.classifiers import TransformerSettings

MODEL, TRAIN, SEEDS = "google/bert_uncased_L-2_H-128_A-2", 3000, (0, 1, 2)


def measure() -> Iterator[Result]:
    frame = corpus()
    texts, classes = frame[["text"]], (frame["year"] >= 1977).to_numpy().astype(int)
    times, scores = {}, {}
    for recipe in ("trainer", "fast"):
        classifier = create_classifier(parse(TransformerSettings, {"model": MODEL, "recipe": recipe}))
        classifier.fit(texts[:64], classes[:64], 0)
        runs = []
        for seed in SEEDS:
            spent = seconds(partial(classifier.fit, texts[:TRAIN], classes[:TRAIN], seed))
            runs.append((spent, 100 * np.mean(classifier.predict(texts[TRAIN:]) == classes[TRAIN:])))
        times[recipe], scores[recipe] = np.mean(runs, axis=0)
    ratio, before = times["trainer"] / times["fast"], scores["trainer"]
    yield Result("Fine-tuning", "Trainer defaults", ratio, 2, f"{times['fast']:.1f} s a fit")
    detail = f"{scores['fast']:.1f} against {before:.1f}"
    yield Result(
        "Fine-tuning", "their micro-F1, less 1 point at most", scores["fast"] / before, 1 - 1 / before, detail
    )
