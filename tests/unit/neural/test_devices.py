"""The GPU path, as far as it can be tried without one."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from checks import ROOT

from dpsize_lib import Rewriter
from dpsize_lib.doctor import examination, trials
from dpsize_lib.errors import DpsizeError
from dpsize_lib.neural import devices
from dpsize_lib.neural.devices import batch_factor, resolve_device


def test_every_neural_stage_gives_the_cpus_results_on_a_second_device_with_few_waits(tmp_path, models):
    script = ROOT / "tests/support/on_second_device.py"
    run = subprocess.run(
        [sys.executable, script, tmp_path, models.gpt, models.bert], text=True, capture_output=True
    )
    assert run.returncode == 0, run.stderr[-3000:]
    stages = json.loads((tmp_path / "found.json").read_text())
    assert len(stages) == len(trials.TRIALS) + 5
    assert all(stage["operations"] and stage["alike"] == 1 for stage in stages.values()), stages
    most_waits_per_step = {"dp_prompt": 2, "decoder_only": 3, "metered": 5, "dp_mlm": 4}
    for name, most in most_waits_per_step.items():
        steps = stages[name]["steps"]
        assert steps <= stages[name]["waits"] <= most * steps + 6, name


@pytest.fixture
def no_cuda(monkeypatch):
    """Pretend that the machine has a GPU driver, and that PyTorch finds no device."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(devices, "_DRIVER", ROOT)
    devices._warn_once.cache_clear()


def test_a_gpu_that_was_given_is_never_skipped_in_silence(no_cuda, monkeypatch, caplog):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    assert resolve_device("auto").type == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    with pytest.raises(DpsizeError, match=r"was given a GPU, but .* driver too old for its CUDA 13"):
        resolve_device("auto")
    assert resolve_device("cpu").type == "cpu"
    assert not caplog.text
    monkeypatch.setattr(torch.version, "cuda", None)
    assert resolve_device("auto").type == "cpu"
    assert "runs on the CPU, since this PyTorch was built without CUDA" in caplog.text


def test_a_card_that_pytorch_has_no_kernels_for_is_named(no_cuda, monkeypatch):
    def fail(*args, **kwargs):
        raise RuntimeError("no kernel image is available")

    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "V100")
    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(DpsizeError, match="cannot compute on the V100"):
        resolve_device("auto")


def test_transformers_looks_for_no_kernels_on_the_hub():
    script = "import dpsize_lib.classifiers.transformer, transformers.integrations.hub_kernels as k"
    env = {name: value for name, value in os.environ.items() if name != "USE_HUB_KERNELS"}
    run = subprocess.run([sys.executable, "-c", f"{script}; exit(k._kernels_enabled())"], env=env)
    assert run.returncode == 0


@pytest.mark.parametrize(
    ("mebibytes", "batches"), [(8192, 1), (15360, 1), (20470, 2), (40536, 4), (81559, 8)]
)
def test_a_card_takes_a_batch_for_every_10_gb_in_its_name(monkeypatch, mebibytes, batches):
    card = SimpleNamespace(total_memory=mebibytes * 2**20)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    assert batch_factor(torch.device("cuda")) == batches


@pytest.mark.parametrize(("name", "model"), [("dp_prompt", "t5"), ("dp_bart", "bart")])
def test_a_larger_card_takes_larger_batches_and_draws_the_same_noise(models, sotu, monkeypatch, name, model):
    def rewriter():
        return Rewriter(
            name, 20, model=getattr(models, model), batch_size=2, long_texts="cut", seed=0, device="cpu"
        )

    before = rewriter()(sotu["text"][:8])
    monkeypatch.setattr(devices, "batch_factor", lambda _: 7)
    larger = rewriter()
    assert larger(sotu["text"][:8]) == before
    assert larger.mechanism._batcher.size == 14


def test_the_doctor_times_each_stage_and_goes_on_after_a_failure(monkeypatch):
    broken = trials.Trial("Broken", None, lambda *_: 1 / 0, 1, (1, 1))
    monkeypatch.setitem(trials.TRIALS, "dp_prompt", broken)
    table = examination.examine("cpu", small=True)
    assert table.data["problem"].tolist() == ["ZeroDivisionError: division by zero", *[""] * 6]
    assert (table.data["per_second"].iloc[1:] > 0).all()
    assert "FAILED" in table.markdown()


def test_the_papers_work_follows_its_design():
    """Each rewrite is embedded, as is each original, and a text has nine rewrites or fewer."""
    work = examination.paper_work()
    rewrites = work["diffractor"] + work["dp_prompt"] + work["dp_bart"]
    assert work["diffractor"] == work["dp_prompt"] > 5e6
    assert rewrites / 9 <= work["embed"] - rewrites <= rewrites / 3
