"""`match` and `vote` on topics whose words are known."""

import numpy as np
import pytest
from synthesis import WordVectors, topic_rows

from dpsize_lib import Rewriter
from dpsize_lib.config import parse
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.catalogue import MechanismSettings

POOL = topic_rows(600, seed=1)


@pytest.fixture(params=["match", "vote"])
def create(request, tmp_path):
    POOL.to_csv(tmp_path / "pool.csv")

    def create_synthesizer(budget, **settings):
        entry = {"type": request.param, "pool": {"path": tmp_path / "pool.csv"}, **settings}
        return parse(MechanismSettings, entry).create_synthesizer(budget, "cpu", WordVectors())

    return create_synthesizer


def synthesize(synthesizer, corpus, rows):
    rng = np.random.default_rng(0)
    return synthesizer.write(synthesizer.measure(corpus, rng), rows, rng)


def test_texts_of_the_pool_get_their_true_labels_in_the_corpus_shares(create):
    written = synthesize(create(4), topic_rows(1500, shares=(3, 2, 1)), 300)
    true_labels = written["text"].map(POOL.set_index("text")["label"])
    assert (true_labels == written["label"]).mean() > 0.97
    assert written["text"].is_unique
    assert written["label"].value_counts().tolist() == pytest.approx([150, 100, 50], abs=10)


def test_a_corpus_without_labels_gets_the_texts_on_its_subject(create):
    written = synthesize(create(4), topic_rows(600, shares=(1, 0, 0)).assign(label=""), 100)
    assert (written["text"].map(POOL.set_index("text")["label"]) == "food").mean() > 0.97


def test_more_rows_than_the_pool_has_are_repeats_under_one_label(create):
    written = synthesize(create(4), topic_rows(600), 2500)
    assert len(written) == 2500
    assert written.groupby("text")["label"].nunique().max() == 1


def test_blocked_words_stay_out(create, tmp_path):
    (tmp_path / "blocked.txt").write_text("bread\n")
    written = synthesize(create(4, never_write=tmp_path / "blocked.txt"), topic_rows(600), None)
    assert len(written) >= 200
    assert not written["text"].str.contains("bread").any()


def test_a_pool_that_holds_the_corpus_is_refused(create):
    create(1).check_corpus(topic_rows(100)["text"], "the corpus")
    with pytest.raises(DpsizeError, match=r"pool\.path"):
        create(1).check_corpus(POOL["text"].head(20), "the corpus")


def test_each_text_is_embedded_once(create):
    synthesizer = create(4)
    for _ in range(2):
        synthesize(synthesizer, topic_rows(300), 50)
    assert synthesizer.vectors.embedded == 300 + len(POOL)


def test_a_synthesizer_rewrites_no_single_text():
    with pytest.raises(DpsizeError, match="writes a new corpus"):
        Rewriter("match", 1)
