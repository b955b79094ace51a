"""Masking blocked words in a mechanism's rewrites. It is done afterwards, so it cannot weaken a guarantee."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dpsize_lib.mechanisms.guarantee import Guarantee
from dpsize_lib.mechanisms.protocols import ChangesWords, Mechanism, offers
from dpsize_lib.mechanisms.text.blocked import Blocklist
from dpsize_lib.mechanisms.text.likelihood import log_likelihood_by_tokens
from dpsize_lib.mechanisms.text.tokens import MASK

_PAIRS_AT_ONCE = 1_000_000


class Masking:
    """Wraps a mechanism and masks its rewrites.

    It has the abilities of the mechanism inside, whose chances it corrects for the masks.
    """

    def __init__(self, mechanism: Mechanism, blocklist: Blocklist) -> None:
        self.inner: Any = mechanism  # its abilities vary, and callers ask `offers` before they use one
        self.blocklist = blocklist
        self.shard_size = mechanism.shard_size
        self._log_masking_chance_of: dict[str, float] = {}

    def unwrapped(self) -> object:
        """Return the mechanism inside."""
        return self.inner

    def __getattr__(self, name: str) -> Any:
        """Pass on the abilities that the masks do not affect."""
        # `self.inner` would call this method again, without end, while a copy is being unpickled.
        inner = object.__getattribute__(self, "inner")
        return getattr(inner, name)

    def guarantee(self) -> Guarantee:
        return self.inner.guarantee()

    def provenance(self) -> dict[str, Any]:
        return self.inner.provenance()

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        return [self.blocklist.masked(rewrite) for rewrite in self.inner.rewrite(texts, rng)]

    def public_outputs(self) -> Sequence[str]:
        """Return all that the mechanism can answer, masked."""
        return [self.blocklist.masked(output) for output in self.inner.public_outputs()]

    def log_channel(self, tokens: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the log of the chance that tokens[before] comes out as tokens[after], after masking.

        It is exact for single words. A word of a phrase counts both as itself and as a mask.
        """
        log_chances = self.inner.log_channel(tokens, before, after)

        # A blocked word never comes out.
        is_blocked = np.array([(token,) in self.blocklist.terms for token in tokens], dtype=bool)
        log_chances[is_blocked[after]] = -np.inf

        # Its chance goes to the mask.
        to_mask = (tokens == MASK)[after]
        sources, source_of_pair = np.unique(before[to_mask], return_inverse=True)
        log_masking_chances = self._log_masking_chances(tokens[sources])
        log_chances[to_mask] = np.logaddexp(log_chances[to_mask], log_masking_chances[source_of_pair])
        return log_chances

    def _log_masking_chances(self, tokens: np.ndarray) -> np.ndarray:
        """Return the log of the chance that each token comes out as some word that is then masked."""
        remembered = self._log_masking_chance_of
        blocked_words = list(self.blocklist.words)
        new_tokens = [token for token in dict.fromkeys(tokens) if token not in remembered]
        batch_count = 1 + len(new_tokens) * len(blocked_words) // _PAIRS_AT_ONCE
        for batch in np.array_split(np.array(new_tokens, dtype=object), batch_count):
            # Every token of the batch is paired with every blocked word.
            both = np.array([*batch, *blocked_words], dtype=object)
            token_places, word_places = np.divmod(
                np.arange(len(batch) * len(blocked_words)), len(blocked_words)
            )
            by_pair = self.inner.log_channel(both, token_places, len(batch) + word_places)
            by_token = np.logaddexp.reduce(by_pair.reshape(len(batch), len(blocked_words)), axis=1)
            remembered.update(zip(batch, by_token, strict=True))
        return np.array([remembered[token] for token in tokens])

    def sources(self, tokens: np.ndarray) -> np.ndarray:
        """Return a row for each token, of its likeliest sources. Those of the mask are the blocked words."""
        sources = self.inner.sources(tokens)
        # The first column stays as it is.
        blocked_words = list(self.blocklist.words)[: sources.shape[1] - 1]
        columns = range(1, len(blocked_words) + 1)
        sources[np.ix_(tokens == MASK, columns)] = blocked_words
        return sources

    def log_likelihood(self, texts: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
        """Return for each pair the log of the chance that the text gets this masked rewrite.

        Unless the mechanism rewrites token by token, it scores a guess at the rewrite before masking.
        """
        if offers(self.inner, ChangesWords):
            return log_likelihood_by_tokens(self, texts, rewrites)
        unmasked = list(map(self.blocklist.guess_unmasked, rewrites, texts))
        return self.inner.log_likelihood(texts, unmasked)
