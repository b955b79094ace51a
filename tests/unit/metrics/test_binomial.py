"""Clopper-Pearson bounds, against SciPy's and at their edges."""

import numpy as np
import pytest
from scipy.stats import binomtest

from dpsize_lib.metrics.binomial import clopper_pearson


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_each_bound_has_the_whole_risk(hits):
    expected = binomtest(hits, 20).proportion_ci(0.9)
    bounds = clopper_pearson(np.array(hits), 20, 0.05)
    assert (bounds.low, bounds.high) == pytest.approx((expected.low, expected.high))


@pytest.mark.filterwarnings("error")
def test_no_trials_bound_nothing_and_hits_may_be_fractions():
    bounds = clopper_pearson(np.array([0, 2, 2.5, 3]), np.array([0, 10, 10, 10]), 0.05)
    assert (bounds.low[0], bounds.high[0]) == (0, 1)
    assert bounds.low[1] < bounds.low[2] < bounds.low[3]
