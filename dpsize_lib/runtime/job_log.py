"""A job's log: its settings, all that it prints, its error in one sentence, and what it used."""

import errno
import json
import logging
import os
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from dpsize_lib.errors import ERROR_PREFIX, DpsizeError
from dpsize_lib.runtime.hardware import describe_hardware, peak_megabytes
from dpsize_lib.runtime.progress import forecast_handler
from dpsize_lib.store.specification import PlannedJob

SETTINGS_PREFIX = "settings: "
USAGE_PREFIX = "usage: "
_UNLOGGED_SETTINGS = ("audit", "filters")
"""An audit's pairs are texts, and the hash of the filters would confirm a guess at a name."""
_LIBRARIES = (
    "dpsize_lib",
    "numpy",
    "pandas",
    "pyarrow",
    "scipy",
    "sklearn",
    "statsmodels",
    "torch",
    "transformers",
    "sentence_transformers",
)
_UNMEASURED_COLUMNS = ("max_vms", "max_uss", "max_pss", "io_in", "io_out", "mean_load")


def _sentence_for(error: Exception, log: Path) -> str:
    """Return what the user is told of an error. An unexpected one may quote text, so it goes to the log."""
    # Libraries in other languages pass on the system's words for a full disk, but not its number.
    for reason in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
        if reason in str(error) or reason in str(error.__context__):
            return f"A file could not be written ({reason}). Make room and run again; finished work is kept."
    if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return f"{error}. Check the permissions of that folder and run again."
    if type(error).__name__ == "OutOfMemoryError":
        return "The GPU ran out of memory. Lower a 'batch_size' or free the card, and run again."
    if isinstance(error, DpsizeError | OSError):
        return str(error)
    with suppress(OSError):
        traceback.print_exc()
    return f"An unexpected {type(error).__name__} stopped the job; {log} has the details."


def _redirect_output(log: Path) -> None:
    """Send standard output and error to the log, at the level that covers native libraries too."""
    try:
        with log.open("w") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
    except OSError as error:
        sys.exit(f"{ERROR_PREFIX}The log {log} cannot be written ({error.strerror}).")


@contextmanager
def logging_to(log: Path, job: PlannedJob) -> Iterator[None]:
    """Send all output to the log, and dpsize's messages to the terminal too. An error ends the process."""
    terminal = logging.StreamHandler(os.fdopen(os.dup(2), "w"))
    job_name = job.outputs[0].replace("%", "%%")
    terminal.setFormatter(logging.Formatter(f"{job_name}: %(message)s"))
    if os.getenv("DPSIZE_QUIET") == "1":  # The quiet terminal shows the progress of all jobs in one line.
        terminal.addFilter(lambda record: record.name != "dpsize_lib.runtime.progress")
    _redirect_output(log)
    logger = logging.getLogger("dpsize_lib")
    logger.handlers = [terminal, logging.StreamHandler(sys.stderr), forecast_handler(sys.stderr)]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    settings = {key: value for key, value in job.settings.items() if key not in _UNLOGGED_SETTINGS}
    print(f"{SETTINGS_PREFIX}{json.dumps(settings)}", flush=True)

    try:
        yield
    except Exception as error:
        sentence = " ".join(_sentence_for(error, log).split())
        with suppress(OSError):  # On a full disk, the terminal alone gets the message.
            sys.stdout.flush()
        for stream in (terminal.stream, sys.stderr):
            with suppress(OSError):
                print(f"\n{ERROR_PREFIX}{sentence}", file=stream, flush=True)
        sys.exit(1)


def _kind_of_work(settings: dict[str, Any]) -> str:
    """Return the name under which a job's time counts. An audit or a replay has its mechanism's stage."""
    for key in ("audit", "replays"):
        if key in settings:
            return key
    return settings.get("attack", settings["stage"])


def record_usage(settings: dict[str, Any], threads: int, seconds: float, benchmarks: Sequence[Path]) -> None:
    """End the log with what the job used, and write the same to any benchmark files."""
    imported = {name: sys.modules[name] for name in _LIBRARIES if name in sys.modules}
    usage = {
        "stage": _kind_of_work(settings),
        "seconds": round(seconds, 3),
        "threads": threads,
        "peak_mb": round(peak_megabytes()),
        "hardware": describe_hardware(),
        "versions": {name: getattr(module, "__version__", "") for name, module in imported.items()},
        "commit": os.getenv("DPSIZE_COMMIT") or None,
    }
    print(f"finished in {seconds:.1f} s\n{USAGE_PREFIX}{json.dumps(usage)}")
    # This is Snakemake's benchmark format. Its own figures would be those of the warm server's client.
    row = {
        "s": f"{seconds:.2f}",
        "h:m:s": str(timedelta(seconds=int(seconds))),
        "max_rss": str(usage["peak_mb"]),
        **dict.fromkeys(_UNMEASURED_COLUMNS, "NA"),
        "cpu_time": f"{time.process_time():.2f}",
    }
    for path in benchmarks:
        path.write_text("\t".join(row) + "\n" + "\t".join(row.values()) + "\n")


def _lines_starting(log: Path, prefix: str) -> list[str]:
    if not log.is_file():
        return []
    return [line for line in log.read_text(errors="replace").splitlines() if line.startswith(prefix)]


def logged_json(log: Path, prefix: str) -> dict[str, Any] | None:
    """Return a job's settings or its usage, by the prefix of that line, or None if the log lacks it."""
    lines = _lines_starting(log, prefix)
    try:
        return json.loads(lines[-1].removeprefix(prefix)) if lines else None
    except ValueError:
        return None


def error_lines(log: Path) -> list[str]:
    """Return the sentences with which a job failed."""
    return _lines_starting(log, ERROR_PREFIX)


def logged_errors(logs: Path, since: float) -> list[str]:
    """Return the distinct error sentences of the jobs that ran after `since`, wherever they ran."""
    sentences = set()
    for log in logs.rglob("*.log"):
        if log.stat().st_mtime >= since:
            sentences.update(error_lines(log))
    return sorted(sentences)
