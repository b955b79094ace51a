import math

import pandas as pd
import plotly.graph_objects as go
import pytest
from invented_measures import BUDGETS, VARIANTS, measures
from matplotlib.image import imread

from dpsize_lib.analysis.by_epsilon import by_epsilon
from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.analysis.observations import Observations
from dpsize_lib.config.study import AnalysisSettings, FigureSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.report.charts.by_epsilon import by_epsilon_charts
from dpsize_lib.report.charts.chart import Chart, Series, Tag
from dpsize_lib.report.charts.conclusions import curve_charts, frontier_charts, gamma_charts
from dpsize_lib.report.charts.files import chart_figure, save_figure
from dpsize_lib.report.charts.gain import gain_figure
from dpsize_lib.report.charts.legend import legend_entries
from dpsize_lib.report.charts.specs import chart_spec
from dpsize_lib.report.charts.style import Style

GUARANTEES = pd.DataFrame(
    {
        "variant": ["diffractor-0.5", "diffractor-3", "mine-2", "mine-8"],
        "epsilon_per_document": [math.inf, math.inf, 20, 80],
        "delta": 0.0,
    }
)


@pytest.fixture(scope="module")
def conclusions():
    return Conclusions.of(measures(), AnalysisSettings())


def all_charts(conclusions, style):
    return [
        *gamma_charts(conclusions.measures, style),
        *frontier_charts(conclusions.measures, style),
        *curve_charts(conclusions, style),
        *by_epsilon_charts(by_epsilon(conclusions.measures, GUARANTEES, {}), style),
    ]


def chosen(labels=None, **settings):
    return Style(BUDGETS, labels or {}, FigureSettings(**settings))


def test_a_mechanism_has_one_look_and_a_budget_one_size_whatever_is_shown(conclusions):
    looks, sizes = set(), set()
    for chart in all_charts(conclusions, chosen()) + all_charts(conclusions, chosen(variants=["mine-8"])):
        for series in chart.series:
            looks.add((series.mechanism, *series.look))
            if series.mechanism:
                sizes.update(zip(series.points["variant"], series.points["size"], strict=True))
                assert {float(tag.text) for tag in series.tags} == set(series.points["epsilon"])
    assert [len(set(column)) for column in zip(*looks, strict=True)] == [3, 3, 3]
    assert len(looks) == 3
    assert len(sizes) == len(VARIANTS)
    assert dict(sizes)["mine-2"] < dict(sizes)["mine-8"]


def test_the_papers_figure_has_the_same_looks():
    gains = measures().query("metric == 'gamma_strongest' and mechanism == 'mine'")
    rows = gains.assign(gamma=gains["value"], budget_level=gains["epsilon"].rank(method="dense"))
    [axes] = gain_figure(Observations(rows, 0, 0), chosen()).axes
    assert [line.get_color() for line in axes.lines[:2]] == [chosen().looks["mine"].color] * 2
    assert {text.get_text() for text in axes.texts} == {"2", "8"}


def test_budgets_stay_apart_when_a_later_chart_widens_the_shared_scale():
    def chart(heights):
        points = pd.DataFrame({"x": 1.0, "y": heights, "size": 5})
        tags = [Tag(1.0, height, "2") for height in heights]
        series = Series("mine", "mine", chosen().looks["mine"], points, tags)
        return Chart("d", "title", "x", "y", [series], log_x=False)

    figure = chart_figure([chart([0, 0.01]), chart([-5, 5])], FigureSettings(), same_scale=True)
    upper, lower = (text.get_transform().transform(text.get_position())[1] for text in figure.axes[0].texts)
    points_apart = (upper - lower) * 72 / figure.dpi
    assert points_apart == pytest.approx(figure.axes[0].texts[0].get_fontsize())


def test_no_two_mechanisms_of_a_study_look_alike():
    for count, distinct_colors in ((6, 6), (10, 10), (30, 10)):
        names = ["diffractor", *(f"mechanism{number}" for number in range(count - 1))]
        looks = Style(dict.fromkeys(names, ())).looks
        assert len(set(looks.values())) == count + 1
        assert len({looks[name].color for name in names}) == distinct_colors
        assert looks["diffractor"] == Style({"diffractor": []}).looks["diffractor"]


def test_measured_points_fill_a_learning_curve(conclusions):
    charts = curve_charts(conclusions, chosen())
    assert all(series.band["rows"].max() > 1000 for series in charts[0].series)
    left, right = chart_figure(charts[:1], FigureSettings()).axes[0].get_xlim()
    assert math.log(1000 / 100) / math.log(right / left) > 0.7


def test_the_page_gets_charts_that_plotly_accepts_in_the_same_looks(conclusions):
    style = chosen()
    for chart in all_charts(conclusions, style):
        traces = go.Figure(chart_spec(chart)).data  # It refuses any unknown property or value.
        points = [trace for trace in traces if trace.meta == "mine" and trace.hovertext]
        assert {(trace.marker.color, trace.marker.symbol[0]) for trace in points} == {style.looks["mine"]}
        budgets = [text for trace in traces if trace.meta == "mine" for text in trace.text or ()]
        assert [text.strip() for text in budgets] == ["2", "8"]


def test_a_figure_has_the_chosen_variants_labels_and_size(tmp_path):
    labels = {"diffractor": "1-Diffractor", "mine-8": r"_Ours at $\x$", "news": "The news"}
    style = chosen(
        labels, variants=["diffractor", "mine-8"], datasets="news", width=3.25, height=3, y_title=""
    )
    figure = chart_figure(gamma_charts(measures(["posts", "news"]), style), style.figure)
    [axes] = figure.axes
    assert (axes.get_title(), axes.get_ylabel(), axes.get_xlabel()) == ("The news", "", "Rows")
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names == ["1-Diffractor, ε = 0.5", "1-Diffractor, ε = 3", r"_Ours at $\x$"]
    save_figure(figure, [tmp_path / "f.png"])
    pixels = imread(tmp_path / "f.png")
    assert pixels.shape[:2] == (3 * 160, 3.25 * 160)
    assert all((edge == 1).all() for edge in (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]))


def test_a_height_that_is_too_small_names_one_that_will_do(conclusions):
    charts = curve_charts(conclusions, chosen())
    with pytest.raises(DpsizeError, match="too little") as error:
        chart_figure(charts, FigureSettings(width=3, height=2))
    needed = float(str(error.value).split("Give it ")[1].split()[0])
    assert len(chart_figure(charts, FigureSettings(width=3, height=needed)).axes) == 2


def test_a_warning_about_one_dataset_names_it():
    both = measures(["posts", "news"])
    both.loc[(both["dataset"] == "news") & (both["variant"] == "mine-2"), "flags"] = "noise"
    names = [name for name, _ in legend_entries(gamma_charts(both, chosen(variants="mine")))]
    assert names == ["mine-2 (unreadable in news)", "mine-8"]


def test_a_figure_has_the_same_bytes_each_time(conclusions, tmp_path):
    charts = frontier_charts(conclusions.measures, chosen())
    for name in ("first", "second"):
        paths = [tmp_path / f"{name}.{suffix}" for suffix in ("png", "pdf", "svg")]
        save_figure(chart_figure(charts, FigureSettings()), paths)
    for path in paths:
        assert path.read_bytes() == path.with_stem("first").read_bytes()
