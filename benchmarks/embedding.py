"""Embedding beside the machine's matmul rate, and in 8 bits beside sentence-transformers."""

from collections.abc import Iterator
from functools import partial

import torch
from sample_texts import tweets
from sentence_transformers import SentenceTransformer
from timing import Result, median_seconds

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.neural.encoder import Encoder
from dpsize_lib.neural.kernels import products

TEXTS = 1024
MATRIX_SIDE = 4096


def count_operations(model: SentenceTransformer, texts: list[str]) -> int:
    """Return the additions and multiplications in the matrix products that embed the texts, unpadded."""
    shape = model.transformers_model.config
    width = shape.hidden_size
    weights_per_layer = 4 * width**2 + 2 * width * shape.intermediate_size
    products_per_layer = 0
    for tokens in model.tokenizer(texts)["input_ids"]:
        attention = 2 * len(tokens) ** 2 * width
        products_per_layer += len(tokens) * weights_per_layer + attention
    return 2 * shape.num_hidden_layers * products_per_layer


def measure() -> Iterator[Result]:
    texts = tweets(TEXTS)["tweet"].tolist()
    square = torch.randn(MATRIX_SIDE, MATRIX_SIDE)
    exact = Encoder(EncoderSettings(fast=False), "cpu")
    fast = Encoder(EncoderSettings(fast=True), "cpu")
    peer = SentenceTransformer(EncoderSettings().model, device="cpu")

    matmul_seconds, exact_seconds, fast_seconds = median_seconds(
        lambda: products(square, square), lambda: exact(texts), lambda: fast(texts)
    )
    matmul_rate = 2 * MATRIX_SIDE**3 / matmul_seconds
    our_rate = count_operations(peer, texts) / exact_seconds
    detail = f"{TEXTS / exact_seconds:.0f} texts/s, at a matmul rate of {matmul_rate / 1e9:.0f} GFLOP/s"
    yield Result("Embedding", "the machine's matmul rate", our_rate / matmul_rate, 0.8, detail)

    peer_runs = [partial(peer.encode, texts, batch_size=size) for size in (16, 32, 64)]
    speedup = min(median_seconds(*peer_runs, rounds=1)) / fast_seconds
    cosine = (fast(texts) * exact(texts)).sum(axis=1).mean()
    detail = f"{TEXTS / fast_seconds:.0f} texts/s, cosine {cosine:.3f}"
    yield Result("Embedding, fast", "sentence-transformers at its best batch", speedup, 2.2, detail)
