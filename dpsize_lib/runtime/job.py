"""What every workflow script shares: its arguments, its log, and how its failures reach the terminal."""

import argparse
import errno
import json
import logging
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from dpsize_lib.disk.atomic import remove_scratch
from dpsize_lib.disk.checksums import digest
from dpsize_lib.errors import ERROR_PREFIX, DpsizeError
from dpsize_lib.runtime.hardware import describe_hardware, peak_megabytes
from dpsize_lib.store.paths import is_file_of
from dpsize_lib.store.work import run_resumably

USAGE_PREFIX, _SETTINGS_PREFIX = "usage: ", "settings: "
_LIBRARIES = [
    *("dpsize_lib", "numpy", "pandas", "pyarrow", "scipy", "sklearn", "statsmodels"),
    *("torch", "transformers", "sentence_transformers"),
]
_BENCHMARK_COLUMNS = [
    "s",
    "h:m:s",
    "max_rss",
    "max_vms",
    "max_uss",
    "max_pss",
    "io_in",
    "io_out",
    "mean_load",
]


@dataclass(frozen=True)
class Job:
    inputs: list[Path]
    outputs: list[Path]
    settings: dict[str, Any]
    device: str
    threads: int
    results: Path = Path()

    def inputs_of(self, kind: str, **fields: str) -> list[Path]:
        """By their kind in `disk.paths`. A job that belongs to one dataset gets that dataset's."""
        own = {"dataset": self.settings["dataset"]} if "dataset" in self.settings else {}
        return [path for path in self.inputs if is_file_of(path, self.results, kind, **own | fields)]

    def input(self, kind: str, **fields: str) -> Path:
        [path] = self.inputs_of(kind, **fields)
        return path

    def output_of(self, kind: str) -> Path:
        [path] = (path for path in self.outputs if is_file_of(path, self.results, kind))
        return path

    @property
    def output(self) -> Path:
        """Of a job that has only one."""
        [path] = self.outputs
        return path

    def outputs_named(self, stem: str) -> list[Path]:
        return [path for path in self.outputs if path.stem.removesuffix("-study") == stem]

    def resume(self, make: Callable[[Path], None], *models: object) -> None:
        """Call `make` with the folder of this job's unfinished work, which `models` are settings behind."""
        from dpsize_lib.neural.hub import model_identity

        identity = [self.settings, list(map(digest, self.inputs)), list(map(model_identity, models))]
        run_resumably(self.outputs, identity, make)


def _die_with_workflow(pid: int) -> None:
    """A job that outlived a killed Snakemake would write into the next run's files."""
    with suppress(ProcessLookupError, PermissionError):
        while True:
            os.kill(pid, 0)
            time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGKILL)


def _follow_workflow() -> None:
    host, _, pid = os.getenv("DPSIZE_WORKFLOW", "").rpartition(":")
    if host == os.uname().nodename:
        with suppress(OSError):  # not in sight, as from inside a container
            os.kill(int(pid), 0)
            threading.Thread(target=_die_with_workflow, args=(int(pid),), daemon=True).start()


def _message(error: Exception, log: Path) -> str:
    # Libraries in other languages pass on the system's words for a full disk, but not its number.
    for reason in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
        if any(reason in str(link) for link in (error, error.__context__)):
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


def _kind_of_work(settings: dict[str, Any]) -> str:
    """The stage of an audit, a replay or an attack only says where and how the job runs."""
    borrowed = [key for key in ("audit", "replays") if key in settings]
    return borrowed[0] if borrowed else settings.get("attack", settings["stage"])


def as_logged(settings: dict[str, Any]) -> dict[str, Any]:
    """An audit's pairs are texts, and the hash of the filters would confirm a guess at a name."""
    return {key: value for key, value in settings.items() if key not in ("audit", "filters")}


