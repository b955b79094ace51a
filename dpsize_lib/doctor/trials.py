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
from dpsize_lib.rewrite import named_mechanism

WORDS = 40
"""In each text, and at most in each rewrite."""
Work = Callable[[int], Any]
"""From a number of units to a result for each."""


def _rewriting(name: str, epsilon: float, options: dict[str, Any], model: str, device: str) -> Work:
    mechanism = named_mechanism(name, epsilon, {"model": model, **options}, device)
    return lambda count: mechanism.rewrite(texts(count, WORDS), np.random.default_rng(0))


def _embedding(model: str, device: str) -> Work:
    encoder = Encoder(EncoderSettings(model=model), device)
    return lambda count: encoder(texts(count, WORDS))


def _ranking(model: str, device: str) -> Work:
    def ranks(count: int) -> np.ndarray:
        # Small whole numbers, whose products every device computes exactly.
        originals, rewrites = (
            np.random.default_rng(0).integers(-2, 3, (2, count, 384)).astype(np.float32) / 32
        )
        return count_all(originals, rewrites, device)[0].reshape(4, count).T

    return ranks


def _training(model: str, device: str) -> Work:
    def scores(count: int) -> np.ndarray:
        # Dropout draws from each device's own generator, so only a model that hardly moves can be compared.
        settings = TransformerSettings(model=model, epochs=1, learning_rate=1e-9)
        classifier, rows = (
            TransformerClassifier(settings, device),
            pd.DataFrame({"text": texts(count, WORDS)}),
        )
        classifier.fit(rows, np.arange(count) % 3, 0)
        return classifier.scores(rows.head(8))

    return scores


@dataclass(frozen=True)
class Trial:
    name: str
    model: str | None
    prepare: Callable[[str, str], Work]
    compared: int
    """The units that are run on both devices, which also warms up."""
    timed: tuple[int, int]
    """The units that are timed on a CPU, and on a GPU."""
    least_alike: float = 1.0
    """Rounding changes a token now and then, and all that follows it."""


_CAP = {"max_new_tokens": WORDS}
TRIALS = {
    "dp_prompt": Trial("DP-Prompt", "t5", partial(_rewriting, "dp_prompt", 25, _CAP), 8, (32, 512), 0.5),
    "metered": Trial("Metered decoding", "t5", partial(_rewriting, "metered", 100, _CAP), 8, (32, 512), 0.5),
    "dp_bart": Trial("DP-BART", "bart", partial(_rewriting, "dp_bart", 1500, {}), 8, (64, 512), 0.5),
    "dp_mlm": Trial("DP-MLM", "roberta", partial(_rewriting, "dp_mlm", 22, {}), 2, (2, 256), 0.5),
    "embed": Trial("Embedding", "encoder", _embedding, 16, (512, 16_384)),
    "neighbors": Trial("Neighbour rank", None, _ranking, 1000, (10_000, 100_000)),
    "transformer": Trial("Fine-tuning", "deberta", _training, 8, (48, 1600)),
}


def share_alike(one: Any, other: Any) -> float:
    if isinstance(one, list):
        return float(np.mean([left == right for left, right in zip(one, other, strict=True)]))
    return float(np.isclose(one, other, rtol=0, atol=2e-3).all(axis=1).mean())
