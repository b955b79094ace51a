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
    truncated: int = 0
    tokens: int = 0
    truncated_tokens: int = 0

    def add(self, text: str, tokens: int, limit: int) -> None:
        """`tokens` are those of the part that is read. The rest is taken to be as dense."""
        if len(text) > READ_CHARACTERS:
            limit, tokens = min(limit, tokens), max(tokens + 1, tokens * len(text) // READ_CHARACTERS)
        self.tokens += tokens
        self.truncated += tokens > limit
        self.truncated_tokens += max(0, tokens - limit)

    def token_ids(self, tokenizer: Any, texts: Sequence[str], limit: int, **options: Any) -> list[list[int]]:
        kept = []
        for text in texts:
            ids = tokenizer(
                text[:READ_CHARACTERS], add_special_tokens=False, verbose=False, **options
            ).input_ids
            self.add(text, len(ids), limit)
            kept.append(ids[:limit])
        return kept

    def counts(self) -> dict[str, int]:
        return asdict(self)

    def forecast(self, mechanism: object, texts: Iterable[str]) -> None:
        """Count what the mechanism would leave out of these texts."""
        if offers(mechanism, ReadsPart):
            for text in texts:
                self.add(text, mechanism.count_tokens(text[:READ_CHARACTERS]), mechanism.room())

    def warning(self, texts: int) -> str:
        """Describe a forecast for so many texts. The result is empty if all fit."""
        if not self.truncated:
            return ""
        return (
            f"{self.truncated:,} of {texts:,} texts are too long for these settings, which would drop "
            f"{self.truncated_tokens / max(1, self.tokens):.1%} of all tokens. Set 'long_texts' to 'split' "
            "to rewrite whole texts."
        )

    def refuse(self, texts: int) -> None:
        """Stop if this forecast loses any text."""
        if warning := self.warning(texts):
            raise DpsizeError(f"{warning} Or set it to 'cut', to rewrite only their start.")


def must_read_whole(mechanism: object) -> bool:
    """Tell whether the user has left it unsaid what this mechanism may do with a text that is too long."""
    settings = getattr(mechanism, "settings", None)
    return getattr(settings, "long_texts", None) == "whole"


def refuse_cuts(mechanism: object, texts: Sequence[str]) -> None:
    """Stop if this mechanism would lose any of these texts' words."""
    cut = Truncation()
    cut.forecast(mechanism, texts)
    cut.refuse(len(texts))


def refuse_unchosen_cuts(mechanism: object, texts: Sequence[str]) -> None:
    """Stop before any rewriting if text would be lost, unless the user chose that."""
    if must_read_whole(mechanism):
        refuse_cuts(mechanism, texts)


class Truncating:
    """A mechanism that keeps such counts."""

    cut: Truncation
    settings: Any

    @cached_property
    def _tokenizer(self) -> Any:
        """Without the model's weights."""
        from dpsize_lib.neural.models import load_tokenizer

        return load_tokenizer(self.settings.model, self.settings.revision)

    def count_tokens(self, text: str) -> int:
        encoded = self._tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False)
        return len(encoded.input_ids)

    @property
    def truncated(self) -> int:
        return self.cut.truncated

    @property
    def tokens(self) -> int:
        return self.cut.tokens

    @property
    def truncated_tokens(self) -> int:
        return self.cut.truncated_tokens
