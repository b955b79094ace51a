"""Embedding beside the machine's matmul rate, and in 8 bits beside sentence-transformers."""

from collections.abc import Iterator
from functools import partial

import torch
from sentence_transformers import SentenceTransformer
from timing import Result, authored, medians

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.neural.encoder import Encoder
from dpsize_lib.neural.kernels import products

TEXTS, SIDE = 1024, 4096


def measure() -> Iterator[Result]:
    texts, square = authored(TEXTS)["tweet"].tolist(), torch.randn(SIDE, SIDE)
    exact, fast = (Encoder(EncoderSettings(fast=fast), "cpu") for fast in (False, True))
    library = SentenceTransformer(EncoderSettings().model, device="cpu")
    shape = library.transformers_model.config
    width, lengths = shape.hidden_size, list(map(len, library.tokenizer(texts)["input_ids"]))
    per_token = 4 * width**2 + 2 * width * shape.intermediate_size
    operations = 2 * shape.num_hidden_layers * sum(n * per_token + 2 * n**2 * width for n in lengths)

    product, ours, in_8_bits = medians(
        lambda: products(square, square), lambda: exact(texts), lambda: fast(texts)
    )
    rate = 2 * SIDE**3 / product
    detail = f"{TEXTS / ours:.0f} texts/s, at a matmul rate of {rate / 1e9:.0f} GFLOP/s"
    yield Result("Embedding", "the machine's matmul rate", operations / ours / rate, 0.8, detail)
    theirs = medians(*(partial(library.encode, texts, batch_size=size) for size in (16, 32, 64)), rounds=1)
    detail = f"{TEXTS / in_8_bits:.0f} texts/s, cosine {(fast(texts) * exact(texts)).sum(axis=1).mean():.3f}"
    yield Result(
        "Embedding, fast", "sentence-transformers at its best batch", min(theirs) / in_8_bits, 2.2, detail
    )
