"""Selection from a pool of public texts."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from checks import follows
from sentence_transformers import SentenceTransformer

from dpsize_lib import Rewriter
from dpsize_lib.cli import main
from dpsize_lib.errors import DpsizeError
from dpsize_lib.neural.encoder import Encoder
from dpsize_lib.store import shared_vectors

TEXT = "we must work for peace in the world"


@pytest.fixture
def pool(tmp_path, sotu):
    """Return a file with 30 distinct texts, of which two stand twice."""
    pd.concat([sotu.head(30), sotu.head(2)]).to_csv(tmp_path / "pool.csv")
    return tmp_path / "pool.csv"


def test_answers_and_their_likelihood_follow_the_weights(models, pool, sotu):
    texts = sotu["text"].head(30).tolist()
    vectors = SentenceTransformer(models.bert).float().encode([TEXT, *texts], normalize_embeddings=True)
    ranks = np.argsort(np.argsort(-vectors[1:] @ vectors[0]))
    weights = np.where(ranks < 4, math.exp(2), 1)
    rewriter = Rewriter("select", 2, seed=0, model=models.bert, pool_path=pool, favoured=4)
    seen = Counter(rewriter([TEXT] * 30_000))
    assert set(seen) == set(texts)
    assert follows([seen[text] for text in texts], weights)
    stated = np.exp(rewriter.mechanism.log_likelihood([TEXT] * 31, [*texts, TEXT]))
    assert stated == pytest.approx([*weights / weights.sum(), 0])


def test_the_jobs_of_a_run_embed_each_text_once_and_rewrite_as_they_would_alone(
    models, pool, sotu, tmp_path, monkeypatch
):
    def rewrite(epsilon, texts, **settings):
        return Rewriter("select", epsilon, seed=0, model=models.bert, pool_path=pool, **settings)(texts)

    def counting(encoder, reading, rows):
        embedded.extend(reading.texts[row] for row in rows)
        return compute(encoder, reading, rows)

    texts = sotu["text"].tail(20).tolist()
    jobs = [(3, texts), (8, texts), (8, texts[::-1])]
    alone = [rewrite(*job) for job in jobs]
    embedded, compute = [], Encoder._compute
    monkeypatch.setattr(Encoder, "_compute", counting)
    monkeypatch.setattr(shared_vectors, "_results", tmp_path)
    assert [rewrite(*job) for job in jobs] == alone
    assert sorted(embedded) == sorted([*texts, *sotu["text"].head(30)])
    rewrite(3, texts, batch_size=1)
    assert len(embedded) == 2 * 50


@pytest.mark.parametrize("epsilon", [1e-9, 0.7, 8, 1e6])
def test_the_ratio_of_the_weights_is_within_the_budget(pool, epsilon):
    mechanism = Rewriter("select", epsilon, pool={"path": pool}).mechanism
    assert mechanism.guarantee().epsilon_per_document == epsilon
    loss = math.log1p((mechanism.heavy - mechanism.light) / mechanism.light)
    assert 0.99 * min(epsilon, 38) < loss <= epsilon
    assert mechanism.total < 2**63


def test_a_pool_that_shares_one_text_is_refused(models, pool, sotu, tmp_path):
    texts = [*sotu["text"].tail(3000), sotu["text"][7].upper() + "!"]
    with pytest.raises(DpsizeError, match=r"shares texts with the input \(1\)"):
        Rewriter("select", 8, model=models.bert, pool_path=pool, pool_size=2)(texts)
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "in.csv")
    files = [str(tmp_path / name) for name in ("in.csv", "out.csv")]
    with pytest.raises(SystemExit, match="pool shares texts"):
        main(["rewrite", *files, "--mechanism", "select", "--epsilon", "8", "--set", f"pool_path={pool}"])
    assert not (tmp_path / "out.csv").exists()


def test_the_bundled_pool_is_apart_from_the_bundled_corpus(sotu):
    mechanism = Rewriter("select", 8).mechanism
    mechanism.check_corpus(sotu["text"], "sotu")
    with pytest.raises(DpsizeError, match="pool shares texts"):
        mechanism.check_corpus(mechanism.pool[-1:], "sotu")


def test_a_pool_too_small_to_choose_from_is_refused(pool):
    with pytest.raises(DpsizeError, match="more than 30 distinct texts"):
        Rewriter("select", 8, pool_path=pool, favoured=30)
