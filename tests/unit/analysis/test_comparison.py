"""Planted differences, and how often their intervals cover them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from dpsize_lib.analysis.comparison import Tradeoff, common_levels, paired
from dpsize_lib.metrics.bootstrap import Bootstrap, Estimate

TRIALS = 400


def covers_at_its_rate(intervals, truth):
    """Tell whether the intervals cover the truth as often as stated, and not by being wide."""
    covered = sum(low <= truth <= high for low, high in intervals)
    return binom.ppf(0.005, TRIALS, 0.95) <= covered <= 0.99 * TRIALS


@pytest.mark.parametrize(("rows", "wins", "losses"), [(500, 0.08, 0.03), (100, 0.04, 0.01)])
def test_a_paired_difference_is_covered(rows, wins, losses):
    rng = np.random.default_rng(0)
    ids = pd.Series(range(rows))
    bootstrap = Bootstrap(ids)
    differences = []
    for draws in rng.random((TRIALS, rows)):
        sides = draws < 0.6 + wins, (draws < 0.6) | (draws > 1 - losses)
        differences.append(paired(*(bootstrap.mean(ids, side) for side in sides), rows))
    truth = 100 * (wins - losses)
    assert covers_at_its_rate([difference.interval() for difference in differences], truth)
    assert np.mean([difference.value for difference in differences]) == pytest.approx(truth, abs=0.3)
    unpaired = 2 * 196 * np.sqrt(2 * 0.65 * 0.35 / rows)
    assert np.mean([np.diff(difference.interval()) for difference in differences]) < 0.6 * unpaired


def test_a_difference_at_equal_risk_is_covered():
    rng = np.random.default_rng(1)
    ids = pd.Series(range(600))
    bootstrap = Bootstrap(ids)
    differences = []

    def curve(risks, lead, ease):
        def share(chance, shared):
            return bootstrap.mean(ids, np.where(rng.random(600) < 0.6, shared, rng.random(600)) < chance)

        utilities = [share(0.5 + 0.4 * risk + lead, ease[0]) for risk in risks]
        return Tradeoff([1, 2, 4], [share(risk, ease[1]) for risk in risks], utilities)

    for ease in rng.random((TRIALS, 2, 600)):
        both = curve([0.1, 0.3, 0.6], 0.05, ease), curve([0.2, 0.5, 0.9], 0, ease)
        levels = common_levels(*both)
        differences.append(
            [paired(*(side.utility_at(level) for side in both), 600).interval() for level in levels]
        )
    assert all(covers_at_its_rate(intervals, 5) for intervals in zip(*differences, strict=True))


def test_curves_that_do_not_meet_name_the_next_budget():
    def exact(budgets, risks):
        return Tradeoff(budgets, *[list(map(Estimate.exact, risks))] * 2)

    low, high = exact([1, 2], [10, 20]), exact([50, 100], [30, 90])
    assert common_levels(low, high) == []
    assert (low.next_budget(30), high.next_budget(20)) == (4.4, 40)
    assert low.budget_at(15) == pytest.approx(2**0.5)
