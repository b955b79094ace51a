import math

import numpy as np
import pandas as pd
import pytest

from dpsize_lib.analysis.files import DatasetFiles, Scored
from dpsize_lib.analysis.observations import observations
from dpsize_lib.analysis.scores import score_size
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.disk.storage import write_frame
from dpsize_lib.metrics.gain import majority_score, relative_gain
from dpsize_lib.report.findings import cautions
from dpsize_lib.report.tables.scores import dataset_table

TRUTH = list("aaaaaabbbb")


def test_f1_by_hand():
    # Per class: a 2*2/(3+2), b 2*1/(1+1), and c, which is never true, 0.
    scored = Scored.of([pd.DataFrame({"id": list("0123"), "truth": list("aaab"), "predicted": list("aacb")})])
    assert (*scored.micro, *scored.macro) == pytest.approx((75, 100 * (0.8 + 1 + 0) / 3))


def test_gamma_against_the_paper():
    assert majority_score(0.9307, "majority_f1") == pytest.approx(96.41, abs=0.005)
    assert majority_score(0.9307, "majority_share") == pytest.approx(93.07)
    # Yelp and Twitter at full size, 1-Diffractor at 0.5, static attacker.
    assert relative_gain(96.6, 98.5, 12.0, 63.5, 88.69) == pytest.approx(0.62, abs=0.005)
    assert relative_gain(86.3, 97.3, 23.9, 45.8, majority_score(0.49, "none")) == pytest.approx(
        0.36, abs=0.01
    )


@pytest.mark.parametrize(("baseline_utility", "baseline_attack"), [(57, 50), (40, 50), (90, 0)])
def test_gamma_is_undefined_without_a_baseline(baseline_utility, baseline_attack):
    majority = majority_score(0.57, "majority_share")
    assert math.isnan(relative_gain(50, baseline_utility, 10, baseline_attack, majority))


def predicted(correct):
    """Return predictions with this many right and the errors at the start, or with one class throughout."""
    return ["a"] * 10 if correct == "one class" else ["c"] * (10 - correct) + TRUTH[10 - correct :]


def score(tmp_path, guess="majority_share", share_closer=0.1, **changes):
    correct = {
        "utility_original": (10, 9),
        "utility_m": (8, 9),
        "static_original": (8, 5),
        "static_m": (2, 4),
        "adaptive_m": (4, 5),
    } | changes
    summary = {"rows": 20, "avg_words": 5, "utility_labels": 2, "privacy_labels": 2}
    private = {"guarantee": {"notion": "pure"}, "provenance": {}, "empty_rewrites": 0}
    ranks = {"query_original": [1, 3], "query_private": [2, 4], "share_closer": share_closer}
    files = [
        ({"id": []}, {"settings": {}, "summary": summary}),
        (
            {"id": []},
            {
                "settings": {"variant": "m", "budget": 500, "mechanism": {"model": "facebook/bart-base"}},
                **private,
            },
        ),
        (ranks, {"settings": {"variant": "m", "size": 1.0, "cap": 100}}),
    ]
    if share_closer is None:
        files.pop()
    for key, by_seed in correct.items():
        role, variant = key.split("_")
        for seed, count in enumerate(by_seed):
            fit_settings = {"classifier": "c", "role": role, "variant": variant, "size": 1.0, "seed": seed}
            rows = {"id": list("0123456789"), "truth": TRUTH, "predicted": predicted(count)}
            files.append((rows, {"settings": fit_settings, "sample": {"rows": 10}}))
    paths = [tmp_path / f"{number}.parquet" for number in range(len(files))]
    for path, (rows, record) in zip(paths, files, strict=True):
        write_frame(pd.DataFrame(rows), path, record)
    variant = {
        "variant": "m",
        "mechanism": "m",
        "epsilon": 1.0,
        "mechanism_type": "dp_bart",
        "budget_level": 1,
    }
    settings = {"dataset": "d", "variants": [variant], "classifiers": ["c"], "query": "private"}
    return score_size(DatasetFiles(paths[::-1]), settings | {"majority_guess": guess}, 1.0)


@pytest.mark.parametrize(("guess", "zero"), [("majority_share", 60), ("majority_f1", 75), ("none", 0)])
def test_gamma_pairs_each_seed_with_its_own_baseline(tmp_path, guess, zero):
    rows = score(tmp_path, guess).set_index(["variant", "metric"])
    gains = [(80 - zero) / (100 - zero) - 2 / 8, 1 - 4 / 5]
    assert rows.loc[("m", "gamma_static"), ["value", "std", "seeds"]].tolist() == pytest.approx(
        [np.mean(gains), abs(gains[0] - gains[1]) / math.sqrt(2), 2]
    )
    assert rows.loc[("original", "adaptive"), "value"] == pytest.approx(65)
    assert rows.loc[("m", "nn"), ["value", "chance"]].tolist() == [3, 1.5]
    assert set(rows["flags"]) == {""}


def test_a_one_class_attacker_is_never_shown_as_good_privacy(tmp_path):
    scores = score(tmp_path, adaptive_m=(4, "one class"))
    flagged = scores[scores["flags"] != ""]
    assert dict(zip(flagged["metric"], flagged["flags"], strict=True)) == {
        "adaptive": "one_class",
        "gamma_adaptive": "one_class_attacker",
    }
    table = dataset_table(scores)
    cells = {row[2]: row[4] for row in table.rows}
    assert cells["Gamma, static"].bold
    assert (cells["Gamma, adaptive"].bold, cells["Gamma, adaptive"].marks) == (False, "b")
    assert "m:one_class" in table.data["flags"].tolist()
    used = observations(scores, AnalysisSettings())
    assert (len(used.rows), used.one_class) == (0, 1)
    assert len(observations(scores, AnalysisSettings(one_class_attackers="keep")).rows) == 1


def test_undefined_gamma_is_shown_and_counted(tmp_path):
    scores = score(tmp_path, utility_original=(10, 6))
    assert "n/a (d)" in dataset_table(scores).markdown()
    assert observations(scores, AnalysisSettings()).undefined == 1


def test_gamma_over_a_weak_baseline_is_marked_unstable(tmp_path):
    scores = score(tmp_path, utility_original=(7, 8))
    assert set(scores.loc[scores["flags"] == "unstable", "metric"]) == {"gamma_static", "gamma_adaptive"}


def test_noise_is_measured_and_said(tmp_path):
    assert cautions(score(tmp_path)) == []
    [caution] = cautions(score(tmp_path, share_closer=0.48))
    assert "unreadable" in caution
    assert "adapted" in caution
    assert cautions(score(tmp_path, share_closer=None)) == [caution]  # stock BART, with no ranks to go by
