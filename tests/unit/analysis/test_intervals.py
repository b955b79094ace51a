"""Intervals, slopes and curves against closed forms and against simulations whose truth is known."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scikit_posthocs import posthoc_dunn
from scipy.special import expit
from scipy.stats import beta, norm, t
from sklearn.metrics import f1_score

from dpsize_lib.analysis.curves import Curve
from dpsize_lib.analysis.files import Scored
from dpsize_lib.analysis.posthoc import compare_sizes
from dpsize_lib.analysis.size_effects import _combined, _corpus_slope, size_effects
from dpsize_lib.analysis.trade_offs import frontier, trade_offs
from dpsize_lib.config.study import AnalysisSettings
from dpsize_lib.metrics.attackers import ScoreWithChance, pool_texts, strongest
from dpsize_lib.metrics.bootstrap import DRAWS, Bootstrap, Estimate
from dpsize_lib.metrics.f1 import macro_f1_by_row
from dpsize_lib.metrics.ranks import found_within

IDS = pd.Series(range(300)).astype(str)
SIZES = np.array([100, 250, 500, 750, 1000])


def covers(estimate, truth):
    low, high = estimate.interval()
    return low <= truth <= high


@pytest.mark.parametrize(("right", "rows"), [(0, 20), (7, 20), (240, 300), (9000, 10_000)])
def test_one_share_gets_jeffreys_interval(right, rows):
    ids = pd.Series(range(rows))
    low, high = 100 * beta.ppf([0.025, 0.975], right + 0.5, rows - right + 0.5)
    interval = Bootstrap(ids).mean(ids, np.arange(rows) < right).interval()
    assert interval == pytest.approx((low, high), abs=0.1 * (high - low))


def test_seeds_that_differ_get_students_interval():
    estimate = Bootstrap(IDS).mean(IDS, np.array([[1.0], [2.0], [6.0], [7.0]]) * np.ones(300), share=False)
    assert estimate.interval() == pytest.approx(
        t.interval(0.95, 3, 4, np.std([1, 2, 6, 7], ddof=1) / 2), abs=0.8
    )


def simulated_coverage(runs, seeds=1, seed_spread=0.0, copies=1):
    """Rows differ in difficulty for all models alike. A seed shifts all of a model's accuracy."""
    hits, chance = [], Estimate(10.0, np.full(DRAWS, 10.0))
    for run in range(runs):
        rng, groups = np.random.default_rng(run), np.arange(300) // copies
        bootstrap, hardness = Bootstrap(IDS, groups, seed=runs + run), rng.normal(size=300)

        def fit(accuracy, rng=rng, bootstrap=bootstrap, hardness=hardness, groups=groups):
            threshold = norm.ppf(accuracy + seed_spread * rng.uniform(-1, 1, (seeds, 1)))
            return bootstrap.mean(
                IDS, (0.8 * hardness + 0.6 * rng.normal(size=(seeds, 300)) < threshold)[:, groups]
            )

        utility, original, baseline, *rivals = map(fit, (0.75, 0.9, 0.7, 0.35, 0.35, 0.35, 0.35))
        best = strongest({str(n): ScoreWithChance(rival, chance) for n, rival in enumerate(rivals)})[1].score
        kept = utility.scaled(1, -50).over(original.scaled(1, -50))
        gamma = 25 / 40 - 35 / 70
        estimates = [
            (utility, 75),
            (kept - rivals[0].over(baseline), gamma),
            (best, 35),
            (kept - best.over(baseline), gamma),
        ]
        hits.append([covers(*pair) for pair in estimates])
    return np.mean(hits, axis=0)


@pytest.mark.parametrize(
    ("design", "most"), [({}, 0.985), ({"copies": 3}, 0.985), ({"seeds": 3, "seed_spread": 0.08}, 1)]
)
def test_intervals_cover_a_score_gamma_and_the_strongest_of_four_equals(design, most):
    coverage = simulated_coverage(400, **design)
    print(design, coverage)
    assert coverage.min() >= 0.92  # 95% less three standard errors
    assert coverage[:2].max() <= most


@pytest.mark.parametrize("seed", range(5))
def test_macro_f1_by_row_is_the_jackknife_of_the_librarys(seed):
    rng = np.random.default_rng(seed)
    truth, predicted = (pd.Series([*rng.choice(list("aaabcd"), 12), *rare]) for rare in ("efa", "eag"))
    whole, *without = (
        f1_score(truth.drop(rows), predicted.drop(rows), average="macro") for rows in ([], *range(15))
    )
    value, by_row = macro_f1_by_row(truth, predicted)
    assert value == pytest.approx(whole)
    assert by_row == pytest.approx(15 * whole - 14 * np.array(without))


