"""Starts one job: on a GPU of its own, in a warm server, or else as the interpreter would.

Run with `python -I -S`, so it can use the standard library only, and starts in milliseconds.
"""

import fcntl
import itertools
import json
import os
import socket
import sys
from typing import NoReturn

_COLD_STAGES = {"dataset", "download"}
"""These start worker processes, or take their settings from the environment on import."""


def claim_gpu(gpus: list[str], folder: str) -> str:
    """One that the fewest running jobs have claimed. The claim lasts as long as this process."""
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


def _become(arguments: list[str]) -> NoReturn:
    interpreter = os.environ["DPSIZE_INTERPRETER"]
    os.execvp(interpreter, [interpreter, *arguments])


def main(arguments: list[str]) -> NoReturn:
    # Set here because Snakemake takes PYTHONPATH away from jobs that run in a conda environment.
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [os.environ["DPSIZE_PATH"], os.getenv("PYTHONPATH")])
    )
    settings = json.loads(arguments[arguments.index("--settings") + 1])
    stage, options = settings["stage"], settings.get("mechanism") or settings.get("options") or {}
    # A local run has a folder. On a cluster there is none, and the scheduler's choice of GPU stands.
    if not (folder := os.getenv("DPSIZE_RUN")) or stage in _COLD_STAGES:
        _become(arguments)
    model_stages = json.loads(os.environ["DPSIZE_MODEL_STAGES"])
    if (stage in model_stages or options.get("gpu")) and (gpus := os.getenv("DPSIZE_GPUS")):
        os.environ["CUDA_VISIBLE_DEVICES"] = claim_gpu(gpus.split(","), folder)
        _become(arguments)  # a CUDA context does not survive a fork

    with socket.socket(socket.AF_UNIX) as server:
        try:
            # Numerical libraries fix their thread count on import, so each count has a server of its own.
            server.connect(f"{os.getenv('DPSIZE_SERVERS', folder)}/{os.getenv('OMP_NUM_THREADS')}")
        except OSError:
            _become(arguments)
        request = {
            "needs": model_stages.get(stage, []),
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
    output = arguments[arguments.index("--output") + 1]
    sys.exit(
        status[0]
        if status
        else f"dpsize: error: The job for {output} was killed, perhaps for lack of memory."
    )


if __name__ == "__main__":
    main(sys.argv[1:])
