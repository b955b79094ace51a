"""Resuming inside a job."""

import os
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel

from dpsize_lib.classifiers import fine_tuning
from dpsize_lib.classifiers.transformer import TransformerClassifier
from dpsize_lib.config.classifiers import TransformerSettings
from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.models.dp_prompt import DPPrompt
from dpsize_lib.runtime.client import claim_gpu
from dpsize_lib.stages import embed as embeddings
from dpsize_lib.stages.privatize import join_parts, privatize_dataset
from dpsize_lib.store.checkpoints import Checkpoints
from dpsize_lib.store.work import clear_finished, run_resumably
from dpsize_lib.upgrade.unsound import lost_its_layer_norms


class Interrupted(Exception):
    pass


def count_calls(monkeypatch, owner, name, fail_at=None, error=Interrupted):
    """Return a list that grows with each call of `owner.name`. The call numbered `fail_at` raises `error`."""
    calls = []
    real = getattr(owner, name)

    def wrapper(*args, **kwargs):
        calls.append(None)
        if len(calls) == fail_at:
            raise error
        return real(*args, **kwargs)

    monkeypatch.setattr(owner, name, wrapper)
    return calls


@pytest.fixture
def rewrite(tmp_path, models):
    """Return a function that rewrites forty equal texts in ten shards, and returns the output's path."""
    write_frame(
        pd.DataFrame({"id": list(map(str, range(40))), "text": "we must act"}), tmp_path / "d.parquet", {}
    )
    mechanism = {
        "type": "dp_prompt",
        "model": models.t5,
        "batch_size": 1,
        "max_new_tokens": 6,
        "max_input_tokens": 2,
        "long_texts": "cut",
    }

    def run(name, **changes):
        settings = {"dataset": "d", "variant": "v", "seed": 0, "budget": 1, "mechanism": mechanism} | changes
        output = tmp_path / f"{name}.parquet"
        make = partial(privatize_dataset, tmp_path / "d.parquet", settings, "cpu", output=output)
        run_resumably([output], settings, make)
        return output

    return run


def test_a_rewrite_resumes_and_redoes_only_a_damaged_shard(rewrite, tmp_path, monkeypatch, caplog):
    clean = rewrite("clean")
    assert read_record(clean)["provenance"]["truncated"] == 40
    calls = count_calls(monkeypatch, DPPrompt, "rewrite", fail_at=7)
    with pytest.raises(Interrupted):
        rewrite("out")
    assert not (tmp_path / "out.parquet").exists()
    [damaged] = tmp_path.glob(".out.parquet.work/*/partial/shard-2.*")
    damaged.write_bytes(damaged.read_bytes().replace(b"PAR1", b"PAR2", 1))

    assert rewrite("out").read_bytes() == clean.read_bytes()
    assert len(calls) == 7 + 4 + 1
    assert "shard-2 is damaged" in caplog.text


def test_shards_of_other_settings_are_never_reused(rewrite, tmp_path, monkeypatch):
    calls = count_calls(monkeypatch, DPPrompt, "rewrite", fail_at=7)
    with pytest.raises(Interrupted):
        rewrite("out")
    rewrite("out", seed=1)
    assert len(calls) == 7 + 10
    assert not list(tmp_path.rglob("shard-*"))


