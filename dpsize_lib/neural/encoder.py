"""A sentence encoder: one unit vector per text."""

from collections.abc import Sequence

import numpy as np
import torch

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.neural.batches import Batcher
from dpsize_lib.neural.kernels import accelerate
from dpsize_lib.neural.models import allow_padding, loading, resolve_device, resolved_revision, token_limit


class Encoder:
    def __init__(self, settings: EncoderSettings, device: str) -> None:
        from sentence_transformers import SentenceTransformer

        self.name, self.batcher = settings.model, Batcher(settings.batch_size)
        with loading(self.name):
            place = str(resolve_device(device))
            self.model = SentenceTransformer(self.name, revision=settings.revision, device=place).float()
        if (inner := self.model.transformers_model) is not None:
            allow_padding(inner, self.model.tokenizer)
            self.model.max_seq_length = min(
                self.model.max_seq_length, token_limit(inner, self.model.tokenizer)
            )
        accelerate(self.model)
        self.revision = resolved_revision(self.name, settings.revision)
        self.was_cut = np.empty(0, dtype=bool)
        """For each text of the last call."""

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        self.was_cut = np.array([len(text) > READ_CHARACTERS for text in texts])
        texts = [text[:READ_CHARACTERS] for text in texts]

        def encode(rows: list[int]) -> Sequence[np.ndarray]:
            batch = [texts[row] for row in rows]
            return self.model.encode(
                batch, batch_size=len(batch), normalize_embeddings=True, show_progress_bar=False
            )

        # Batches of equally many tokens need no padding; characters are a poor guide to that in rewrites.
        lengths = list(map(len, texts))
        if callable(tokenizer := getattr(self.model, "tokenizer", None)):
            limit = self.model.max_seq_length or tokenizer.model_max_length
            counted = np.array([len(ids) for ids in tokenizer(texts, verbose=False)["input_ids"]])
            self.was_cut |= counted > limit
            lengths = [min(count, limit) for count in counted.tolist()]
        with torch.inference_mode():
            vectors = np.stack(self.batcher.map(encode, lengths))
        if not np.isfinite(vectors).all():
            raise DpsizeError(f"The encoder '{self.name}' produced NaN or infinite values.")
        return vectors
