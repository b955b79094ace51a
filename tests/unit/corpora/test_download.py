from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from raw_files import zipped

from dpsize_lib.corpora.download import download, downloaded_files, listed_files
from dpsize_lib.errors import DpsizeError

ARCHIVE = zipped({"x.jsonl": np.random.default_rng(0).bytes(5000)})


@pytest.mark.parametrize("ranges", [True, False])
def test_a_cut_download_resumes_whether_or_not_the_server_takes_ranges(tmp_path, server, ranges):
    server.files["/us.zip"], server.cut_at["/us.zip"], server.ranges = ARCHIVE, 3000, ranges
    source, receipt = {"url": f"{server.url}/us.zip"}, tmp_path / "t.json"
    with pytest.raises(DpsizeError, match="Run again to resume"):
        download(source, receipt)
    assert not receipt.exists()
    download(source, receipt)
    assert server.requests == [("/us.zip", None), ("/us.zip", "bytes=3000-")]
    assert [path.read_bytes() for path in downloaded_files(receipt)] == [ARCHIVE]


@pytest.mark.parametrize(("name", "message"), [("login.html", "did not return a zip"), ("gone.zip", "404")])
def test_a_wrong_answer_leaves_nothing_behind(tmp_path, server, name, message):
    server.files["/login.html"] = b"<html>"
    with pytest.raises(DpsizeError, match=message):
        download({"url": f"{server.url}/{name}"}, tmp_path / "t.json")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


HUB_FILES = ["train.csv", "old/train.csv", "data/a.csv", "data/x/b.csv", "data/x/y/c.csv", "data/a.csv.bak"]


def download_matching(pattern, folder, monkeypatch):
    """Return the names of the files that are taken from a repository that holds `HUB_FILES`."""
    monkeypatch.setattr("huggingface_hub.HfApi.list_repo_files", lambda *_, **__: HUB_FILES)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, name, **__: name)
    download({"repository": "o/n", "revision": "main", "files": pattern}, folder / "t.json")
    return [path.relative_to(folder / "t").as_posix() for path in listed_files(folder / "t.json")]


@pytest.mark.parametrize(
    "pattern",
    ["train.csv", "./train.csv", "*.csv", "**/train.csv", "data/**/*.csv", "data/*/?.csv", "*/[ab]*"],
)
def test_a_glob_takes_from_the_hub_what_it_takes_from_a_folder(tmp_path, monkeypatch, pattern):
    copy = tmp_path / "copy"
    for name in HUB_FILES:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).touch()
    expected = sorted(path.relative_to(copy).as_posix() for path in copy.glob(pattern))
    assert download_matching(pattern, tmp_path, monkeypatch) == expected


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("b.csv", "starts at the repository's root"), ("data/**.csv", "must stand alone")],
)
def test_a_glob_that_takes_nothing_is_explained(tmp_path, monkeypatch, pattern, message):
    with pytest.raises(DpsizeError, match=message):
        download_matching(pattern, tmp_path, monkeypatch)


def test_a_csv_with_declared_types_may_have_blanks(tmp_path, monkeypatch):
    types = {
        "text": "string",
        "id": "int64",
        "score": "float64",
        "seen": "bool",
        "label": {"class_label": {"names": {"0": "NA", "1": "EU"}}},
    }
    features = [{"name": name, "dtype": dtype} for name, dtype in types.items()]
    repository = tmp_path / "repository"
    repository.mkdir()
    (repository / "README.md").write_text(
        f"---\n{yaml.safe_dump({'dataset_info': {'features': features}})}---\n"
    )
    (repository / "train.csv").write_text(
        "text,id,score,seen,label\n007,9007199254740993,1.5,True,NA\nNA,,,,\n2.0,4.0,NA,False,1.0\n"
    )
    monkeypatch.setattr("huggingface_hub.HfApi.dataset_info", lambda *_, **__: SimpleNamespace(sha="main"))
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    download({"repository": str(repository), "revision": "main", "split": "train"}, tmp_path / "t.json")
    [file] = downloaded_files(tmp_path / "t.json")
    assert pq.read_table(file, columns=list(types)).to_pydict() == {
        "text": ["007", "NA", "2.0"],
        "id": [2**53 + 1, None, 4],
        "score": [1.5, None, None],
        "seen": [True, None, False],
        "label": [0, None, 1],
    }
