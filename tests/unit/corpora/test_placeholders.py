"""Values that are no people, classes or texts, and text that was encoded twice."""

import json

import pandas as pd
import pytest

from dpsize_lib import Rewriter
from dpsize_lib.config import parse
from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.corpora.datasets import from_file
from dpsize_lib.errors import DpsizeError

ROWS = {"text": ["NA", "two", "three", "four"], "label": list("abab"), "who": ["007", "7", "ann", "bo"]}


@pytest.fixture
def load(tmp_path):
    def load(columns, name="d.csv", **settings):
        frame = pd.DataFrame(ROWS | columns)
        frame.to_parquet(tmp_path / name) if name.endswith("parquet") else frame.to_csv(tmp_path / name)
        return from_file(parse(FileDataset, {"path": tmp_path / name, "attribute": "who"} | settings))

    return load


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        *(("label", value, "placeholder") for value in ("NA", "#N/A", "NaN", "\\N")),
        *(("who", value, "placeholder") for value in ("NA", "[deleted]", "Anonymous", "null")),
        *(("who", value, "rounded") for value in ("1.23457E+11", "5,5E+14", "1234567890123450000")),
    ],
)
def test_a_doubtful_value_stops_until_a_setting_decides(load, column, value, cause):
    columns = {column: [*ROWS[column][:3], value]}
    with pytest.raises(DpsizeError, match=rf"'{column}' .*{cause}.* line 5 .*drop.*'as_typed: \[{column}\]'"):
        load(columns)
    frame, dropped = load(columns, incomplete_rows="drop")
    assert frame["text"].tolist() == ["NA", "two", "three"]
    assert frame["attribute"].tolist() == ["007", "7", "ann"]
    assert dropped["incomplete"] == 1
    assert value in load(columns, as_typed=[column])[0].iloc[3].tolist()


def test_real_values_that_look_alike_stay(load):
    columns = {"label": ["none", "None", "unknown", "na"], "who": ["1234567890123456789", "1e5", "Nan", "Na"]}
    assert len(load(columns)[0]) == 4
    assert len(load({"who": ["f", "m", "unknown", "f"]}, person="row")[0]) == 4
    assert load({"label": ["a", "b", "NA", "b"]}, drop_labels=["NA"])[0]["label"].tolist() == list("abb")


def test_ids_that_a_float_has_rounded_are_noticed(load):
    with pytest.raises(DpsizeError, match="rounded"):
        load({"who": [1234567890123456789.0, 1234567890123456790.0, 3.0, 4.0]}, "d.parquet")


def test_a_removed_text_is_no_text(load):
    columns = {"text": ["[removed]", "it was [removed]", "<Media omitted>", "[deleted]"]}
    frame, dropped = load(columns)
    assert frame["text"].tolist() == ["it was [removed]"]
    assert dropped["placeholder_for_a_text"] == 3
    assert load(columns, as_typed=["text"])[0]["text"].tolist() == columns["text"]
    joined, _ = load(columns | {"title": ["Help", "So", "", "[deleted by user]"]}, text=["title", "text"])
    assert joined["text"].tolist() == ["Help", "So it was [removed]"]


def test_text_that_was_encoded_twice_gives_the_same_result_as_the_clean_one(tmp_path):
    clean = [
        {"text": "I didn\u2019t like the caf\u00e9 \U0001f621", "who": "Ren\u00e9e"},
        {"text": "We won\u2019t be back", "who": "\u0141ukasz"},
    ]
    garbled = [{key: value.encode().decode("latin-1") for key, value in row.items()} for row in clean]
    results = []
    for name, records in {"clean": clean, "garbled": garbled}.items():
        path = tmp_path / f"{name}.json"
        path.write_text(json.dumps(records))
        frame, _ = from_file(parse(FileDataset, {"path": path, "label": None, "attribute": "who"}))
        Rewriter("diffractor", 30, seed=0).file(path, path.with_suffix(".csv"))
        results.append((frame.to_numpy().tolist(), path.with_suffix(".csv").read_text()))
    assert results[0] == results[1]
    assert "did not like" in results[1][1]
