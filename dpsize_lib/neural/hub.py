"""The Hugging Face Hub: fetching files, and finding the commit that a model's name stands for.

Planning imports this module, so it imports neither torch nor transformers.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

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
    """Download the chosen files into `folder`, or else into the cache, and return them by their names.

    `failed` turns the name of an error into a sentence. This does not use snapshot_download, which passes off
    whatever is there already as the whole when it is offline, or on a mirror that lists only its branch.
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


def cached_commit(model: str, revision: str | None) -> str | None:
    """Return the commit that the local cache has for a model's revision, or None if it has none."""
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(model, "config.json", revision=revision)
    except ValueError:  # It is no valid name.
        return None
    return Path(config).parent.name if isinstance(config, str) else None


def current_commit(model: str, revision: str | None) -> str | None:
    """Return the commit that the Hub has for a model's revision, or the cached one if it cannot be asked."""
    from huggingface_hub import hf_hub_download

    # A name that fails here fails with its proper message when it is loaded, unless a library completes it.
    with suppress(OSError, ValueError):
        hf_hub_download(model, "config.json", revision=revision)
    return cached_commit(model, revision)


def resolved_revision(model: str, revision: str | None) -> str:
    """Return the commit that a loaded Hub model came from, or 'local' for a folder."""
    if Path(model).is_dir():
        return "local"
    return cached_commit(model, revision) or "unknown"
