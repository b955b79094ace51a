"""Macro-F1 and its pseudo-values, against sums by hand."""

import numpy as np
import pandas as pd
import pytest

from dpsize_lib.metrics.f1 import macro_f1_by_row


def test_macro_f1_by_hand():
    # Per class: a 2*2/(3+2), b 2*1/(1+1), and c, which is never true, 0.
    macro_f1, _ = macro_f1_by_row(pd.Series(list("aaab")), pd.Series(list("aacb")))
    assert macro_f1 == pytest.approx((0.8 + 1 + 0) / 3)


def test_the_pseudo_values_are_those_of_leaving_out_each_row():
    truth = pd.Series(list("aaabbcd"))
    predicted = pd.Series(list("aaebacb"))
    macro_f1, pseudo_values = macro_f1_by_row(truth, predicted)
    without_row = np.array([macro_f1_by_row(truth.drop(row), predicted.drop(row))[0] for row in range(7)])
    assert pseudo_values == pytest.approx(7 * macro_f1 - 6 * without_row)
