"""Selection: the answer is one of a pool of public texts, most likely one that is close in meaning."""

import math
import sys
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from itertools import chain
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

_MOST_WEIGHT = 2**60
"""The pool's integer weights add up to about this at most, which int64 holds."""
_REMEMBERED_TEXTS = 200_000
_RANKED_AT_ONCE = 2048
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

    @property
    def is_random(self) -> bool:
        """Tell whether it draws. Without noise it still does, among several favoured texts."""
        return self.noise or (self.favoured or 1) > 1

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
        if self.pool.path:
            return ""
        return "Give select public texts from the corpus's own field, under 'pool'."

    def substitute(self) -> str | None:
        if self.pool.path:
            return f"Each rewrite is someone else's public text, from {self.pool.path.name}."
        return "Each rewrite is someone else's public text, from speeches by US presidents."


def _draw_pool(public_texts: list[str], settings: SelectSettings) -> list[str]:
    """Return up to `pool_size` of the texts that may be written, in their order and the same on every run."""
    from dpsize_lib.corpora.subsample import shuffled

    texts = public_texts
    if settings.never_write:  # whole answers read better than masked ones
        blocklist = Blocklist(settings.never_write)
        texts = [text for text in texts if blocklist.masked(text) == text]
    if settings.splits:  # as they stand in a rewrite, on one line each
        single_lines = [" ".join(text.split()) for text in texts]
        texts = list(dict.fromkeys(single_lines))
    rows = shuffled(len(texts), 0)[: settings.pool_size]
    return [texts[row] for row in sorted(rows)]


