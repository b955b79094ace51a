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


def _own_folder() -> Path:
    return user_data_path("dpsize") / "ledger"


def ledger_folder(config: Config) -> Path:
    """Return the study's ledger. A named one must exist, or a mistyped path would pass for empty."""
    if config.ledger and not config.ledger.is_dir():
        raise DpsizeError(
            f"The folder {config.ledger}, named by 'ledger', does not exist. For a new ledger, create it."
        )
    return config.ledger or _own_folder()


def _entries_in(folder: Path) -> list[Path]:
    """Return a ledger's entries. A folder that cannot be listed is an error, and no empty ledger."""
    files = folder.iterdir() if folder.exists() else []
    return sorted(file for file in files if file.suffix == ".parquet" and not file.name.startswith("."))


def entry_files(config: Config) -> list[Path]:
    return _entries_in(ledger_folder(config))


def own_entry_files() -> list[Path]:
    return _entries_in(_own_folder())


def note_files(config: Config) -> list[Path]:
    """Return the notes of releases that a stored study holds in its own folder."""
    return sorted(config.results.glob("releases/[!.]*.json"))


def release_names(config: Config) -> list[str]:
    """Return the random names of all noted releases. A report is out of date once these change."""
    return sorted({file.stem for file in [*own_entry_files(), *entry_files(config), *note_files(config)]})


@contextmanager
def locked(config: Config) -> Iterator[None]:
    """Let one release at a time read the ledger, decide and write."""
    folder = ledger_folder(config)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        logger.info("Waiting for another release to finish, since it may spend the same people's budget.")
        held = lock.acquire()
    with held:
        yield
