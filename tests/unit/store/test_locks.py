"""The locks on a results folder and on a job's work."""

import os
import stat
import time

import pytest
from filelock import lock_descriptor

from dpsize_lib.errors import DpsizeError
from dpsize_lib.store.locks import claim_run, hold_results
from dpsize_lib.store.work import clear_finished, run_resumably, work_root


def is_locked(folder):
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        return not lock_descriptor(descriptor, blocking=False)
    finally:
        os.close(descriptor)


def test_only_a_run_from_the_holders_directory_shares_the_results_and_it_takes_over_the_lock(tmp_path):
    results = tmp_path / "out"
    results.mkdir()
    claim_run([str(results)], tmp_path / "here")
    first_run = os.open(results, os.O_RDONLY)
    lock_descriptor(first_run)

    claim_run([str(results)], tmp_path / "elsewhere")
    with pytest.raises(DpsizeError, match="Another run is writing to"):
        hold_results(results, tmp_path / "elsewhere")

    claim_run([str(results)], tmp_path / "here")
    hold_results(results, tmp_path / "here")
    os.close(first_run)
    deadline = time.monotonic() + 30
    while not is_locked(results):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_work_in_progress_is_not_cleared(tmp_path):
    output = tmp_path / "output"

    def make(work):
        output.write_text("done")
        clear_finished([output])
        assert work.is_dir()

    run_resumably([output], "identity", make)
    clear_finished([output])
    assert not work_root(output).exists()


@pytest.mark.parametrize("umask", [0o077, 0o002])
def test_lock_files_follow_the_umask(tmp_path, umask):
    output = tmp_path / "output"
    usual_umask = os.umask(umask)
    try:
        claim_run(["out"], tmp_path)
        run_resumably([output], "identity", lambda work: output.touch())
    finally:
        os.umask(usual_umask)
    files = [*tmp_path.glob("dpsize/runs/*"), work_root(output) / "lock"]
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o666 & ~umask] * 3