@pytest.mark.parametrize(
    ("shares", "rows"), [([0.7, 0.2, 0.1], 300), ([0.1] * 10, 300), ([0.01] * 100, 1000)]
)
def test_intervals_cover_macro_f1(shares, rows):
    """Six rows in ten get their own class, and the rest any class."""
    shares, ids, hits = np.array(shares), pd.Series(range(rows)), []
    named = 0.6 * shares + 0.4 / len(shares)
    true = 100 * np.mean(2 * shares * (0.6 + 0.4 / len(shares)) / (shares + named))
    bootstrap = Bootstrap(ids)
    for rng in map(np.random.default_rng, range(400)):
        truth = rng.choice(len(shares), rows, p=shares)
        predicted = np.where(rng.random(rows) < 0.6, truth, rng.integers(len(shares), size=rows))
        fit = pd.DataFrame({"id": ids, "truth": truth, "predicted": predicted})
        hits.append(covers(Scored.of([fit]).macro_with_draws(bootstrap), true))
    print(len(shares), np.mean(hits))
    assert 0.92 <= np.mean(hits) <= 0.985


def test_pooling_counts_votes_or_adds_evidence_and_shares_out_ties():
    rows = pd.DataFrame({"id": list("012345678"), "truth": list("aaaabbbbb"), "predicted": list("aabcccbbb")})
    assert pool_texts(rows, 2, by_votes=True)["credit"].tolist() == [1, 0, 0, 1]
    assert pool_texts(rows, 4, by_votes=True)["credit"].tolist() == [1, 0.5]
    rows["leading"] = [[guess, truth] for guess, truth in zip(rows["predicted"], rows["truth"], strict=True)]
    assert pool_texts(rows.assign(leads=[[1.0, 0.9]] * 9), 2)["credit"].tolist() == [1, 1, 0, 1]
    assert pool_texts(rows, 6, by_votes=True).empty


def test_a_guess_is_the_strongest_where_no_attacker_beats_it():
    bootstrap = Bootstrap(IDS)
    weak, chance = (bootstrap.mean(IDS, np.arange(300) < count) for count in (100, 180))
    name, attack = strongest({"static": ScoreWithChance(weak, chance)})
    assert (name, attack.score.value, attack.beats_chance) == ("guess", 60, False)


def test_the_strongest_reaches_as_high_as_an_uncertain_rival():
    rng, chance = np.random.default_rng(0), Estimate(10, np.full(DRAWS, 10))
    sure, unsure = (Estimate(mean, rng.normal(mean, spread, DRAWS)) for mean, spread in ((42, 1), (38, 7)))
    name, best = strongest({"sure": ScoreWithChance(sure, chance), "unsure": ScoreWithChance(unsure, chance)})
    assert (name, best.score.interval()[1]) == ("sure", unsure.interval()[1])


def test_reidentification_under_ties_is_that_of_all_orders():
    for closer, tied, places in itertools.product(range(3), range(4), (1, 3)):
        ranks = [closer + 1 + order.index(0) for order in itertools.permutations(range(tied + 1))]
        assert found_within(np.array(closer), np.array(tied), places) == pytest.approx(
            np.mean(np.array(ranks) <= places)
        )


def gains(rng, slope, corpora=1):
    """Nine variants share each size's baseline error, and one validation set tilts all lines together."""
    rows = []
    for corpus in range(corpora):
        x = np.log(SIZES) - np.log(SIZES).mean()
        tilt, tilts = rng.normal(scale=0.01), rng.normal(scale=0.01, size=DRAWS)
        for size, at, shared in zip(SIZES, x, rng.normal(scale=0.02, size=5), strict=True):
            for variant in range(9):
                value = corpus + variant / 10 + (slope + tilt) * at + shared + rng.normal(scale=0.01)
                rows.append((f"d{corpus}", f"v{variant}", size * 10**corpus, value, value + tilts * at))
    frame = pd.DataFrame(rows, columns=["dataset", "variant", "rows", "value", "draws"])
    return frame.assign(metric="gamma_strongest", classifier="", flags="", corpus=frame["dataset"])


def test_the_slope_is_that_of_least_squares_with_fixed_effects():
    rows = gains(np.random.default_rng(0), 0.05, corpora=3).sample(frac=0.9, random_state=0)
    fit = smf.ols("value ~ np.log(rows) + C(dataset):C(variant) - 1", rows).fit()
    assert size_effects(rows, AnalysisSettings())["slope"][0] == pytest.approx(fit.params["np.log(rows)"])


