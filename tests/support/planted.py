"""A mechanism and a classifier whose true accuracies are known, for studies with a planted effect of size.

A text holds its label and its author. The classifier reads the answer off, and errs at a set rate.
"""

import math

import numpy as np
import pandas as pd

from dpsize_lib import Guarantee

MARKUP = '<script>window.injected=1</script><img src="x.png"> & \\input{x} *a* |'
AUTHORS = [f"<b>{name}</b>_$" for name in "wxyz"]


def corpus(rows=6000):
    rng = np.random.default_rng(0)
    labels, authors = rng.integers(2, size=rows), rng.integers(4, size=rows)
    texts = [
        f"{label} {author} plain {n} {MARKUP}"
        for n, (label, author) in enumerate(zip(labels, authors, strict=True))
    ]
    return pd.DataFrame({"text": texts, "label": labels, "author": np.array(AUTHORS)[authors]})


def accuracy(kind, is_attacker, rows):
    if is_attacker:
        return 0.8 if kind == "plain" else 0.4
    return {"plain": 0.9, "flat": 0.8, "growing": 0.85 + 0.08 * math.log(rows / 3000)}[kind]


class Mark:
    def __init__(self, epsilon=1.0, kind="flat"):
        self.epsilon, self.kind = epsilon, kind

    def guarantee(self):
        return Guarantee("pure", "document", self.epsilon)

    def rewrite(self, texts, rng):
        return [text.replace("plain", self.kind) for text in texts]


class Oracle:
    def fit(self, texts, classes, seed):
        self.classes, self.rows = int(classes.max()) + 1, len(classes)

    def predict(self, texts):
        words, is_attacker = texts["text"].str.split(), self.classes > 2
        kind = words[0][2] if len(words[0]) > 2 else None
        rng = np.random.default_rng([self.rows, self.classes, len(kind or "")])
        if kind is None:
            return rng.integers(self.classes, size=len(texts))
        wrong = rng.random(len(texts)) >= accuracy(kind, is_attacker, self.rows)
        truth = words.str[int(is_attacker)].astype(int).to_numpy()
        return (truth + wrong * rng.integers(1, self.classes, len(texts))) % self.classes
