"""1-Diffractor, text in to text out."""

import re
import sys
from collections.abc import Iterator

import numpy as np
from timing import Result, corpus, medians

from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.words.diffractor import DiffractorSettings

_PEER_TEXTS = 60


def measure() -> Iterator[Result]:
    texts, rng = corpus()["text"].tolist(), np.random.default_rng(0)
    mechanism, pattern = create_mechanism(DiffractorSettings(), 1), re.compile(r"\w+|\S")
    words = sum(len(text.split()) for text in texts)
    ours, regex = medians(
        lambda: mechanism.rewrite(texts, rng), lambda: list(map(pattern.findall, texts)), rounds=7
    )
    yield Result("1-Diffractor", "one regex pass", regex / ours, 0.33, f"{words / ours:,.0f} words/s")
    try:
        from diffractor import Diffractor, DiffractorConfig

        peer = Diffractor(DiffractorConfig(epsilon=1.0, verbose=False))
    except Exception as error:  # not installed, or its downloads failed
        print(f"dp-diffractor is not measured ({type(error).__name__}).", file=sys.stderr)
        return
    with peer:
        [theirs] = medians(lambda: peer.rewrite(texts[:_PEER_TEXTS]))
    rate = sum(len(text.split()) for text in texts[:_PEER_TEXTS]) / theirs
    yield Result(
        "1-Diffractor", "dp-diffractor, five lists", words / ours / rate, 2000, f"against {rate:,.0f} words/s"
    )
