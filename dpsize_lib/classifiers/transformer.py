"""Any Hugging Face encoder with a classification head."""

import gc
import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers
from transformers import AutoModelForSequenceClassification, set_seed

from dpsize_lib.config.classifiers import TransformerSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.neural.batches import Batcher
from dpsize_lib.neural.cutting import cut_into_pieces
from dpsize_lib.neural.models import (
    allow_padding,
    load_tokenizer,
    loading,
    resolve_device,
    resolved_revision,
    token_limit,
)
from dpsize_lib.runtime.progress import Progress

logger = logging.getLogger(__name__)


class TransformerClassifier:
    def __init__(self, settings: TransformerSettings, device: str = "auto") -> None:
        self.settings, self.device = settings, resolve_device(device)
        self.model: Any = None
        self.tokenizer: Any = None
        self.revision: str | None = None
        self.work: Path | None = None
        """Where training keeps its checkpoint."""

    def _load(self, name: str, revision: str | None, **head: Any) -> None:
        with loading(name):
            # float32 whatever the checkpoint holds: in half precision small updates are rounded away.
            self.model = AutoModelForSequenceClassification.from_pretrained(
                name, revision=revision, dtype=torch.float32, **head
            )
        self.tokenizer = load_tokenizer(name, revision)
        allow_padding(self.model, self.tokenizer)

    def _encode(self, texts: pd.DataFrame, spare: int = 0) -> Any:
        columns = (
            [text[:READ_CHARACTERS] for text in texts[name]] for name in texts.filter(["text", "text_pair"])
        )
        return self.tokenizer(*columns, truncation=True, max_length=self._limit() + spare)

    def _limit(self) -> int:
        return min(self.settings.max_length, token_limit(self.model, self.tokenizer))

    def _tokenize(self, texts: pd.DataFrame) -> list[dict[str, Any]]:
        encoded = self._encode(texts)
        # A tokenizer that adds no markers gives an empty text no token, and a batch of those has no shape.
        filler = {name: [0] for name in encoded} | {
            "input_ids": [self.tokenizer.pad_token_id],
            "attention_mask": [1],
        }
        rows = (dict(zip(encoded, row, strict=True)) for row in zip(*encoded.values(), strict=True))
        return [row if row["input_ids"] else filler for row in rows]

    def _windows(self, texts: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        """The rows that the model gets, and the row of `texts` behind each."""
        if self.settings.long_texts == "cut":
            return texts, np.arange(len(texts))
        room = (self._limit() - 4) // (1 + ("text_pair" in texts))

        def fits(piece: str) -> bool:
            return len(self.tokenizer.tokenize(piece, verbose=False)) <= room

        pieces = [[text] if fits(text) else cut_into_pieces(text, fits) for text in texts["text"]]
        rows = np.repeat(np.arange(len(texts)), list(map(len, pieces)))
        return texts.iloc[rows].assign(text=[piece for some in pieces for piece in some]), rows

    def count_cut(self, texts: pd.DataFrame) -> int:
        texts, rows = self._windows(texts)
        lengths = np.array(list(map(len, self._encode(texts, spare=1)["input_ids"])))
        return len(set(rows[(lengths > self._limit()) | (texts["text"].str.len() > READ_CHARACTERS)]))

    def fit(self, texts: pd.DataFrame, classes: np.ndarray, seed: int) -> None:
        """Out of memory, start again with each batch in two halves, whose gradients add up to the same."""
        begun = self.work.glob("splits-*/checkpoint.*") if self.work else ()
        splits = max((int(path.parent.name.removeprefix("splits-")) for path in begun), default=1)
        while True:
            if work := self.work and self.work / f"splits-{splits}":
                work.mkdir(exist_ok=True)
            try:
                return self._fit(texts, classes, seed, work, splits)
            except torch.OutOfMemoryError:
                splits *= 2
            logger.warning(f"The device ran out of memory; starting again with each batch in {splits} parts.")
            self.model = None
            gc.collect()
            torch.cuda.empty_cache()

    def _fit(
        self, texts: pd.DataFrame, classes: np.ndarray, seed: int, work: Path | None, splits: int
    ) -> None:
        from dpsize_lib.classifiers.fine_tuning import fine_tune  # Trainer takes seconds to import

        set_seed(seed)  # before loading, which draws the new head
        self._load(
            self.settings.model,
            self.settings.revision,
            num_labels=max(2, int(classes.max()) + 1),
            problem_type="single_label_classification",
            ignore_mismatched_sizes=True,
        )
        self.revision = resolved_revision(self.settings.model, self.settings.revision)
        texts, behind = self._windows(texts)
        rows = [
            {**row, "labels": int(code)}
            for row, code in zip(self._tokenize(texts), classes[behind], strict=True)
        ]
        fine_tune(self.model, self.tokenizer, rows, self.settings, seed, self.device, work, splits)

    def predict(self, texts: pd.DataFrame) -> np.ndarray:
        return self.scores(texts).argmax(axis=1)

    @torch.inference_mode()
    def scores(self, texts: pd.DataFrame) -> np.ndarray:
        self.model.to(self.device).eval()
        texts, behind = self._windows(texts)
        rows = self._tokenize(texts)
        progress = Progress(len(rows), "texts")

        def classify(chosen: list[int]) -> list[np.ndarray]:
            batch = self.tokenizer.pad([rows[row] for row in chosen], return_tensors="pt").to(self.device)
            logits = self.model(**batch).logits
            if not torch.isfinite(logits).all():
                raise DpsizeError(f"The classifier '{self.settings.model}' produced NaN or infinite scores.")
            progress.advance(len(chosen))
            return list(logits.float().cpu().numpy())

        lengths = [len(row["input_ids"]) for row in rows]
        scores = np.stack(Batcher(4 * self.settings.batch_size).map(classify, lengths))
        return pd.DataFrame(scores).groupby(behind).mean().to_numpy(copy=True)

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def load(self, folder: Path) -> None:
        self._load(str(folder), None)

    def provenance(self) -> dict[str, Any]:
        return {
            "model_revision": self.revision,
            "transformers": transformers.__version__,
            "whole_resume": True,
        }
