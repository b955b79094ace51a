"""DP-Prompt and DP-BART beside `generate`, which is given the same weights and the same distribution."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from sample_texts import shuffled_speeches
from timing import Result, seconds_of, sized
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.modeling_outputs import BaseModelOutput

from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.models.dp_bart import DPBart, DPBartSettings
from dpsize_lib.mechanisms.models.dp_prompt import DPPrompt, DPPromptSettings
from dpsize_lib.neural.devices import resolve_device

TEXTS = 128
TEXTS_ONE_AT_A_TIME = sized(12, quick=6)
BATCH_SIZE = 128
ROUNDS = sized(2, quick=1)
MAX_NEW_TOKENS = 64
_GREEDY = {"num_beams": 1, "no_repeat_ngram_size": 0, "early_stopping": False}


class Contender(NamedTuple):
    """A way to rewrite texts, and how many it gets in each round."""

    rewrite: Callable[[list[str]], object]
    texts_per_round: int


def _load_model(name: str) -> Any:
    model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    return model.to(resolve_device("auto")).eval()


def _texts_per_second(mechanism: Mechanism, *baselines: Contender) -> list[float]:
    """Return the rate of the mechanism and of each baseline, which take turns on fresh texts."""
    texts = shuffled_speeches()["text"].tolist()
    rng = np.random.default_rng(0)
    contenders = [Contender(lambda batch: mechanism.rewrite(batch, rng), TEXTS), *baselines]
    torch.manual_seed(0)
    for contender in contenders:  # warms up
        contender.rewrite(texts[: contender.texts_per_round // 2])
    seconds = np.zeros(len(contenders))
    for turn in range(1, ROUNDS + 1):
        fresh_texts = texts[turn * TEXTS :]
        for number, contender in enumerate(contenders):
            batch = fresh_texts[: contender.texts_per_round]
            seconds[number] += seconds_of(partial(contender.rewrite, batch))
    counts = np.array([ROUNDS * contender.texts_per_round for contender in contenders])
    return (counts / seconds).tolist()


def _measure_dp_prompt() -> Iterator[Result]:
    settings = DPPromptSettings(
        model="google/flan-t5-small", max_new_tokens=MAX_NEW_TOKENS, batch_size=BATCH_SIZE
    )
    mechanism = DPPrompt(settings, 28)
    model = _load_model(settings.model)
    tokenizer = AutoTokenizer.from_pretrained(settings.model)

    def bound_logits(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        return (logits - logits.amax(dim=1, keepdim=True)).clamp(*settings.bounds)

    def generate(texts: list[str], batch_size: int) -> None:
        prompts = sorted((settings.prompt.replace("{text}", text) for text in texts), key=len)
        for start in range(0, len(prompts), batch_size):
            batch = tokenizer(prompts[start : start + batch_size], padding=True, return_tensors="pt")
            written = model.generate(
                **batch.to(model.device),
                do_sample=True,
                top_k=0,
                temperature=mechanism.sampler.temperature,
                logits_processor=[bound_logits],
                max_new_tokens=MAX_NEW_TOKENS,
            )
            tokenizer.batch_decode(written, skip_special_tokens=True)

    ours, singly, batched = _texts_per_second(
        mechanism,
        Contender(partial(generate, batch_size=1), TEXTS_ONE_AT_A_TIME),
        Contender(partial(generate, batch_size=64), TEXTS),
    )
    yield Result("DP-Prompt", "generate, one text at a time", ours / singly, 12, f"{ours:.1f} texts/s")
    yield Result("DP-Prompt", "generate, batched", ours / batched, 1.8, f"against {batched:.1f} texts/s")


def _measure_dp_bart() -> Iterator[Result]:
    settings = DPBartSettings(batch_size=BATCH_SIZE)
    mechanism = DPBart(settings, 1500)
    model = _load_model(settings.model)
    tokenizer = AutoTokenizer.from_pretrained(settings.model)
    length = settings.max_length

    @torch.inference_mode()
    def generate(texts: list[str]) -> None:
        for text in texts:
            batch = tokenizer(
                text, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
            )
            states = model.get_encoder()(**batch.to(model.device)).last_hidden_state.clamp(*settings.clip)
            noisy = BaseModelOutput(last_hidden_state=states + mechanism.sigma * torch.randn_like(states))
            written = model.generate(encoder_outputs=noisy, max_new_tokens=length - 1, **_GREEDY)
            tokenizer.batch_decode(written, skip_special_tokens=True)

    ours, singly = _texts_per_second(mechanism, Contender(generate, TEXTS_ONE_AT_A_TIME))
    yield Result("DP-BART", "generate, one text at a time", ours / singly, 10, f"{ours:.1f} texts/s")


def measure() -> Iterator[Result]:
    yield from _measure_dp_prompt()
    yield from _measure_dp_bart()
