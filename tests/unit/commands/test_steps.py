"""The time that a run has left."""

import logging
from types import SimpleNamespace

import pytest

from dpsize_lib.commands.steps import Tally, Task
from dpsize_lib.runtime import progress


def report_progress(log, monkeypatch, caplog):
    """Write the log of a job that has 2 hours left at first, and then 1 hour and 30 seconds."""
    clock = iter([0, 900, 4537.5])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    caplog.set_level(logging.INFO, progress.logger.name)
    with log.open("w") as file:
        monkeypatch.setattr(progress.logger, "handlers", [progress.forecast_handler(file)])
        texts = progress.Progress(9, "texts")
        texts.advance()
        texts.advance(4)
    assert caplog.messages == ["1 of 9 texts, 2:00:00 left", "5 of 9 texts, 1:00:30 left"]


def test_the_time_left_follows_like_jobs_and_a_running_jobs_own_forecast(tmp_path, monkeypatch, caplog):
    small_fit = Task("train_model", {"size": "0.1"}, 1, None)
    large_fit = Task("train_model", {"size": "1"}, 1, None)
    embedding = Task("embed_texts", {}, 2, tmp_path / "log")
    tasks = [small_fit] * 3 + [large_fit] * 3 + [embedding]
    tally = Tally(dict(enumerate(tasks)), cores=2)
    for number, seconds in ((0, 10), (3, 100)):
        tally.start(number, 0)
        assert tally.finish(number, seconds) is None
    assert tally.describe(100) == "2 of 7 jobs; 2 min or more left"

    tally.start(6, 100)
    report_progress(tmp_path / "log", monkeypatch, caplog)
    assert tally.time_left(100) == (3630 + (2 * 10 + 2 * 100) / 2, True)
    assert tally.describe(100).startswith("Embeddings 0/1, 2 of 7 jobs; about 62 min")
    assert tally.finish(6, 200) == "Embeddings"


def after_one_job(tasks, seconds):
    """Return the time left on one core, once the first of the tasks has taken so long."""
    tally = Tally(dict(enumerate(tasks)), cores=1)
    tally.start(0, 0)
    tally.finish(0, seconds)
    return tally.time_left(seconds)


def fit(**changes):
    wildcards = {"dataset": "news", "classifier": "transformer", "variant": "original", "size": "1"}
    return Task("train_model", wildcards | changes, 1, None)


@pytest.mark.parametrize("change", [{"classifier": "linear"}, {"dataset": "few"}])
def test_a_long_fit_says_nothing_of_another_classifier_or_dataset(change):
    time_left = after_one_job([fit()] + [fit(**change)] * 10, seconds=400)
    assert not time_left.all_timed
    assert time_left.seconds < 60


def test_a_rewrite_speaks_for_other_budgets_but_not_for_other_mechanisms():
    def rewrite(variant):
        return Task("privatize_dataset", {"dataset": "news", "variant": variant}, 1, None)

    assert after_one_job([rewrite("dp_prompt-1"), rewrite("dp_prompt-2")], seconds=500) == (500, True)
    assert not after_one_job([rewrite("dp_prompt-1"), rewrite("diffractor-1")], seconds=500).all_timed


def test_a_time_is_scaled_down_to_a_smaller_size_and_never_up():
    assert after_one_job([fit(), fit(size="0.25", variant="diffractor-1")], seconds=400) == (100, True)
    assert after_one_job([fit(size="0.25"), fit()], seconds=8).seconds == 8


def test_a_forecast_that_is_half_written_is_passed_over(tmp_path):
    log = tmp_path / "log"
    assert progress.read_seconds_left(log) is None
    log.write_text('forecast: {"seconds_left": 70}\nforecast: {"seconds_left": 6')
    assert progress.read_seconds_left(log) == 70
