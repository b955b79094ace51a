"""Runs workflow scripts in forks of one process that has their libraries imported already.

Most jobs of a study take less time than importing scikit-learn or transformers. Each fork reports what it
imported. Before the next fork the server imports the same, and what that job is known to need. The server
itself never computes, so it has no thread pool or CUDA context that a fork could inherit.

Usage: python -m dpsize_lib.runtime.server DESCRIPTOR, where DESCRIPTOR is a listening socket. It ends when
its standard input closes.
"""

import contextlib
import gc
import json
import os
import runpy
import select
import signal
import socket
import sys
import threading
import traceback
import warnings
from importlib import import_module
from pathlib import Path
from typing import NoReturn, TypedDict

_SHARED_PACKAGES = {
    "dpsize_lib",
    "matplotlib",
    "nltk",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "scikit_posthocs",
    "scipy",
    "sentence_transformers",
    "sklearn",
    "statsmodels",
    "torch",
    "transformers",
}
"""These are known to be safe to import before a fork. A user's own modules are imported by each job anew."""


class JobRequest(TypedDict):
    """What `runtime.client` sends for one job, as a line of JSON after its three standard streams."""

    needs: list[str]
    """The modules that the job is known to import."""
    arguments: list[str]
    """The script, and then its arguments."""
    folder: str
    umask: int
    environment: dict[str, str]


def serve(listener: socket.socket) -> None:
    """Start a fork for each client that connects, until standard input closes."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # forks report to their clients, and need no reaping
    imports_file = Path(f"{listener.getsockname()}-imports")
    imports_file.touch()
    tried_modules: set[str] = set()
    while True:
        readable, _, _ = select.select([listener, sys.stdin], [], [])
        if sys.stdin in readable:
            return
        client, _ = listener.accept()
        with client:
            _, streams, _, _ = socket.recv_fds(client, 1, 3)
            with contextlib.suppress(ValueError, OSError):  # the client was killed while it wrote
                request: JobRequest = json.loads(client.makefile("rb").readline())
                _import_modules([*request["needs"], *imports_file.read_text().split()], tried_modules)
                if os.fork() == 0:
                    listener.close()
                    _run_job(client, request, streams, imports_file)
            for stream in streams:
                os.close(stream)


def _import_modules(names: list[str], tried: set[str]) -> None:
    """Import into the server those modules that it has not tried yet, and add them to `tried`."""
    for name in names:
        if name not in sys.modules and name not in tried:
            tried.add(name)
            # A module that was made at run time fails, and the job makes it again.
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                import_module(name)
    gc.freeze()  # or each fork's first collection would copy all of these pages


def _run_job(client: socket.socket, request: JobRequest, streams: list[int], imports_file: Path) -> NoReturn:
    """Run the script in this fork, send the client its exit status, and end the fork."""
    status = 1
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        threading.Thread(target=_die_with, args=(client,), daemon=True).start()
        _take_clients_place(request, streams)
        _reseed_global_generators()
        inherited_modules = set(sys.modules)
        runpy.run_path(sys.argv[0], run_name="__main__")
        status = 0
        _report_new_imports(inherited_modules, imports_file)
    except SystemExit as stop:
        status = _exit_status(stop)
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
            client.sendall(bytes([status]))
        os._exit(status)


def _die_with(client: socket.socket) -> None:
    """Kill this fork once its client is gone, since Snakemake stops a job by killing the client."""
    with contextlib.suppress(OSError):
        client.recv(1)
    os.kill(os.getpid(), signal.SIGKILL)


def _take_clients_place(request: JobRequest, streams: list[int]) -> None:
    """Give this fork the client's standard streams, folder, umask, environment and arguments."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(request["folder"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["environment"])
    sys.argv = request["arguments"]


def _reseed_global_generators() -> None:
    """Seed numpy's and torch's global generators afresh, or all forks would draw the same numbers."""
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()


def _report_new_imports(inherited_modules: set[str], imports_file: Path) -> None:
    """Append the modules that this job had to import, so that the server has them for the next."""
    names = ""
    for name in list(sys.modules):
        package = name.partition(".")[0]
        if name not in inherited_modules and package in _SHARED_PACKAGES:
            names += f"{name} "
    with imports_file.open("ab", buffering=0) as file:  # one write, since other forks append too
        file.write(names.encode())


def _exit_status(stop: SystemExit) -> int:
    """Return the status that the interpreter would exit with, and print the message as it would."""
    if stop.code is None:
        return 0
    if isinstance(stop.code, int):
        return stop.code
    print(stop.code, file=sys.stderr)
    return 1


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):  # Ctrl-C reaches the server as well as the workflow
        serve(socket.socket(fileno=int(sys.argv[1])))
