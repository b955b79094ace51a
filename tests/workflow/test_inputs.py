"""What a study fetches or builds before it starts: corpora, models and word lists."""

import itertools
import json

import numpy as np
from checks import assert_plain_error, snakemake
from raw_files import MAIN, parquet, publish

from dpsize_lib.disk.storage import read_frame


def test_a_hub_download_keeps_finished_shards_and_fetches_only_the_training_split(tmp_path, server):
    files = {f"data/train-{n}.parquet": parquet(text=[f"text {n}"], label=[n]) for n in (0, 1)}
    first, second, test = publish(server, "ag_news", files | {"data/test-0.parquet": b"unused"})
    options = {"config": {"datasets": {"d": {"corpus": "ag_news"}}}, "env": server.hub_env}

    server.forbidden = {second}
    assert_plain_error(snakemake(tmp_path, "results/study/datasets/d.parquet", **options), "fancyzhx/ag_news")
    server.forbidden = set()
    run = snakemake(tmp_path, "results/study/datasets/d.parquet", **options)
    assert run.returncode == 0, run.stdout
    fetched = [path for path, _ in server.requests]
    assert [fetched.count(path) for path in (first, second, test)] == [1, 1, 0]
    assert read_frame(tmp_path / "results/study/datasets/d.parquet")["label"].tolist() == ["world", "sports"]


def test_a_model_is_fetched_whole_from_a_mirror_that_lists_only_its_branch(tmp_path, server):
    wanted = ["1_Pooling/config.json", "config.json", "model.safetensors"]
    names = [*wanted, "pytorch_model.bin", "onnx/config.json"]
    listing = [{"type": "file", "path": name, "size": len(name), "oid": "0"} for name in names]
    server.files["/api/models/some/encoder/tree/main"] = json.dumps(listing).encode()
    server.files |= {f"/some/encoder/resolve/main/{name}": name.encode() for name in names}
    config = {"datasets": {"d": {"bundled": "sotu", "label": "era"}}}
    options = {
        "config": config | {"neighbors": {"encoder": {"model": "some/encoder"}}},
        "env": server.hub_env | {"HF_HUB_CACHE": str(tmp_path / "hub")},
    }

    server.forbidden = {"/some/encoder/resolve/main/model.safetensors"}
    assert_plain_error(snakemake(tmp_path, "fetch", **options), "some/encoder", "could not be fetched")
    server.forbidden = set()
    run = snakemake(tmp_path, "fetch", **options)
    assert run.returncode == 0, run.stdout
    folder = tmp_path / "hub/models--some--encoder/snapshots" / MAIN
    assert sorted(path.read_text() for path in folder.rglob("*.*")) == wanted
    assert json.loads((tmp_path / "results/study/fetched.json").read_text())["commits"] == [MAIN]


def test_a_data_set_comes_from_the_hub(tmp_path, server):
    revision, files = "a" * 40, {"train.csv": b"text,label\n007,0\nb,1\n", "test.csv": b"text,label\nc,0\n"}
    listing = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in files.items()]
    server.files[f"/api/datasets/o/n/tree/{revision}"] = json.dumps(listing).encode()
    server.files |= {f"/datasets/o/n/resolve/{revision}/{name}": data for name, data in files.items()}
    config = {"datasets": {"d": {"huggingface": {"name": "o/n", "revision": revision}}}}
    run = snakemake(tmp_path, "results/study/datasets/d.parquet", config=config, env=server.hub_env)
    assert run.returncode == 0, run.stdout
    assert read_frame(tmp_path / "results/study/datasets/d.parquet")["text"].tolist() == ["007", "b"]


def test_the_rule_builds_greedy_walks_over_the_shared_words(tmp_path):
    """Through the workflow, which keeps faiss out of this process and so away from torch."""
    words = ["".join(letters) for letters in itertools.product("abcdefg", repeat=3)]
    vectors = np.random.default_rng(0).normal(size=(len(words), 4)).round(4)
    lines = [f"{word} {' '.join(map(str, vector))}\n" for word, vector in zip(words, vectors, strict=True)]
    (tmp_path / "all.txt").write_text("".join(lines))
    (tmp_path / "fewer.txt").write_text("".join(lines[:9:-1]))
    config = {
        "datasets": {"d": {"bundled": "sotu"}},
        "word_lists": {"mine": {"vectors": ["all.txt", "fewer.txt"], "words": 300}},
        "mechanisms": {"diffractor": {"lists": "mine"}},
    }
    run = snakemake(tmp_path, "results/study/tables/guarantees.csv", config=config)
    assert run.returncode == 0, run.stdout

    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    walk, left = [10], set(range(11, 310))
    while left:
        walk.append(max(left, key=lambda row: unit[row] @ unit[walk[-1]]))
        left.remove(walk[-1])
    lists = read_frame(tmp_path / "results/study/word_lists/mine.parquet")
    assert lists.to_numpy().T.tolist() == [[words[row] for row in walk]] * 2
    assert "lists=2; words=300" in (tmp_path / "results/study/tables/guarantees.csv").read_text()
