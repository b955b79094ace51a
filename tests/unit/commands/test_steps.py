"""The time that a run has left."""

import logging
import math
import random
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
    assert tally.describe(100) == "2 of 7 jobs"

    tally.start(6, 100)
    report_progress(tmp_path / "log", monkeypatch, caplog)
    assert tally.time_left(100) == (3630 + (2 * 10 + 2 * 100) / 2,) * 2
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


def test_a_fit_says_nothing_of_another_dataset_and_little_of_another_classifier():
    assert after_one_job([fit()] + [fit(dataset="few")] * 10, seconds=400) == (0, math.inf)
    assert after_one_job([fit()] + [fit(classifier="linear")] * 10, seconds=400) == (0, 8000)


def test_a_rewrite_speaks_for_other_budgets_but_not_for_other_mechanisms():
    def rewrite(variant):
        return Task("privatize_dataset", {"dataset": "news", "variant": variant}, 1, None)

    assert after_one_job([rewrite("dp_prompt-1"), rewrite("dp_prompt-2")], seconds=500) == (500, 500)
    assert after_one_job([rewrite("diffractor-1"), rewrite("dp_prompt-1")], seconds=1).most == math.inf


def test_a_time_at_another_size_lies_between_the_same_and_the_proportional():
    assert after_one_job([fit(), fit(size="0.25", variant="diffractor-1")], seconds=400) == (100, 400)
    assert after_one_job([fit(size="0.25"), fit()], seconds=8) == (8, 32)


@pytest.mark.parametrize("seed", range(5))
def test_in_a_simulated_run_the_time_left_is_within_a_factor_of_two_wherever_it_is_shown(seed):
    rng = random.Random(seed)
    jobs = []
    for classifier, seconds in {"linear": 5, "transformer": 900}.items():
        for size in (0.1, 0.25, 0.5, 0.75, 1) * 8:
            duration = (2 + seconds * size) * rng.uniform(0.8, 1.2)
            jobs.append((fit(classifier=classifier, size=str(size)), duration))
    rng.shuffle(jobs)
    tally = Tally({number: task for number, (task, _) in enumerate(jobs)}, cores=1)
    end = sum(duration for _, duration in jobs)
    now = 0
    factors = []
    for number, (_, duration) in enumerate(jobs):
        tally.start(number, now)
        if shown := tally.shown_seconds(now):
            factors.append(shown / (end - now))
        now += duration
        tally.finish(number, now)
    assert len(factors) > len(jobs) / 2
    assert 0.5 < min(factors) <= max(factors) < 2


def test_a_forecast_that_is_half_written_is_passed_over(tmp_path):
    log = tmp_path / "log"
    assert progress.read_seconds_left(log) is None
    log.write_text('forecast: {"seconds_left": 70}\nforecast: {"seconds_left": 6')
    assert progress.read_seconds_left(log) == 70
