"""`steer` with small random models, whose only sense comes from the steering."""

import re

import numpy as np
import pytest
import tiny_models
from synthesis import TOPICS, WordVectors, topic_rows

from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.models.generation.steered import SentenceWriter
from dpsize_lib.mechanisms.synthesis.steer import SteerSettings
from dpsize_lib.mechanisms.synthesis.word_guide import Vocabulary


@pytest.fixture(scope="module")
def writers(tmp_path_factory, sotu):
    return tiny_models.cased_writers(
        tmp_path_factory.mktemp("writers"), [*sotu["text"][:300], *topic_rows(300)["text"]]
    )


def steered(model, rows=60, work=None, **settings):
    settings = SteerSettings(model=model, max_new_tokens=16, batch_size=32, **settings)
    synthesizer = settings.create_synthesizer(4, "cpu", WordVectors())
    synthesizer.work = work
    rng = np.random.default_rng(0)
    return synthesizer.write(synthesizer.measure(topic_rows(900), rng), rows, rng)


@pytest.mark.parametrize("kind", ["gpt", "chat"])
def test_it_writes_whole_sentences_with_the_words_of_each_label(writers, kind):
    written = steered(writers[kind])
    assert len(written) == written["text"].nunique() == 60
    assert all(re.fullmatch(r"[A-Z][\w ,.!?'-]+[.!?]", text) for text in written["text"])
    for label, texts in written.groupby("label")["text"]:
        words = plain_words(" ".join(texts))
        counts = {topic: sum(word in topic_words for word in words) for topic, topic_words in TOPICS.items()}
        assert counts[label] > 0.8 * sum(counts.values()) > 10


def test_it_goes_on_after_a_kill_to_the_same_rows(writers, tmp_path, monkeypatch):
    batches = []
    write = SentenceWriter.write

    def dying_once(*arguments):
        batches.append(1)
        if len(batches) == 3:
            raise KeyboardInterrupt
        return write(*arguments)

    monkeypatch.setattr(SentenceWriter, "write", dying_once)
    with pytest.raises(KeyboardInterrupt):
        steered(writers["gpt"], work=tmp_path)
    resumed = steered(writers["gpt"], work=tmp_path)
    batches_with_kill = len(batches)
    assert resumed.equals(steered(writers["gpt"]))
    assert batches_with_kill == len(batches) - batches_with_kill + 1


def test_a_draft_with_a_blocked_word_is_dropped(writers, tmp_path):
    (tmp_path / "blocked.txt").write_text("goal\n")
    assert "goal" in plain_words(" ".join(steered(writers["gpt"])["text"]))
    assert "goal" not in plain_words(
        " ".join(steered(writers["gpt"], never_write=tmp_path / "blocked.txt")["text"])
    )


def test_a_model_without_capitals_is_refused(models):
    with pytest.raises(DpsizeError, match="begin and end a sentence"):
        steered(models.gpt)


def test_a_text_weighs_its_distinct_known_words_and_function_words_half():
    weights = Vocabulary(["bread", "soup", "the"]).weights(["The bread, the BREAD and xyz soup", "", "xyz"])
    assert weights.toarray() == pytest.approx(np.array([[2 / 3, 2 / 3, 1 / 3], [0, 0, 0], [0, 0, 0]]))
