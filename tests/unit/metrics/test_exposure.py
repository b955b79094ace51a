"""The most exposed person, against a planted one and against luck."""

import numpy as np
import pandas as pd
import pytest

from dpsize_lib.metrics.exposure import most_exposed


def exposure_of(truth, predicted):
    return most_exposed([pd.DataFrame({"truth": truth, "predicted": predicted})])


def test_a_planted_author_is_the_most_exposed():
    truth = np.arange(2000) % 50
    guesses = np.random.default_rng(0).integers(50, size=2000)
    exposure = exposure_of(truth, np.where(truth == 7, 7, guesses))
    assert exposure.low < exposure.value == pytest.approx(100, abs=1)
    assert exposure.precision == pytest.approx(50, abs=10)


def test_neither_luck_nor_naming_one_person_exposes_anyone():
    truth = np.arange(500) % 50
    guesses = np.random.default_rng(0).integers(50, size=(60, 500))
    naive = np.mean([pd.Series(row == truth).groupby(truth).mean().max() for row in guesses])
    exposures = [exposure_of(truth, row) for row in guesses]
    assert np.mean([exposure.value for exposure in exposures]) < 2 + 3  # chance is 2
    assert naive > 0.12
    assert np.mean([exposure.low > exposure.chance for exposure in exposures]) < 0.05
    always = exposure_of(truth, np.full(500, 7))
    assert (always.value, always.precision) == pytest.approx((2, 2))
