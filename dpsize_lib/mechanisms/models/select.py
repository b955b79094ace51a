"""Selection: the answer is one of a pool of public texts, most likely one that is close in meaning."""

import math
import sys
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from dpsize_lib.config.base import Allowance, Count, Distinct, Positive
from dpsize_lib.config.datasets import PublicText
from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.guarantee import NO_NOISE, OWN_DESIGN, Guarantee
from dpsize_lib.mechanisms.models.truncation import Truncating, Truncation
from dpsize_lib.mechanisms.randomness.lottery import raised, share_of
from dpsize_lib.mechanisms.settings import Splittable
from dpsize_lib.mechanisms.text.blocked import Blocklist

if TYPE_CHECKING:
    from dpsize_lib.neural.encoder import Encoder

_SCALE, _REMEMBERED = 2**60, 200_000
_NARROWING = 0.6
"""The favoured share of the pool is about exp(-0.6 epsilon)."""


class SelectSettings(Splittable, EncoderSettings):
    type: Literal["select"] = "select"
    budgets: Distinct[Positive] = Field(default=[3.0, 5.0, 8.0])
    """Epsilon per document."""
    batch_size: Count = 16
    pool: PublicText = PublicText()
    """The texts to answer with. They must be public, and none may be in the corpus."""
    pool_size: Annotated[Count, Field(gt=1)] = 2000
    """At most this many distinct ones are used, drawn at random."""
    favoured: Count | None = None
    """How many of the nearest get the larger weight. Unset, it follows from epsilon and the pool's size."""

    allowance = Allowance(4000, 4, 15, 0.2)
    quick_likelihood = True
    noise_advice = "Give it a pool of public texts from the corpus's own field."

    def create(self, budget: float | None, device: str) -> "Select":
        return Select(self, budget, device)

    def reads(self) -> dict[str, Path]:
        return {"pool.path": self.pool.file}

    def public_texts(self) -> dict[str, PublicText]:
        return {"pool": self.pool}

    @property
    def own_vocabulary(self) -> bool:
        return self.pool.path is not None and self.model != EncoderSettings().model

    @property
    def timed_texts(self) -> int:
        return 256

    def advice_on_use(self) -> str:
        return "" if self.pool.path else "Give select public texts from the corpus's own field, under 'pool'."

    def substitute(self) -> str | None:
        if self.pool.path:
            return f"Each rewrite is someone else's public text, from {self.pool.path.name}."
        return "Each rewrite is someone else's public text, from speeches by US presidents."


