"""The quiet terminal of `dpsize run`, which is a logger plugin of Snakemake.

Snakemake hands the plugin each record of its log, in order and on a thread of its own. rules/terminal.smk
adds two records with what Snakemake's events do not tell: a `RunRequest` and a `Schedule`.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console, Group
from rich.control import Control
from rich.live import Live
from rich.segment import ControlType
from rich.text import Text
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from dpsize_lib.commands.failures import Failure, distinct_causes
from dpsize_lib.commands.steps import Tally, Task, format_duration
from dpsize_lib.errors import ERROR_PREFIX
from dpsize_lib.store.paths import KINDS

_CHATTER = (
    "Building DAG",
    "Using ",
    "host:",
    "Assuming unrestricted",
    "Provided ",
    "Rules claiming",
    "Conda env",
)
"""How those of Snakemake's opening messages begin that are not shown."""

# When the output is piped, the pauses between lines of progress grow, so that the lines last for a day.
_FIRST_PAUSE_SECONDS = 15.0
_PAUSE_GROWTH = 1.4
_MOST_PROGRESS_LINES = 24

_MOST_FAILURES_SHOWN = 5
_MOST_ERROR_LINES = 12
_LONGEST_ERROR_LINE = 300


@dataclass(frozen=True)
class RunRequest:
    """What the user asked the workflow for."""

    results: Path
    is_whole_study: Callable[[], bool]
    """This is a function because Snakemake settles the targets only after it has read the rules."""


@dataclass(frozen=True)
class Schedule:
    """The jobs that are about to run, by Snakemake's number for each, and how many cores they share."""

    tasks: dict[int, Task]
    cores: int


