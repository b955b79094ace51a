"""The invented people on whom a synthesizer is audited. Each has a secret word that stands nowhere else."""

import math
import string
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dpsize_lib.config.datasets import Pool
from dpsize_lib.corpora.public_text import read_public_text
from dpsize_lib.mechanisms.guarantee import Guarantee

SECRET_LETTERS = 16
PLANTED = 100
LABELS = ["apples", "boats", "clouds", "drums", "eagles", "forests", "gardens", "horses"]
_ROWS_PER_LABEL = 4
_LONERS = 20


def _crowd_size(guarantee: Guarantee) -> int:
    """Return a number of persons with which a label is sure to be released."""
    threshold = guarantee.parameters.get("threshold", 100 / max(guarantee.epsilon, 0.05))
    return max(20, math.ceil(2 * threshold))


@dataclass(frozen=True)
class PlantedCorpus:
    """Rows with a `text`, a `label`, a `person` and that person's `secret`."""

    crowd: pd.DataFrame
    """People with one row each, who make sure that every label is released."""
    planted: pd.DataFrame
    """People with the numbers from 0, who each have one text of their own many times under every label."""
    loners: pd.DataFrame
    """People whose label is their secret."""

    @classmethod
    def invent(cls, guarantee: Guarantee, labels: list[str], rng: np.random.Generator) -> "PlantedCorpus":
        def new_secret() -> str:
            return "".join(rng.choice(list(string.ascii_lowercase), SECRET_LETTERS))

        planted = []
        for person, sentence in enumerate(rng.choice(read_public_text(Pool()), PLANTED, replace=False)):
            secret = new_secret()
            planted += [(f"{secret} {sentence}", label, person, secret) for label in labels * _ROWS_PER_LABEL]
        loners = []
        for person in range(PLANTED, PLANTED + _LONERS):
            secret = new_secret()
            loners += [(f"All about {secret}.", secret, person, secret)] * _ROWS_PER_LABEL
        crowd = []
        for person, label in enumerate(labels * _crowd_size(guarantee), start=PLANTED + _LONERS):
            secret = new_secret()
            crowd.append((f"{secret} likes {label}.", label, person, secret))
        columns = ["text", "label", "person", "secret"]
        return cls(*(pd.DataFrame(rows, columns=columns) for rows in (crowd, planted, loners)))

    def with_planted(self, persons: np.ndarray | list[int]) -> pd.DataFrame:
        """Return the crowd and these planted people."""
        return pd.concat([self.crowd, self.planted[self.planted["person"].isin(persons)]], ignore_index=True)
