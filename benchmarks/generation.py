"""DP-Prompt and DP-BART beside `generate`, which is given the same weights and the same distribution."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from timing import Result, corpus, seconds
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.modeling_outputs import BaseModelOutput

from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.models.dp_bart import DPBart, DPBartSettings
from dpsize_lib.mechanisms.models.dp_prompt import DPPrompt, DPPromptSettings
from dpsize_lib.neural.models import resolve_device

TEXTS, SINGLY, BATCH, ROUNDS = 128, 12, 128, 2
_PLAIN = {"num_beams": 1, "no_repeat_ngram_size": 0, "early_stopping": False}


def _load(name: str) -> tuple[Any, Any]:
    model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    return model.to(resolve_device("auto")).eval(), AutoTokenizer.from_pretrained(name)


def _rates(mechanism: Mechanism, *baselines: tuple[Any, int]) -> np.ndarray:
    """Texts per second of ours and of each baseline, which take turns on fresh texts after a warm-up."""
    texts, rng = corpus()["text"].tolist(), np.random.default_rng(0)
    contenders, spent = [(lambda some: mechanism.rewrite(some, rng), TEXTS), *baselines], []
    torch.manual_seed(0)
    for turn in range(ROUNDS + 1):
        some = texts[turn * TEXTS :]
        spent.append(
            [seconds(partial(work, some[: count if turn else count // 2])) for work, count in contenders]
        )
    return ROUNDS * np.array([count for _, count in contenders]) / np.sum(spent[1:], axis=0)


def _prompt() -> Iterator[Result]:
    settings = DPPromptSettings(model="google/flan-t5-small", max_new_tokens=64, batch_size=BATCH)
    mechanism, (model, tokenizer) = DPPrompt(settings, 28), _load(settings.model)

    def bound(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        return (logits - logits.amax(dim=1, keepdim=True)).clamp(*settings.bounds)

    def generate(texts: list[str], size: int) -> None:
        prompts = sorted((settings.prompt.replace("{text}", text) for text in texts), key=len)
        for start in range(0, len(prompts), size):
            batch = tokenizer(prompts[start : start + size], padding=True, return_tensors="pt").to(
                model.device
            )
            options = {"do_sample": True, "top_k": 0, "temperature": mechanism.sampler.temperature}
            written = model.generate(**batch, **options, logits_processor=[bound], max_new_tokens=64)
            tokenizer.batch_decode(written, skip_special_tokens=True)

    ours, singly, batched = _rates(
        mechanism, (lambda texts: generate(texts, 1), SINGLY), (lambda texts: generate(texts, 64), TEXTS)
    )
    yield Result("DP-Prompt", "generate, one text at a time", ours / singly, 12, f"{ours:.1f} texts/s")
    yield Result("DP-Prompt", "generate, batched", ours / batched, 1.8, f"against {batched:.1f} texts/s")


def _bart() -> Iterator[Result]:
    settings = DPBartSettings(batch_size=BATCH)
    mechanism, (model, tokenizer), length = DPBart(settings, 1500), _load(settings.model), settings.max_length

    @torch.inference_mode()
    def generate(texts: list[str]) -> None:
        for text in texts:
            batch = tokenizer(
                text, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
            )
            states = model.get_encoder()(**batch.to(model.device)).last_hidden_state.clamp(*settings.clip)
            noisy = BaseModelOutput(last_hidden_state=states + mechanism.sigma * torch.randn_like(states))
            written = model.generate(encoder_outputs=noisy, max_new_tokens=length - 1, **_PLAIN)
            tokenizer.batch_decode(written, skip_special_tokens=True)

    ours, singly = _rates(mechanism, (generate, SINGLY))
    yield Result("DP-BART", "generate, one text at a time", ours / singly, 10, f"{ours:.1f} texts/s")


def measure() -> Iterator[Result]:
    yield from _prompt()
    yield from _bart()