def read_log(log: Path) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
    """A job's settings and its usage, if the log has them."""
    lines = log.read_text(errors="replace").splitlines() if log.is_file() else []

    def last(prefix: str) -> Any:
        with suppress(StopIteration, ValueError):
            return json.loads(
                next(line for line in reversed(lines) if line.startswith(prefix))[len(prefix) :]
            )

    return last(_SETTINGS_PREFIX), last(USAGE_PREFIX)


def _record_usage(args: argparse.Namespace, seconds: float) -> None:
    usage = {
        "stage": _kind_of_work(args.settings),
        "seconds": round(seconds, 3),
        "threads": args.threads,
        "peak_mb": round(peak_megabytes()),
        "hardware": describe_hardware(),
        "versions": {
            name: getattr(sys.modules[name], "__version__", "") for name in _LIBRARIES if name in sys.modules
        },
        "commit": os.getenv("DPSIZE_COMMIT") or None,
        "bytes": {path.name: path.stat().st_size for path in args.output if path.is_file()},
    }
    print(f"finished in {seconds:.1f} s\n{USAGE_PREFIX}{json.dumps(usage)}")
    for path in args.log[1:]:
        # Snakemake's benchmark format. Its own figures would be those of the warm server's client.
        row = dict.fromkeys(_BENCHMARK_COLUMNS, "NA")
        row |= {"s": f"{seconds:.2f}", "h:m:s": str(timedelta(seconds=int(seconds)))}
        row |= {"max_rss": str(usage["peak_mb"]), "cpu_time": f"{time.process_time():.2f}"}
        path.write_text("".join("\t".join(line) + "\n" for line in (row, row.values())))


@contextmanager
def workflow_job() -> Iterator[Job]:
    """Send all output to the job's log, and dpsize's own progress and errors to the terminal as well."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--input", nargs="*", type=Path, default=[])
    parser.add_argument("--output", nargs="+", type=Path, required=True)
    parser.add_argument("--log", nargs="+", type=Path, required=True)
    parser.add_argument("--settings", type=json.loads, required=True)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    _follow_workflow()

    terminal = logging.StreamHandler(os.fdopen(os.dup(2), "w"))
    name = str(args.output[0]).replace("%", "%%")
    terminal.setFormatter(logging.Formatter(f"{name}: %(message)s"))
    if os.getenv("DPSIZE_QUIET") == "1":  # the workflow reads the progress from the log
        terminal.addFilter(lambda record: record.name != "dpsize_lib.runtime.progress")
    # At descriptor level, so that native libraries are covered too.
    try:
        with args.log[0].open("w") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
    except OSError as error:
        sys.exit(f"{ERROR_PREFIX}The log {args.log[0]} cannot be written ({error.strerror}).")
    logger = logging.getLogger("dpsize_lib")
    logger.handlers = [terminal, logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    print(f"{_SETTINGS_PREFIX}{json.dumps(as_logged(args.settings))}", flush=True)

    started = time.monotonic()
    try:
        for output in args.output:
            remove_scratch(output)
        # These come by environment: they are no settings of the result, and must not trigger reruns.
        device, results = os.getenv("DPSIZE_DEVICE", "auto"), Path(os.environ["DPSIZE_RESULTS"])
        yield Job(args.input, args.output, args.settings, device, args.threads, results)
    except Exception as error:
        message = _message(error, args.log[0])
        with suppress(OSError):  # on a full disk the terminal alone gets the message
            sys.stdout.flush()
        for stream in (terminal.stream, sys.stderr):
            with suppress(OSError):
                print(f"\n{ERROR_PREFIX}{' '.join(message.split())}", file=stream, flush=True)
        sys.exit(1)
    _record_usage(args, time.monotonic() - started)


def error_lines(log: Path) -> list[str]:
    lines = log.read_text(errors="replace").splitlines() if log.is_file() else []
    return [line for line in lines if line.startswith(ERROR_PREFIX)]


def logged_errors(logs: Path, since: float) -> list[str]:
    """The distinct error sentences of the jobs that ran after `since`, wherever they ran."""
    recent = (log for log in logs.rglob("*.log") if log.stat().st_mtime >= since)
    return sorted({line for log in recent for line in error_lines(log)})
