"""Cutting texts to a model's token limit, and counting what is lost."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from dpsize_lib.limits import READ_CHARACTERS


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


class Truncating:
    """A mechanism that keeps such counts."""

    cut: Truncation

    @property
    def truncated(self) -> int:
        return self.cut.truncated

    @property
    def tokens(self) -> int:
        return self.cut.tokens

    @property
    def truncated_tokens(self) -> int:
        return self.cut.truncated_tokens
