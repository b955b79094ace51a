"""The attacks on a synthetic file, where it is known what the file holds."""

import math

import numpy as np
import pandas as pd
import pytest
from synthesis import WordVectors, topic_rows

from dpsize_lib.analysis.synthetic import (
    advantage_ceiling,
    copies_beyond_chance,
    hit_ceiling,
    hits_at_few_false_alarms,
)
from dpsize_lib.attacks.synthetic.copies import mark_copied, mark_identified
from dpsize_lib.attacks.synthetic.membership import guess_members, membership_signals
from dpsize_lib.inspection.forecast import forecast_fit, forecast_people

VECTORS = WordVectors()
IS_MEMBER = np.arange(1600) < 800


def advantage(real, synthetic):
    signals = membership_signals(
        real["text"].tolist(), synthetic, ["other words"], real["text"].tolist(), VECTORS
    )
    guessed = guess_members(signals, real.assign(is_member=IS_MEMBER, person=real.index))["guessed"]
    return guessed[IS_MEMBER].mean() - guessed[~IS_MEMBER].mean()


@pytest.mark.parametrize(("copied", "expected"), [(0, 0), (200, 0.25), (800, 1)])
def test_the_advantage_is_the_share_of_the_members_that_is_copied(copied, expected):
    real = topic_rows(1600)
    synthetic = [*real["text"][:copied], *topic_rows(300, seed=1)["text"]]
    assert advantage(real, synthetic) == pytest.approx(expected, abs=0.06)


def test_other_shares_of_the_labels_are_no_leak():
    real = pd.concat([topic_rows(800, 0, (8, 1, 1)), topic_rows(800, 1, (1, 1, 8))], ignore_index=True)
    assert advantage(real, topic_rows(400, 2, (8, 1, 1))["text"].tolist()) < 0.08


def test_the_interval_of_the_hits_holds_the_true_rate():
    rng = np.random.default_rng(0)
    is_member = np.arange(2400) < 2000
    true_rate = 9.24  # of a normal that is shifted by one, above the other's 99th percentile
    covered = 0
    for _ in range(100):
        outcomes = pd.DataFrame({"is_member": is_member, "score": rng.normal(size=2400) + is_member})
        low, high = hits_at_few_false_alarms(outcomes).interval()
        covered += low <= true_rate <= high
    assert covered >= 88


def test_the_ceilings_are_those_of_randomised_response():
    truth = math.e / (1 + math.e)
    assert advantage_ceiling(1, 0) == pytest.approx(100 * (truth - (1 - truth)))
    assert hit_ceiling(1, 0, 1 - truth) == pytest.approx(100 * truth)
    assert hit_ceiling(1, 0, 0.01) == pytest.approx(math.e)
    assert advantage_ceiling(0, 0.1) == pytest.approx(10)
    assert advantage_ceiling(math.inf, 0) == hit_ceiling(math.inf, 0, 0.01) == 100


def test_a_run_of_words_or_an_identifier_counts_unless_two_people_wrote_it():
    stock = "thank you very much for all your kind help"
    real = [
        "one two three four five six seven eight nine",
        "Call 555-123-4567 now",
        stock,
        stock,
        "a b c d e f g",
    ]
    synthetic = [
        "So: Two, three four five six seven eight nine!",
        "My number is 555 123 4567.",
        stock,
        real[-1],
    ]
    assert mark_copied(real, np.arange(5), synthetic).tolist() == [True, True, False, False, False]


def test_copies_count_only_beyond_those_of_held_out_rows():
    def beyond_chance(members, held_out):
        copied = np.r_[np.arange(800) < members, np.arange(800) < held_out]
        return copies_beyond_chance(
            pd.DataFrame({"is_member": IS_MEMBER, "copied": copied, "identified": False}), 1e-3
        )

    assert beyond_chance(0, 0) == beyond_chance(30, 25) == beyond_chance(9, 0) == 0
    assert beyond_chance(10, 0) == 1  # Ten of ten have a chance of 2^-10, which is under 0.1%.


def test_one_long_identifier_is_a_copy_unless_the_pool_has_it():
    real = ["Write to ann@example.org", "Call 555-123-4567", "In 2004-2005 we won", "Nothing"]
    synthetic = ["ANN@example.org wrote.", "The hotline is 555 123 4567.", "The 2004-2005 season."]
    identified = mark_identified(real, np.arange(4), synthetic, pool=synthetic[1:2])
    assert identified.tolist() == [True, False, False, False]
    outcomes = pd.DataFrame(
        {"is_member": [True, True, True, False], "copied": identified, "identified": identified}
    )
    assert copies_beyond_chance(outcomes, 1e-3) == 1


def test_check_foresees_too_few_people_and_a_pool_that_does_not_fit():
    rows = topic_rows(300, shares=(10, 1, 1))
    assert not forecast_people(rows, 10).is_warning
    assert "2 of the 3 labels" in forecast_people(rows, 84).sentence
    assert "will be No" in forecast_people(rows.assign(person=0), 10).sentence
    assert not forecast_fit(rows["text"], topic_rows(200, seed=1)["text"].tolist(), VECTORS).is_warning
    assert forecast_fit(rows["text"], ["quite other words", "nothing alike"], VECTORS).is_warning
