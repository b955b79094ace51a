"""Reconstruction: someone who holds no original of a rewrite reads it back."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from dpsize_lib.attacks.attack import (
    Attack,
    Case,
    Measure,
    MethodResult,
    Outcomes,
    OwnTexts,
    StoredOutcomes,
    measure_best_method,
)
from dpsize_lib.attacks.methods.inverter_settings import InverterSettings
from dpsize_lib.config.base import Allowance, Count, ModelSettings
from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.protocols import ChangesWords, offers
from dpsize_lib.mechanisms.text.sequences import Sequences, Vocabulary, is_content
from dpsize_lib.mechanisms.text.tokens import UNSPACED

if TYPE_CHECKING:
    from scipy import sparse

METHODS = ("rewrite", "distribution", "learned channel", "translation", "seq2seq")
_UNSPACED = re.compile(f"[{UNSPACED}]")
"""Each of these characters counts as a word, or a whole clause would."""


class _Pairs(NamedTuple):
    """The examples that the attacker learns from. An original stands here once for each of its rewrites."""

    originals: Sequences
    rewrites: Sequences


def _content_words(vocabulary: Vocabulary, all_texts: Sequence[Sequences]) -> list[Sequences]:
    """Return each of these sets of texts without its stop words, punctuation and masks."""
    is_counted = np.array([is_content(token) for token in vocabulary.tokens])
    return [texts.where(is_counted[texts.numbers]) for texts in all_texts]


def _find_channels(
    rewrites: Sequences, pairs: _Pairs, mechanism: Mechanism | None, vocabulary: Vocabulary
) -> dict[str, "sparse.csr_matrix"]:
    """Return by method what becomes of each token: as the mechanism states it, and as the pairs show it."""
    from dpsize_lib.attacks.methods.channels import learned_channel, stated_channel

    channels = {}
    if offers(mechanism, ChangesWords):
        written = np.union1d(rewrites.numbers, pairs.rewrites.numbers)
        channels["distribution"] = stated_channel(mechanism, vocabulary, written)
    learned = learned_channel(pairs.originals, pairs.rewrites, len(vocabulary))
    if learned is not None:
        channels["learned channel"] = learned
    return channels


def _translate_content(rewrites: Sequences, pairs: _Pairs, vocabulary: Vocabulary) -> Sequences | None:
    """Return the likeliest content words of each original, or None if too few pairs can be learned from."""
    from dpsize_lib.attacks.methods.channels import translate

    rewrites, known_originals, known_rewrites = _content_words(vocabulary, [rewrites, *pairs])
    return translate(rewrites, known_originals, known_rewrites, len(vocabulary))


def _count_content_words(all_texts: Sequence[Iterable[str]]) -> list["sparse.csr_matrix"]:
    """Return counts[text, word] of the content words for each of these sets of texts, in the same columns."""
    vocabulary = Vocabulary()
    encoded = []
    for texts in all_texts:
        spaced = [_UNSPACED.sub(r" \g<0> ", text) for text in texts]
        encoded.append(vocabulary.encode(spaced))
    return [words.counts(len(vocabulary)) for words in _content_words(vocabulary, encoded)]


def _row_sums(counts: "sparse.csr_matrix") -> np.ndarray:
    return np.asarray(counts.sum(axis=1), dtype=int).ravel()


def _score_guesses(scored: pd.DataFrame, guesses: dict[str, list[str]]) -> pd.DataFrame:
    """Return each original's number of content words, and how many of them each method's guess holds.

    What the guess for the previous row holds of them is what a method finds by chance.
    """
    original_counts, *guess_counts = _count_content_words([scored["original"], *guesses.values()])
    rows = scored[["id"]].assign(words=_row_sums(original_counts))
    previous_rows = np.roll(np.arange(len(rows)), 1)
    for method, counts in zip(guesses, guess_counts, strict=True):
        rows[f"found {method}"] = _row_sums(original_counts.minimum(counts))
        rows[f"by_chance {method}"] = _row_sums(original_counts.minimum(counts[previous_rows]))
    return rows


class Reconstruction(Attack):
    name = "reconstruction"
    knows = "The mechanism, public text, other texts of the corpus, and one rewrite at a time."
    needs = ("mechanism", "replay")
    writes = ("words", "found", "by_chance", "guess")
    metrics = {"words_recovered": "Words read back"}
    every_size = False
    allowance = Allowance(8000, 8, 60, 0.02)

    rows: Count = 2000
    """How many validation rows are read back."""
    pairs: Count = 200_000
    """Fresh rewrites are added to the attacker's pairs of text and rewrite up to this many."""
    seq2seq: InverterSettings | None = None
    """A model to fine-tune on those pairs. It is costly, and suits paraphrases."""

    def downloads(self) -> list[ModelSettings]:
        return [self.seq2seq] if self.seq2seq else []

    def seconds(self, rows: int) -> float:
        return 2 + min(8 * rows, self.pairs) / 10_000

    def model_seconds(self, rows: int, mechanism: Mechanism | None, per_rewrite: float) -> float:
        if not self.seq2seq:
            return 0
        return self.seq2seq.steps * self.seq2seq.batch_size / 2

    def guesses(
        self,
        rewrites: Sequence[str],
        training: OwnTexts,
        public: Sequence[str],
        mechanism: Mechanism | None,
        vocabulary: Vocabulary,
        device: str = "cpu",
    ) -> dict[str, Sequences]:
        """Return each method's guess at the originals of the rewrites, as numbers of the `vocabulary`.

        This is the attacker, so it is given no original of these rewrites.
        """
        from dpsize_lib.attacks.methods.decoding import best_prior, decode

        encoded = vocabulary.encode(rewrites)
        known_texts = vocabulary.encode([*training.originals, *public])
        training_rows = np.arange(len(training.originals))
        training_rewrites = list(chain.from_iterable(training.rewrites))
        pairs = _Pairs(
            originals=known_texts.take(np.tile(training_rows, len(training.rewrites))),
            rewrites=vocabulary.encode(training_rewrites),
        )

        guesses = {"rewrite": encoded}
        channels = _find_channels(encoded, pairs, mechanism, vocabulary)
        if channels:
            first_channel = next(iter(channels.values()))
            prior = best_prior(known_texts, pairs.rewrites.take(training_rows), first_channel)
            for method, channel in channels.items():
                guesses[method] = decode(encoded, channel, prior)
        if not training_rewrites:
            return guesses

        translated = _translate_content(encoded, pairs, vocabulary)
        if translated is not None:
            guesses["translation"] = translated
        if self.seq2seq:
            from dpsize_lib.attacks.methods.inversion import invert

            training_originals = training.originals * len(training.rewrites)
            inverted = invert(rewrites, training_originals, training_rewrites, self.seq2seq, device)
            guesses["seq2seq"] = vocabulary.encode(inverted)
        return guesses

    def run(self, case: Case) -> Outcomes:
        """Read the first validation rows back by every method, and keep the guesses of the best one."""
        scored = case.scored.head(self.rows)
        vocabulary = Vocabulary()
        encoded_guesses = self.guesses(
            scored["rewrite"].tolist(),
            case.own_texts(self.pairs),
            case.public_texts(),
            case.mechanism,
            vocabulary,
            case.device,
        )
        tokens = vocabulary.tokens
        guesses = {}
        for method, encoded in encoded_guesses.items():
            guesses[method] = [" ".join(tokens[numbers]) for numbers in encoded.split()]
        rows = _score_guesses(scored, guesses)
        best_method = max(guesses, key=lambda method: rows[f"found {method}"].sum())
        return Outcomes(rows.assign(guess=guesses[best_method]))

    @classmethod
    def measure(cls, stored: StoredOutcomes) -> Iterator[Measure]:
        """Yield the share of the content words that the best method reads back."""
        rows = stored.rows
        words = rows["words"].to_numpy()
        results = {}
        for method in METHODS:
            if f"found {method}" in rows:
                score = stored.bootstrap.ratio(rows["id"], rows[f"found {method}"].to_numpy(), words)
                chance = stored.bootstrap.ratio(rows["id"], rows[f"by_chance {method}"].to_numpy(), words)
                results[method] = MethodResult(score, chance)
        yield measure_best_method("words_recovered", results, METHODS, int(words.sum()))
