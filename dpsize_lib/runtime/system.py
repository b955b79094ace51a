"""The operating systems that dpsize runs on."""

import platform

from dpsize_lib.errors import DpsizeError


def refuse_windows() -> None:
    """Stop on Windows, which lacks the modules `fcntl` and `resource`, and `fork`."""
    if platform.system() == "Windows":
        raise DpsizeError(
            "dpsize does not run on Windows itself. Install it inside the Windows Subsystem for Linux (WSL)."
        )
