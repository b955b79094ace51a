"""1-Diffractor, text in to text out."""

import re
import sys
from collections.abc import Iterator

import numpy as np
from sample_texts import shuffled_speeches
from timing import Result, median_seconds

from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.words.diffractor import DiffractorSettings

_PEER_TEXTS = 60
_TOKEN = re.compile(r"\w+|\S")


def _count_words(texts: list[str]) -> int:
    return sum(len(text.split()) for text in texts)


def _peer_words_per_second(texts: list[str]) -> float | None:
    """Return the rate of the package dp-diffractor, or None if it cannot be used here."""
    try:
        from diffractor import Diffractor, DiffractorConfig

        peer = Diffractor(DiffractorConfig(epsilon=1.0, verbose=False))
    except Exception as error:  # not installed, or its downloads failed
        print(f"dp-diffractor is not measured ({type(error).__name__}).", file=sys.stderr)
        return None
    with peer:
        [seconds] = median_seconds(lambda: peer.rewrite(texts))
    return _count_words(texts) / seconds


def measure() -> Iterator[Result]:
    texts = shuffled_speeches()["text"].tolist()
    mechanism = create_mechanism(DiffractorSettings(), 1)
    rng = np.random.default_rng(0)
    our_seconds, regex_seconds = median_seconds(
        lambda: mechanism.rewrite(texts, rng), lambda: list(map(_TOKEN.findall, texts)), rounds=7
    )
    our_rate = _count_words(texts) / our_seconds
    detail = f"{our_rate:,.0f} words/s"
    yield Result("1-Diffractor", "one regex pass", regex_seconds / our_seconds, 0.33, detail)

    peer_rate = _peer_words_per_second(texts[:_PEER_TEXTS])
    if peer_rate is not None:
        detail = f"against {peer_rate:,.0f} words/s"
        yield Result("1-Diffractor", "dp-diffractor, five lists", our_rate / peer_rate, 2000, detail)