def test_a_copy_of_a_corpus_adds_no_evidence():
    rows = gains(np.random.default_rng(0), 0.02)
    effects = size_effects(pd.concat([rows, rows.assign(dataset="copy")]), AnalysisSettings())
    assert effects["std_err"][0] == pytest.approx(effects["std_err"][1])


def test_attackers_that_collapse_are_no_sign_of_privacy():
    rows = gains(np.random.default_rng(0), 0).assign(metric="strongest")
    rows.loc[rows["rows"] == 1000, ["value", "flags"]] = [-9, "one_class"]
    assert abs(size_effects(rows, AnalysisSettings())["slope"][0]) < 0.05


def test_false_alarms_stay_near_five_percent_where_plain_errors_raise_many():
    def alarms(slope, runs):
        raised = []
        for run in range(runs):
            rows = gains(np.random.default_rng(run), slope)
            ours = _combined([_corpus_slope(rows)])["p"]
            raised.append(
                [ours < 0.05, smf.ols("value ~ np.log(rows) + variant", rows).fit().pvalues.iloc[-1] < 0.05]
            )
        return np.mean(raised, axis=0)

    (ours, plain), (power, _) = alarms(0, 300), alarms(0.06, 100)
    print(ours, plain, power)
    assert ours < 0.09 < 0.4 < plain
    assert power > 0.8


def test_holms_correction_agrees_with_the_library():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"rows": np.repeat([10, 100, 1000, 10**4, 10**5], 8)})
    rows["gamma"] = expit(np.log(rows["rows"]) / 5 + rng.normal(size=40))
    expected = posthoc_dunn(rows, "gamma", "rows", p_adjust="holm")
    assert np.allclose(compare_sizes(rows).holm, expected)


def curve(scores, rng=None, noise=0.0):
    rng = rng or np.random.default_rng(0)
    values = scores + rng.normal(scale=noise, size=len(scores))
    draws = list(values[:, None] + rng.normal(scale=noise, size=(len(scores), DRAWS)))
    return Curve.fit(
        pd.DataFrame({"rows": SIZES[: len(scores)], "value": values, "draws": draws}), tolerance=2
    )


@pytest.mark.parametrize(("rows", "status"), [(300, "interpolated"), (2500, "extrapolated")])
def test_a_curve_finds_the_rows_at_which_a_power_law_meets_its_target(rows, status):
    scores, target = 90 - 300 * SIZES**-0.5, 90 - 300 * rows**-0.5
    exact = curve(scores).rows_for(target)
    assert (exact.rows, exact.status) == (pytest.approx(rows, rel=0.03), status)
    noisy = [curve(scores, np.random.default_rng(run), 0.3).rows_for(target) for run in range(100)]
    covered = np.mean([needed.rows_low <= rows <= needed.rows_high for needed in noisy])
    print(rows, covered)
    assert covered >= 0.9


def test_a_curve_that_fails_its_back_test_is_not_extrapolated():
    bent = curve(np.array([50.0, 60, 66, 66, 66]))
    assert bent.backtest_error > 2
    assert (bent.rows_for(75).status, bent.band["rows"].max()) == ("declined", pytest.approx(1000))
    assert curve(90 - 300 * SIZES**-0.5).rows_for(89).status == "out of reach"
    assert curve(np.array([50.0, 60, 66])).rows_for(55).status == "too few sizes"


def test_only_sound_variants_are_compared():
    variants = {"original": "", "safe": "", "lucky": "", "worse": "", "refuted": ""}
    variants |= {
        flag: flag for flag in ("control", "no_guarantee", "not_measurable", "misaligned", "one_class")
    }
    scores = {"lucky": (83, 28, 4), "safe": (82, 28, 1), "worse": (70, 40, 1)}
    rows = [
        {
            "variant": name,
            "flags": flags,
            "metric": metric,
            "value": value,
            "low": value - reach,
            "high": value + reach,
        }
        for name, flags in variants.items()
        for utility, attack, reach in [scores.get(name, (99, 5, 1))]
        for metric, value in (("utility", utility), ("strongest", attack))
    ]
    both = trade_offs(
        pd.DataFrame(rows).assign(dataset="d", split=1, rows=9, classifier="", advantage_low=1),
        refuted=["refuted"],
    )
    assert set(both.query("is_sound")["variant"]) == {"safe", "lucky", "worse"}
    assert frontier(both)["variant"].tolist() == ["lucky"]