def test_a_finished_output_that_snakemake_deletes_comes_back(rewrite, tmp_path, monkeypatch):
    content = rewrite("out").read_bytes()
    calls = count_calls(monkeypatch, DPPrompt, "rewrite")
    (tmp_path / "out.parquet").unlink()
    clear_finished([tmp_path / "out.parquet"])
    assert rewrite("out").read_bytes() == content
    assert calls == []
    clear_finished([tmp_path / "out.parquet"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["d.parquet", "out.parquet"]


def test_noise_differs_between_shards_and_variants(rewrite):
    first = read_frame(rewrite("a", variant="a"))["text"]
    second = read_frame(rewrite("b", variant="b"))["text"]
    assert len({*first, *second}) >= 78


@pytest.mark.parametrize("count", [3, 11])
def test_parts_join_to_the_bytes_of_one_job(rewrite, tmp_path, count):
    whole = rewrite("whole")
    parts = [rewrite(f"part{number}", part=[number, count]) for number in range(count)]
    join = partial(
        join_parts, tmp_path / "d.parquet", settings=read_record(whole)["settings"], output=tmp_path / "j"
    )
    join(parts)
    assert (tmp_path / "j").read_bytes() == whole.read_bytes()
    with pytest.raises(DpsizeError, match="lacks"):
        join(parts[1:])


def test_a_damaged_result_is_named(rewrite):
    path = rewrite("out")
    content = bytearray(path.read_bytes())
    content[60] ^= 1
    path.write_bytes(content)
    with pytest.raises(DpsizeError, match=r"out\.parquet is damaged"):
        read_frame(path)


def test_embedding_resumes(models, sotu, tmp_path, monkeypatch):
    monkeypatch.setattr(embeddings, "SHARD_SIZE", 10)
    embed = partial(embeddings.embed, sotu["text"][:50], EncoderSettings(model=models.bert), "cpu")
    clean = embed().vectors
    calls = count_calls(monkeypatch, embeddings.Encoder, "whole", fail_at=4)
    with pytest.raises(Interrupted):
        embed(Checkpoints(tmp_path))
    assert np.array_equal(embed(Checkpoints(tmp_path)).vectors, clean)
    assert len(calls) == 4 + 2


def fit_weights(models, sotu, work=None, **settings):
    """Fine-tune the tiny BERT, and return all its weights as one vector."""
    classifier = TransformerClassifier(TransformerSettings(model=models.bert, **settings), "cpu")
    classifier.work = work
    classifier.fit(sotu[["text"]][:128], np.arange(128) % 3, seed=1)
    return torch.cat([weights.flatten() for weights in classifier.model.parameters()])


@pytest.mark.parametrize(
    ("recipe", "steps", "fail_at"), [("trainer", 48, 22), ("trainer", 48, 17), ("fast", 12, 7)]
)
def test_training_resumes_from_its_one_checkpoint(
    models, sotu, tmp_path, monkeypatch, recipe, steps, fail_at
):
    clean = fit_weights(models, sotu, recipe=recipe)
    monkeypatch.setenv("DPSIZE_CHECKPOINT_SECONDS", "0")
    calls = count_calls(monkeypatch, fine_tuning._FiniteTrainer, "training_step", fail_at)
    with pytest.raises(Interrupted):
        fit_weights(models, sotu, tmp_path, recipe=recipe)
    assert len(list(tmp_path.glob("*/*"))) == 1
    assert torch.equal(fit_weights(models, sotu, tmp_path, recipe=recipe), clean)
    assert len(calls) == steps + 1


@pytest.fixture
def legacy(models, tmp_path):
    """Return a BERT that names the parts of its LayerNorms as bert-base-uncased does."""
    weights = shutil.copytree(models.bert, tmp_path / "legacy") / "model.safetensors"
    renamed = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value + 0.1
        for name, value in load_file(weights).items()
    }
    save_file(renamed, weights, {"format": "pt"})
    return SimpleNamespace(bert=str(weights.parent))


def test_a_resumed_training_keeps_its_layer_norms(legacy, sotu, tmp_path, monkeypatch):
    clean = fit_weights(legacy, sotu)
    work = tmp_path / "work"
    work.mkdir()
    monkeypatch.setenv("DPSIZE_CHECKPOINT_SECONDS", "0")
    calls = count_calls(monkeypatch, fine_tuning._FiniteTrainer, "training_step", 40)
    with pytest.raises(Interrupted):
        fit_weights(legacy, sotu, work)
    assert torch.equal(fit_weights(legacy, sotu, work), clean)
    assert len(calls) == 49
    model = AutoModel.from_pretrained(legacy.bert)
    assert not fine_tuning._has_all_weights(Path(legacy.bert), model)


def test_only_fits_that_may_have_lost_them_are_made_again(legacy, models, tmp_path):
    def unsound(model, said, **provenance):
        (tmp_path / "log").write_text(said)
        made = {"stage": "transformer", "role": "utility", "options": {"model": model}}
        return lost_its_layer_norms({"settings": made, "provenance": provenance}, tmp_path / "log")

    resumed = "Resuming from a checkpoint.\nfinished in 9 s"
    assert unsound(legacy.bert, resumed)
    assert unsound(legacy.bert, "")
    assert not unsound(legacy.bert, "finished in 9 s")
    assert not unsound(models.bert, resumed)
    assert not unsound(legacy.bert, resumed, whole_resume=True)


def test_training_that_runs_out_of_memory_splits_its_batches(models, sotu, monkeypatch):
    calls = count_calls(monkeypatch, fine_tuning._FiniteTrainer, "training_step", 3, torch.OutOfMemoryError)
    fit_weights(models, sotu)
    assert len(calls) == 3 + 2 * 48


def test_jobs_spread_over_the_gpus(tmp_path):
    before = set(os.listdir("/dev/fd"))  # noqa: PTH208
    claims = [claim_gpu(["2", "5"], str(tmp_path)) for _ in range(3)]
    assert claims == ["2", "5", "2"]
    assert len(set(os.listdir("/dev/fd")) - before) == 3  # noqa: PTH208
