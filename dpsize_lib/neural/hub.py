"""Which files a model's name stands for. Imports neither torch nor transformers."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dpsize_lib.config.base import ModelSettings
from dpsize_lib.disk.checksums import digest
from dpsize_lib.errors import DpsizeError


@contextmanager
def loading(model: str) -> Iterator[None]:
    """Turn a failure to load `model` into a sentence that names it."""
    try:
        yield
    except (OSError, ValueError) as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise DpsizeError(f"The model '{model}' could not be loaded: {reason}") from error


def resolved_revision(model: str, revision: str | None) -> str:
    """The commit that a loaded Hub model came from, or 'local' for a folder."""
    from huggingface_hub import try_to_load_from_cache

    if Path(model).is_dir():
        return "local"
    cached = None
    with suppress(ValueError):  # no valid name
        cached = try_to_load_from_cache(model, "config.json", revision=revision)
    return Path(cached).parent.name if isinstance(cached, str) else "unknown"


def model_identity(settings: object) -> str | None:
    """What changes when the weights behind the settings do: a Hub commit, or a folder's checksum."""
    if not isinstance(settings, ModelSettings):
        return None
    if Path(settings.model).is_dir():
        return digest(Path(settings.model))
    from huggingface_hub import hf_hub_download

    # A name that fails here fails with its proper message when it is loaded, unless a library completes it.
    with suppress(OSError, ValueError):
        hf_hub_download(settings.model, "config.json", revision=settings.revision)
    return resolved_revision(settings.model, settings.revision)
