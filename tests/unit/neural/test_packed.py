"""The encoder's quick paths against sentence-transformers."""

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.neural.encoder import Encoder
from dpsize_lib.neural.kernels import _has_onednn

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
