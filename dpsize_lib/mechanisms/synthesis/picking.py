"""What the synthesizers share that pick their rows from a pool of public texts."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.config.datasets import Pool, PublicText
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.summary import Summary, written_rows
from dpsize_lib.mechanisms.synthesis.closeness import merits
from dpsize_lib.mechanisms.synthesis.measuring import SumSynthesizer, SynthesizerSettings
from dpsize_lib.mechanisms.text.blocked import Blocklist
from dpsize_lib.mechanisms.text_vectors import TextVectors

_FEWEST_ROWS = 200
_MOST_ROWS = 2000
"""Unless rows are asked for, a file has as many as there are suitable texts, within these limits."""


class PoolSettings(SynthesizerSettings):
    """The settings of a synthesizer that picks from a pool."""

    pool: Pool = Pool()
    """The texts to pick from. They must be public, and apart from the corpus."""

    def reads(self) -> dict[str, Path]:
        return {"pool.path": self.pool.file}

    def public_texts(self) -> dict[str, PublicText]:
        return {"pool": self.pool}

    def embedded_source(self) -> dict[str, Any]:
        return {"type": "match", "pool": self.pool.as_json()}

    def embedded_texts(self) -> list[str]:
        from dpsize_lib.corpora.public_text import read_public_text

        return list(dict.fromkeys(read_public_text(self.pool)))

    def substitute(self) -> str:
        if self.pool.path:
            return f"Each text is someone else's public text, from {self.pool.path.name}."
        return (
            "Each text is from dpsize's bundled pool, which a language model wrote. Where that has few texts "
            "on the corpus's subject, others of a like tone fill in."
        )

    def advice_on_use(self) -> str:
        if self.pool.path:
            return f"Add people, or give {self.type} a larger 'pool' that is closer to the corpus."
        return f"Give {self.type} public texts from the corpus's own field under 'pool', or study steer."


class PoolSynthesizer(SumSynthesizer):
    """Gives each text of the pool to the label that it suits best, and each label its most typical texts."""

    def __init__(self, settings: PoolSettings, budget: float | None, vectors: TextVectors) -> None:
        super().__init__(settings, budget, vectors)
        self.settings: PoolSettings = settings

    @cached_property
    def pool(self) -> list[str]:
        """The distinct public texts that may be written."""
        texts = self.settings.embedded_texts()
        if self.settings.never_write:
            blocklist = Blocklist(self.settings.never_write)
            texts = [text for text in texts if blocklist.masked(text) == text]
        if not texts:
            raise DpsizeError(f"Every text of {self.settings.pool.file} has a word from 'never_write'.")
        return texts

    @abstractmethod
    def suitability(self, summary: Summary) -> tuple[np.ndarray, np.ndarray]:
        """Return a score for each text and label, and for each label the score from which a text suits."""

    def check_corpus(self, texts: Iterable[str], name: str) -> None:
        """Stop if the pool shares more texts with the corpus than chance explains."""
        from dpsize_lib.corpora.public_text import fingerprints, require_separate

        require_separate(fingerprints(self.settings.embedded_texts()), texts, name, "pool")

    def write(self, summary: Summary, rows: int | None, rng: np.random.Generator) -> pd.DataFrame:
        """Return each label's texts, the most typical first. A label that has too few repeats them."""
        scores, least_scores = self.suitability(summary)
        best_label = scores.argmax(axis=1)
        suitable_texts = int((scores.max(axis=1) > least_scores[best_label]).sum())
        rows = rows or min(max(suitable_texts, _FEWEST_ROWS), _MOST_ROWS)
        text_merits = merits(scores)
        texts = {}
        for number, count in enumerate(summary.rows_per_label(rows)):
            best_first = np.argsort(-text_merits[:, number], kind="stable")
            own = best_first[best_label[best_first] == number]
            picked = own[:count] if len(own) else best_first[:1]
            picked = np.resize(picked[np.argsort(-scores[picked, number], kind="stable")], count)
            texts[summary.labels[number]] = [self.pool[row] for row in picked]
        return written_rows(texts)
