"""How many rows of an earlier release fall on each person of another dataset."""

import numpy as np
import pandas as pd
import pytest

from dpsize_lib.ledger.entries import Entry, Origin, hashed_rows


def rows(*pairs, named=True):
    """Return hashed rows from pairs of a person and a text. Each text but "Thanks" is made telling."""
    frame = pd.DataFrame(pairs, columns=["person", "text"])
    frame["text"] = frame["text"].map(
        lambda text: text if text == "Thanks" else f"one two three four five {text}"
    )
    return hashed_rows(frame, "person" if named else None)


def charged(earlier, now, marks="ab", persons=("p", "p"), texts="xy"):
    """Return the rows that each person of `now` is charged for. The other arguments give both origins."""
    earlier_origin = Origin([marks[0]], texts[0], persons[0])
    origin = Origin([marks[1]], texts[1], persons[1])
    counts = Entry("n", "f", "d", 1, 0, earlier_origin, earlier).count_rows_of(now, origin)
    return counts[now["person"].unique()].tolist()


def test_people_are_recognised_by_name_in_any_spelling_and_by_their_texts():
    earlier = rows(("Ann", "a"), ("@ann ", "b"), ("Bo", "c"))
    assert charged(earlier, rows(("ann", "new"), ("Cy", "other"))) == [2, 0]
    assert charged(earlier, rows(("17", "a"), ("17", "b"), ("18", "d"))) == [2, 0]
    assert charged(earlier, rows(("", "a"), ("", "d"), named=False), persons=("p", None)) == [2, 0]


def test_a_stock_phrase_does_not_tie_two_corpora_together():
    earlier = rows(("", "Thanks"), ("", "a"), ("", "aa"), named=False)
    now = rows(("", "Thanks"), ("", "b"), ("", "bb"), named=False)
    assert charged(earlier, now, persons=(None, None)) == [0, 0, 0]


@pytest.mark.parametrize(("texts", "expected"), [("xx", [0]), ("xy", [1])])
def test_other_rows_of_one_source_are_free_only_if_its_texts_are_unchanged(texts, expected):
    earlier = rows(("", "a"), named=False)
    now = rows(("", "b"), named=False)
    assert charged(earlier, now, "aa", (None, None), texts) == expected


def pseudonymous_rows(part, prefix):
    """Return a part of a corpus with a prefix before each name, or with no names if the prefix is None."""
    names = f"{prefix}" + part["person"].astype(str)
    return rows(*zip(names, part["text"], strict=True), named=prefix is not None)


@pytest.mark.parametrize("seed", range(30))
def test_nobody_is_charged_for_fewer_rows_than_were_released_of_them(seed):
    """Two random parts of a corpus, each with names, with pseudonyms of its own, or with none."""
    rng = np.random.default_rng(seed)
    corpus = pd.DataFrame({"person": rng.integers(12, size=40), "text": map(str, range(40))})
    first = corpus.sample(25, random_state=rng)
    second = corpus.sample(25, random_state=rng)
    first_prefix, second_prefix = (("a", "b", None)[choice] for choice in rng.integers(3, size=2))
    earlier = pseudonymous_rows(first, first_prefix)
    now = pseudonymous_rows(second, second_prefix)
    charges = charged(earlier, now, "aa", (first_prefix, second_prefix), "xx")
    if first_prefix:
        owners = second["person"].unique() if second_prefix else second["person"]
        truth = first["person"].value_counts().reindex(owners, fill_value=0)
    else:
        owners = second["person"] if second_prefix else second.index
        was_released = second["text"].isin(first["text"])
        truth = was_released.groupby(owners, sort=False).sum()
    assert (np.array(charges) >= truth.to_numpy()).all()


def test_a_synthetic_file_costs_each_person_once(tmp_path):
    earlier = rows(("Ann", "a"), ("Ann", "b"), ("Ann", "c"), ("Bo", "d"))
    Entry("n", "f", "d", 1, 0, Origin(["a"], "x", "p"), earlier, is_per_person=True).write(tmp_path)
    entry = Entry.read(tmp_path / "n.parquet")

    def charges(now):
        return entry.count_rows_of(now, Origin(["b"], "y", "p"))[now["person"].unique()].tolist()

    assert charges(earlier) == [1, 1]
    assert charges(rows(("17", "a"), ("17", "b"), ("18", "new"))) == [1, 0]
    assert charges(rows(("Ann and Bo", "a"), ("Ann and Bo", "d"))) == [2]


def test_accounts_that_are_merged_keep_the_charge_of_each():
    earlier = rows(*[(name, text) for name in ("a1", "a2", "a3") for text in "ab"])
    entry = Entry("n", "f", "d", 1, 0, Origin(["a"], "x", "p"), earlier, is_per_person=True)
    assert entry.count_rows_of(rows(("A", "a"), ("A", "b")), Origin(["b"], "y", "p")).tolist() == [3]
