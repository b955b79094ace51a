"""Freeing the Snakemake locks of a run that died, and of no other.

Snakemake's lock files do not say whose they are. So each run holds a note under an operating-system lock,
which ends with the process however it ends, and the note names the folders that the run writes to.
"""

import atexit
import fcntl
import json
import os
import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dpsize_lib.errors import DpsizeError

_held = set[Path]()
_HEARTBEAT_SECONDS = 30
_SILENCE_SECONDS = 300
"""Some network file systems keep locks per host. A run on another host is dead only after this silence."""


def _is_dead(note: Path, host: str) -> bool:
    with note.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError:
            host = ""  # no locks here, so the heartbeat alone tells
    return host == os.uname().nodename or time.time() - note.stat().st_mtime > _SILENCE_SECONDS


def _mentions(locks: Sequence[Path], folders: Sequence[str]) -> bool:
    """By the files that the locks' run writes or, if it died before it had listed those, that it reads."""
    listed = {lock.name.split(".")[1]: lock.read_text() for lock in locks}
    prefixes = tuple(f"{folder}/" for folder in folders)
    return any(
        line.startswith(prefixes) for line in (listed.get("output") or listed.get("input", "")).splitlines()
    )


def _free_dead_locks(state: Path) -> bool:
    dead, live = dict[Path, list[str]](), list[str]()
    for note in state.glob("dpsize/runs/*.json"):
        with suppress(FileNotFoundError):  # its run ended just now
            run = json.loads(note.read_text())
            if _is_dead(note, run["host"]):
                dead[note] = run["folders"]
            else:
                live.append(run["folders"][0])
    # A lock on shared folders alone could be any run's.
    theirs = [folder for folders in dead.values() for folder in folders[: 1 if live else None]]
    freed = False
    for number in {path.name.partition(".")[0] for path in state.glob("locks/*.lock")}:
        with suppress(FileNotFoundError):
            pair = list(state.glob(f"locks/{number}.*.lock"))
            if _mentions(pair, theirs) and not _mentions(pair, live):
                for lock in pair:
                    lock.unlink()
                freed = True
    for note in [] if live else dead:
        note.unlink(missing_ok=True)
    return freed


def _beat(note: Path) -> None:
    with suppress(OSError):
        while True:
            time.sleep(_HEARTBEAT_SECONDS)
            os.utime(note)


def claim_run(folders: Sequence[str], state: Path = Path(".snakemake")) -> bool:
    """Free what dead runs left locked, and announce this run. Returns whether anything was freed.

    The first of `folders` is the run's own, and the others it may share.
    """
    notes = state.absolute() / "dpsize" / "runs"
    notes.mkdir(parents=True, exist_ok=True)
    with (notes / "turn").open("a") as turn:
        with suppress(OSError):
            fcntl.flock(turn, fcntl.LOCK_EX)
        freed = _free_dead_locks(state)
        scratch = notes / uuid.uuid4().hex
        descriptor = os.open(scratch, os.O_CREAT | os.O_WRONLY, 0o666)  # stays open, and locked, for life
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        os.write(descriptor, json.dumps({"host": os.uname().nodename, "folders": list(folders)}).encode())
        note = scratch.replace(scratch.with_suffix(".json"))
    atexit.register(note.unlink, missing_ok=True)
    threading.Thread(target=_beat, args=(note,), daemon=True).start()
    return freed


def hold_results(folder: Path, state: Path = Path(".snakemake")) -> None:
    """Keep out runs from other working directories, whose locks Snakemake does not see.

    The lock is on the folder itself, and ends with the process. Call this after `claim_run`.
    """
    if folder in _held or not folder.is_dir():
        return
    with suppress(OSError):  # a file system without such locks
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            runs = ((note, json.loads(note.read_text())) for note in state.glob("dpsize/runs/*.json"))
            if (
                sum(
                    Path(run["folders"][0]) == folder and not _is_dead(note, run["host"])
                    for note, run in runs
                )
                < 2
            ):
                os.close(descriptor)
                raise DpsizeError(
                    f"Another run is writing to {folder}. Wait for it, or give this study other 'results'."
                ) from None
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        _held.add(folder)
