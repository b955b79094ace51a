"""Metered decoding beside DP-Prompt, in tokens written per second."""

from collections.abc import Iterator
from functools import partial

from timing import Result, corpus, medians
from transformers import AutoTokenizer

from dpsize_lib import Rewriter

MODEL, TEXTS = "google/flan-t5-small", 128


def measure() -> Iterator[Result]:
    texts, tokenizer = corpus()["text"].head(TEXTS).tolist(), AutoTokenizer.from_pretrained(MODEL)

    def rewrite(rewriter: Rewriter) -> None:
        tokens[rewriter].append(sum(map(len, tokenizer(rewriter(texts))["input_ids"])))

    both = [
        Rewriter(*one, model=MODEL, max_new_tokens=48, long_texts="cut", seed=0)
        for one in (("metered", 100), ("dp_prompt", 26))
    ]
    tokens: dict[Rewriter, list[int]] = {one: [] for one in both}
    times = medians(*(partial(rewrite, one) for one in both), rounds=1)
    ours, theirs = (tokens[one][-1] / spent for one, spent in zip(both, times, strict=True))
    yield Result("Metered decoding", "DP-Prompt, per token", ours / theirs, 0.5, f"{ours:.0f} tokens/s")
