"""Corpora that are no single table with a label, and values that would mislead."""

import datasets
import pandas as pd
import pytest

from dpsize_lib.config import parse
from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.config.study import ValidationSettings
from dpsize_lib.corpora.checks.doubts import attribute_doubts
from dpsize_lib.corpora.datasets import from_file
from dpsize_lib.corpora.subsample import subsample
from dpsize_lib.errors import DpsizeError


def load(**settings):
    return from_file(parse(FileDataset, {"label": None} | settings))


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize("pattern", ["c/*/*/*.txt", "c"])
def test_a_file_is_a_text_and_its_folders_are_columns(tmp_path, pattern):
    prose = 'Long before this, text, as they said, was "rare".\nA second line'
    files = {
        "test/007/1.txt": prose + "\n",
        "train/b/10.txt": "",
        "train/b/2.txt": "café\r\nb".encode("utf-16"),
    }
    save(tmp_path / "c", files)
    split = {"column": "part", "value": "test"}
    frame, _ = load(path=tmp_path / pattern, from_path=["part", "who"], attribute="who", validation=split)
    assert frame[["text", "attribute", "held_out"]].to_numpy().tolist() == [
        [prose, "007", True],
        ["café\nb", "b", False],
        ["", "b", False],
    ]
    assert load(path=tmp_path / pattern)[0]["text"].tolist() == frame["text"].tolist()


def test_files_at_uneven_depths_get_no_invented_authors(tmp_path):
    save(tmp_path, {"README.TXT": "about", "ann/1.txt": "words"})
    with pytest.raises(DpsizeError, match="at one depth"):
        load(path=tmp_path, from_path=["who"], attribute="who")


def test_tables_named_txt_stay_tables_and_get_their_folders(tmp_path):
    save(tmp_path, {"a/1.txt": "An export\n\ntext\tn\none\t1\ntwo\t2\n", "b/1.txt": "text\tn\nthree\t3\n"})
    frame, _ = load(path=tmp_path / "*/*.txt", from_path=["who"], attribute="who")
    assert frame[["text", "attribute"]].to_numpy().tolist() == [["one", "a"], ["two", "a"], ["three", "b"]]


def test_parallel_files_are_joined_by_line(tmp_path):
    save(tmp_path, {"t": 'a, "b\n\nc\u2028d\n\n', "l": "1\r\n0\r\n1", "short": "1\n0\n"})
    frame, _ = load(lines={"text": tmp_path / "t", "label": tmp_path / "l"}, label="label")
    assert frame[["text", "label"]].to_numpy().tolist() == [['a, "b', "1"], ["", "0"], ["c\u2028d", "1"]]
    with pytest.raises(DpsizeError, match=r"equally many lines, .*short has 2"):
        load(lines={"text": tmp_path / "t", "label": tmp_path / "short"}, label="label")
    with pytest.raises(DpsizeError, match="no file for the column 'who'"):
        load(lines={"text": tmp_path / "t"}, attribute="who")


def test_a_saved_data_set_has_its_splits_and_no_unlabelled_rows(tmp_path):
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=["no", "yes"])
    )
    train = datasets.Dataset.from_dict({"text": ["007", "b", "c"], "label": [0, -1, 1]}, features)
    datasets.DatasetDict(train=train, test=train.select([2])).save_to_disk(tmp_path / "d")
    frame, dropped = load(path=tmp_path / "d", label="label", attribute="split")
    rows = frame[["text", "label", "attribute"]].to_numpy().tolist()
    assert rows == [["007", "0", "train"], ["c", "1", "train"], ["c", "1", "test"]]
    assert dropped["unlabelled"] == 1


def test_a_given_split_holds_at_every_size(tmp_path):
    rows = pd.DataFrame({"text": [f"t{n % 90}" for n in range(100)], "part": ["train"] * 70 + ["dev"] * 30})
    rows.to_csv(tmp_path / "d.csv")
    frame, _ = load(path=tmp_path / "d.csv", validation={"column": "part", "value": "dev"})
    for size, train in ((0.5, 35), (1, 70)):
        sample = subsample(frame, size, ValidationSettings(), 0, "d")
        assert sorted(sample.query("part == 'validation'").index) == list(range(70, 100))
        assert len(sample) == 30 + train
    with pytest.raises(DpsizeError, match="matches no row"):
        load(path=tmp_path / "d.csv", validation={"column": "part", "value": "test"})


def test_a_computed_label_ignores_how_a_text_was_typed(tmp_path):
    texts = [
        f"I don{mark}t like the caf{e}" for mark in ("'", "\u2019", "&#39;") for e in ("\u00e9", "e\u0301")
    ]
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "d.csv")
    frame, _ = load(path=tmp_path / "d.csv", label={"vader": 0.05})
    assert frame["label"].tolist() == ["negative"] * 6
    assert frame["text"].tolist() == texts
    assert len(load(path=tmp_path / "d.csv", label={"keywords": {"a": ["caf\u00e9"], "b": ["tea"]}})[0]) == 6


def test_spellings_of_an_author_are_counted():
    [alike] = attribute_doubts(pd.Series(["ann", "Ann", "ann ", "ann", "bo", "007", "7"]))
    assert alike.startswith("3 attribute values")
    assert "may be 1 (rows: 4)" in alike
    assert "ann" not in alike.lower()
    assert not list(attribute_doubts(pd.Series(["ann", "anna", "bo"])))


@pytest.mark.parametrize("mode", ["fixed", "per_size"])
def test_a_corpus_of_one_text_is_said_to_be_duplicates(mode):
    validation = ValidationSettings(mode=mode, duplicates="together")
    with pytest.raises(DpsizeError, match=r"duplicates \(rows: 300, distinct texts: 1\)"):
        subsample(pd.DataFrame({"text": ["same"] * 300}), 1, validation, 0, "d")
