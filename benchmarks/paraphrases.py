"""How close the model mechanisms' rewrites stay to their originals, on text that no default was tuned on.

Usage: python benchmarks/paraphrases.py [NAME=FILE.parquet ...], where each file has a column `text`.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib import Rewriter
from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.metrics.fidelity import cosines
from dpsize_lib.neural.encoder import Encoder

SMALL = {"model": "google/flan-t5-small", "max_new_tokens": 48, "long_texts": "cut"}
PARAPHRASES: list[tuple[str, float, dict[str, Any]]] = [
    ("dp_prompt", 26, SMALL),
    ("dp_prompt", 13, SMALL),
    ("dp_prompt", 13, SMALL | {"sampling": "floor"}),
    *(("metered", budget, SMALL) for budget in (50, 100, 200)),
]
TEXTS, MASKED_TEXTS = 256, 32
"""DP-MLM takes a pass of its model for each token, so it gets few."""


def report(corpus: str, texts: list[str], rewriter: Rewriter, name: str, encoder: Encoder) -> None:
    rewrites = rewriter(texts)
    own, _ = cosines(encoder(texts), encoder(rewrites))
    words, error = np.mean([len(text.split()) for text in rewrites]), own.std(ddof=1) / np.sqrt(len(own))
    loss = rewriter.guarantee.epsilon_per_document
    print(
        f"{corpus}, {name}: epsilon {loss:g}, cosine {own.mean():.3f} ({error:.3f}), {words:.1f} words",
        flush=True,
    )


if __name__ == "__main__":
    measure = Encoder(EncoderSettings(batch_size=16), "auto")
    corpora = {"speeches": pd.read_csv(FileDataset(bundled="sotu").file)}
    corpora |= {name: pd.read_parquet(path) for name, path in (one.split("=") for one in sys.argv[1:])}
    drawn = {name: rows["text"].sample(TEXTS, random_state=0).tolist() for name, rows in corpora.items()}
    for kind, epsilon, options in PARAPHRASES:
        label = f"{kind} {options.get('sampling', '')} {epsilon}"
        report("speeches", drawn["speeches"], Rewriter(kind, epsilon, seed=0, **options), label, measure)
    for corpus_name, sample in drawn.items():
        report(
            corpus_name,
            sample[:MASKED_TEXTS],
            Rewriter("dp_mlm", 22, seed=0, long_texts="cut"),
            "dp_mlm 22",
            measure,
        )
