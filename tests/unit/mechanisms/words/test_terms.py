"""Words that a user adds to a vocabulary, and words that no rewrite may hold."""

import math
from collections import Counter

import numpy as np
import pytest
from checks import follows
from scipy.stats import gamma

from dpsize_lib import Rewriter
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.text.blocked import Blocklist
from dpsize_lib.mechanisms.text.foresight import masked_words
from dpsize_lib.mechanisms.words.laplace import Laplace


def listed(folder, *terms, encoding="utf-8"):
    """Write the terms to a file, one a line, and return its path."""
    path = folder / f"{len(terms)}.txt"
    path.write_text("\r\n".join(terms), encoding)
    return path


@pytest.mark.parametrize(("name", "epsilon"), [("diffractor", 1), ("laplace", 8), ("tem", 4), ("custext", 5)])
def test_an_extra_word_gets_noise_like_any_other(tmp_path, name, epsilon):
    options = {} if name == "diffractor" else {"words": 3000}
    texts = ["my ocd and ptsd"] * 1500
    terms = listed(tmp_path, "OCD", "", "ptsd flashbacks", "the", encoding="utf-16")
    assert masked_words(Rewriter(name, epsilon, **options).mechanism, texts) == {"ocd": 1500, "ptsd": 1500}
    rewriter = Rewriter(name, epsilon, seed=0, extra_words=terms, **options)
    assert masked_words(rewriter.mechanism, texts) == {}
    seen = Counter(rewriter(["ocd"] * 3000))
    assert "[unk]" not in seen
    assert 100 < seen["ocd"] < 2900
    if name == "diffractor":
        assert follows([seen["ocd"], 3000 - seen["ocd"]], [math.tanh(0.5), 1 - math.tanh(0.5)])
    if name != "laplace":
        from_ocd = rewriter.mechanism.log_probabilities("ocd")
        from_ptsd = rewriter.mechanism.log_probabilities("ptsd")
        possible = np.isfinite(from_ocd)
        loss = abs(from_ocd[possible] - from_ptsd[possible]).max()
        assert loss <= epsilon * rewriter.mechanism.distance("ocd", "ptsd") + 1e-9


def test_whole_words_and_phrases_are_masked_in_any_case(tmp_path):
    blocked = Blocklist(listed(tmp_path, "Rape", "self-harm", "caf\u00e9", encoding="utf-8-sig"))
    assert blocked.masked("Grapes, RAPE! _rape_ self\nharm; my self. CAF\u00c9") == (
        "Grapes, [unk]! _[unk]_ [unk]\n[unk]; my self. [unk]"
    )
    assert blocked.guess_unmasked("a [unk] b", "the Rape") == "a Rape b"


@pytest.mark.parametrize(
    ("entry", "text", "masked"),
    [
        ("viole\u0301e", "viol\u00e9e", "[unk]"),
        ("viol\u00e9e", "viole\u0301e", "[unk]"),
        ("rape, suicide", "a sui\u00adcide", "a [unk]"),
        ("\u81ea\u6740", "\u4ed6\u81ea\u6740\u4e86", "\u4ed6[unk][unk]\u4e86"),
    ],
)
def test_another_spelling_does_not_get_through(tmp_path, entry, text, masked):
    assert Blocklist(listed(tmp_path, entry)).masked(text) == masked


def test_masking_changes_neither_the_noise_nor_the_attackers_knowledge(tmp_path):
    plain = Rewriter("diffractor", 0.7, seed=0)
    unmasked = plain(["war"] * 20_000)
    words = [word for word, _ in Counter(unmasked).most_common(3)]
    masking = Rewriter("diffractor", 0.7, seed=0, never_write=listed(tmp_path, *words))
    masked = masking(["war"] * 20_000)
    assert masked == ["[unk]" if word in words else word for word in unmasked]
    assert str(masking.guarantee) == str(plain.guarantee)
    outputs = [*plain.mechanism.words, "[unk]"]
    chances = np.exp(masking.mechanism.log_likelihood(["war"] * len(outputs), outputs))
    seen = Counter(masked)
    assert chances.sum() == pytest.approx(1)
    assert follows([seen[output] for output in outputs], chances)


def test_select_answers_with_no_text_that_holds_one(tmp_path, models):
    rewriter = Rewriter("select", 1, model=models.bert, pool_size=50, never_write=listed(tmp_path, "the"))
    assert not any("the" in text.lower().split() or "[unk]" in text for text in rewriter(["Hello"] * 200))


def test_a_list_is_never_ignored(tmp_path):
    with pytest.raises(DpsizeError, match="named by never_write, does not exist"):
        Rewriter("diffractor", 1, never_write=tmp_path / "missing.txt")
    with pytest.raises(DpsizeError, match="is empty"):
        Rewriter("diffractor", 1, extra_words=listed(tmp_path))
    with pytest.raises(DpsizeError, match="Entry 2 of"):
        Rewriter("diffractor", 1, never_write=listed(tmp_path, "war", "\U0001f52b"))
    with pytest.raises(DpsizeError, match="never_write"):
        Laplace(5, never_write=listed(tmp_path, "war"))


def test_laplace_states_how_often_a_word_is_unchanged(tmp_path):
    """On a line, a word stays if the noise is below half the way to its one neighbour, or points away."""
    (tmp_path / "v.txt").write_text("aa 1.0\nbb 3.0\n")
    stated = Laplace(0.8, vectors=tmp_path / "v.txt").guarantee().unchanged
    assert stated == pytest.approx(1 - gamma.sf(1, 1, scale=1 / 0.8) / 2, abs=0.025)
