"""Reconstruction: someone who holds no original of a rewrite reads it back."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dpsize_lib.attacks.attack import Attack, Case, Evidence, Measure, Outcomes, OwnTexts, best_method
from dpsize_lib.config.base import Allowance, Count, ModelSettings, Positive
from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.protocols import ChangesWords, offers
from dpsize_lib.mechanisms.text.tokens import UNSPACED
from dpsize_lib.mechanisms.words.sequences import Sequences, Vocabulary, is_content
from dpsize_lib.metrics.bootstrap import Estimate

METHODS = ("rewrite", "distribution", "learned channel", "translation", "seq2seq")
_UNSPACED = re.compile(f"[{UNSPACED}]")
"""Each of these counts as a word, or a whole clause would."""


class InverterSettings(ModelSettings):
    model: str = "google/flan-t5-base"
    steps: Count = 2000
    batch_size: Count = 16
    learning_rate: Positive = 3e-4
    max_tokens: Count = 128
    """Of each text and each rewrite."""


def _content(vocabulary: Vocabulary, *sides: Sequences) -> list[Sequences]:
    counted = np.array(list(map(is_content, vocabulary.tokens)))
    return [side.where(counted[side.numbers]) for side in sides]


def _row_sums(counts: Any) -> np.ndarray:
    return np.asarray(counts.sum(axis=1), dtype=int).ravel()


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
        return self.seq2seq.steps * self.seq2seq.batch_size / 2 if self.seq2seq else 0

    def guesses(
        self,
        rewrites: Sequence[str],
        own: OwnTexts,
        public: Sequence[str],
        mechanism: Mechanism | None,
        vocabulary: Vocabulary,
        device: str = "cpu",
    ) -> dict[str, Sequences]:
        """By method. This is the attacker, so it is given no original of these rewrites."""
        from dpsize_lib.attacks.methods.channels import learned_channel, stated_channel, translate
        from dpsize_lib.attacks.methods.decoding import best_prior, decode

        asked, known = vocabulary.encode(rewrites), vocabulary.encode([*own.originals, *public])
        examples = [text for copy in own.rewrites for text in copy]
        pairs = (
            known.take(np.tile(np.arange(len(own.originals)), len(own.rewrites))),
            vocabulary.encode(examples),
        )
        channels = {}
        if offers(mechanism, ChangesWords):
            channels["distribution"] = stated_channel(
                mechanism, vocabulary, np.union1d(asked.numbers, pairs[1].numbers)
            )
        found = {"rewrite": asked}
        if (learned := learned_channel(*pairs, len(vocabulary))) is not None:
            channels["learned channel"] = learned
        if channels:
            tried_on = pairs[1].take(np.arange(len(own.originals)))
            prior = best_prior(known, tried_on, next(iter(channels.values())))
            found |= {name: decode(asked, one, prior) for name, one in channels.items()}
        if examples:
            words, before, after = _content(vocabulary, asked, *pairs)
            if (translated := translate(words, before, after, len(vocabulary))) is not None:
                found["translation"] = translated
        if examples and self.seq2seq:
            from dpsize_lib.attacks.methods.inversion import invert

            inverted = invert(rewrites, own.originals * len(own.rewrites), examples, self.seq2seq, device)
            found["seq2seq"] = vocabulary.encode(inverted)
        return found

    def run(self, case: Case) -> Outcomes:
        scored, vocabulary = case.scored.head(self.rows), Vocabulary()
        guesses = self.guesses(
            scored["rewrite"].tolist(),
            case.own_texts(self.pairs),
            case.public_texts(),
            case.mechanism,
            vocabulary,
            case.device,
        )
        tokens, words = vocabulary.tokens, Vocabulary()
        texts = {
            method: [" ".join(tokens[row]) for row in guess.split()] for method, guess in guesses.items()
        }
        sides = [
            words.encode([_UNSPACED.sub(r" \g<0> ", text) for text in side])
            for side in (scored["original"], *texts.values())
        ]
        wanted, *guessed = (side.counts(len(words)) for side in _content(words, *sides))
        rows = scored[["id"]].assign(words=_row_sums(wanted))
        for method, counts in zip(texts, guessed, strict=True):
            for name, shift in (("found", 0), ("by_chance", 1)):
                rows[f"{name} {method}"] = _row_sums(
                    wanted.minimum(counts[np.roll(np.arange(len(rows)), shift)])
                )
        best = max(texts, key=lambda method: rows[f"found {method}"].sum())
        return Outcomes(rows.assign(guess=texts[best]))

    @classmethod
    def measure(cls, evidence: Evidence) -> Iterator[Measure]:
        rows = evidence.rows

        def share(column: str) -> Estimate:
            return evidence.bootstrap.ratio(rows["id"], rows[column].to_numpy(), rows["words"].to_numpy())

        tried = [method for method in METHODS if f"found {method}" in rows]
        results = {method: (share(f"found {method}"), share(f"by_chance {method}")) for method in tried}
        yield best_method("words_recovered", results, METHODS, int(rows["words"].sum()))
