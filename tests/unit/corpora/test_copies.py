import html
import json
from urllib.parse import quote

import pytest

from dpsize_lib.corpora.checks.copies import KeptColumn

TEXTS = [
    "My landlord & his son wouldn't give\nthe deposit back in März.",
    "The night nurse forgot my father's tablets twice.",
    "I lost my Samsung Galaxy S21 Ultra 5G on the tram.",
    "私は昨年の春に病院で治療を受けました。",
]


def count(cells, texts=TEXTS):
    column = KeptColumn()
    column.add(cells, zip(texts))
    return column.count_originals(texts)


@pytest.mark.parametrize(
    "disguise",
    [
        str.upper,
        str.encode,
        json.dumps,
        quote,
        lambda text: text[3:34],
        lambda text: "".join(f"<b>{html.escape(word)}</b>&nbsp;" for word in text.split()),
        lambda text: [{"kind": "word", "text": word} for word in text.split()],
        lambda text: {text: 1},
    ],
)
@pytest.mark.parametrize("row", range(len(TEXTS)))
def test_one_copy_or_excerpt_in_another_row_is_found(disguise, row):
    cells = [None] * len(TEXTS)
    cells[row - 1] = disguise(TEXTS[row])
    assert count(cells)


def test_a_common_value_may_be_mentioned_but_may_not_be_an_original():
    assert not count(["Samsung Galaxy S21 Ultra 5G"] * 12, TEXTS * 3)
    assert count([TEXTS[1]] * 12, TEXTS * 3)
    assert count([TEXTS[1][:34]] * 12, [TEXTS[1], *[TEXTS[2]] * 11])


def test_short_texts_count_if_most_rows_are_copied():
    texts = ["Good", "Too loud", "I am gay", "Late again", "17"]
    assert not count(["good", "poor", "fair", "poor", "17"], texts)
    assert count([f"Re: {text}" for text in texts], texts)
    assert count(texts[1:] + texts[:1], texts)
    assert count([text[:16] for text in TEXTS])


def test_ids_dates_and_numbers_are_no_copies():
    assert not count(["3f2b8c1e-9d4a-4b7e-8a11-5c6d7e8f9a0b", "2026-01-02T03:04:05", 21, None])
