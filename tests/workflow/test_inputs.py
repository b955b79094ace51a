"""What a study fetches or builds before it starts: corpora, models and word lists."""

import itertools
import json

import numpy as np
import yaml
from checks import assert_plain_error, snakemake
from raw_files import MAIN, parquet, publish, publish_data_set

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
    [receipt] = (json.loads(path.read_text()) for path in tmp_path.glob("data/*.json"))
    assert receipt["commit"] == receipt["source"]["revision"]
    assert read_frame(tmp_path / "results/study/datasets/d.parquet")["label"].tolist() == ["world", "sports"]


def test_a_model_is_fetched_whole_from_a_mirror_that_lists_only_its_branch(tmp_path, server):
    wanted = ["1_Pooling/config.json", "2_Dense/pytorch_model.bin", "bpe.codes", "config.json"]
    wanted += ["model.safetensors", "source.spm"]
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


def test_a_data_set_comes_from_the_hub_as_its_readme_says(tmp_path, server):
    splits = [{"split": "train", "path": "train.csv"}, {"split": "validation", "path": "dev.csv"}]
    configs = [{"config_name": "new", "data_files": splits}, {"config_name": "old", "data_files": "old/*"}]
    types = {"text": "string", "label": "int64", "stars": "int64"}
    info = {"config_name": "new", "features": [{"name": name, "dtype": types[name]} for name in types]}
    files = {
        "README.md": f"---\n{yaml.safe_dump({'configs': configs, 'dataset_info': [info]})}---\n".encode(),
        "train.csv": b"text,label,stars\n007,0,\n1.50,1,5\n",
        "dev.csv": b"text,label,stars\nNA,0,\n",
        "old/train.csv": b"text,label\nstale,0\n",
    }
    publish_data_set(server, "o/n", files)
    source = {"name": "o/n", "config": "new", "split": "train+validation"}
    config = {
        "datasets": {"d": {"huggingface": source, "validation": {"column": "split", "value": "validation"}}}
    }
    env = server.hub_env | {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_CACHE": str(tmp_path / "hub/hub")}
    run = snakemake(tmp_path, "results/study/datasets/d.parquet", config=config, env=env)
    assert run.returncode == 0, run.stdout
    rows = read_frame(tmp_path / "results/study/datasets/d.parquet", ["text", "held_out"])
    assert rows.to_numpy().tolist() == [["007", False], ["1.50", False], ["NA", True]]
    [receipt] = tmp_path.glob("data/*.json")
    assert json.loads(receipt.read_text())["commit"] == MAIN


def test_the_rule_builds_greedy_walks_over_the_shared_words(tmp_path):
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
