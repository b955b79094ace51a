"""Near-copies against a comparison of all pairs."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from SetSimilaritySearch import SearchIndex

from dpsize_lib.config.study import ValidationSettings
from dpsize_lib.corpora.near_copies import count_near_crossing, first_near_copies
from dpsize_lib.corpora.subsample import subsample


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    texts = ["", "", "too short", "Too short!"]
    for _ in range(120):
        words = [f"w{number}" for number in rng.integers(5000, size=rng.integers(6, 90))]
        texts.append(" ".join(words))
        for _ in range(rng.integers(3)):
            edited = [word if rng.random() > 0.03 else "other" for word in words]
            texts.append(" ".join(edited[rng.integers(2) * len(words) // 2 :]))
    return pd.DataFrame({"text": texts})


def runs_of(text):
    words = text.split()
    return {tuple(words[start : start + 5]) for start in range(len(words) - 4)}


def held_in(texts):
    """Mark for each text, in a row of its own, the texts that hold four fifths of its runs."""
    runs_by_text = [runs_of(text) for text in texts]
    rows = []
    for runs in runs_by_text:
        rows.append([bool(runs) and 5 * len(runs & other) >= 4 * len(runs) for other in runs_by_text])
    return np.array(rows)


def test_the_groups_are_those_of_all_pairs(frame):
    joined = held_in(frame["text"])
    joined[2, 3] = True
    wanted = connected_components(joined, directed=False)[1]
    assert 100 < len(set(wanted)) < len(frame) - 30
    assert (pd.factorize(first_near_copies(frame["text"]))[0] == pd.factorize(wanted)[0]).all()


@pytest.mark.parametrize("mode", ["fixed", "per_size"])
def test_they_are_counted_across_the_split_and_can_be_kept_from_it(frame, mode):
    together, near = (
        subsample(frame, 1, ValidationSettings(mode=mode, share=0.3, duplicates=rule), 0, "d")
        for rule in ("together", "near")
    )
    held = (together["part"] == "validation").to_numpy()
    assert count_near_crossing(together) == held_in(together["text"])[held][:, ~held].any(axis=1).sum() > 5
    assert count_near_crossing(near) == 0


def test_a_form_letter_is_one_group():
    letter = " ".join(f"w{number}" for number in range(60))
    assert not first_near_copies(pd.Series([f"{letter} by {name}" for name in range(3000)])).any()


def test_copies_of_a_form_letter_are_not_each_compared_with_all_others(monkeypatch):
    def counting(index, runs):
        found = query(index, runs)
        matches.extend(found)
        return found

    matches, query = [], SearchIndex.query
    monkeypatch.setattr(SearchIndex, "query", counting)
    letter = " ".join(f"w{number}" for number in range(60))
    sample = pd.DataFrame({"text": [f"{letter} order{row}" for row in range(1000)]})
    assert count_near_crossing(sample.assign(part=["train"] * 800 + ["validation"] * 200)) == 200
    assert len(matches) <= 20 * 200