class Select(Truncating):
    shard_size = 20_000

    def __init__(self, settings: SelectSettings, budget: float | None, device: str = "auto") -> None:
        from dpsize_lib.corpora.public_text import read_public_text
        from dpsize_lib.corpora.subsample import shuffled

        self.settings: SelectSettings = settings
        self.device, self.cut = device, Truncation()
        self._whole_file = texts = list(dict.fromkeys(read_public_text(settings.pool)))
        if settings.never_write:  # whole answers read better than masked ones
            blocked = Blocklist(settings.never_write)
            texts = [text for text in texts if blocked.masked(text) == text]
        if settings.splits:  # as they stand in a rewrite, on one line each
            texts = list(dict.fromkeys(" ".join(text.split()) for text in texts))
        self.pool = [texts[row] for row in sorted(shuffled(len(texts), 0)[: settings.pool_size])]
        self._allow(budget if budget and settings.noise else math.inf)

    def _allow(self, epsilon: float) -> None:
        self.epsilon, settings, size = epsilon, self.settings, len(self.pool)
        self.favoured = settings.favoured or math.ceil(
            size / (1 + math.exp(min(_NARROWING * self.epsilon, 99)))
        )
        if self.favoured >= size:
            raise DpsizeError(
                f"The pool needs more than {self.favoured} distinct texts; {settings.pool.file} gives {size}."
            )
        self.light = math.ceil(_SCALE / size * math.exp(-self.epsilon)) or int(settings.noise)
        self.heavy = raised(self.light, self.epsilon, _SCALE // size) if self.light else 1
        self.total = self.favoured * self.heavy + (size - self.favoured) * self.light
        self._known: dict[str, np.ndarray] = {}

    def shared_among(self, count: int) -> "Select":
        part = copy(self)
        part._encoder, part._pool_vectors = self._encoder, self._pool_vectors
        part._allow(share_of(self.epsilon, count))
        return part

    def room(self) -> int:
        return sys.maxsize if self.settings.long_texts == "whole" else self._encoder.room

    def count_tokens(self, text: str) -> int:
        return self._encoder.count_tokens(text)

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        parameters = {"pool": float(len(self.pool)), "favoured": self.favoured}
        return Guarantee("pure", "document", self.epsilon, caveats=(OWN_DESIGN,), parameters=parameters)

    def check_corpus(self, texts: Iterable[str], name: str) -> None:
        from dpsize_lib.corpora.duplicates import first_copies

        public = self._whole_file  # one shared text shows that the others may be private too
        copies = first_copies(text for side in (public, texts) for text in side)[len(public) :]
        if shared := int((copies < len(public)).sum()):
            raise DpsizeError(
                f"The pool shares texts with {name} ({shared:,}), and would publish them as they are. Set "
                "'pool.path' to separate public text."
            )

    @cached_property
    def _encoder(self) -> "Encoder":
        from dpsize_lib.neural.encoder import Encoder

        return Encoder(self.settings, self.device)

    @cached_property
    def _pool_vectors(self) -> np.ndarray:
        return self._encoder(self.pool)

    def _nearest(self, texts: Sequence[str]) -> np.ndarray:
        """For each text, the numbers of its favoured ones. Replays and attacks ask for a text many times."""
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        size = self.settings.batch_size
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        for start in range(0, len(new), 2048):
            some = new[start : start + 2048]
            encoded = (
                self._encoder.whole(some) if self.settings.long_texts == "whole" else self._encoder(some)
            )
            batches = np.split(encoded, range(size, len(some), size))
            closeness = np.vstack([vectors @ self._pool_vectors.T for vectors in batches])
            order = (-closeness).argpartition(self.favoured - 1)
            self._known |= zip(some, np.sort(order[:, : self.favoured]).astype(np.int32), strict=True)
        return np.array([self._known[text] for text in texts], np.int32).reshape(-1, self.favoured)

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        """Every text of the pool holds the light weight, and the favoured ones the rest on top."""
        self.cut.forecast(self, texts)
        nearest, drawn = self._nearest(texts), rng.integers(self.total, size=len(texts))
        anywhere = rng.integers(len(self.pool), size=len(texts))
        favoured = nearest[np.arange(len(texts)), rng.integers(self.favoured, size=len(texts))]
        return [self.pool[row] for row in np.where(drawn < len(self.pool) * self.light, anywhere, favoured)]

    def _logs(self, is_favoured: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(np.where(is_favoured, self.heavy, self.light) / self.total)

    def public_outputs(self) -> Sequence[str]:
        return self.pool

    def log_probabilities(self, text: str) -> np.ndarray:
        return self._logs(np.isin(np.arange(len(self.pool)), self._nearest([text])))

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        rows, distinct = pd.factorize(np.array(texts, dtype=object))
        answers = pd.Index(self.pool, dtype=object).get_indexer(np.array(rewrites, dtype=object))
        is_favoured = np.zeros((len(distinct), len(self.pool)), bool)
        np.put_along_axis(is_favoured, self._nearest(distinct.tolist()), True, axis=1)
        return np.where(answers >= 0, self._logs(is_favoured[rows, answers]), -np.inf)

    def provenance(self) -> dict[str, Any]:
        return {"model_revision": self._encoder.revision, **self.cut.counts()}
