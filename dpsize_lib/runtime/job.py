"""A running job: how a workflow script gets its specification, and leaves its receipt."""

import argparse
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dpsize_lib.disk.atomic import remove_scratch
from dpsize_lib.disk.checksums import fingerprint
from dpsize_lib.runtime.job_log import logging_to, record_usage
from dpsize_lib.runtime.orders import read_order
from dpsize_lib.store.paths import is_file_of
from dpsize_lib.store.receipts import Receipt, input_checksums, receipt_path, write_receipt, written_files
from dpsize_lib.store.shared_vectors import share_vectors_in
from dpsize_lib.store.specification import PlannedJob
from dpsize_lib.store.work import run_resumably


@dataclass(frozen=True)
class Job:
    """All that a stage is given. It finds its files by their kind in `store.paths.KINDS`."""

    inputs: list[Path]
    outputs: list[Path]
    settings: dict[str, Any]
    device: str
    threads: int
    results: Path = Path()
    sources: dict[str, str] = field(default_factory=dict)
    unrecorded: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, planned: PlannedJob, results: Path, device: str, threads: int = 1) -> "Job":
        """Return a planned job as its stage takes it."""
        specification = planned.specification
        return cls(
            inputs=list(map(Path, planned.needed_files)),
            outputs=list(map(Path, planned.outputs)),
            settings=specification.settings,
            device=device,
            threads=threads,
            results=results,
            sources=specification.sources,
            unrecorded=specification.unrecorded,
        )

    def inputs_of(self, kind: str, **fields: str) -> list[Path]:
        """Return the inputs of a kind that have these fields. A job of one dataset gets that dataset's."""
        if "dataset" in self.settings:
            fields.setdefault("dataset", self.settings["dataset"])
        return [path for path in self.inputs if is_file_of(path, self.results, kind, **fields)]

    def input(self, kind: str, **fields: str) -> Path:
        """Return the only input of a kind that has these fields."""
        [path] = self.inputs_of(kind, **fields)
        return path

    def output_of(self, kind: str) -> Path:
        """Return the only output of a kind."""
        [path] = (path for path in self.outputs if is_file_of(path, self.results, kind))
        return path

    @property
    def output(self) -> Path:
        """Return the output of a job that has only one."""
        [path] = self.outputs
        return path

    def outputs_named(self, stem: str) -> list[Path]:
        """Return the formats of one table or figure."""
        return [path for path in self.outputs if path.stem.removesuffix("-study") == stem]

    def resume(self, make: Callable[[Path], None]) -> None:
        """Call `make` with the folder in which earlier attempts at this very job left their work."""
        identity = [self.settings, self.sources, list(map(fingerprint, self.inputs))]
        run_resumably(self.outputs, identity, make)


@contextmanager
def leaving_receipt(job: PlannedJob) -> Iterator[None]:
    """Withdraw the job's receipt, and write a new one if the block succeeds."""
    if job.folder is None:
        yield
        return
    receipt = receipt_path(job.outputs[0], job.folder)
    receipt.unlink(missing_ok=True)
    remove_scratch(receipt)
    specification = job.specification
    inputs = input_checksums(map(Path, specification.inputs), job.folder)
    yield
    outputs = written_files(map(Path, job.outputs), job.folder)
    write_receipt(Receipt(job.settings, specification.sources, inputs, outputs), job.outputs[0], job.folder)


def _die_with(process_id: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        while True:
            os.kill(process_id, 0)
            time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGKILL)


def _follow_workflow() -> None:
    """End this process when its Snakemake ends. It would otherwise write into the next run's files."""
    host, _, process_id = os.getenv("DPSIZE_WORKFLOW", "").rpartition(":")
    if host != os.uname().nodename:
        return
    with suppress(OSError):  # Snakemake is not in sight, as from inside a container.
        os.kill(int(process_id), 0)
        threading.Thread(target=_die_with, args=(int(process_id),), daemon=True).start()


@contextmanager
def workflow_job() -> Iterator[Job]:
    """Give a workflow script its job. All output goes to the log, and a failure ends in one sentence."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--order", type=Path, required=True)
    parser.add_argument("--log", nargs="+", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    _follow_workflow()
    order = read_order(arguments.order)
    job = Job.of(order.job, order.results, order.device, arguments.threads)
    share_vectors_in(order.results)

    started = time.monotonic()
    with logging_to(arguments.log[0], order.job), leaving_receipt(order.job):
        for output in job.outputs:
            remove_scratch(output)
        yield job
    record_usage(job.settings, job.threads, time.monotonic() - started, arguments.log[1:])
