from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from dpsize_lib.config.study import ValidationSettings
from dpsize_lib.corpora.subsample import subsample, with_texts
from dpsize_lib.disk import storage
from dpsize_lib.errors import DpsizeError

FRAME = pd.DataFrame({"id": [f"r{n}" for n in range(1000)], "text": [f"t{n}" for n in range(1000)]})


def parts(size, mode, seed=42):
    sample = subsample(FRAME, size, ValidationSettings(mode=mode), seed, "d")
    return tuple(set(sample.loc[sample["part"] == part, "id"]) for part in ("train", "validation"))


@pytest.mark.parametrize(
    ("mode", "counts"),
    [
        ("fixed", [(90, 100), (261, 100), (500, 100), (900, 100)]),
        ("per_size", [(90, 10), (261, 29), (450, 50), (900, 100)]),
    ],
)
def test_sizes_are_nested_and_no_row_changes_its_part(mode, counts):
    samples = [parts(size, mode) for size in (0.1, 0.29, 500, 1)]
    assert [(len(train), len(held)) for train, held in samples] == counts
    all_train, all_held = samples[-1]
    assert all_train | all_held == set(FRAME["id"])
    for smaller, larger in pairwise(samples):
        assert smaller[0] < larger[0]
        assert smaller[1] <= larger[1]


def test_the_shuffle_is_that_of_pandas_at_the_same_seed():
    sample = subsample(FRAME, 0.1, ValidationSettings(mode="per_size"), 42, "d")
    assert sample["id"].tolist() == FRAME.sample(100, random_state=42)["id"].tolist()
    assert parts(0.1, "fixed", seed=43) != parts(0.1, "fixed")


@pytest.mark.parametrize(("size", "mode"), [(901, "fixed"), (1001, "per_size"), (0.005, "per_size")])
def test_impossible_sizes_are_refused(size, mode):
    with pytest.raises(DpsizeError, match="dataset 'd'"):
        parts(size, mode)


@pytest.mark.parametrize("mode", ["fixed", "per_size"])
def test_duplicates_stay_on_one_side_and_sizes_stay_nested(mode):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        groups = rng.zipf(1.3, 1000) % 700
        frame = FRAME.assign(
            text=[rng.choice(["Say {}!", "say  {}"]).format(n) for n in groups], group=groups
        )
        small, whole, apart = (
            subsample(frame, size, ValidationSettings(mode=mode, duplicates=duplicates), seed, "d")
            for size, duplicates in ((0.4, "together"), (1, "together"), (1, "apart"))
        )
        assert (
            whole.groupby("group")["part"].nunique().max()
            == 1
            < apart.groupby("group")["part"].nunique().max()
        )
        assert sorted(whole["id"]) == sorted(FRAME["id"])
        assert small.equals(whole.head(len(small)))
        assert mode == "per_size" or (whole["part"] == "validation").sum() == 100
        assert whole[whole["part"] == "validation"].groupby("group").size().max() <= 10


def test_rewrites_are_joined_by_id():
    rewrites = FRAME.assign(text=FRAME["text"].str.upper()).iloc[::-1]
    assert with_texts(FRAME, rewrites, "f")["text"].tolist() == FRAME["text"].str.upper().tolist()


@pytest.mark.parametrize(
    ("rewrites", "message"),
    [
        (FRAME[1:], "lacks 1"),
        (pd.concat([FRAME, FRAME[:2]]), "repeats 2"),
        (pd.concat([FRAME, FRAME[:1].assign(id="new")]), "holds 1"),
    ],
)
def test_a_join_that_loses_or_repeats_rows_fails(rewrites, message):
    with pytest.raises(DpsizeError, match=message):
        with_texts(FRAME, rewrites, "f")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def half_written(table, path, **options):
        path.write_bytes(b"PAR1")
        raise OSError("disk full")

    storage.write_frame(FRAME, tmp_path / "f.parquet", {})
    monkeypatch.setattr(pq, "write_table", half_written)
    with pytest.raises(OSError, match="disk full"):
        storage.write_frame(FRAME[:1], tmp_path / "f.parquet", {})
    assert [path.name for path in tmp_path.iterdir()] == ["f.parquet"]
    assert len(storage.read_frame(tmp_path / "f.parquet")) == 1000


def test_a_file_from_a_later_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        storage.write_frame(FRAME, tmp_path / "f.parquet", {})
    with pytest.raises(DpsizeError, match="Upgrade"):
        storage.read_frame(tmp_path / "f.parquet")
