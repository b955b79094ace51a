"""Where the ledger lies. It is outside the results folder, so that deleting a study forgets no release."""

from collections.abc import Iterator
from contextlib import contextmanager
from logging import getLogger
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from dpsize_lib.errors import DpsizeError
from dpsize_lib.study.config import Config

logger = getLogger(__name__)


def _default_folder() -> Path:
    """Return the user's own ledger, which serves every study that names no other."""
    return user_data_path("dpsize") / "ledger"


def ledger_folder(config: Config) -> Path:
    """Return the study's ledger. A named one must exist, or a mistyped path would pass for empty."""
    if not config.ledger:
        return _default_folder()
    if not config.ledger.is_dir():
        raise DpsizeError(
            f"The folder {config.ledger}, named by 'ledger', does not exist. For a new ledger, create it."
        )
    return config.ledger


def create_ledger_folder(config: Config) -> Path:
    """Return the study's ledger. If it is not there yet, create it so that only the user can read it."""
    folder = ledger_folder(config)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def _entries_in(folder: Path) -> list[Path]:
    """Return a ledger's entries. A folder that cannot be listed is an error, and no empty ledger."""
    if not folder.exists():
        return []
    files = sorted(folder.iterdir())
    return [file for file in files if file.suffix == ".parquet" and not file.name.startswith(".")]


def entry_files(config: Config) -> dict[str, Path]:
    """Return the entries of the user's own ledger and of the study's, by the name of their release.

    A release that stands in both counts once, with the entry in the study's ledger.
    """
    files = [*_entries_in(_default_folder()), *_entries_in(ledger_folder(config))]
    return {file.stem: file for file in files}


def release_names(config: Config) -> list[str]:
    """Return the random names of all entered releases. A report is out of date once these change."""
    return sorted(entry_files(config))


@contextmanager
def lock_ledger(config: Config) -> Iterator[None]:
    """Let one release at a time read the ledger, decide and write."""
    lock = FileLock(create_ledger_folder(config) / ".lock")
    try:
        held_lock = lock.acquire(blocking=False)
    except Timeout:
        logger.info("Waiting for another release to finish, since it may spend the same people's budget.")
        held_lock = lock.acquire()
    with held_lock:
        yield
