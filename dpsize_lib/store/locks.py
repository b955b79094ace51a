"""Freeing the Snakemake locks of a run that died, and of no other.

Snakemake's lock files do not say whose they are. So each run holds a note under an operating-system lock,
which ends with the process however it ends, and the note names the folders that the run writes to.

Some network file systems keep locks per host, so a run also touches its note as a heartbeat. A lease of
`filelock` cannot do that job: it expires only once a rival has watched it for the whole term, so the run
after a crash would have to wait, however long ago the crash was.
"""

import atexit
import json
import os
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, lock_descriptor

from dpsize_lib.errors import DpsizeError

_HEARTBEAT_SECONDS = 30
_SILENCE_SECONDS = 300
"""A run on another host is dead only after this long without a heartbeat."""

_held_results: set[Path] = set()


@dataclass(frozen=True)
class _Run:
    """A run of the workflow from this working directory, as its note describes it."""

    note: Path
    results: str
    shared_folders: list[str]
    is_alive: bool


def claim_run(folders: Sequence[str], state: Path = Path(".snakemake")) -> bool:
    """Free what dead runs left locked, and announce this run. Return whether anything was freed.

    The first of `folders` holds the run's results, and the others it may share with other studies.
    """
    notes = _notes_folder(state)
    notes.mkdir(parents=True, exist_ok=True)
    with _take_turn(notes):
        freed = _free_dead_locks(state)
        note = _publish_note(notes, folders)
    atexit.register(note.unlink, missing_ok=True)
    threading.Thread(target=_keep_touching, args=(note,), daemon=True).start()
    return freed


def is_only_run(results: Path, state: Path = Path(".snakemake")) -> bool:
    """Tell whether no other live run from this directory has these results. Call this after `claim_run`."""
    writers = [run for run in _read_runs(state) if run.is_alive and Path(run.results) == results]
    return len(writers) < 2  # this run is one of them


def hold_results(folder: Path, state: Path = Path(".snakemake")) -> None:
    """Keep out runs from other working directories, whose locks Snakemake does not see.

    The lock is on the folder itself, and ends with the process. Call this after `claim_run`.
    """
    if folder in _held_results or not folder.is_dir():
        return
    try:
        descriptor = os.open(folder, os.O_RDONLY)  # stays open for life
        is_ours = lock_descriptor(descriptor, blocking=False)
    except OSError:  # a file system that cannot lock a folder
        return
    if not is_ours:
        if is_only_run(folder, state):
            os.close(descriptor)
            raise DpsizeError(
                f"Another run is writing to {folder}. Wait for it, or give this study other 'results'."
            )
        # The holder runs from this directory too, so Snakemake keeps us apart. Take over when it ends.
        threading.Thread(target=lock_descriptor, args=(descriptor,), daemon=True).start()
    _held_results.add(folder)


def _notes_folder(state: Path) -> Path:
    return state.absolute() / "dpsize" / "runs"


@contextmanager
def _take_turn(notes: Path) -> Iterator[None]:
    """Let one starting run at a time judge the others and announce itself."""
    turn = FileLock(notes / "turn", fallback_to_soft=False)
    with suppress(OSError):  # a file system without locks
        turn.acquire()
    try:
        yield
    finally:
        turn.release()


def _publish_note(notes: Path, folders: Sequence[str]) -> Path:
    """Write this run's note, which is whole and locked by the time that others can see it."""
    scratch = notes / uuid.uuid4().hex
    descriptor = os.open(scratch, os.O_CREAT | os.O_WRONLY, 0o666)  # stays open, and locked, for life
    with suppress(OSError):  # a file system without locks
        lock_descriptor(descriptor)
    os.write(descriptor, json.dumps({"host": os.uname().nodename, "folders": list(folders)}).encode())
    return scratch.replace(scratch.with_suffix(".json"))


def _keep_touching(note: Path) -> None:
    with suppress(OSError):
        while True:
            time.sleep(_HEARTBEAT_SECONDS)
            os.utime(note)


def _read_runs(state: Path) -> list[_Run]:
    runs = []
    for note in _notes_folder(state).glob("*.json"):
        with suppress(FileNotFoundError):  # its run ended just now
            content = json.loads(note.read_text())
            results, *shared_folders = content["folders"]
            runs.append(_Run(note, results, shared_folders, _is_alive(note, content["host"])))
    return runs


def _is_alive(note: Path, host: str) -> bool:
    """Judge a run by the lock on its note or, where a free lock proves nothing, by its heartbeat."""
    with note.open("r+") as file:
        try:
            if not lock_descriptor(file.fileno(), blocking=False):
                return True
            if host == os.uname().nodename:
                return False
        except OSError:
            pass  # a file system without locks
    return time.time() - note.stat().st_mtime <= _SILENCE_SECONDS


def _free_dead_locks(state: Path) -> bool:
    """Delete the Snakemake locks that are a dead run's and no live one's. Return whether there were any."""
    runs = _read_runs(state)
    dead_runs = [run for run in runs if not run.is_alive]
    live_folders = [run.results for run in runs if run.is_alive]
    dead_folders = [run.results for run in dead_runs]
    if not live_folders:  # or a lock on shared folders alone could be a live run's
        for run in dead_runs:
            dead_folders += run.shared_folders

    freed = False
    # Each Snakemake run has a number, and the two locks <number>.input.lock and <number>.output.lock.
    numbers = {lock.name.partition(".")[0] for lock in state.glob("locks/*.lock")}
    for number in numbers:
        with suppress(FileNotFoundError):  # its run ended just now
            locks = list(state.glob(f"locks/{number}.*.lock"))
            files = _locked_files(locks)
            if _any_inside(files, dead_folders) and not _any_inside(files, live_folders):
                for lock in locks:
                    lock.unlink()
                freed = True

    if not live_folders:  # or the notes may still be needed, for the locks that had to stay
        for run in dead_runs:
            run.note.unlink(missing_ok=True)
    return freed


def _locked_files(locks: Sequence[Path]) -> list[str]:
    """Return the files that a run writes or, if it died before it had listed those, the ones it reads."""
    listings = {lock.name.split(".")[1]: lock.read_text() for lock in locks}
    listing = listings.get("output") or listings.get("input", "")
    return listing.splitlines()


def _any_inside(files: Sequence[str], folders: Sequence[str]) -> bool:
    prefixes = tuple(f"{folder}/" for folder in folders)
    return any(file.startswith(prefixes) for file in files)
