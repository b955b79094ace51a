"""Cutting texts to a model's token limit, and counting what is lost."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.mechanisms.protocols import ReadsPart, offers


@dataclass
class Truncation:
    """Running counts of the texts that were cut, of all tokens, and of the tokens that were left out."""

    truncated: int = 0
    tokens: int = 0
    truncated_tokens: int = 0

    def add(self, text: str, tokens: int, limit: int) -> None:
        """Count one text, of which at most `limit` tokens are kept.

        `tokens` counts those in its first `READ_CHARACTERS` characters. The rest is taken to be as dense.
        """
        kept_tokens = min(limit, tokens)
        if len(text) > READ_CHARACTERS:
            estimate = tokens * len(text) // READ_CHARACTERS
            tokens = max(tokens + 1, estimate)
        self.tokens += tokens
        if tokens > kept_tokens:
            self.truncated += 1
            self.truncated_tokens += tokens - kept_tokens

    def tokenize(self, tokenizer: Any, texts: Sequence[str], limit: int, **options: Any) -> list[list[int]]:
        """Return each text's first `limit` tokens, and count what is lost. `options` go to the tokenizer."""
        kept_ids = []
        for text in texts:
            encoded = tokenizer(text[:READ_CHARACTERS], add_special_tokens=False, verbose=False, **options)
            self.add(text, len(encoded.input_ids), limit)
            kept_ids.append(encoded.input_ids[:limit])
        return kept_ids

    def counts(self) -> dict[str, int]:
        """Return the counts as a mechanism's provenance holds them."""
        return asdict(self)

    def forecast(self, mechanism: object, texts: Iterable[str]) -> None:
        """Count what the mechanism would leave out of these texts."""
        if not offers(mechanism, ReadsPart):
            return
        for text in texts:
            tokens = mechanism.count_tokens(text[:READ_CHARACTERS])
            self.add(text, tokens, mechanism.room())

    def warning(self, texts: int) -> str:
        """Describe a forecast for so many texts. The result is empty if all fit."""
        if not self.truncated:
            return ""
        lost_share = self.truncated_tokens / max(1, self.tokens)
        return (
            f"{self.truncated:,} of {texts:,} texts are too long for these settings, which would drop "
            f"{lost_share:.1%} of all tokens. Set 'long_texts' to 'split' to rewrite whole texts."
        )

    def refuse(self, texts: int) -> None:
        """Stop if this forecast, which is for so many texts, loses a part of any."""
        if self.truncated:
            raise DpsizeError(f"{self.warning(texts)} Or set it to 'cut', to rewrite only their start.")


def must_read_whole(mechanism: object) -> bool:
    """Tell whether the user has left it unsaid what this mechanism may do with a text that is too long."""
    settings = getattr(mechanism, "settings", None)
    return getattr(settings, "long_texts", None) == "whole"


def refuse_cuts(mechanism: object, texts: Sequence[str]) -> None:
    """Stop if this mechanism would lose any of these texts' words."""
    truncation = Truncation()
    truncation.forecast(mechanism, texts)
    truncation.refuse(len(texts))


def refuse_unchosen_cuts(mechanism: object, texts: Sequence[str]) -> None:
    """Stop before any rewriting if text would be lost, unless the user chose that."""
    if must_read_whole(mechanism):
        refuse_cuts(mechanism, texts)


class Truncating:
    """The base of a mechanism that reads only so many tokens of a text, and counts what it leaves out."""

    truncation: Truncation
    settings: Any

    @cached_property
    def _tokenizer(self) -> Any:
        """Load the model's tokenizer alone, so that a forecast needs none of its weights."""
        from dpsize_lib.neural.models import load_tokenizer

        return load_tokenizer(self.settings.model, self.settings.revision)

    def count_tokens(self, text: str) -> int:
        """Count the text's tokens. What looks like one of the model's markers counts as ordinary text."""
        encoded = self._tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False)
        return len(encoded.input_ids)
