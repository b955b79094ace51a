"""A job's unfinished work: a folder that outlives a failure, and that no other job's work can be taken for.

Snakemake deletes the declared outputs of a job that fails, so shards and checkpoints lie beside them in a
folder that it does not know of.
"""

import logging
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from dpsize_lib.disk.atomic import atomic_path
from dpsize_lib.disk.checksums import digest, key_of

logger = logging.getLogger(__name__)


def work_root(output: Path) -> Path:
    """Return the hidden folder beside an output that holds the work towards it."""
    return output.with_name(f".{output.name}.work")


def run_resumably(outputs: Sequence[Path], identity: object, make: Callable[[Path], None]) -> None:
    """Call `make` with the folder that holds whatever earlier attempts with this `identity` left in it.

    `make` must write the `outputs` itself. `identity` is any value that JSON can hold.

    Snakemake also deletes a finished output if it died before it could note the job's end. So links to the
    outputs take the place of the work, until `clear_finished` is called.
    """
    root = work_root(outputs[0])
    root.mkdir(parents=True, exist_ok=True)
    with locked(root, wait=True, note="Another process is making this file; waiting for it."):
        folder = root / key_of(identity)
        _remove_other_work(root, keep=folder)
        links = [folder / f"output-{number}" for number in range(len(outputs))]
        marker = folder / "finished"
        if _is_finished(marker, links):
            logger.info("An earlier attempt had finished.")
            _link_all(links, outputs)
            return
        marker.unlink(missing_ok=True)
        partial = folder / "partial"
        partial.mkdir(parents=True, exist_ok=True)
        make(partial)
        with suppress(OSError):  # a file system without hard links
            _link_all(outputs, links)
        marker.write_text(_digests(outputs))
        shutil.rmtree(partial)


def clear_finished(outputs: Iterable[Path]) -> None:
    """Remove the work folders of outputs that Snakemake knows to be complete, unless they are in use."""
    for output in outputs:
        root = work_root(output)
        if root.is_dir() and output.exists():
            with suppress(OSError), locked(root, wait=False):
                shutil.rmtree(root)


@contextmanager
def locked(root: Path, wait: bool, note: str = "") -> Iterator[None]:
    """Lock a work folder, since a job that outlived its workflow may still be at work in it.

    If another process has the lock, log the `note` and wait, or else raise `Timeout`, which is an `OSError`.
    """
    # A soft lock would outlive a job that was killed on another host, and stall its next attempt for ever.
    lock = FileLock(root / "lock", fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise
        if note:
            logger.info(note)
        lock.acquire()
    except OSError:
        pass  # a file system without locks, where each shard is still written whole or not at all
    try:
        yield
    finally:
        lock.release()


def _remove_other_work(root: Path, keep: Path) -> None:
    for path in root.iterdir():
        if path.is_dir() and path != keep:
            shutil.rmtree(path)


def _is_finished(marker: Path, links: Sequence[Path]) -> bool:
    """Tell whether an earlier attempt left links to all its outputs, with the content that it noted."""
    if not marker.exists() or not all(link.exists() for link in links):
        return False
    return marker.read_text() == _digests(links)


def _digests(paths: Sequence[Path]) -> str:
    return " ".join(digest(path) for path in paths)


def _link_all(sources: Sequence[Path], targets: Sequence[Path]) -> None:
    """Make each target a hard link to its source, or a folder of such links."""
    for source, target in zip(sources, targets, strict=True):
        with atomic_path(target) as scratch:
            if source.is_dir():
                shutil.copytree(source, scratch, copy_function=os.link)
            else:
                os.link(source, scratch)
