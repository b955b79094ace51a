"""Means over the repeats of a mechanism, against simulations whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, t

from dpsize_lib.analysis.measure_rows import estimate_row, measure_frame
from dpsize_lib.analysis.measures import measures_by_repeat, scores_and_measures
from dpsize_lib.analysis.observations import observations
from dpsize_lib.analysis.repeats import mean_fidelity, mean_rows, stretched_over
from dpsize_lib.analysis.synthetic import hits_at_few_false_alarms
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.disk.storage import write_frame
from dpsize_lib.metrics.bootstrap import Bootstrap, Estimate

IDS = pd.Series(range(200)).astype(str)
BOOTSTRAP = Bootstrap(IDS)


def coverage(seeds, noise, runs=400):
    """Return how often the true 70% lies in the interval of the mean, and in one that ignores the noise.

    A row is hit if a standard normal sum is low. Its parts are the row's hardness, which all repeats share,
    a shift of a whole repeat with the deviation `noise`, and the luck of one row in one repeat.
    """
    rng = np.random.default_rng(seeds)
    covered = []
    for _ in range(runs):
        luck = np.sqrt(1 - 0.8**2 - noise**2) * rng.normal(size=(seeds, len(IDS)))
        hits = 0.8 * rng.normal(size=len(IDS)) + noise * rng.normal(size=(seeds, 1)) + luck < norm.ppf(0.7)
        mean = BOOTSTRAP.mean_over_repeats([BOOTSTRAP.mean(IDS, repeat) for repeat in hits])
        rows_alone = BOOTSTRAP.mean(IDS, hits.mean(axis=0))
        covered.append([low <= 70 <= high for low, high in (mean.interval(), rows_alone.interval())])
    return np.mean(covered, axis=0)


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_intervals_cover_the_noise_and_those_of_the_rows_alone_do_not(seeds):
    with_noise, rows_alone = coverage(seeds, noise=0.3)
    print(seeds, "seeds:", with_noise, "and by the rows alone", rows_alone)
    assert 0.92 <= with_noise <= 0.985  # 95% and three standard errors
    assert rows_alone < 0.8


@pytest.mark.parametrize("seeds", [2, 3])
def test_intervals_are_cautious_where_the_repeats_differ_by_single_rows_alone(seeds):
    with_noise, _ = coverage(seeds, noise=0, runs=200)
    print(seeds, "seeds and no shift:", with_noise)
    assert with_noise >= 0.95


@pytest.mark.parametrize("values", [[49, 51], [47, 50, 53], [41, 42, 46, 47]])
def test_exact_repeats_get_students_interval(values):
    low, high = t.interval(
        0.95, len(values) - 1, np.mean(values), np.std(values, ddof=1) / len(values) ** 0.5
    )
    mean = BOOTSTRAP.mean_over_repeats(list(map(Estimate.exact, values)))
    assert mean.interval() == pytest.approx((low, high), abs=0.15 * (high - low))


@pytest.mark.parametrize("hits", [0, 60, 200])
def test_repeating_the_same_outcomes_leaves_a_share_as_uncertain(hits):
    once = BOOTSTRAP.mean(IDS, np.arange(200) < hits)
    assert BOOTSTRAP.mean_over_repeats([once] * 10).interval() == pytest.approx(once.interval())


def test_hits_whose_draws_are_not_paired_do_not_gain_certainty():
    rows = []
    for hits in (40, 41, 42, 43, 44):
        scores = np.r_[np.arange(400) < hits, np.zeros(400)]
        outcomes = pd.DataFrame({"is_member": np.arange(800) < 400, "score": scores})
        rows.append([estimate_row("membership_hits", hits_at_few_false_alarms(outcomes))])
    [mean] = mean_rows(rows, BOOTSTRAP)
    assert mean["high"] - mean["low"] >= 0.95 * (rows[2][0]["high"] - rows[2][0]["low"])


def test_a_fault_or_a_flag_of_one_repeat_stays_and_a_missing_figure_is_marked():
    def repeat(copies, membership, flags=()):
        rows = [estimate_row("copies_beyond_chance", Estimate.exact(copies))]
        if membership is not None:
            rows.append(estimate_row("membership", Estimate.exact(membership), flags))
        return rows

    repeats = [repeat(0, -2), repeat(3, -4, ["members_above_ceiling"]), repeat(0, None)]
    copies, membership = mean_rows(repeats, BOOTSTRAP)
    assert (copies["value"], copies["high"], copies["flags"]) == (3, 3, [])
    assert (membership["value"], membership["flags"]) == (-3, ["members_above_ceiling", "some_repeats"])
    assert membership["low"] < -4


def test_only_intervals_over_all_texts_are_stretched():
    def frame(low, high):
        row = {"split": 1, "rows": 9, "classifier": "", "metric": "linked", "low": low, "high": high}
        return measure_frame([row, row | {"group": "over 200 words"}], "d")

    assert stretched_over(frame(4, 6), frame(1, 5))[["low", "high"]].to_numpy().tolist() == [[1, 6], [4, 6]]


def test_fidelity_has_a_variant_once():
    measured = pd.DataFrame(
        {
            "dataset": "d",
            "variant": ["m-1@7", "m-1", "redact"],
            "cosine": [0.5, 0.75, np.nan],
            "notion": "none",
        }
    )
    expected = measured.tail(2).assign(cosine=[0.625, np.nan]).reset_index(drop=True)
    pd.testing.assert_frame_equal(mean_fidelity(measured), expected)


RIGHT = {
    "original": {"utility": 180, "static": 160},
    "m": {"utility": 140, "static": 110, "adaptive": 120},
    "m@7": {"utility": 160, "static": 130, "adaptive": 110},
}


def stored_fits(folder, names):
    """Write a study in which each fit of each repeat gets the rows in `RIGHT` right, and return its job."""
    truth = np.arange(200) % 2
    summary = {"rows": 200, "avg_words": 1, "utility_labels": 2, "privacy_labels": 2}
    files = [({"id": IDS, "text": IDS}, {"settings": {}, "summary": summary})]
    for name, fits in names.items():
        if name != "original":
            settings = {"variant": name, "budget": 1, "mechanism": {}}
            record = {"guarantee": {"notion": "pure"}, "provenance": {}, "empty_rewrites": 0}
            files.append(({"id": IDS}, {"settings": settings, **record}))
        for role, right in RIGHT[fits].items():
            predicted = np.where(np.arange(200) < right, truth, 1 - truth)
            rows = {"id": IDS, "truth": truth.astype(str), "predicted": predicted.astype(str)}
            settings = {"classifier": "c", "role": role, "variant": name, "size": 1.0, "seed": 0}
            sample = {"rows": 200, "train_rows": 200, "validation_rows": 200}
            files.append((rows, {"settings": settings, "sample": sample}))
    paths = [folder / f"{number}.parquet" for number in range(len(files))]
    for path, (rows, record) in zip(paths, files, strict=True):
        write_frame(pd.DataFrame(rows), path, record)
    variant = {"variant": "m", "mechanism": "m", "epsilon": 1.0, "mechanism_type": "x", "budget_level": 1}
    settings = {"dataset": "d", "corpus": "d", "variants": [variant], "classifiers": ["c"], "pool_texts": 99}
    return paths, settings | {"majority_guess": "majority_share", "repeats": {"m": ["m@7", "m"]}}


def test_a_variant_has_one_row_and_one_observation_and_each_repeat_keeps_its_own(tmp_path):
    job = stored_fits(tmp_path, {name: name for name in RIGHT})
    scores, measures = scores_and_measures(*job)
    own = measures_by_repeat(*job)
    assert set(scores["variant"]) == set(measures["variant"]) == {"original", "m"}
    mean = measures[measures["variant"] == "m"].set_index("metric")
    assert mean.index.is_unique
    # The static attacker has 60% on average. The repeats' own strongest would give 62.5%.
    assert mean.loc[["utility", "strongest"], "value"].tolist() == [75, 60]
    assert mean.at["gamma_strongest", "value"] == pytest.approx(25 / 40 - 60 / 80)
    assert mean.at["utility", "low"] < 30  # Student's t is 12.7, and the standard error 5.
    assert mean.at["utility", "macro_f1_low"] < 30
    [gamma] = observations(scores, AnalysisSettings()).rows["gamma"]
    assert gamma == pytest.approx(25 / 40 - (60 + 57.5) / 2 / 80)

    _, alone = scores_and_measures(*stored_fits(tmp_path, {"original": "original", "m": "m@7"}))
    first = own[own["repeat"] == 1].drop(columns=["repeat", "draws"]).reset_index(drop=True)
    alone = alone[alone["variant"] == "m"].drop(columns="draws").reset_index(drop=True)
    pd.testing.assert_frame_equal(first, alone)
