"""`steer`'s writing beside transformers' batched `generate`, on the same model, prompts and bias."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from timing import Result, median_seconds, sized
from transformers import AutoModelForCausalLM, AutoTokenizer

from dpsize_lib.mechanisms.models.generation.steered import SentenceWriter
from dpsize_lib.mechanisms.synthesis.steer import SteerSettings


def measure() -> Iterator[Result]:
    settings = SteerSettings()
    prompts = [settings.prompt.replace("{words}", "oil, prices, market")] * settings.batch_size
    writer = SentenceWriter(settings, "cpu", settings.max_new_tokens)
    biases = np.zeros((len(prompts), len(writer.spellings)), np.float32)
    model: Any = AutoModelForCausalLM.from_pretrained(settings.model)
    tokenizer: Any = AutoTokenizer.from_pretrained(settings.model)

    def with_dpsize() -> None:
        writer.write(prompts, biases, biases[0] > 0, np.random.default_rng(0))

    def with_generate() -> None:
        model.generate(
            **tokenizer(prompts, return_tensors="pt"),
            do_sample=True,
            top_k=40,
            temperature=0.8,
            max_new_tokens=settings.max_new_tokens,
            logits_processor=[lambda _, logits: logits + torch.from_numpy(biases)],
        )

    ours, theirs = median_seconds(with_dpsize, with_generate, rounds=sized(2, quick=1))
    detail = f"{len(prompts) / ours:.1f} against {len(prompts) / theirs:.1f} texts a second"
    yield Result("steer", "batched generate", theirs / ours, 2, detail)
