"""Metered decoding beside DP-Prompt, in tokens written per second."""

import time
from collections.abc import Iterator

from sample_texts import shuffled_speeches
from timing import Result
from transformers import AutoTokenizer

from dpsize_lib import Rewriter

MODEL = "google/flan-t5-small"
TEXTS = 128


def _tokens_per_second(mechanism: str, budget: float, texts: list[str]) -> float:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    rewriter = Rewriter(mechanism, budget, model=MODEL, max_new_tokens=48, long_texts="cut", seed=0)
    rewriter(texts)  # warms up
    start = time.perf_counter()
    tokenized = tokenizer(rewriter(texts))["input_ids"]
    seconds = time.perf_counter() - start
    return sum(len(tokens) for tokens in tokenized) / seconds


def measure() -> Iterator[Result]:
    texts = shuffled_speeches()["text"].head(TEXTS).tolist()
    metered = _tokens_per_second("metered", 100, texts)
    dp_prompt = _tokens_per_second("dp_prompt", 26, texts)
    detail = f"{metered:.0f} tokens/s"
    yield Result("Metered decoding", "DP-Prompt, per token", metered / dp_prompt, 0.5, detail)
