"""The quiet terminal of `dpsize run`, which stands between Snakemake's log and the screen."""

import atexit
import logging
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dpsize_lib.commands.steps import Tally, Task, span
from dpsize_lib.errors import ERROR_PREFIX
from dpsize_lib.runtime.job import error_lines

_CHATTER = (
    "Building DAG",
    "Using ",
    "host:",
    "Assuming unrestricted",
    "Provided ",
    "Rules claiming",
    "Conda env",
)
_FIRST_PAUSE, _GROWTH, _MOST_LINES, _FAILURES_SHOWN = 15.0, 1.4, 24, 5
"""Piped, the pauses between lines of progress grow, so that these many last for more than a day."""


def _task(job: Any) -> Task:
    named = dict(job.wildcards.items())
    named["mechanism"] = named.get("variant", "").partition("-")[0]
    kind = tuple(
        named[key] for key in ("attack", "classifier", "dataset", "mechanism", "size") if key in named
    )
    return Task(job.rule.name, kind, job.threads, Path(job.log[0]) if job.log else None)


class QuietTerminal(logging.Filter):
    def __init__(self, workflow: Any, results: Path) -> None:
        super().__init__()
        self.workflow, self.results, self.began = workflow, results, time.monotonic()
        self.tally: Tally | None = None
        self._lock, self._ended = threading.RLock(), threading.Event()
        self._held, self._failed = list[str](), dict[int, Task]()

    @property
    def whole_study(self) -> bool:
        asked = self.workflow.dag_settings
        return set(asked.targets) <= {"all"} and not (asked.until or asked.omit_from or asked.batch)

    def attach(self, logger: logging.Logger) -> None:
        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.filters.insert(0, self)

    def _say(self, text: str, passing: bool = False) -> None:
        """On a screen, a `passing` line makes way for the next."""
        if sys.stderr.isatty():
            text = "\r\033[K" + (
                f"{text[: shutil.get_terminal_size().columns - 1]}\r" if passing else f"{text}\n"
            )
        with self._lock:
            print(text, end="" if sys.stderr.isatty() else "\n", file=sys.stderr, flush=True)

    def _stamped(self, text: str) -> str:
        return f"[{span(time.monotonic() - self.began):>6}] {text}"

    def begin(self, jobs: Iterable[Any], cores: int) -> None:
        self.tally = Tally({job.jobid: _task(job) for job in jobs if job.output}, cores)
        self._say(f"Running {self.tally.total.total():,} jobs in {self.results}. --verbose shows each one.")
        threading.Thread(target=self._keep_telling, args=(self.tally,), daemon=True).start()
        atexit.register(self.end)

    def _keep_telling(self, tally: Tally) -> None:
        on_screen, lines = sys.stderr.isatty(), 0
        while lines < _MOST_LINES and not self._ended.wait(1 if on_screen else _FIRST_PAUSE * _GROWTH**lines):
            lines += not on_screen
            with self._lock:
                if not self._ended.is_set():
                    self._say(self._stamped(tally.line(time.monotonic())), passing=True)

    def filter(self, record: logging.LogRecord) -> bool:
        event, said = str(getattr(getattr(record, "event", None), "value", "")), record.getMessage()
        if not (tally := self.tally):
            if said.startswith("Nothing to be done") and self.whole_study:
                self._say("The study is up to date.")
                self._verdict()
                return False
            return record.levelno > logging.INFO or not (event or said.startswith(_CHATTER))
        with self._lock:
            number: Any = getattr(record, "jobid", getattr(record, "job_id", None))
            if event == "job_info":
                tally.start(number, time.monotonic())
            elif event == "job_finished" and (step := tally.finish(number, time.monotonic())):
                self._say(self._stamped(f"{step}: done ({tally.total[step]:,})"))
            elif event == "job_error" and number in tally.waiting:
                tally.started.pop(number, None)
                self._failed[number] = tally.waiting[number]
            elif record.levelno >= logging.ERROR:
                self._held.append(said)
        return record.levelno == logging.WARNING

    def _verdict(self) -> None:
        if (findings := self.results / "findings.txt").exists():
            verdict = findings.read_text("utf-8").partition("\n\n")[0]
            self._say(f"\n{verdict}\n\nThe report is {self.results}/report.html")

    def end(self) -> None:
        """The verdict, or the cause and the log of each failure."""
        with self._lock:
            if self._ended.is_set() or not self.tally:
                return
            self._ended.set()
        failed = [task for number, task in self._failed.items() if number in self.tally.waiting]
        causes = {line: task for task in failed if task.log for line in error_lines(task.log)}
        if not self.tally.waiting:
            self._verdict() if self.whole_study else self._say("Done.")
        elif not causes:
            for line in [line for said in self._held for line in said.splitlines()][-12:]:
                self._say(line[:300])
            causes = {
                f"{ERROR_PREFIX}A job of the rule {task.rule} failed without a message.": task
                for task in failed
            }
        for line, task in list(causes.items())[:_FAILURES_SHOWN]:
            self._say(f"{line}\n  Its log is {task.log}")
        if self.tally.waiting:
            self._say("The study is not finished. The same command goes on from here.")


def quiet_terminal(workflow: Any, logger: logging.Logger, results: Path) -> QuietTerminal | None:
    """For a real run that `dpsize run` started without --verbose."""
    if os.getenv("DPSIZE_QUIET") != "1" or not workflow.is_main_process or workflow.dryrun:
        return None
    terminal = QuietTerminal(workflow, results)
    terminal.attach(logger)
    return terminal
