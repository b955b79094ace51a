"""What a job ran on and what it used."""

import os
import platform
import re
import resource
import sys
from pathlib import Path


def describe_hardware() -> str:
    """Name the processor, and the GPU if this process has used one.

    The host's name is left out, since this description gets shared.
    """
    description = f"{_processor_name()}, {os.cpu_count()} cores"
    torch = sys.modules.get("torch")  # importing it would take seconds, and without it no GPU was used
    if torch is not None and torch.cuda.is_initialized():
        description += f", {torch.cuda.get_device_name()}"
    return description


def _processor_name() -> str:
    """Return the processor's model where Linux names it, and otherwise its architecture."""
    cpu_info = Path("/proc/cpuinfo")
    if cpu_info.exists():
        match = re.search(r"model name\s*: (.+)", cpu_info.read_text())
        if match:
            return match[1]
    return platform.machine()


def peak_megabytes() -> float:
    """Return the most memory that this process has held so far."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # macOS counts it in bytes, and Linux in kilobytes.
    units_per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return peak / units_per_megabyte
