"""Which device a model runs on, and how much it is given at once."""

import logging
import os
from functools import cache
from pathlib import Path

import torch

from dpsize_lib.errors import DpsizeError

logger = logging.getLogger(__name__)
_BYTES_PER_BATCH = 10 * 10**9
"""These are decimal gigabytes, since a card of 40 GB reports a little less than 40 GiB."""
_DRIVER = Path("/dev/nvidiactl")


def _why_no_cuda() -> str | None:
    """Return the reason why PyTorch cannot compute on a GPU, or None if it can."""
    if not torch.cuda.is_available():
        if not torch.version.cuda:
            return "this PyTorch was built without CUDA"
        return f"PyTorch finds no CUDA device, or a driver too old for its CUDA {torch.version.cuda}"
    try:
        torch.ones(1, device="cuda").add_(1).item()
    except RuntimeError as error:
        first_line = str(error).splitlines()[0]
        return f"PyTorch cannot compute on the {torch.cuda.get_device_name()} ({first_line})"
    return None


def _was_given_gpu() -> bool:
    """Tell whether the environment names a GPU for this process, or PyTorch sees one."""
    visible_devices = os.getenv("CUDA_VISIBLE_DEVICES", "").strip()
    return visible_devices not in ("", "-1") or torch.cuda.is_available()


@cache
def _warn_once(message: str) -> None:
    logger.warning(message)


def _report_unusable_gpu(reason: str) -> None:
    """Stop if both PyTorch and the machine are set up for CUDA, and otherwise warn."""
    advice = "Install a PyTorch that fits the GPU and its driver, or set the device to cpu."
    if torch.version.cuda and _DRIVER.exists():
        raise DpsizeError(f"This job was given a GPU, but {reason}. {advice}")
    _warn_once(f"This job was given a GPU and runs on the CPU, since {reason}. {advice}")


def resolve_device(name: str) -> torch.device:
    """Return the device of this name, where 'auto' is CUDA if there is a GPU.

    A GPU that this process was given is never skipped in silence.
    """
    if name != "auto" and not name.startswith("cuda"):
        return torch.device(name)
    reason = _why_no_cuda()
    if reason is None:
        torch.backends.cuda.enable_cudnn_sdp(False)  # it may plan anew for every length of text
        return torch.device("cuda" if name == "auto" else name)
    if name != "auto":
        raise DpsizeError(f"The device is set to '{name}', but {reason}.")
    if _was_given_gpu():
        _report_unusable_gpu(reason)
    return torch.device("cpu")


def batch_factor(device: torch.device) -> int:
    """Return how many of the configured batches the device takes at once."""
    if device.type != "cuda":
        return 1
    memory = torch.cuda.get_device_properties(device).total_memory
    return max(1, memory // _BYTES_PER_BATCH)
