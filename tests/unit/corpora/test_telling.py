import numpy as np
import pandas as pd

from dpsize_lib.corpora.checks.telling import named_share, telling_value


def test_one_telling_value_is_found_where_the_average_hides_it():
    values = pd.Series(["rare"] * 50 + ["common"] * 950)
    attribute = pd.Series(["a"] * 45 + ["b"] * 5 + ["a"] * 455 + ["b"] * 495)
    assert named_share(values, attribute) == ((45 + 495) / 1000, 0.5)
    telling = telling_value(values, attribute)
    assert (telling.rows, telling.share, telling.usual) == (50, 0.9, 0.5)


def test_many_small_groups_tell_nothing_by_luck():
    rng = np.random.default_rng(0)
    for _ in range(50):
        values = pd.Series(rng.integers(60, size=400))
        attribute = pd.Series(rng.integers(3, size=400))
        assert telling_value(values, attribute) is None
