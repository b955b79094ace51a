"""A sequence-to-sequence model that is fine-tuned to turn rewrites back into their originals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, GenerationConfig

from dpsize_lib.neural.batches import Batcher
from dpsize_lib.neural.models import load_tokenizer, loading, require_finite, resolve_device
from dpsize_lib.runtime.progress import Progress

if TYPE_CHECKING:
    from dpsize_lib.attacks.reconstruction import InverterSettings


def invert(
    asked: Sequence[str],
    texts: Sequence[str],
    rewrites: Sequence[str],
    settings: "InverterSettings",
    device: str,
) -> list[str]:
    place, rng = resolve_device(device), np.random.default_rng(0)
    torch.manual_seed(0)
    with loading(settings.model):
        model = AutoModelForSeq2SeqLM.from_pretrained(
            settings.model, revision=settings.revision, dtype=torch.float32
        )
    tokenizer = load_tokenizer(settings.model, settings.revision)

    def encoded(side: Sequence[str], rows: Sequence[int] | np.ndarray) -> Any:
        some = [side[row] for row in rows]
        return tokenizer(
            some, padding=True, truncation=True, max_length=settings.max_tokens, return_tensors="pt"
        ).to(place)

    model.to(place).train()
    optimizer = torch.optim.AdamW(model.parameters(), settings.learning_rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, settings.steps)
    for _ in Progress(settings.steps, "steps").track(range(settings.steps)):
        rows = rng.integers(len(texts), size=settings.batch_size)
        given, wanted = encoded(rewrites, rows), encoded(texts, rows)
        labels = wanted["input_ids"].masked_fill(wanted["attention_mask"] == 0, -100)
        loss = model(input_ids=given["input_ids"], attention_mask=given["attention_mask"], labels=labels).loss
        require_finite(loss.detach(), settings.model)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()

    # Greedy, and without the bans on repeats or short outputs that a checkpoint may bring.
    markers = ("decoder_start_token_id", "eos_token_id", "pad_token_id")
    model.eval().generation_config = GenerationConfig(
        max_new_tokens=settings.max_tokens, **{name: getattr(model.config, name) for name in markers}
    )

    def write(rows: list[int]) -> list[str]:
        given = encoded(asked, rows)
        written = model.generate(input_ids=given["input_ids"], attention_mask=given["attention_mask"])
        return tokenizer.batch_decode(written, skip_special_tokens=True)

    return Batcher(4 * settings.batch_size).map(write, list(map(len, asked)))
