import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, rankdata

from dpsize_lib.analysis.observations import Observations
from dpsize_lib.analysis.posthoc import compare_sizes
from dpsize_lib.analysis.regression import CORPUS_TERMS, PAPER_TERMS, regress
from dpsize_lib.formats.table import Cell, Table
from dpsize_lib.report.charts.gain import gain_figure
from dpsize_lib.report.charts.style import Style
from dpsize_lib.report.findings import size_effect
from dpsize_lib.report.tables.statistics import Statistics

CORPUS_COLUMNS = ("avg_words", "utility_labels", "privacy_labels")
CORPORA = {"a": (1e3, 10, 2, 2), "b": (1e4, 50, 2, 50), "c": (1e5, 20, 3, 1000), "d": (1e6, 25, 3, 100)}
PAPER = ("diffractor", "dp_prompt", "dp_bart")
STYLE = Style(dict.fromkeys(PAPER, (1, 2, 3)))


def grid(corpora="abcd", mechanisms=PAPER, splits=(0.1, 0.25, 0.5, 0.75, 1)):
    rows = pd.DataFrame(
        [
            (name, split, mechanism, level, int(split * CORPORA[name][0]), *CORPORA[name][1:])
            for name, split, mechanism, level in itertools.product(corpora, splits, mechanisms, (1, 2, 3))
        ],
        columns=["dataset", "split", "mechanism", "budget_level", "rows", *CORPUS_COLUMNS],
    )
    noise = np.random.default_rng(0).normal(scale=0.01, size=len(rows))
    rows["variant"] = rows["mechanism"] + "-" + rows["budget_level"].astype(str)
    return rows.assign(gamma=0.2 * np.log(rows["rows"]) + noise, epsilon=rows["budget_level"], flags="")


def coefficients(rows):
    return regress(rows).table.set_index("term")["coef"]


def test_ols_equals_the_normal_equations():
    rows = grid()
    codes = rows["mechanism"].map({"diffractor": 1, "dp_prompt": 2, "dp_bart": 3})
    columns = [np.ones(len(rows)), np.log(rows["rows"]), rows["avg_words"], codes, rows["budget_level"]]
    x = np.column_stack([*columns, rows["utility_labels"], np.log(rows["privacy_labels"])])
    inverse = np.linalg.inv(x.T @ x)
    beta = inverse @ x.T @ rows["gamma"]
    variance = ((rows["gamma"] - x @ beta) ** 2).sum() / (len(rows) - 7)
    fit = regress(rows)
    assert fit.table["term"].tolist() == PAPER_TERMS
    assert np.allclose(fit.table["coef"], beta)
    assert np.allclose(fit.table["std_err"], np.sqrt(variance * inverse.diagonal()))
    assert fit.dropped == {}


def test_one_corpus_and_one_mechanism_are_enough():
    fit = regress(grid("a", ["diffractor"]))
    assert fit.table["term"].tolist() == ["const", "log_size", "epsilon"]
    assert set(fit.dropped) == {"mechanism", *CORPUS_TERMS}


def test_a_gap_between_two_corpora_is_not_taken_for_size():
    rows = grid("ad")
    fitted = coefficients(rows.assign(gamma=rows["gamma"] + 5 * (rows["dataset"] == "d")))
    assert fitted[["log_size", "corpus[d]"]].tolist() == pytest.approx([0.2, 5], abs=0.02)


def test_nor_is_a_gap_between_four_corpora_that_look_alike():
    rows = grid().assign(utility_labels=2, privacy_labels=2)
    flat = rows.assign(gamma=rows["gamma"] - 0.2 * np.log(rows["rows"]) + (rows["dataset"] > "b"))
    assert coefficients(flat)["log_size"] == pytest.approx(0, abs=0.005)


def test_other_mechanisms_enter_as_dummies():
    rows = grid("a", [*PAPER, "mine"])
    fitted = coefficients(rows.assign(gamma=rows["gamma"] - 0.7 * (rows["mechanism"] == "mine")))
    assert fitted[["mechanism[mine]", "mechanism"]].tolist() == pytest.approx([-0.7, 0], abs=0.02)
    assert "collinear" in regress(grid("a", ["diffractor", "mine"])).dropped["mechanism"]


def test_size_is_dropped_where_only_the_corpora_differ_in_it():
    statistics = Statistics.of(Observations(grid("ab", splits=[1]), 0, 0))
    assert "collinear" in statistics.regression.dropped["log_size"]
    assert "could not be estimated" in size_effect(statistics)


def test_the_finding_also_gives_the_slope_without_doubtful_observations():
    rows = grid("a")
    rows.loc[rows["split"] == 0.1, ["gamma", "flags"]] = [-9, "unstable"]
    finding = size_effect(Statistics.of(Observations(rows, 0, 0)))
    assert "9 are unstable. The 36 that are neither unreadable nor unstable give +0.20" in finding


def test_kruskal_and_dunn_by_hand_with_empty_bins():
    rows = pd.DataFrame(
        {"rows": [10] * 4 + [100] * 3 + [1000] * 5, "gamma": np.random.default_rng(1).random(12)}
    )
    tests = compare_sizes(rows)
    ranks = rankdata(rows["gamma"])
    means = ranks[:4].mean(), ranks[4:7].mean(), ranks[7:].mean()
    assert tests.bins[["bin", "observations"]].to_numpy().tolist() == [[1, 4], [3, 3], [5, 5]]
    assert tests.kruskal_h == pytest.approx(
        sum(n * (m - 6.5) ** 2 for n, m in zip((4, 3, 5), means, strict=True)) / 13
    )
    assert tests.dunn.loc[1, 5] == pytest.approx(
        2 * norm.sf(abs(means[0] - means[2]) / np.sqrt(13 * (1 / 4 + 1 / 5)))
    )


@pytest.mark.parametrize("count", [0, 1, 3])
def test_too_little_data_gives_an_explanation(count):
    used = Observations(grid("a")[:count], 2, 0)
    statistics = Statistics.of(used)
    assert "could not be estimated" in size_effect(statistics)
    assert "2 more were left out" in statistics.regression_table().markdown()
    assert "need two size bins" in statistics.dunn_table().markdown()
    assert len(gain_figure(used, STYLE).axes) == min(count, 1)


def test_the_plot_shows_the_mean_over_datasets():
    rows = grid("ab", ["diffractor"])
    line = gain_figure(Observations(rows, 0, 0), STYLE).axes[0].lines[0]
    assert list(line.get_xdata()) == [10, 25, 50, 75, 100]
    assert np.allclose(line.get_ydata(), rows[rows["epsilon"] == 1].groupby("split")["gamma"].mean())


def test_cells_stay_text_in_every_format():
    table = Table("t", pd.DataFrame(), ["h"], [[Cell(r"<b>|a_b & 5% \x", bold=True)]])
    assert r"**\<b>\|a_b \& 5% \\x**" in table.markdown()
    assert r"\textbf{\textless{}b\textgreater{}\textbar{}a\_b \& 5\% \textbackslash{}x}" in table.latex()
    assert "<b>&lt;b&gt;|a_b &amp; 5% \\x</b>" in table.html()
