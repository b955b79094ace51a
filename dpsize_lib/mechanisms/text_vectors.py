"""Sentence embeddings for a synthesizer. A text that a study has embedded already is not embedded again."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dpsize_lib.config.study import EncoderSettings

if TYPE_CHECKING:
    from dpsize_lib.neural.encoder import Encoder


class TextVectors:
    """Gives each text a unit vector. The encoder is loaded only for a text that is not known yet."""

    def __init__(
        self, encoder: EncoderSettings | None = None, device: str = "auto", whole: bool = True
    ) -> None:
        """With `whole`, a long text is read in pieces. Otherwise only its start counts."""
        self._settings = encoder or EncoderSettings()
        self._device = device
        self._whole = whole
        self._known: dict[str, np.ndarray] = {}

    @cached_property
    def _encoder(self) -> "Encoder":
        from dpsize_lib.neural.encoder import Encoder

        return Encoder(self._settings, self._device)

    def remember(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        """Take these vectors for these texts."""
        self._known.update(zip(texts, vectors, strict=True))

    def embed_afresh(self, texts: Sequence[str]) -> np.ndarray:
        """Return the vectors of these texts as one batch, and neither look them up nor keep them."""
        return self._encoder.whole(texts) if self._whole else self._encoder(texts)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Return a vector for each of one or more texts."""
        unknown = [text for text in dict.fromkeys(texts) if text not in self._known]
        if unknown:
            self.remember(unknown, self.embed_afresh(unknown))
        return np.stack([self._known[text] for text in texts])
