"""Embedding beside the machine's matmul rate, sentence-transformers, ONNX Runtime and OpenVINO."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from embedding_peers import Peer, peers
from sample_texts import tweets
from sentence_transformers import SentenceTransformer
from timing import Result, median_seconds, sized

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.neural.encoder import Encoder
from dpsize_lib.neural.kernels import products

TEXTS = sized(1024, quick=256)
MATRIX_SIDE = 2048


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


def _at_its_best(
    ways: Sequence[Callable[[list[str]], np.ndarray]], texts: list[str]
) -> Callable[[], np.ndarray]:
    """Try each way on a part of the texts, and return a function that embeds all by the quickest."""
    seconds = median_seconds(*(partial(embed, texts[: TEXTS // 2]) for embed in ways), rounds=1)
    return partial(ways[int(np.argmin(seconds))], texts)


def _compare(
    name: str, ours: Encoder, rivals: Sequence[Peer], texts: list[str], exact: np.ndarray
) -> Iterator[Result]:
    """Time our encoder in turns with each library's quickest way, and say how near each is to float32."""
    libraries = list(dict.fromkeys(peer.library for peer in rivals))
    runs = []
    for library in libraries:
        runs.append(_at_its_best([peer.embed for peer in rivals if peer.library == library], texts))
    our_seconds, *peer_seconds = median_seconds(partial(ours, texts), *runs)
    our_cosine = (ours(texts) * exact).sum(axis=1).mean()
    for library, run, seconds in zip(libraries, runs, peer_seconds, strict=True):
        cosine = (run() * exact).sum(axis=1).mean()
        detail = f"{TEXTS / our_seconds:.0f} texts/s, cosine {our_cosine:.3f} against {cosine:.3f}"
        target = 2.2 if library == "sentence-transformers" else 1
        yield Result(name, library, seconds / our_seconds, target, detail)


def measure() -> Iterator[Result]:
    texts = tweets(TEXTS)["tweet"].tolist()
    exact = Encoder(EncoderSettings(fast=False), "cpu")
    fast = Encoder(EncoderSettings(fast=True), "cpu")
    library = SentenceTransformer(EncoderSettings().model, device="cpu")

    square = torch.randn(MATRIX_SIDE, MATRIX_SIDE)
    matmul_seconds, exact_seconds = median_seconds(lambda: products(square, square), lambda: exact(texts))
    matmul_rate = 2 * MATRIX_SIDE**3 / matmul_seconds
    our_rate = count_operations(library, texts) / exact_seconds
    detail = f"of {matmul_rate / 1e9:.0f} GFLOP/s"
    yield Result("Embedding", "the machine's matmul rate", our_rate / matmul_rate, 0.8, detail)

    with TemporaryDirectory() as folder:
        rivals = list(peers(Path(folder), torch.get_num_threads()))
    vectors = exact(texts)
    yield from _compare("Embedding", exact, [peer for peer in rivals if peer.is_exact], texts, vectors)
    inexact = [peer for peer in rivals if not peer.is_exact]
    for size in (16, 32, 64):
        inexact.append(Peer("sentence-transformers", True, partial(library.encode, batch_size=size)))
    yield from _compare("Embedding, fast", fast, inexact, texts, vectors)
