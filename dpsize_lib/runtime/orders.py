"""Orders, which are the files through which a run hands each job its specification.

A command line would be too short for some specifications, and Snakemake keeps it in its logs. An order may
hold people's names, so only its owner can read it, and it is removed when the run ends.
"""

import json
import os
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from dpsize_lib.disk.checksums import key_of
from dpsize_lib.store.specification import PlannedJob, Specification

_FOLDER = ".orders"


@dataclass(frozen=True)
class Order:
    """A job, and how this run wants it done. Only the job shapes the result."""

    job: PlannedJob
    results: Path
    device: str
    model_imports: list[str] | None
    """The slow imports that a warm server should have ready, or None if the job runs no model."""


def order_path(first_output: str, results: Path) -> Path:
    """Return where the order of the job with this first output lies."""
    return results / _FOLDER / f"{key_of(Path(first_output).as_posix())}.json"


def write_order(order: Order) -> None:
    path = order_path(order.job.outputs[0], order.results)
    path.parent.mkdir(exist_ok=True)
    path.touch(0o600)
    path.write_text(json.dumps(asdict(order), default=os.fspath))


def read_order(path: Path) -> Order:
    order = json.loads(path.read_bytes())
    job = order["job"]
    job["specification"] = Specification(**job["specification"])
    job["folder"] = Path(job["folder"]) if job["folder"] else None
    return Order(PlannedJob(**job), Path(order["results"]), order["device"], order["model_imports"])


def remove_orders(first_outputs: Iterable[str], results: Path, is_last_run: bool) -> None:
    """Remove the orders of these jobs. The last run to end also removes those that a killed one left."""
    for first_output in first_outputs:
        order_path(first_output, results).unlink(missing_ok=True)
    if is_last_run:
        shutil.rmtree(results / _FOLDER, ignore_errors=True)
