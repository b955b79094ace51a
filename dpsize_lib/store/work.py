"""A job's unfinished work: a folder that outlives a failure, and that no other job's work can be taken for.

Snakemake deletes the declared outputs of a job that fails, so shards and checkpoints lie beside them in a
folder that it does not know of.
"""

import fcntl
import logging
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dpsize_lib.disk.atomic import atomic_path
from dpsize_lib.disk.checksums import digest, key_of

logger = logging.getLogger(__name__)
_FINISHED = "finished"


def work_root(output: Path) -> Path:
    return output.with_name(f".{output.name}.work")


@contextmanager
def _locked(root: Path, wait: bool) -> Iterator[None]:
    """A job that outlived its workflow may still be at work here."""
    with (root / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not wait:
                raise
            logger.info("Another process is making this file; waiting for it.")
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError:
            pass  # a file system without locks, where each shard is still written whole or not at all
        yield


def _link(source: Path, target: Path) -> None:
    with atomic_path(target) as scratch:
        if source.is_dir():
            shutil.copytree(source, scratch, copy_function=os.link)
        else:
            os.link(source, scratch)


def run_resumably(outputs: Sequence[Path], identity: Any, make: Callable[[Path], None]) -> None:
    """Call `make` with the folder that holds whatever earlier attempts with this `identity` left in it.

    Snakemake also deletes a finished output if it died before it could note the job's end. So links to the
    outputs take the place of the work, until `clear_finished` is called.
    """
    root = work_root(outputs[0])
    root.mkdir(parents=True, exist_ok=True)
    with _locked(root, wait=True):
        folder = root / key_of(identity)
        for other in root.iterdir():
            if other.is_dir() and other != folder:
                shutil.rmtree(other)
        kept = [folder / f"output-{number}" for number in range(len(outputs))]
        marker = folder / _FINISHED
        if marker.exists() and all(map(Path.exists, kept)) and marker.read_text() == _digests(kept):
            logger.info("An earlier attempt had finished.")
            for source, output in zip(kept, outputs, strict=True):
                _link(source, output)
            return
        marker.unlink(missing_ok=True)
        (folder / "partial").mkdir(parents=True, exist_ok=True)
        make(folder / "partial")
        with suppress(OSError):  # a file system without hard links
            for output, target in zip(outputs, kept, strict=True):
                _link(output, target)
        marker.write_text(_digests(outputs))
        shutil.rmtree(folder / "partial")


def _digests(paths: Sequence[Path]) -> str:
    return " ".join(map(digest, paths))


def clear_finished(outputs: Iterable[Path]) -> None:
    """Remove the work folders of outputs that Snakemake knows to be complete."""
    for output in outputs:
        if (root := work_root(output)).is_dir() and output.exists():
            with suppress(OSError), _locked(root, wait=False):
                shutil.rmtree(root)
