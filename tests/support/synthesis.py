"""Corpora and an encoder for the synthesizers' tests, which need no model."""

from zlib import crc32

import numpy as np
import pandas as pd

from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.mechanisms.text_vectors import TextVectors

TOPICS = {
    "food": ["bread", "soup", "cheese", "dinner", "kitchen", "recipe", "salad", "butter"],
    "sport": ["goal", "match", "team", "coach", "league", "score", "season", "player"],
    "money": ["bank", "loan", "tax", "price", "market", "wage", "budget", "debt"],
}
FILLERS = [f"{first}{second}" for first in "bdfgklmnprst" for second in ("an", "el", "im", "ov", "ut")]


class WordVectors(TextVectors):
    """Adds up a fixed random vector for each word, and counts the texts that it embeds."""

    embedded = 0

    def embed_afresh(self, texts):
        self.embedded += len(texts)
        vectors = np.zeros((len(texts), 128), np.float32)
        for row, text in enumerate(texts):
            for word in ["", *plain_words(text)]:
                vectors[row] += np.random.default_rng(crc32(word.encode())).normal(size=128)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def topic_rows(count, seed=0, shares=(1, 1, 1)):
    """Return rows of one person each, with four words of their topic among six others."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(list(TOPICS), count, p=np.divide(shares, sum(shares))).tolist()
    texts = [
        " ".join(rng.permutation([*rng.choice(TOPICS[label], 4), *rng.choice(FILLERS, 6)]))
        for label in labels
    ]
    return pd.DataFrame({"text": texts, "label": labels, "person": range(count)})
