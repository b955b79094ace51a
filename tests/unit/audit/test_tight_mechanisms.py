"""The audit of floor sampling, metered decoding, selection and the exponential word mechanisms."""

import pandas as pd
import pytest
from faulty import PoolsTheText, RoundsDown, SeesTheText

from dpsize_lib import Rewriter
from dpsize_lib.audit import audit, default_pairs
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.models.generation.bounded import FloorSampler


def violated(mechanism, trials=400):
    """Return the names of the checks that find a violation, in an audit with games and log-ratios."""
    checks = audit(mechanism, AuditSettings(trials=trials))
    assert {"game", "log-ratio"} <= set(checks.loc[checks["verdict"] != "no claim", "check"])
    return set(checks.loc[checks["verdict"] == "violated", "check"])


@pytest.fixture
def make(models):
    """Return a function that builds a small mechanism from its name and its epsilon."""
    options = {
        "dp_prompt": {"model": models.t5, "sampling": "floor", "max_new_tokens": 3, "batch_size": 400},
        "metered": {"model": models.t5, "max_new_tokens": 20, "batch_size": 400},
        "select": {"model": models.bert, "pool_size": 20},
    }
    return lambda name, epsilon: Rewriter(name, epsilon, **options.get(name, {"words": 2000})).mechanism


@pytest.mark.parametrize(
    ("name", "epsilon"),
    [
        ("dp_prompt", 0.5),
        ("metered", 2),
        ("metered", 50),
        ("select", 1),
        ("santext", 2),
        ("tem", 2),
        ("custext", 1),
    ],
)
def test_a_sound_one_is_not_refuted(make, name, epsilon):
    assert not violated(make(name, epsilon))


def test_a_floor_that_is_too_low_is_flagged(make):
    mechanism = make("dp_prompt", 13)
    claim = mechanism.guarantee()
    mechanism.sampler = FloorSampler(13.01, 0.3)
    mechanism.guarantee = lambda: claim
    assert violated(mechanism) == {"log-ratio"}


@pytest.mark.parametrize("faulty", [SeesTheText, RoundsDown])
def test_a_fault_in_the_meter_is_flagged(make, faulty):
    assert violated(faulty(make("metered", 50).settings, 50), trials=100) == {"log-ratio"}


def test_a_pool_that_gains_the_text_is_flagged(make):
    assert violated(PoolsTheText(make("select", 2).settings, 2), trials=2000) == {"game", "public outputs"}


def test_a_pool_that_holds_a_users_text_is_refused_and_one_with_a_stock_phrase_is_not(models, tmp_path):
    pd.DataFrame({"text": ["we", "the people", "Yes"]}).to_csv(tmp_path / "p.csv")
    mechanism = Rewriter("select", 8, model=models.bert, pool_path=tmp_path / "p.csv").mechanism
    assert default_pairs(mechanism)[0][0] == "Yes"
    assert not violated(mechanism)
    with pytest.raises(DpsizeError, match="pool shares texts with the audit's pairs"):
        audit(mechanism, AuditSettings(pairs=[("the people", "a nation")]))


@pytest.mark.parametrize("name", ["santext", "tem", "custext"])
def test_word_weights_that_fall_too_fast_are_flagged(make, name):
    mechanism = make(name, 3)
    mechanism.guarantee = make(name, 1).guarantee
    assert "log-ratio" in violated(mechanism)
