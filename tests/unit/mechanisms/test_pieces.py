"""Whole documents in pieces: nothing is lost, and the account is true."""

import math
import pickle
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from checks import follows
from scipy.stats import norm
from tiny_models import masked_lm

from dpsize_lib import Rewriter
from dpsize_lib.audit import audit
from dpsize_lib.audit.piecewise import piece_checks
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.text.pieces import InPieces
from dpsize_lib.neural.cutting import cut_into_pieces

NAMES = ["dp_prompt", "dp_mlm", "metered", "dp_bart", "select"]


@pytest.fixture(scope="module")
def make(models, sotu, tmp_path_factory):
    """Return a function that creates a seeded Rewriter on a tiny model, with pieces of eight tokens."""
    folder = tmp_path_factory.mktemp("pieces")
    sotu.head(12).to_csv(folder / "pool.csv")
    arguments_of = {
        "dp_prompt": (4, {"model": models.t5, "max_new_tokens": 8}),
        "dp_mlm": (4, {"model": masked_lm(models, folder / "mlm"), "max_tokens": 8}),
        "metered": (30, {"model": models.t5, "max_new_tokens": 8}),
        "dp_bart": (20, {"model": models.bart, "max_length": 10}),
        "select": (3, {"model": models.bert, "pool_path": folder / "pool.csv", "favoured": 6}),
    }

    def make_rewriter(name, long_texts="split"):
        epsilon, options = arguments_of[name]
        return Rewriter(name, epsilon, seed=0, long_texts=long_texts, piece_tokens=8, **options)

    return make_rewriter


def test_pieces_hold_all_of_a_text_and_end_with_sentences_where_they_can(sotu):
    def fits(piece):
        return len(piece) <= 20

    assert cut_into_pieces('One. "Two!" Three is longer.\nFour', fits) == [
        'One. "Two!"',
        "Three is longer.",
        "Four",
    ]
    assert cut_into_pieces(" \n", fits) == [""]
    for text in [*sotu["text"].head(200), "x" * 99, "\u4e00\u4e8c\u3002" * 30, "a\r\nb\u2028c\x0b. . d"]:
        pieces = cut_into_pieces(text, fits)
        assert all(map(fits, pieces))
        assert "".join("".join(pieces).split()) == "".join(text.split())


@pytest.mark.parametrize("name", NAMES)
def test_a_long_text_is_rewritten_whole_or_the_loss_is_told_first(make, name, sotu, caplog):
    texts = [" ".join(sotu["text"][100:108]), "", "We want peace."]
    whole = pickle.loads(pickle.dumps(make(name)))
    lines = [len(rewrite.split("\n")) for rewrite in whole(texts)]
    assert lines[0] > 20
    assert lines == [len(whole.mechanism.pieces(text)) for text in texts]
    assert (whole.mechanism.provenance()["truncated"], "too long" in caplog.text) == (0, False)
    assert math.isinf(whole.guarantee.epsilon_per_document)
    assert "number of pieces is not protected" in str(whole.guarantee)
    if name == "select":
        unsplit = make(name, "whole")
        assert unsplit.guarantee.epsilon_per_document == 3
        assert (len(unsplit(texts)), unsplit.mechanism.provenance()["truncated"]) == (3, 0)
        endings = [f"{texts[0] * 9} {end * 5000}" for end in ("war. ", "the tax. ", "we ")]
        for way, distinct in (("whole", True), ("cut", False)):
            chances = {make(name, way).mechanism.log_probabilities(text).tobytes() for text in endings}
            assert (len(chances) > 1) == distinct
    else:
        with pytest.raises(DpsizeError, match=r"1 of 3 texts are too long.* 'cut'"):
            make(name, "whole")(texts)
    cut = make(name, "cut")
    cut(texts)
    assert "1 of 3 texts are too long" in caplog.text
    assert name in ("dp_prompt", "metered") or cut.mechanism.provenance()["truncated"] == 1


@pytest.mark.parametrize("count", [2, 3, 7])
def test_shares_add_up_to_the_budget(make, count):
    for name in ("metered", "select"):
        whole = make(name).mechanism
        total = count * Fraction(whole.piece_mechanism(count).epsilon)
        assert whole.inner.epsilon - 1e-12 < total <= whole.inner.epsilon
    part = make("dp_bart").mechanism.piece_mechanism(count)
    mu = part.sensitivity * math.sqrt(count) / part.sigma
    assert norm.cdf(mu / 2 - 20 / mu) - math.exp(20) * norm.cdf(-mu / 2 - 20 / mu) == pytest.approx(1e-5)


def test_the_likelihood_of_whole_rewrites_is_their_frequency(make):
    rewriter = make("select")
    text = "We want peace now. They need more work."
    seen = Counter(rewriter([text] * 8000))
    pool = rewriter.mechanism.inner.pool
    outputs = [f"{first}\n{second}" for first in pool for second in pool]
    chances = np.exp(rewriter.mechanism.log_likelihood([text] * 145, [*outputs, pool[0]]))
    assert (chances[:-1].sum(), chances[-1]) == (pytest.approx(1), 0)
    assert follows([seen[output] for output in outputs], chances[:-1])


@pytest.mark.parametrize("name", NAMES)
def test_the_audit_notices_a_piece_that_is_left_out_of_the_account(make, name, monkeypatch):
    def verdicts():
        mechanism = make(name).mechanism
        checks = piece_checks(mechanism, mechanism.audit_pairs()[:1], 0.01, np.random.default_rng(0))
        return {check.check: check.verdict for check in checks}

    assert set(verdicts().values()) == {"not refuted"}
    piece_mechanism = InPieces.piece_mechanism
    distance = InPieces.distance
    monkeypatch.setattr(InPieces, "piece_mechanism", lambda self, count: piece_mechanism(self, count - 1))

    def without_last(self, *pair):
        return distance(self, *(" ".join(self.pieces(text)[:-1]) for text in pair))

    monkeypatch.setattr(InPieces, "distance", without_last)
    assert verdicts()["pieces"] == "violated"


def test_the_whole_audit_runs_on_pieces(make):
    checks = audit(make("select").mechanism, AuditSettings(trials=400))
    assert {"game", "pieces", "log-ratio"} <= set(checks["check"])
    assert set(checks["verdict"]) == {"not refuted"}
