"""The encoder's quick paths against sentence-transformers."""

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.neural.encoder import Encoder
from dpsize_lib.neural.kernels import _has_onednn
from dpsize_lib.store import shared_vectors

pytestmark = pytest.mark.skipif(not _has_onednn(), reason="needs an x86 processor")


def test_packed_vectors_are_the_librarys_and_those_in_8_bits_are_close(sotu):
    texts = [*sotu["text"][:60], "", " ".join(sotu["text"][:30])]
    library_vectors = SentenceTransformer(EncoderSettings().model, device="cpu").encode(texts)
    exact = Encoder(EncoderSettings(fast=False), "cpu")
    fast = Encoder(EncoderSettings(fast=True), "cpu")
    assert exact._packed
    np.testing.assert_allclose(exact(texts), library_vectors, atol=2e-6)
    assert exact.was_cut.tolist() == [False] * 61 + [True]
    cosines = (fast(texts) * library_vectors).sum(axis=1)
    assert 0.98 < cosines.min() <= cosines.max() < 0.99999


def test_a_model_that_pools_otherwise_keeps_its_own_vectors(models, tmp_path, caplog):
    model = SentenceTransformer(models.bert, device="cpu").float()
    model[1] = type(model[1])(model.get_embedding_dimension(), "cls")
    model.save(str(tmp_path))
    texts = ["we met", "the war"]
    vectors = Encoder(EncoderSettings(model=str(tmp_path), fast=True), "cpu")(texts)
    np.testing.assert_allclose(vectors, model.encode(texts, normalize_embeddings=True), atol=1e-5)
    assert "'fast' does not apply" in caplog.text


@pytest.mark.parametrize("fast", [False, True])
def test_shared_vectors_are_those_that_each_job_would_have_computed(sotu, tmp_path, monkeypatch, fast):
    texts = [*sotu["text"][:60], "a", "Yes.", " ".join(sotu["text"][:30])]
    unshared = Encoder(EncoderSettings(fast=fast), "cpu").whole(texts)
    monkeypatch.setattr(shared_vectors, "_results", tmp_path)
    first = Encoder(EncoderSettings(fast=fast, batch_size=8), "cpu")
    if not first._ignores_batch:
        pytest.skip("on this processor a batch shapes the rounding")
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    first.whole(texts[::2])
    assert torch.get_num_threads() == 2
    torch.set_num_threads(threads)
    first.whole(texts[1::2])

    second = Encoder(EncoderSettings(fast=fast), "cpu")
    monkeypatch.setattr(second, "_compute", None)
    np.testing.assert_array_equal(second.whole([text.upper() for text in texts[:-1]]), unshared[:-1])
    np.testing.assert_array_equal(second.whole(texts), unshared)
    assert not any(b"Yes." in path.read_bytes() for path in tmp_path.rglob("*.txt"))


def test_eight_bits_round_each_value_to_the_nearest_step_of_its_own_row():
    from dpsize_lib.neural.eight_bits import _quantize

    rng = np.random.default_rng(0)
    values = (rng.normal(size=(50, 37)) + rng.normal(scale=4, size=(50, 1))).astype(np.float32)
    values[0] = -0.0
    quantized, leasts, steps = _quantize(values)
    np.testing.assert_array_equal(leasts, values.min(axis=1))
    assert (quantized[1:].max(axis=1) == 254).all()
    assert (abs(leasts[:, None] + quantized * steps[:, None] - values) <= 0.501 * steps[:, None]).all()
