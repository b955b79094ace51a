"""A study with every stage, and the means to watch a run and kill it."""

import os
import signal

import psutil
from checks import two_presidents, wait_until


def small_study(folder, sotu, models):
    folder.mkdir(exist_ok=True)
    two_presidents(sotu, 160).to_csv(folder / "d.csv")
    dataset = {"path": "d.csv", "label": "era", "attribute": "president"}
    return {
        "results": "out",
        "datasets": {"d": dataset | {"mechanisms": ["diffractor", "dp_prompt", "dp_bart"]}},
        "mechanisms": {
            "diffractor": {"budgets": [1]},
            "dp_prompt": {
                "model": models.t5,
                "budgets": [8],
                "max_new_tokens": 30,
                "long_texts": "cut",
                "batch_size": 1,
            },
            "dp_bart": {
                "model": models.bart,
                "budgets": [500],
                "long_texts": "cut",
                "batch_size": 1,
                "adapt": {"steps": 150},
            },
        },
        "classifier": "transformer",
        "classifiers": {"transformer": {"model": models.bert, "batch_size": 4, "learning_rate": 0.005}},
        "neighbors": {"encoder": {"model": models.bert}},
        "majority_guess": "none",
        "sizes": [0.5, 1],
        "seeds": [0],
    }


def fresh(folder, pattern, since):
    found = (path for path in folder.glob(pattern) if not path.name.startswith("."))
    return any(path.stat().st_mtime > since and path.stat().st_size for path in found)


def kill(process, whole_group=True):
    """Whatever is killed, no job may be left running."""
    family = psutil.Process(process.pid).children(recursive=True)
    servers = [
        child for child in psutil.Process().children() if "dpsize_lib.runtime.server" in child.cmdline()
    ]
    family += [job for server in servers for job in server.children()]
    (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL

    def running(member):
        try:
            return member.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not any(map(running, family)), seconds=120)
