"""The Hugging Face Hub: fetching files, and which a model's name stands for.

Imports neither torch nor transformers.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dpsize_lib.config.base import ModelSettings
from dpsize_lib.disk.checksums import digest
from dpsize_lib.errors import DpsizeError
from dpsize_lib.runtime.progress import Progress

# On CUDA, transformers would look for kernels on the Hub, which fails with no network. And it would download
# a converted second copy of a model that has no safetensors file.
os.environ.setdefault("USE_HUB_KERNELS", "0")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")


@contextmanager
def loading(model: str) -> Iterator[None]:
    """Turn a failure to load `model` into a sentence that names it."""
    try:
        yield
    except (OSError, ValueError) as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise DpsizeError(f"The model '{model}' could not be loaded: {reason}") from error


def download_files(
    repository: str,
    choose: Callable[[list[str]], Iterable[str]],
    failed: Callable[[str], str],
    revision: str | None,
    repo_type: str = "model",
    folder: Path | None = None,
) -> dict[str, Path]:
    """The chosen files by their names, in `folder` or else in the cache. `failed` words an error's kind.

    Not snapshot_download: offline, or on a mirror that lists only its branch, it passes off whatever is
    there already as the whole.
    """
    from huggingface_hub import HfApi, hf_hub_download

    where: dict[str, Any] = {"repo_type": repo_type, "revision": revision}
    try:
        names = list(choose(HfApi().list_repo_files(repository, **where)))
        return {
            name: Path(hf_hub_download(repository, name, local_dir=folder, **where))
            for name in Progress(len(names), "files").track(names)
        }
    except DpsizeError:
        raise
    except Exception as error:  # the Hub client passes on the errors of whichever HTTP library it uses
        raise DpsizeError(failed(type(error).__name__)) from error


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


def has_legacy_names(model: str, revision: str | None) -> bool:
    """Whether its weights call a LayerNorm's parts gamma and beta. True if they are not here to look at."""
    from huggingface_hub import try_to_load_from_cache

    config: Any = Path(model, "config.json")
    if not config.is_file():
        with suppress(ValueError):  # no valid name
            config = try_to_load_from_cache(model, "config.json", revision=revision)
    folder = Path(config).parent if isinstance(config, str | Path) else Path(model)
    starts = []
    for path in [*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")]:
        with path.open("rb") as file:
            starts.append(file.read(2**20))  # both formats list their names first
    return not starts or any(b"LayerNorm.gamma" in start for start in starts)
