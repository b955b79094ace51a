import pytest

from dpsize_lib.config import parse
from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs.graph import JobGraph
from dpsize_lib.jobs.summaries import draw_conclusions
from dpsize_lib.report.charts.style import Style
from dpsize_lib.study.config import Config
from dpsize_lib.study.layout import Study

DATASET = {"bundled": "sotu", "label": {"vader": 0.05}, "attribute": "president", "neighbors": False}


def study(**report):
    datasets = {"speeches": DATASET | {"mechanisms": ["diffractor"]}}
    config = {"datasets": datasets, "sizes": [1], "attacks": [], "report": report}
    return Study(parse(Config, config | {"mechanisms": {"diffractor": {"budgets": [1, 3]}}}))


def test_a_job_gets_its_own_figures_choices():
    figures = {"frontier": {"variants": ["diffractor-3"], "width": 3.3}}
    settings = draw_conclusions(study(figures=figures, labels={"original": "Plain"})).settings
    frontier, curves = Style.of_job(settings, "frontier"), Style.of_job(settings, "learning_curves")
    assert (frontier.figure.width, frontier.shows("speeches", "diffractor-1")) == (3.3, False)
    assert (curves.figure.width, curves.shows("speeches", "diffractor-1")) == (None, True)
    assert curves.label("original") == "Plain"


def test_a_choice_changes_only_the_job_that_draws_it_and_those_that_list_the_configuration(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    before = JobGraph(study()).all_jobs()
    after = JobGraph(study(figures={"frontier": {"width": 3.3}})).all_jobs()
    changed = {old.rule for old, new in zip(before, after, strict=True) if old != new}
    assert changed == {"draw_conclusions", "write_report", "write_manifest"}


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ({"figures": {"fronteir": {}}}, "unknown figure 'fronteir'. Did you mean 'frontier'"),
        ({"figures": {"gamma": {"wdth": 3}}}, "report.figures.gamma: unknown key 'wdth'"),
        ({"figures": {"gamma": {"width": 640}}}, "report.figures.gamma.width: .* 40"),
        ({"figures": {"gamma": {"variants": ["diffractor-2"]}}}, "gamma.variants: .* no 'diffractor-2'"),
        ({"figures": {"gamma": {"datasets": "speech"}}}, "gamma.datasets: .*Did you mean 'speeches'"),
        ({"labels": {"difractor": "D"}}, "report.labels: .*Did you mean 'diffractor'"),
    ],
)
def test_an_unknown_name_is_refused(report, message):
    with pytest.raises(DpsizeError, match=message):
        draw_conclusions(study(**report))
