"""How close the model mechanisms' rewrites stay to their originals, on text that no default was tuned on.

Usage: python benchmarks/paraphrases.py [NAME=FILE.parquet ...], where each file has a column `text`.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
from sample_texts import speeches

from dpsize_lib import Rewriter
from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.metrics.fidelity import cosines
from dpsize_lib.neural.encoder import Encoder

SMALL_MODEL = {"model": "google/flan-t5-small", "max_new_tokens": 48, "long_texts": "cut"}
PARAPHRASERS: list[tuple[str, float, dict[str, Any]]] = [
    ("dp_prompt", 26, SMALL_MODEL),
    ("dp_prompt", 13, SMALL_MODEL),
    ("dp_prompt", 13, SMALL_MODEL | {"sampling": "floor"}),
    ("metered", 50, SMALL_MODEL),
    ("metered", 100, SMALL_MODEL),
    ("metered", 200, SMALL_MODEL),
]
"""Each is a mechanism, its budget and its options."""
TEXTS = 256
MASKED_TEXTS = 32
"""DP-MLM takes a pass of its model for each token, so it gets few."""


def print_closeness(title: str, texts: list[str], rewriter: Rewriter, encoder: Encoder) -> None:
    """Rewrite the texts, and print the mean cosine with their originals and its standard error."""
    rewrites = rewriter(texts)
    to_original, _ = cosines(encoder(texts), encoder(rewrites))
    error = to_original.std(ddof=1) / np.sqrt(len(to_original))
    words = np.mean([len(text.split()) for text in rewrites])
    epsilon = rewriter.guarantee.epsilon_per_document
    print(
        f"{title}: epsilon {epsilon:g}, cosine {to_original.mean():.3f} ({error:.3f}), {words:.1f} words",
        flush=True,
    )


def draw_texts(corpus: pd.DataFrame) -> list[str]:
    return corpus["text"].sample(TEXTS, random_state=0).tolist()


def main(arguments: list[str]) -> None:
    encoder = Encoder(EncoderSettings(batch_size=16), "auto")
    samples = {"speeches": draw_texts(speeches())}
    for argument in arguments:
        name, path = argument.split("=")
        samples[name] = draw_texts(pd.read_parquet(path))
    for mechanism, budget, options in PARAPHRASERS:
        title = f"speeches, {mechanism} {options.get('sampling', '')} {budget}"
        print_closeness(title, samples["speeches"], Rewriter(mechanism, budget, seed=0, **options), encoder)
    for name, texts in samples.items():
        rewriter = Rewriter("dp_mlm", 22, seed=0, long_texts="cut")
        print_closeness(f"{name}, dp_mlm 22", texts[:MASKED_TEXTS], rewriter, encoder)


if __name__ == "__main__":
    main(sys.argv[1:])
