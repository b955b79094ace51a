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
from typing import Any, NoReturn

# Known to be safe to import before a fork. A user's own modules are imported by each job anew.
_SHARED = {
    *("dpsize_lib", "matplotlib", "nltk", "numba", "numpy", "pandas", "pyarrow", "scikit_posthocs", "scipy"),
    *("sentence_transformers", "sklearn", "statsmodels", "torch", "transformers"),
}


def _die_with(client: socket.socket) -> None:
    """Snakemake stops a job by killing the client."""
    with contextlib.suppress(OSError):
        client.recv(1)
    os.kill(os.getpid(), signal.SIGKILL)


def _run(client: socket.socket, request: dict[str, Any], streams: list[int], learnt: Path) -> NoReturn:
    status = 1
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        threading.Thread(target=_die_with, args=(client,), daemon=True).start()
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        os.chdir(request["folder"])
        os.umask(request["umask"])
        os.environ.clear()
        os.environ.update(request["environment"])
        # Forks would otherwise share the state of the global generators.
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()
        if "torch" in sys.modules:
            sys.modules["torch"].default_generator.seed()
        sys.argv, inherited = request["arguments"], set(sys.modules)
        runpy.run_path(sys.argv[0], run_name="__main__")
        status = 0
        new = [name for name in list(sys.modules) if name not in inherited and name.split(".")[0] in _SHARED]
        with learnt.open("ab", buffering=0) as report:  # one write, since other forks append too
            report.write(" ".join([*new, ""]).encode())
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
            client.sendall(bytes([status]))
        os._exit(status)


def _import_all(names: list[str], tried: set[str]) -> None:
    for name in names:
        if name not in sys.modules and name not in tried:
            tried.add(name)
            # A module that was made at run time fails, and the job makes it again.
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                import_module(name)
    gc.freeze()  # or each fork's first collection would copy all of these pages


def serve(listener: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # forks report to their clients, and need no reaping
    learnt, tried = Path(f"{listener.getsockname()}-imports"), set[str]()
    learnt.touch()
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        client, _ = listener.accept()
        with client:
            _, streams, _, _ = socket.recv_fds(client, 1, 3)
            with contextlib.suppress(ValueError, OSError):  # the client was killed while it wrote
                request = json.loads(client.makefile("rb").readline())
                _import_all([*request["needs"], *learnt.read_text().split()], tried)
                if os.fork() == 0:
                    listener.close()
                    _run(client, request, streams, learnt)
            for stream in streams:
                os.close(stream)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
