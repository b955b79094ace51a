"""What a user of Windows is told."""

import subprocess
import sys

import pytest

import dpsize_lib
from dpsize_lib.errors import DpsizeError


def test_the_command_answers_with_one_sentence_where_the_modules_of_unix_are_missing():
    script = (
        "import platform, sys; sys.modules.update(fcntl=None, resource=None);"
        "from dpsize_lib.cli import main;"
        "platform.system = lambda: 'Windows'; main(['doctor'])"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    [line] = run.stderr.splitlines()
    assert run.returncode == 1
    assert line.startswith("dpsize: error: dpsize does not run on Windows")


@pytest.mark.parametrize("name", sorted(set(dpsize_lib.__all__) - {"__version__"}))
def test_each_public_name_is_refused(monkeypatch, name):
    monkeypatch.setattr("platform.system", lambda: "Windows")
    with pytest.raises(DpsizeError, match="WSL"):
        getattr(dpsize_lib, name)
