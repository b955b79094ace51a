"""Where the workflow lies, and what its jobs need in order to start.

All of this reaches the jobs through the environment. None of it shapes a result.
"""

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
_GPU_DEVICE_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
_LONGEST_SOCKET_FOLDER = 100


def workflow_folder() -> Path:
    """Return the checkout if this is one, or else the copy of the workflow inside the package."""
    if (_LIBRARY.parent / "Snakefile").is_file():
        return _LIBRARY.parent
    return _LIBRARY / "workflow"


def snakemake_command() -> list[str]:
    return [sys.executable, "-m", "snakemake", "--snakefile", str(workflow_folder() / "Snakefile")]


def reported_errors(lines: Sequence[str]) -> str:
    """Return dpsize's own sentences from the output of a run that failed, or else the end of that output."""
    sentences = [line.removeprefix(ERROR_PREFIX) for line in lines if line.startswith(ERROR_PREFIX)]
    return "\n".join(dict.fromkeys(sentences) or lines[-10:])


def _library_alone() -> Path:
    """Return a folder in which a conda job finds the library, and none of the packages beside it."""
    folder = Path(".snakemake", "dpsize", "library", key_of(str(_LIBRARY))).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / _LIBRARY.name).symlink_to(_LIBRARY)
    return folder


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(_LIBRARY.parent), *arguments]
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()


def checkout_commit() -> str:
    """Return the commit of the checkout or of the repository that pip installed from, or else nothing."""
    with suppress(OSError, subprocess.SubprocessError):
        if (_LIBRARY.parent / ".git").exists():
            commit = _git("rev-parse", "HEAD")
            is_modified = _git("status", "--porcelain", "--untracked-files=no")
            return f"{commit}-modified" if is_modified else commit
    for path in _LIBRARY.parent.glob("dpsize-*.dist-info/direct_url.json"):
        return json.loads(path.read_text()).get("vcs_info", {}).get("commit_id", "")
    return ""


def job_environment(scripts: Path, conda: bool) -> dict[str, str]:
    """Return the variables by which a job's command finds the interpreter, the scripts and the library."""
    return {
        "DPSIZE_PYTHON": str(scripts / "python"),
        "DPSIZE_SCRIPTS": str(scripts),
        "DPSIZE_INTERPRETER": "python" if conda else sys.executable,
        "DPSIZE_LIBRARY": str(_LIBRARY),
        "DPSIZE_PATH": str(_library_alone() if conda else _LIBRARY.parent),
        "DPSIZE_WORKFLOW": f"{os.uname().nodename}:{os.getpid()}",
        "DPSIZE_RUN": "",
        "DPSIZE_COMMIT": checkout_commit(),
    }


def visible_gpus() -> list[str]:
    """Return the GPUs that this process was given, or else all that the driver lists."""
    listed = os.getenv("CUDA_VISIBLE_DEVICES")
    if listed is not None:
        return [gpu.strip() for gpu in listed.split(",") if gpu.strip() not in ("", "-1")]
    with suppress(OSError, subprocess.SubprocessError):
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.check_output(query, text=True, timeout=60, stderr=subprocess.DEVNULL).split()
    return []


def _may_start_servers(folder: Path, has_unlisted_gpu: bool) -> bool:
    """Tell whether warm servers are wanted and safe. A fork is not, outside Linux or with an unlisted GPU."""
    if sys.platform != "linux" or has_unlisted_gpu or os.getenv("DPSIZE_WARM") == "0":
        return False
    if "DPSIZE_SERVERS" in os.environ:  # It names servers that are up already, which short runs can share.
        return False
    return len(os.fsencode(folder)) <= _LONGEST_SOCKET_FOLDER


def _start_servers(folder: Path, thread_counts: Iterable[int]) -> None:
    """Start a warm server for each number of threads, which listens on the socket of that name."""
    lifeline, _ = os.pipe()  # The writing end closes with this process, however it ends.
    import_path = os.pathsep.join(filter(None, [str(_LIBRARY.parent), os.getenv("PYTHONPATH")]))
    for count in set(thread_counts):
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(folder / str(count)))
            listener.listen(socket.SOMAXCONN)
            subprocess.Popen(
                [sys.executable, "-P", "-m", "dpsize_lib.runtime.server", str(listener.fileno())],
                stdin=lifeline,
                pass_fds=[listener.fileno()],
                env=os.environ | dict.fromkeys(_THREAD_VARIABLES, str(count)) | {"PYTHONPATH": import_path},
            )
    os.close(lifeline)


def start_local_run(thread_counts: Iterable[int], use_gpus: bool, warm: bool) -> dict[str, str]:
    """Start the warm servers, and return the variables by which jobs reach them and share out the GPUs."""
    folder = Path(tempfile.mkdtemp(prefix="dpsize-"))  # Only its owner can reach the sockets in it.
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    gpus = visible_gpus() if use_gpus else []
    has_unlisted_gpu = use_gpus and not gpus and any(Path(path).exists() for path in _GPU_DEVICE_FILES)
    if warm and _may_start_servers(folder, has_unlisted_gpu):
        _start_servers(folder, thread_counts)
    return {"DPSIZE_RUN": str(folder), "DPSIZE_GPUS": ",".join(gpus)}
