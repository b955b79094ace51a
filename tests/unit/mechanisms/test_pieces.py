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

KINDS = ["dp_prompt", "dp_mlm", "metered", "dp_bart", "select"]


@pytest.fixture(scope="module")
def make(models, sotu, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pieces")
    sotu.head(12).to_csv(folder / "pool.csv")
    known = {
        "dp_prompt": (4, {"model": models.t5, "max_new_tokens": 8}),
        "dp_mlm": (4, {"model": masked_lm(models, folder / "mlm"), "max_tokens": 8}),
        "metered": (30, {"model": models.t5, "max_new_tokens": 8}),
        "dp_bart": (20, {"model": models.bart, "max_length": 10}),
        "select": (3, {"model": models.bert, "pool_path": folder / "pool.csv", "favoured": 6}),
    }

    def made(kind, long_texts="split"):
        epsilon, options = known[kind]
        return Rewriter(kind, epsilon, seed=0, long_texts=long_texts, piece_tokens=8, **options)

    return made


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


@pytest.mark.parametrize("kind", KINDS)
def test_a_long_text_is_rewritten_whole_or_the_loss_is_told_first(make, kind, sotu, caplog):
    texts = [" ".join(sotu["text"][100:108]), "", "We want peace."]
    whole = pickle.loads(pickle.dumps(make(kind)))
    lines = [len(rewrite.split("\n")) for rewrite in whole(texts)]
    assert lines[0] > 20
    assert lines == [len(whole.mechanism.pieces(text)) for text in texts]
    assert (whole.mechanism.provenance()["truncated"], "too long" in caplog.text) == (0, False)
    assert math.isinf(whole.guarantee.epsilon_per_document)
    assert "number of pieces is not protected" in str(whole.guarantee)
    if kind == "select":
        one = make(kind, "whole")
        assert one.guarantee.epsilon_per_document == 3
        assert (len(one(texts)), one.mechanism.provenance()["truncated"]) == (3, 0)
        endings = [f"{texts[0] * 9} {end * 5000}" for end in ("war. ", "the tax. ", "we ")]
        for way, distinct in (("whole", True), ("cut", False)):
            chances = {make(kind, way).mechanism.log_probabilities(text).tobytes() for text in endings}
            assert (len(chances) > 1) == distinct
    else:
        with pytest.raises(DpsizeError, match=r"1 of 3 texts are too long.* 'cut'"):
            make(kind, "whole")(texts)
    (cut := make(kind, "cut"))(texts)
    assert "1 of 3 texts are too long" in caplog.text
    assert kind in ("dp_prompt", "metered") or cut.mechanism.provenance()["truncated"] == 1


@pytest.mark.parametrize("count", [2, 3, 7])
def test_shares_add_up_to_the_budget(make, count):
    for kind in ("metered", "select"):
        whole = make(kind).mechanism
        total = count * Fraction(whole.part(count).epsilon)
        assert whole.base.epsilon - 1e-12 < total <= whole.base.epsilon
    part = make("dp_bart").mechanism.part(count)
    mu = part.sensitivity * math.sqrt(count) / part.sigma
    assert norm.cdf(mu / 2 - 20 / mu) - math.exp(20) * norm.cdf(-mu / 2 - 20 / mu) == pytest.approx(1e-5)


def test_the_likelihood_of_whole_rewrites_is_their_frequency(make):
    rewriter, text = make("select"), "We want peace now. They need more work."
    seen = Counter(rewriter([text] * 8000))
    pool = rewriter.mechanism.base.pool
    outputs = [f"{one}\n{other}" for one in pool for other in pool]
    chances = np.exp(rewriter.mechanism.log_likelihood([text] * 145, [*outputs, pool[0]]))
    assert (chances[:-1].sum(), chances[-1]) == (pytest.approx(1), 0)
    assert follows([seen[output] for output in outputs], chances[:-1])


@pytest.mark.parametrize("kind", KINDS)
def test_the_audit_notices_a_piece_that_is_left_out_of_the_account(make, kind, monkeypatch):
    def verdicts():
        mechanism = make(kind).mechanism
        checks = piece_checks(mechanism, mechanism.audit_pairs()[:1], 0.01, np.random.default_rng(0))
        return {check.check: check.verdict for check in checks}

    assert set(verdicts().values()) == {"not refuted"}
    part, distance = InPieces.part, InPieces.distance
    monkeypatch.setattr(InPieces, "part", lambda self, count: part(self, count - 1))

    def without_last(self, *pair):
        return distance(self, *(" ".join(self.pieces(text)[:-1]) for text in pair))

    monkeypatch.setattr(InPieces, "distance", without_last)
    assert verdicts()["pieces"] == "violated"


def test_the_whole_audit_runs_on_pieces(make):
    checks = audit(make("select").mechanism, AuditSettings(trials=400))
    assert {"game", "pieces", "log-ratio"} <= set(checks["check"])
    assert set(checks["verdict"]) == {"not refuted"}
