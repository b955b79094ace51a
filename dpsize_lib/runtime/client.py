"""Starts one job: on a GPU of its own, in a warm server, or else as the interpreter would.

It is run with `python -I -S`, so it can use the standard library only, and starts in milliseconds.
"""

import fcntl
import itertools
import json
import os
import signal
import socket
import sys
from typing import Any, NoReturn


def claim_gpu(gpus: list[str], folder: str) -> str:
    """Return a GPU that the fewest running jobs have claimed.

    The claim has to outlive `exec`, and nothing may be imported here, so this is a bare flock.
    """
    for turn in itertools.count():
        for number, gpu in enumerate(gpus):
            claim = os.open(f"{folder}/gpu-{number}-{turn}", os.O_CREAT | os.O_WRONLY, 0o600)
            try:
                fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(claim)
            else:
                os.set_inheritable(claim, True)
                return gpu
    raise AssertionError


def _run_cold(arguments: list[str]) -> NoReturn:
    """Replace this process by a full interpreter that runs the script."""
    interpreter = os.environ["DPSIZE_INTERPRETER"]
    os.execvp(interpreter, [interpreter, *arguments])


def _run_warm(server: socket.socket, arguments: list[str], order: dict[str, Any]) -> NoReturn:
    """Have the server run the script with this process's streams, and exit as the script does."""
    request = {
        "needs": order["model_imports"] or [],
        "arguments": arguments,
        "folder": os.path.realpath("."),
        "umask": os.umask(0o077),
        "environment": dict(os.environ),
    }
    try:
        socket.send_fds(server, [b"\0"], [0, 1, 2])
        server.sendall(json.dumps(request).encode() + b"\n")
        status = server.recv(1)
    except OSError:
        status = b""
    if not status:
        output = order["job"]["outputs"][0]
        sys.exit(f"dpsize: error: The job for {output} was killed, perhaps for lack of memory.")
    sys.exit(status[0])


def _read_order(arguments: list[str]) -> dict[str, Any]:
    path = arguments[arguments.index("--order") + 1]
    try:
        with open(path, "rb") as file:  # noqa: PTH123, since pathlib is slow to import
            return json.load(file)
    except FileNotFoundError:
        sys.exit(f"dpsize: error: A job's order, {path}, is missing. dpsize cannot run with --no-hooks.")


def _needs_own_interpreter(stage: str) -> bool:
    """Tell whether a job takes its settings from the environment on import, or starts worker processes."""
    if stage == "dataset":
        return os.getenv("OMP_NUM_THREADS") != "1"
    return stage == "download"


def main(arguments: list[str]) -> NoReturn:
    # Snakemake takes PYTHONPATH away from jobs that run in a conda environment, so it is set here.
    import_paths = [os.environ["DPSIZE_PATH"], os.getenv("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, import_paths))
    order = _read_order(arguments)

    # A local run has a folder. On a cluster there is none, and the scheduler's choice of GPU stands.
    run_folder = os.getenv("DPSIZE_RUN")
    if not run_folder or _needs_own_interpreter(order["job"]["specification"]["settings"]["stage"]):
        _run_cold(arguments)
    gpus = os.getenv("DPSIZE_GPUS")
    if gpus and order["model_imports"] is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = claim_gpu(gpus.split(","), run_folder)
        _run_cold(arguments)  # A CUDA context does not survive a fork.

    with socket.socket(socket.AF_UNIX) as server:
        try:
            # Numerical libraries fix their thread count on import, so each count has a server of its own.
            server.connect(f"{os.getenv('DPSIZE_SERVERS', run_folder)}/{os.getenv('OMP_NUM_THREADS')}")
        except OSError:
            _run_cold(arguments)
        _run_warm(server, arguments, order)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C then ends it without a traceback.
    main(sys.argv[1:])
