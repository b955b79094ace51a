"""Any Hugging Face encoder with a classification head."""

import gc
import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
import transformers
from transformers import AutoModelForSequenceClassification, BatchEncoding, set_seed

from dpsize_lib.config.classifiers import TransformerSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.neural.batches import Batcher
from dpsize_lib.neural.cutting import cut_into_pieces
from dpsize_lib.neural.devices import resolve_device
from dpsize_lib.neural.hub import loading, resolved_revision
from dpsize_lib.neural.models import allow_padding, load_tokenizer, token_limit
from dpsize_lib.runtime.progress import Progress

logger = logging.getLogger(__name__)
_MARKER_TOKENS = 4
"""A tokenizer adds at most so many tokens of its own to a text or a pair."""


class _Windows(NamedTuple):
    """The rows that the model gets, in which a long text may stand as several pieces."""

    texts: pd.DataFrame
    source_rows: np.ndarray
    """For each of these rows, the position of the row that it was cut from."""


class TransformerClassifier:
    """A classifier that fine-tunes a pretrained model. The model is loaded by `fit` or by `load`."""

    def __init__(self, settings: TransformerSettings, device: str = "auto") -> None:
        self.settings = settings
        self.device = resolve_device(device)
        self.model: Any = None
        self.tokenizer: Any = None
        self.revision: str | None = None
        self.work: Path | None = None
        """The folder in which training keeps its checkpoint."""

    def _load_model(self, name: str, revision: str | None, **head_options: Any) -> None:
        """Load a model and its tokenizer, from the Hub or from a folder."""
        with loading(name):
            # Whatever the checkpoint holds, take float32. In half precision small updates are rounded away.
            self.model = AutoModelForSequenceClassification.from_pretrained(
                name, revision=revision, dtype=torch.float32, **head_options
            )
        self.tokenizer = load_tokenizer(name, revision)
        allow_padding(self.model, self.tokenizer)

    def _token_limit(self) -> int:
        """Return the most tokens of a text or pair that both the settings and the model allow."""
        return min(self.settings.max_length, token_limit(self.model, self.tokenizer))

    def _encode(self, texts: pd.DataFrame, max_tokens: int) -> BatchEncoding:
        """Return the tokenizer's encoding of each text or pair, cut to `max_tokens`."""
        columns = []
        for name in texts.filter(["text", "text_pair"]):
            columns.append([text[:READ_CHARACTERS] for text in texts[name]])
        return self.tokenizer(*columns, truncation=True, max_length=max_tokens)

    def _tokenize(self, texts: pd.DataFrame) -> list[dict[str, Any]]:
        """Return the model's inputs for each row, without padding."""
        encoding = self._encode(texts, self._token_limit())
        # A tokenizer that adds no markers gives an empty text no token, and a batch of those has no shape.
        filler = {name: [0] for name in encoding}
        filler["input_ids"] = [self.tokenizer.pad_token_id]
        filler["attention_mask"] = [1]
        rows = []
        for values in zip(*encoding.values(), strict=True):
            row = dict(zip(encoding, values, strict=True))
            rows.append(row if row["input_ids"] else filler)
        return rows

    def _windows(self, texts: pd.DataFrame) -> _Windows:
        """Split each text that is too long into pieces that fit, unless the settings say to cut it off."""
        if self.settings.long_texts == "cut":
            return _Windows(texts, np.arange(len(texts)))
        room = self._token_limit() - _MARKER_TOKENS
        if "text_pair" in texts:
            room //= 2

        def fits(piece: str) -> bool:
            return len(self.tokenizer.tokenize(piece, verbose=False)) <= room

        all_pieces: list[str] = []
        piece_counts = []
        for text in texts["text"]:
            pieces = [text] if fits(text) else cut_into_pieces(text, fits)
            all_pieces.extend(pieces)
            piece_counts.append(len(pieces))
        source_rows = np.repeat(np.arange(len(texts)), piece_counts)
        return _Windows(texts.iloc[source_rows].assign(text=all_pieces), source_rows)

    def count_cut(self, texts: pd.DataFrame) -> int:
        """Return how many rows the model reads only in part, even after splitting."""
        windows = self._windows(texts)
        limit = self._token_limit()
        encoding = self._encode(windows.texts, limit + 1)  # One more token shows that a text goes on.
        lengths = np.array([len(token_ids) for token_ids in encoding["input_ids"]])
        is_cut = (lengths > limit) | (windows.texts["text"].str.len() > READ_CHARACTERS)
        return len(set(windows.source_rows[is_cut]))

    def _splits_to_resume_with(self) -> int:
        """Return the most parts into which an attempt that left a checkpoint had split its batches."""
        splits = 1
        if self.work:
            for checkpoint in self.work.glob("splits-*/checkpoint.*"):
                splits = max(splits, int(checkpoint.parent.name.removeprefix("splits-")))
        return splits

    def fit(self, texts: pd.DataFrame, classes: np.ndarray, seed: int) -> None:
        """Fine-tune the model.

        If memory runs out, start again with each batch in two halves, whose gradients add up to the same.
        """
        splits = self._splits_to_resume_with()
        while True:
            try:
                self._fit_with_splits(texts, classes, seed, splits)
                return
            except torch.OutOfMemoryError:
                splits *= 2
            # Memory is freed out here, since the exception holds on to the tensors while it is handled.
            logger.warning(f"The device ran out of memory; starting again with each batch in {splits} parts.")
            self.model = None
            gc.collect()
            torch.cuda.empty_cache()

    def _fit_with_splits(self, texts: pd.DataFrame, classes: np.ndarray, seed: int, splits: int) -> None:
        """Load the pretrained model, and train it with each batch in so many parts."""
        from dpsize_lib.classifiers.fine_tuning import fine_tune  # Trainer takes seconds to import.

        work = None
        if self.work:
            work = self.work / f"splits-{splits}"
            work.mkdir(exist_ok=True)
        set_seed(seed)  # This comes before loading, which draws the weights of the new head.
        self._load_model(
            self.settings.model,
            self.settings.revision,
            num_labels=max(2, int(classes.max()) + 1),
            problem_type="single_label_classification",
            ignore_mismatched_sizes=True,
        )
        self.revision = resolved_revision(self.settings.model, self.settings.revision)
        windows = self._windows(texts)
        rows = []
        for inputs, code in zip(self._tokenize(windows.texts), classes[windows.source_rows], strict=True):
            rows.append({**inputs, "labels": int(code)})
        fine_tune(self.model, self.tokenizer, rows, self.settings, seed, self.device, work, splits)

    def predict(self, texts: pd.DataFrame) -> np.ndarray:
        return self.scores(texts).argmax(axis=1)

    @torch.inference_mode()
    def scores(self, texts: pd.DataFrame) -> np.ndarray:
        """Return the logits for each text and class. A text that is split gets the mean over its pieces."""
        self.model.to(self.device).eval()
        windows = self._windows(texts)
        rows = self._tokenize(windows.texts)
        progress = Progress(len(rows), "texts")

        def score_batch(positions: list[int]) -> list[np.ndarray]:
            batch = self.tokenizer.pad([rows[position] for position in positions], return_tensors="pt")
            logits = self.model(**batch.to(self.device)).logits
            if not torch.isfinite(logits).all():
                raise DpsizeError(f"The classifier '{self.settings.model}' produced NaN or infinite scores.")
            progress.advance(len(positions))
            return list(logits.float().cpu().numpy())

        lengths = [len(row["input_ids"]) for row in rows]
        batcher = Batcher(4 * self.settings.batch_size)
        window_scores = np.stack(batcher.map(score_batch, lengths))
        return pd.DataFrame(window_scores).groupby(windows.source_rows).mean().to_numpy(copy=True)

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def load(self, folder: Path) -> None:
        self._load_model(str(folder), revision=None)

    def provenance(self) -> dict[str, Any]:
        """Return the versions, and the mark that a resumed training has restored every weight."""
        return {
            "model_revision": self.revision,
            "transformers": transformers.__version__,
            "whole_resume": True,
        }
