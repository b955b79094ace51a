"""How jobs are started. All of it reaches them through the environment, where it triggers no reruns."""

import atexit
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from dpsize_lib.disk.checksums import key_of
from dpsize_lib.errors import ERROR_PREFIX

_LIBRARY = Path(__file__).parents[1]
_THREAD_VARIABLES = [f"{library}_NUM_THREADS" for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")]
_LONGEST_SOCKET_FOLDER = 100


def workflow_folder() -> Path:
    """The checkout if this is one, or else the copy of the workflow inside the package."""
    return _LIBRARY.parent if (_LIBRARY.parent / "Snakefile").is_file() else _LIBRARY / "workflow"


def snakemake_command(workflow: Path | None = None) -> list[str]:
    return [
        sys.executable,
        "-m",
        "snakemake",
        "--snakefile",
        str((workflow or workflow_folder()) / "Snakefile"),
    ]


def reported_errors(lines: Sequence[str]) -> str:
    """From the output of a run that failed: dpsize's own sentences, or else its end."""
    ours = dict.fromkeys(line.removeprefix(ERROR_PREFIX) for line in lines if line.startswith(ERROR_PREFIX))
    return "\n".join(ours or lines[-10:])


def _import_path(alone: bool) -> Path:
    """A conda job must find the library, and none of the packages that are installed beside it."""
    if not alone:
        return _LIBRARY.parent
    folder = Path(".snakemake", "dpsize", "library", key_of(str(_LIBRARY))).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / _LIBRARY.name).symlink_to(_LIBRARY)
    return folder


def checkout_commit() -> str:
    """Of the checkout, or of the repository that pip installed from; empty if there is neither."""
    with suppress(OSError, subprocess.SubprocessError):
        if (_LIBRARY.parent / ".git").exists():
            command = ["git", "--no-optional-locks", "-C", str(_LIBRARY.parent)]
            commit, changes = (
                subprocess.check_output([*command, *asked], text=True, stderr=subprocess.DEVNULL).strip()
                for asked in (["rev-parse", "HEAD"], ["status", "--porcelain", "--untracked-files=no"])
            )
            return commit + "-modified" * bool(changes)
    for path in _LIBRARY.parent.glob("dpsize-*.dist-info/direct_url.json"):
        return json.loads(path.read_text()).get("vcs_info", {}).get("commit_id", "")
    return ""


def job_environment(scripts: Path, conda: bool) -> dict[str, str]:
    return {
        "DPSIZE_PYTHON": str(scripts / "python"),
        "DPSIZE_SCRIPTS": str(scripts),
        "DPSIZE_INTERPRETER": "python" if conda else sys.executable,
        "DPSIZE_LIBRARY": str(_LIBRARY),
        "DPSIZE_PATH": str(_import_path(alone=conda)),
        "DPSIZE_WORKFLOW": f"{os.uname().nodename}:{os.getpid()}",
        "DPSIZE_RUN": "",
        "DPSIZE_COMMIT": checkout_commit(),
    }


def visible_gpus() -> list[str]:
    """Those that this process was given, or else all that the driver lists."""
    if (given := os.getenv("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu.strip() for gpu in given.split(",") if gpu.strip() not in ("", "-1")]
    with suppress(OSError, subprocess.SubprocessError):
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.check_output(query, text=True, timeout=60, stderr=subprocess.DEVNULL).split()
    return []


def start_local_run(thread_counts: Iterable[int], use_gpus: bool, warm: bool) -> dict[str, str]:
    """What jobs need to share out the GPUs and to reach the warm servers, which end with this process."""
    folder = Path(tempfile.mkdtemp(prefix="dpsize-"))  # only its owner can reach the sockets in it
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    gpus = visible_gpus() if use_gpus else []
    # Forking is unsafe outside Linux, and with a GPU that the client does not know of.
    unlisted = (
        use_gpus and not gpus and any(Path("/dev", name).exists() for name in ("nvidiactl", "kfd", "dxg"))
    )
    warm = warm and sys.platform == "linux" and os.getenv("DPSIZE_WARM") != "0" and not unlisted
    # DPSIZE_SERVERS names the folder of servers that are up already, which many short runs can share.
    if warm and "DPSIZE_SERVERS" not in os.environ and len(os.fsencode(folder)) <= _LONGEST_SOCKET_FOLDER:
        lifeline, _ = os.pipe()  # the writing end closes with this process, however it ends
        path = os.pathsep.join(filter(None, [str(_LIBRARY.parent), os.getenv("PYTHONPATH")]))
        for count in set(thread_counts):
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(str(folder / str(count)))
                listener.listen(socket.SOMAXCONN)
                subprocess.Popen(
                    [sys.executable, "-P", "-m", "dpsize_lib.runtime.server", str(listener.fileno())],
                    stdin=lifeline,
                    pass_fds=[listener.fileno()],
                    env=os.environ | dict.fromkeys(_THREAD_VARIABLES, str(count)) | {"PYTHONPATH": path},
                )
        os.close(lifeline)
    return {"DPSIZE_RUN": str(folder), "DPSIZE_GPUS": ",".join(gpus)}
