"""One trial for each stage: given a model and a device, some work whose results can be compared."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.classifiers.transformer import TransformerClassifier
from dpsize_lib.config.classifiers import TransformerSettings
from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.doctor.models import texts
from dpsize_lib.metrics.neighbors import count_all
from dpsize_lib.neural.encoder import Encoder
from dpsize_lib.rewrite import create_named_mechanism

WORDS = 40
"""The number of words in each text, and the most in each rewrite."""
WorkResults = list[Any] | np.ndarray
"""Either a list of values that compare exactly, such as rewrites, or an array with a row for each text."""
Work = Callable[[int], WorkResults]
"""A function that does a stage's work for so many texts."""


def _prepare_rewriting(name: str, epsilon: float, options: dict[str, Any], model: str, device: str) -> Work:
    """Return work that rewrites texts with a mechanism, always with the same noise."""
    mechanism = create_named_mechanism(name, epsilon, {"model": model, **options}, device)

    def rewrite(count: int) -> list[str]:
        return mechanism.rewrite(texts(count, WORDS), np.random.default_rng(0))

    return rewrite


def _prepare_embedding(model: str, device: str) -> Work:
    """Return work that embeds texts."""
    encoder = Encoder(EncoderSettings(model=model), device)

    def embed(count: int) -> np.ndarray:
        return encoder(texts(count, WORDS))

    return embed


def _prepare_ranking(model: str, device: str) -> Work:
    """Return work that ranks each of some random vectors among the others. It needs no model."""

    def rank(count: int) -> np.ndarray:
        # Every device computes the products of small whole numbers exactly.
        whole_numbers = np.random.default_rng(0).integers(-2, 3, (2, count, 384))
        originals, rewrites = whole_numbers.astype(np.float32) / 32
        counts = count_all(originals, rewrites, device)[0]
        return counts.reshape(4, count).T

    return rank


def _prepare_training(model: str, device: str) -> Work:
    """Return work that fine-tunes a classifier, and gives its scores for the first few texts."""

    def train(count: int) -> np.ndarray:
        # Dropout draws from each device's own generator, so only a model that hardly moves can be compared.
        settings = TransformerSettings(model=model, epochs=1, learning_rate=1e-9)
        classifier = TransformerClassifier(settings, device)
        rows = pd.DataFrame({"text": texts(count, WORDS)})
        classifier.fit(rows, classes=np.arange(count) % 3, seed=0)
        return classifier.scores(rows.head(8))

    return train


@dataclass(frozen=True)
class Trial:
    """How one stage is tried."""

    name: str
    model: str | None
    """The name under which `save_random_model` builds its model, or None if it needs none."""
    prepare: Callable[[str, str], Work]
    """A function that takes the model's path and a device, and returns the work."""
    compared: int
    """The number of texts that are run on both devices, which also warms up."""
    timed: tuple[int, int]
    """The numbers of texts that are timed on a CPU, and on a GPU."""
    least_alike: float = 1.0
    """The share of the results that must be the same as on the CPU."""


_LENGTH_CAP = {"max_new_tokens": WORDS}
_LEAST_ALIKE_REWRITES = 0.5
"""Rounding changes a token now and then, and with it all that follows."""
TRIALS = {
    "dp_prompt": Trial(
        name="DP-Prompt",
        model="t5",
        prepare=partial(_prepare_rewriting, "dp_prompt", 25, _LENGTH_CAP),
        compared=8,
        timed=(32, 512),
        least_alike=_LEAST_ALIKE_REWRITES,
    ),
    "metered": Trial(
        name="Metered decoding",
        model="t5",
        prepare=partial(_prepare_rewriting, "metered", 100, _LENGTH_CAP),
        compared=8,
        timed=(32, 512),
        least_alike=_LEAST_ALIKE_REWRITES,
    ),
    "dp_bart": Trial(
        name="DP-BART",
        model="bart",
        prepare=partial(_prepare_rewriting, "dp_bart", 1500, {}),
        compared=8,
        timed=(64, 512),
        least_alike=_LEAST_ALIKE_REWRITES,
    ),
    "dp_mlm": Trial(
        name="DP-MLM",
        model="roberta",
        prepare=partial(_prepare_rewriting, "dp_mlm", 22, {}),
        compared=2,
        timed=(2, 256),
        least_alike=_LEAST_ALIKE_REWRITES,
    ),
    "embed": Trial(
        name="Embedding", model="encoder", prepare=_prepare_embedding, compared=16, timed=(512, 16_384)
    ),
    "neighbors": Trial(
        name="Neighbour rank", model=None, prepare=_prepare_ranking, compared=1000, timed=(10_000, 100_000)
    ),
    "transformer": Trial(
        name="Fine-tuning", model="deberta", prepare=_prepare_training, compared=8, timed=(48, 1600)
    ),
}


def share_alike(first: WorkResults, second: WorkResults) -> float:
    """Return the share of the texts for which two devices gave the same result, up to rounding."""
    if isinstance(first, list):
        is_alike = [left == right for left, right in zip(first, second, strict=True)]
        return float(np.mean(is_alike))
    is_close = np.isclose(first, second, rtol=0, atol=2e-3)
    return float(is_close.all(axis=1).mean())
