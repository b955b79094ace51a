"""The private half of the synthesizers, against the definitions that the proof uses."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp, norm
from synthesis import WordVectors, topic_rows

from dpsize_lib.mechanisms.models.gaussian import analytic_sigma
from dpsize_lib.mechanisms.randomness.noise import SecretSeed, generator, is_secret
from dpsize_lib.mechanisms.summary import Summary
from dpsize_lib.mechanisms.synthesis import sums
from dpsize_lib.mechanisms.synthesis.calibration import GRID, calibrated_sigma, label_threshold, with_noise
from dpsize_lib.mechanisms.synthesis.match import MatchSettings
from dpsize_lib.mechanisms.synthesis.sums import Statistic, clipped_sums, label_counts


def delta_of_zcdp(epsilon, sigma):
    """Corollary 13 of Canonne, Kamath and Steinke (2020), by a search over a grid of orders."""
    orders = 1 + np.geomspace(1e-4, 1e6, 200_000)
    logs = (
        (orders - 1) * (orders / (2 * sigma**2) - epsilon)
        + orders * np.log1p(-1 / orders)
        - np.log(orders - 1)
    )
    return math.exp(logs.min())


@pytest.mark.parametrize("epsilon", [0.01, 0.1, 1, 4, 10, 100, 1000])
@pytest.mark.parametrize("delta", [5e-16, 5e-9, 5e-4])
def test_sigma_keeps_the_budget(epsilon, delta):
    sigma = calibrated_sigma(epsilon, delta)
    assert delta_of_zcdp(epsilon, sigma) <= delta * 1.0001
    assert sigma > analytic_sigma(epsilon, delta, 1)


@pytest.mark.parametrize(("epsilon", "sigma", "threshold"), [(1, 5.5, 84), (4, 1.5, 24)])
def test_the_documented_figures_waste_no_budget(epsilon, sigma, threshold):
    parameters = MatchSettings().create_synthesizer(epsilon, "cpu", WordVectors()).guarantee().parameters
    assert (round(parameters["sigma"], 1), math.ceil(parameters["threshold"])) == (sigma, threshold)
    assert delta_of_zcdp(epsilon, 0.999 * parameters["sigma"]) > 5e-9


def test_the_labels_of_one_person_pass_the_threshold_with_less_than_delta():
    assert 32 * norm.sf(label_threshold(3.0, 1e-8), loc=1, scale=3.0) < 1e-8


def test_a_studys_noise_is_distributed_as_a_releases():
    zeros = np.zeros(5000, np.int64)
    secret = generator(SecretSeed.fresh())
    exact = with_noise(zeros, 2.0, secret)
    assert is_secret(secret)
    assert not is_secret(np.random.default_rng(0))
    assert ks_2samp(exact, with_noise(zeros, 2.0, np.random.default_rng(0))).pvalue > 1e-6
    assert exact.std() == pytest.approx(2, rel=0.06)
    assert (exact * GRID % 1 == 0).all()


def random_people(rng):
    rows = topic_rows(300, rng.integers(99))
    labels = rng.integers(rng.choice([2, 60]), size=len(rows)).astype(str)
    return rows.assign(person=rng.zipf(1.5, len(rows)) % 20, label=labels)


@pytest.mark.parametrize("seed", range(6))
def test_no_person_moves_the_counts_or_the_sums_by_more_than_one(seed, monkeypatch):
    monkeypatch.setattr(sums, "_ROWS_AT_ONCE", 50)
    rows = random_people(np.random.default_rng(seed))
    labels = sorted(set(rows["label"]))
    statistic = Statistic("x", 1, WordVectors())
    moves = []
    for person in rows["person"].unique()[:6]:
        others = rows[rows["person"] != person]
        moved_counts = label_counts(rows).sub(label_counts(others), fill_value=0)
        assert 0 <= moved_counts.min() <= moved_counts.sum() <= GRID
        assert (moved_counts > 0).sum() <= 32
        moved_sums = clipped_sums(rows, labels, statistic) - clipped_sums(others, labels, statistic)
        moves.append(int(np.square(moved_sums).sum()))
    assert 0.999 * GRID**2 < max(moves) <= GRID**2


def test_sums_and_counts_of_a_small_case_by_hand():
    vectors = {"a": [0.6, 0.0], "b": [0.0, 3.0], "c": [4.0, 0.0]}
    statistic = Statistic("x", 1, lambda texts: np.array([vectors[text] for text in texts]))
    rows = pd.DataFrame({"text": list("abcc"), "label": list("xxyz"), "person": [7, 3, 3, 3]})
    expected = [[0.6, 0.6], [0.8, 0]]
    assert clipped_sums(rows, ["x", "y"], statistic) / GRID == pytest.approx(np.array(expected), abs=1e-5)
    assert (label_counts(rows) / GRID).tolist() == pytest.approx([4 / 3, 1 / 3, 1 / 3], abs=1e-5)


def test_a_label_counts_its_people_and_not_its_rows():
    one_writer = topic_rows(500).assign(person=-1, label="secret")
    rows = pd.concat([topic_rows(600), one_writer])
    summary = (
        MatchSettings().create_synthesizer(1, "cpu", WordVectors()).measure(rows, np.random.default_rng(0))
    )
    assert summary.labels == ["food", "money", "sport"]
    assert sum(summary.counts.values()) == pytest.approx(600, abs=70)


def test_a_summary_is_stored_whole(tmp_path):
    arrays = {"sums": np.arange(6.0).reshape(2, 3) / 7, "words": np.array(["NA", "007"]), "none": np.zeros(0)}
    for summary in (Summary({"b": 2.5, "": 1 / 3}, arrays), Summary({"a": 1.0}), Summary({})):
        summary.write(tmp_path / "summary.parquet", {})
        stored = Summary.read(tmp_path / "summary.parquet")
        assert stored.equals(summary)
        assert [array.shape for array in stored.arrays.values()] == [a.shape for a in summary.arrays.values()]


def test_rows_are_divided_by_the_shares():
    summary = Summary({"a": 50.0, "b": 30.0, "c": 20.0, "d": -3.0})
    assert summary.rows_per_label(7).tolist() == [4, 2, 1, 0]
    assert summary.rows_per_label(1000).tolist() == [500, 300, 200, 0]
