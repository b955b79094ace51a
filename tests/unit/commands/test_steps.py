"""The time that a run has left."""

import logging
from types import SimpleNamespace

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
    small_fit = Task("train_model", ("small",), 1, None)
    large_fit = Task("train_model", ("large",), 1, None)
    embedding = Task("embed_texts", (), 2, tmp_path / "log")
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


def test_a_forecast_that_is_half_written_is_passed_over(tmp_path):
    log = tmp_path / "log"
    assert progress.read_seconds_left(log) is None
    log.write_text('forecast: {"seconds_left": 70}\nforecast: {"seconds_left": 6')
    assert progress.read_seconds_left(log) == 70