class Select(Truncating):
    """Draws an answer from the pool. The `favoured` nearest texts weigh `heavy`, and the others `light`.

    The weights are integers with a ratio of at most exp(epsilon), and have the same total for every text.
    """

    shard_size = 20_000

    def __init__(self, settings: SelectSettings, budget: float | None, device: str = "auto") -> None:
        from dpsize_lib.corpora.public_text import read_public_text

        self.settings: SelectSettings = settings
        self.device = device
        self.truncation = Truncation()
        self._all_public_texts = list(dict.fromkeys(read_public_text(settings.pool)))
        self.pool = _draw_pool(self._all_public_texts, settings)
        self._set_budget(budget if budget and settings.noise else math.inf)

    def _count_favoured(self) -> int:
        """Return how many texts get the heavy weight, and stop if that would be all of them."""
        size = len(self.pool)
        others_per_favoured = math.exp(min(_NARROWING * self.epsilon, 99))
        favoured = self.settings.favoured or math.ceil(size / (1 + others_per_favoured))
        if favoured >= size:
            raise DpsizeError(
                f"The pool needs more than {favoured} distinct texts; {self.settings.pool.file} gives {size}."
            )
        return favoured

    def _set_budget(self, epsilon: float) -> None:
        """Set epsilon, and the number of favoured texts and the weights that follow from it."""
        size = len(self.pool)
        self.epsilon = epsilon
        self.favoured = self._count_favoured()
        if self.settings.noise:
            # However large epsilon is, every text of the pool keeps a chance.
            self.light = max(1, math.ceil(_MOST_WEIGHT / size * math.exp(-epsilon)))
            self.heavy = raised(self.light, epsilon, _MOST_WEIGHT // size)
        else:
            self.light = 0
            self.heavy = 1
        self.total = self.favoured * self.heavy + (size - self.favoured) * self.light
        self._known: dict[str, np.ndarray] = {}
        """For each text that was seen, these are the pool's rows that it favours."""

    def shared_among(self, count: int) -> "Select":
        """Return the mechanism for one of `count` pieces, with the same encoder and a share of the budget."""
        part = copy(self)
        part._encoder = self._encoder
        part._pool_vectors = self._pool_vectors
        part._set_budget(share_of(self.epsilon, count))
        return part

    def room(self) -> int:
        """Return the most tokens of a text that are read. Under 'whole' the encoder reads any number."""
        if self.settings.long_texts == "whole":
            return sys.maxsize
        return self._encoder.room

    def count_tokens(self, text: str) -> int:
        """Count the text's tokens as the encoder does."""
        return self._encoder.count_tokens(text)

    def guarantee(self) -> Guarantee:
        if not self.settings.noise:
            return NO_NOISE
        return Guarantee(
            notion="pure",
            unit="document",
            epsilon=self.epsilon,
            caveats=(OWN_DESIGN,),
            parameters={"pool": float(len(self.pool)), "favoured": self.favoured},
        )

    def check_corpus(self, texts: Iterable[str], name: str) -> None:
        """Stop if the pool's file holds any of these texts, even one that was not drawn into the pool.

        One shared text shows that the others may be private too.
        """
        from dpsize_lib.corpora.duplicates import first_copies
        from dpsize_lib.corpora.public_text import name_rows

        public_count = len(self._all_public_texts)
        first_rows = first_copies(chain(self._all_public_texts, texts))
        is_public = first_rows[public_count:] < public_count
        shared_count = int(is_public.sum())
        if shared_count:
            raise DpsizeError(
                f"The pool shares texts with {name} ({shared_count:,}), and would publish them as they are. "
                f"{name_rows(np.flatnonzero(is_public))} Set 'pool.path' to separate public text."
            )

    @cached_property
    def _encoder(self) -> "Encoder":
        from dpsize_lib.neural.encoder import Encoder

        return Encoder(self.settings, self.device)

    @cached_property
    def _pool_vectors(self) -> np.ndarray:
        return self._encoder(self.pool)

    def _find_favoured(self, texts: Sequence[str]) -> np.ndarray:
        """Return, for each text, the rows of the pool that are nearest to it, in ascending order."""
        vectors = self._encoder.whole(texts) if self.settings.long_texts == "whole" else self._encoder(texts)
        batch_size = self.settings.batch_size
        similarities = []
        for start in range(0, len(texts), batch_size):
            similarities.append(vectors[start : start + batch_size] @ self._pool_vectors.T)
        nearest_first = (-np.vstack(similarities)).argpartition(self.favoured - 1)
        return np.sort(nearest_first[:, : self.favoured]).astype(np.int32)

    def _favoured_rows(self, texts: Sequence[str]) -> np.ndarray:
        """Return each text's favoured rows. They are remembered, as replays and attacks ask many times."""
        if len(self._known) > _REMEMBERED_TEXTS:
            self._known.clear()
        # Sorted, the same texts make the same groups in every job, which any encoder can then share.
        new_texts = sorted({text for text in texts if text not in self._known})
        for start in range(0, len(new_texts), _RANKED_AT_ONCE):
            group = new_texts[start : start + _RANKED_AT_ONCE]
            self._known.update(zip(group, self._find_favoured(group), strict=True))
        return np.array([self._known[text] for text in texts], np.int32).reshape(-1, self.favoured)

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        """Answer each text with one from the pool.

        Every text of the pool holds the light weight, and the favoured ones hold the rest on top. So a first
        draw decides between the whole pool and the favoured texts, and a uniform one chooses among them.
        """
        self.truncation.forecast(self, texts)
        favoured_rows = self._favoured_rows(texts)
        count = len(texts)
        from_whole_pool = rng.integers(self.total, size=count) < len(self.pool) * self.light
        any_row = rng.integers(len(self.pool), size=count)
        favoured_row = favoured_rows[np.arange(count), rng.integers(self.favoured, size=count)]
        return [self.pool[row] for row in np.where(from_whole_pool, any_row, favoured_row)]

    def _log_chances(self, is_favoured: np.ndarray) -> np.ndarray:
        """Return the log of the chance of each answer, from whether it is a favoured one."""
        weights = np.where(is_favoured, self.heavy, self.light)
        with np.errstate(divide="ignore"):
            return np.log(weights / self.total)

    def public_outputs(self) -> Sequence[str]:
        """Return the pool, which is all that it can answer."""
        return self.pool

    def log_probabilities(self, text: str) -> np.ndarray:
        """Return the log of the chance of each text of the pool, as the answer to this one."""
        is_favoured = np.isin(np.arange(len(self.pool)), self._favoured_rows([text]))
        return self._log_chances(is_favoured)

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        """Return the log of the chance of each text's rewrite, which is -inf for one outside the pool."""
        text_numbers, distinct_texts = pd.factorize(np.array(texts, dtype=object))
        pool_rows = pd.Index(self.pool, dtype=object).get_indexer(np.array(rewrites, dtype=object))
        is_favoured = np.zeros((len(distinct_texts), len(self.pool)), bool)
        np.put_along_axis(is_favoured, self._favoured_rows(distinct_texts.tolist()), True, axis=1)
        log_chances = self._log_chances(is_favoured[text_numbers, pool_rows])
        return np.where(pool_rows >= 0, log_chances, -np.inf)

    def provenance(self) -> dict[str, Any]:
        return {"model_revision": self._encoder.revision, **self.truncation.counts()}