class LogHandler(LogHandlerBase):
    """Shows each step's progress, and ends with the verdict or with the cause of each failure.

    Snakemake looks for a plugin's class under this name.
    """

    writes_to_file = False
    has_filter = True
    has_formatter = False
    needs_rulegraph = False

    def __post_init__(self) -> None:
        self._console = Console(stderr=True, force_terminal=sys.stderr.isatty())
        self._status = Live(
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._began = time.monotonic()
        self._request: RunRequest | None = None
        self._tally: Tally | None = None
        self._failed: dict[int, Failure] = {}
        self._reasons_shown: set[str] = set()
        self._snakemake_errors: list[str] = []
        self._ended = threading.Event()
        self._turn = threading.Lock()

    @property
    def writes_to_stream(self) -> bool:
        """Tell Snakemake to print nothing itself, except in a dry run, whose list of jobs is the point."""
        return not self.common_settings.dryrun

    def emit(self, record: logging.LogRecord) -> None:
        if not self.writes_to_stream:
            return
        with self._turn:
            if hasattr(record, "request"):
                self._request = record.request
            elif hasattr(record, "schedule"):
                self._begin(record.schedule)
            elif self._tally is None:
                self._show_planning(record)
            else:
                self._follow_jobs(record, self._tally)

    def close(self) -> None:
        """Say how the run ended. Snakemake calls this after the last record, and Python again at exit."""
        with self._turn:
            if self._tally is not None and not self._ended.is_set():
                self._ended.set()
                self._status.stop()
                self._show_outcome(self._tally)
        super().close()

    def _print(self, text: str) -> None:
        self._console.out(text, highlight=False)

    def _with_time(self, text: str) -> str:
        return f"[{format_duration(time.monotonic() - self._began):>6}] {text}"

    def _is_whole_study(self) -> bool:
        return self._request is not None and self._request.is_whole_study()

    @property
    def _results(self) -> Path:
        assert self._request is not None
        return self._request.results

    def _show_planning(self, record: logging.LogRecord) -> None:
        """Pass on what Snakemake says before any job runs, less its routine messages."""
        message = record.getMessage()
        is_routine = hasattr(record, "event") or message.startswith(_CHATTER)
        if message.startswith("Nothing to be done") and self._is_whole_study():
            self._print("The study is up to date.")
            self._show_verdict()
        elif record.levelno > logging.INFO or not is_routine:
            self._print(self.format(record))

    def _begin(self, schedule: Schedule) -> None:
        self._tally = Tally(schedule.tasks, schedule.cores)
        self._print(f"Running {len(schedule.tasks):,} jobs in {self._results}. --verbose shows each one.")
        if self._console.is_interactive:
            self._status.start()
            self._console.show_cursor()  # or a run that is killed would leave the shell without one
            show_progress = self._keep_redrawing_progress
        else:
            show_progress = self._keep_printing_progress
        threading.Thread(target=show_progress, args=(self._tally,), daemon=True).start()

    def _keep_redrawing_progress(self, tally: Tally) -> None:
        # Jobs write to the screen too. With the cursor at the line's start, they write over it.
        to_line_start = Control(ControlType.CARRIAGE_RETURN)
        while not self._ended.wait(1):
            with self._turn:
                line = Text(self._with_time(tally.describe(time.monotonic())), end="")
                line.truncate(self._console.width - 1)
                self._status.update(Group(line, to_line_start), refresh=True)

    def _keep_printing_progress(self, tally: Tally) -> None:
        for printed in range(_MOST_PROGRESS_LINES):
            self._ended.wait(_FIRST_PAUSE_SECONDS * _PAUSE_GROWTH**printed)
            with self._turn:
                if self._ended.is_set():
                    return
                self._print(self._with_time(tally.describe(time.monotonic())))

    def _follow_jobs(self, record: logging.LogRecord, tally: Tally) -> None:
        """Count the jobs that start, finish and fail. Warnings are shown, and errors kept for the end."""
        fields = vars(record)
        event = fields.get("event")
        if event == LogEvent.JOB_INFO:
            tally.start(fields["jobid"], time.monotonic())
        elif event == LogEvent.JOB_FINISHED:
            self._show_early_verdict(tally.unfinished.get(fields["job_id"]))
            completed_step = tally.finish(fields["job_id"], time.monotonic())
            if completed_step:
                self._print(self._with_time(f"{completed_step}: done ({tally.total[completed_step]:,})"))
        elif event == LogEvent.JOB_ERROR and fields["jobid"] in tally.unfinished:
            number = fields["jobid"]
            tally.fail(number)
            self._failed[number] = Failure.of(tally.unfinished[number], fields)
            self._show_cluster_reason(self._failed[number].cluster_reason)
        elif record.levelno >= logging.ERROR:
            self._snakemake_errors += record.getMessage().splitlines()
        elif record.levelno == logging.WARNING:
            self._print(self.format(record))

    def _show_early_verdict(self, finished: Task | None) -> None:
        """If the finished job has judged a dataset, show its answer without the reasons."""
        if finished and finished.rule == "judge_dataset":
            verdict = self._results / KINDS["verdict"].format(**finished.wildcards)
            with suppress(FileNotFoundError):  # A network file system may not show it yet.
                self._print(self._with_time(verdict.read_text("utf-8").partition("\n")[0]))

    def _show_cluster_reason(self, reason: str | None) -> None:
        """Show a new reason at once, since other jobs and attempts may keep the run going for hours."""
        if reason and reason not in self._reasons_shown:
            self._reasons_shown.add(reason)
            self._print(self._with_time(reason))

    def _show_outcome(self, tally: Tally) -> None:
        if tally.unfinished:
            # A job that failed may have succeeded on a later attempt.
            self._show_failures(
                [self._failed[number] for number in self._failed if number in tally.unfinished]
            )
            self._print("The study is not finished. The same command goes on from here.")
        elif self._is_whole_study():
            self._show_verdict()
        else:
            self._print("Done.")

    def _show_verdict(self) -> None:
        findings = self._results / "findings.txt"
        if findings.exists():
            first_paragraph = findings.read_text("utf-8").partition("\n\n")[0]
            self._print(f"\n{first_paragraph}\n\nThe report is {self._results}/report.html")

    def _show_failures(self, failures: list[Failure]) -> None:
        """Show each distinct cause with a log that has it. If no cause is known, show Snakemake's errors."""
        causes = distinct_causes(failures)
        if not causes:
            for line in self._snakemake_errors[-_MOST_ERROR_LINES:]:
                self._print(line[:_LONGEST_ERROR_LINE])
            for failure in failures:
                sentence = f"{ERROR_PREFIX}A job of the rule {failure.task.rule} failed without a message."
                causes[sentence] = [f"Its log is {failure.task.log}"]
        for sentence, details in list(causes.items())[:_MOST_FAILURES_SHOWN]:
            self._print("\n  ".join([sentence, *details]))
