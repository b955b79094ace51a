"""A sequence-to-sequence model that is fine-tuned to turn rewrites back into their originals."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, BatchEncoding, GenerationConfig

from dpsize_lib.attacks.methods.inverter_settings import InverterSettings
from dpsize_lib.neural.batches import Batcher
from dpsize_lib.neural.devices import resolve_device
from dpsize_lib.neural.hub import loading
from dpsize_lib.neural.models import load_tokenizer, require_finite
from dpsize_lib.runtime.progress import Progress

_NO_LABEL = -100
"""The label of a token that the loss ignores."""


class _Inverter:
    """A pretrained model with its tokenizer, on a device."""

    def __init__(self, settings: InverterSettings, device: str) -> None:
        self.settings = settings
        self.device = resolve_device(device)
        with loading(settings.model):
            self.model = AutoModelForSeq2SeqLM.from_pretrained(
                settings.model, revision=settings.revision, dtype=torch.float32
            )
        self.tokenizer = load_tokenizer(settings.model, settings.revision)
        self.model.to(self.device)

    def _encode(self, texts: Sequence[str], rows: Iterable[int]) -> BatchEncoding:
        """Return these rows of the texts as one padded batch on the device."""
        batch = [texts[row] for row in rows]
        encoded = self.tokenizer(
            batch, padding=True, truncation=True, max_length=self.settings.max_tokens, return_tensors="pt"
        )
        return encoded.to(self.device)

    def _loss(self, inputs: BatchEncoding, targets: BatchEncoding) -> torch.Tensor:
        labels = targets["input_ids"].masked_fill(targets["attention_mask"] == 0, _NO_LABEL)
        output = self.model(
            input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"], labels=labels
        )
        return output.loss

    def train(self, originals: Sequence[str], rewrites: Sequence[str]) -> None:
        """Fine-tune the model to write each original when it is given the rewrite."""
        settings = self.settings
        rng = np.random.default_rng(0)
        self.model.train()
        optimizer = torch.optim.AdamW(self.model.parameters(), settings.learning_rate)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, settings.steps)
        for _ in Progress(settings.steps, "steps").track(range(settings.steps)):
            rows = rng.integers(len(originals), size=settings.batch_size)
            loss = self._loss(self._encode(rewrites, rows), self._encode(originals, rows))
            require_finite(loss.detach(), settings.model)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()

    def guess_originals(self, rewrites: Sequence[str]) -> list[str]:
        """Decode greedily, and without the bans on repeats or short outputs that a checkpoint may bring."""
        self.model.eval()
        self.model.generation_config = GenerationConfig(
            max_new_tokens=self.settings.max_tokens,
            decoder_start_token_id=self.model.config.decoder_start_token_id,
            eos_token_id=self.model.config.eos_token_id,
            pad_token_id=self.model.config.pad_token_id,
        )

        def guess_batch(rows: list[int]) -> list[str]:
            inputs = self._encode(rewrites, rows)
            tokens = self.model.generate(
                input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"]
            )
            return self.tokenizer.batch_decode(tokens, skip_special_tokens=True)

        lengths = [len(rewrite) for rewrite in rewrites]
        return Batcher(4 * self.settings.batch_size).map(guess_batch, lengths)


def invert(
    rewrites: Sequence[str],
    known_originals: Sequence[str],
    known_rewrites: Sequence[str],
    settings: InverterSettings,
    device: str,
) -> list[str]:
    """Fine-tune a model on the known pairs, and return its guess at the original of each rewrite."""
    torch.manual_seed(0)
    inverter = _Inverter(settings, device)
    inverter.train(known_originals, known_rewrites)
    return inverter.guess_originals(rewrites)
