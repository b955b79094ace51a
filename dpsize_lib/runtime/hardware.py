"""What a job ran on and what it used."""

import os
import platform
import re
import resource
import sys
from pathlib import Path


def describe_hardware() -> str:
    """The processor, and the GPU if this process has used one. No host name, since this gets shared."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    text = f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores"
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        text += f", {torch.cuda.get_device_name()}"
    return text


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
