"""What two datasets of one file cost each other's people."""

import openpyxl
import pandas as pd
import pytest
import surveys

from dpsize_lib.config import parse
from dpsize_lib.corpora.datasets import from_file
from dpsize_lib.errors import DpsizeError
from dpsize_lib.ledger.account import Account
from dpsize_lib.study.config import Config
from dpsize_lib.study.layout import Study


@pytest.fixture(autouse=True)
def _source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user"))
    surveys.corpus(0, 60, rows_per_author=3).to_csv("d.csv")


def account(ledger=None, **settings):
    dataset = {"path": "d.csv", "label": "topic", **settings}
    study = Study(parse(Config, {"ledger": ledger, "datasets": {"d": dataset}}))
    return Account(study, "d", from_file(study.config.datasets["d"])[0])


def after(first, second):
    """Return the largest epsilon after a release of each of two datasets, given by their settings."""
    account(**first).enter("a", "a.csv", 4, 0)
    return account(**second).loss(4, 0).epsilon


@pytest.mark.parametrize(
    ("first", "second", "total"),
    [
        ({}, {}, 8),
        ({}, {"person": "author", "rows_per_author": 1}, 16),
        ({"person": "author"}, {}, 16),
        (
            {"text": ["topic", "body"], "label": "shop"},
            {"text": ["topic", "body"], "label": "shop", "separator": " and "},
            8,
        ),
        ({"keep": {"shop": "web"}}, {"keep": {"shop": "phone"}}, 4),
    ],
)
def test_an_earlier_release_counts_whatever_the_dataset_now_leaves_out_or_joins(first, second, total):
    assert after(first, second) == total


def test_copies_of_a_text_are_one_persons_unless_the_user_says_otherwise():
    pd.concat([pd.read_csv("d.csv")] * 3).to_csv("d.csv")
    assert account(person="row").loss(4, 0).epsilon == 4
    assert after({}, {}) == 24


def test_an_id_is_the_same_with_a_decimal_point():
    for seed, id_type in enumerate((int, float)):
        surveys.corpus(seed, 60).assign(author=pd.Series(range(60), dtype=id_type)).to_csv(f"{seed}.csv")
    assert after({"path": "0.csv", "person": "author"}, {"path": "1.csv", "person": "author"}) == 8


def test_another_ledger_forgets_no_release_of_the_corpus(tmp_path):
    with pytest.raises(DpsizeError, match="named by 'ledger', does not exist"):
        account("team")
    (tmp_path / "team").mkdir()
    assert after({}, {"ledger": "team"}) == 8


def test_released_rows_count_after_they_are_hidden():
    surveys.corpus(0, 12).assign(author="ann").to_excel("d.xlsx", index=False)
    book = openpyxl.load_workbook("d.xlsx")
    for row in range(4, 14):
        book.active.row_dimensions[row].hidden = True
    book.save("d.xlsx")
    first = {"path": "d.xlsx", "person": "row", "hidden_rows": "read"}
    assert after(first, {"path": "d.xlsx", "person": "author"}) == 4 * (12 + 2)


def test_a_name_that_was_released_garbled_is_the_same_person_in_another_file():
    for seed in (0, 1):
        surveys.corpus(seed, 5).assign(author="Jos\u00e9".encode().decode("latin-1")).to_csv(f"{seed}.csv")
    first = {"path": "0.csv", "person": "author", "as_typed": ["author"]}
    assert after(first, {"path": "1.csv", "person": "author"}) == 4 * (5 + 5)
