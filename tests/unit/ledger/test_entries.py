import numpy as np
import pandas as pd
import pytest

from dpsize_lib.ledger.entries import Entry, Origin, hashed_rows


def rows(*pairs, named=True):
    frame = pd.DataFrame(pairs, columns=["person", "text"])
    frame["text"] = frame["text"].map(
        lambda text: text if text == "Thanks" else f"one two three four five {text}"
    )
    return hashed_rows(frame, "person" if named else None)


def charged(earlier, now, marks="ab", persons=("p", "p"), texts="xy"):
    before, after = (Origin([marks[side]], texts[side], persons[side]) for side in (0, 1))
    counts = Entry("n", "f", "d", 1, 0, before, earlier).rows_of(now, after)
    return counts[now["person"].unique()].tolist()


def test_people_are_recognised_by_name_in_any_spelling_and_by_their_texts():
    earlier = rows(("Ann", "a"), ("@ann ", "b"), ("Bo", "c"))
    assert charged(earlier, rows(("ann", "new"), ("Cy", "other"))) == [2, 0]
    assert charged(earlier, rows(("17", "a"), ("17", "b"), ("18", "d"))) == [2, 0]
    assert charged(earlier, rows(("", "a"), ("", "d"), named=False), persons=("p", None)) == [2, 0]


def test_a_stock_phrase_does_not_tie_two_corpora_together():
    earlier, now = (rows(("", "Thanks"), ("", one), ("", one * 2), named=False) for one in "ab")
    assert charged(earlier, now, persons=(None, None)) == [0, 0, 0]


@pytest.mark.parametrize(("texts", "expected"), [("xx", [0]), ("xy", [1])])
def test_other_rows_of_one_source_are_free_only_if_its_texts_are_unchanged(texts, expected):
    earlier, now = (rows(("", one), named=False) for one in "ab")
    assert charged(earlier, now, "aa", (None, None), texts) == expected


@pytest.mark.parametrize("seed", range(30))
def test_nobody_is_charged_for_fewer_rows_than_were_released_of_them(seed):
    """Two random parts of a corpus, each with names, with pseudonyms of its own, or with none."""
    rng = np.random.default_rng(seed)
    corpus = pd.DataFrame({"person": rng.integers(12, size=40), "text": map(str, range(40))})
    first, second = (corpus.sample(25, random_state=rng) for _ in range(2))
    kinds = [("a", "b", None)[choice] for choice in rng.integers(3, size=2)]
    earlier, now = (
        rows(*zip(f"{kind}" + part["person"].astype(str), part["text"], strict=True), named=bool(kind))
        for part, kind in zip((first, second), kinds, strict=True)
    )
    found = charged(earlier, now, "aa", kinds, "xx")
    if kinds[0]:
        owners = second["person"].unique() if kinds[1] else second["person"]
        truth = first["person"].value_counts().reindex(owners, fill_value=0)
    else:
        truth = (
            second["text"]
            .isin(first["text"])
            .groupby(second["person"] if kinds[1] else second.index, sort=False)
            .sum()
        )
    assert (np.array(found) >= truth.to_numpy()).all()
