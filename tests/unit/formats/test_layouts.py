"""Tables whose cells are not the rows that a person sees."""

import csv
import gzip
import random
from datetime import datetime

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from dpsize_lib.cli import main
from dpsize_lib.config import parse
from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.corpora.datasets import from_file
from dpsize_lib.errors import DpsizeError

TEXTS = [
    f"the {thing} came late again" for thing in ("bus", "train", "parcel", "bill", "nurse", "tram", "cab")
]


def load(path, **settings):
    return from_file(parse(FileDataset, {"path": path, "label": None} | settings))


def rewrite(source, *options):
    target = source.with_name("out.csv")
    main(["rewrite", str(source), str(target), "--mechanism", "diffractor", "--epsilon", "30", *options])
    return pd.read_csv(target, dtype="str", keep_default_na=False)


def save_book(path, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(path)
    return path


@pytest.mark.parametrize("delimiter", ",;|\t")
@pytest.mark.parametrize("closing_row", [2, 4])
@pytest.mark.parametrize("has_quoting", [False, True])
def test_two_stray_quotes_never_join_rows(tmp_path, delimiter, closing_row, has_quoting):
    sizes = ["small"] * len(TEXTS)
    sizes[1], sizes[closing_row] = '"large', 'about 12"'
    if has_quoting:
        sizes[6] = f'"wide{delimiter} flat"'
    rows = [("id", "size", "text"), *zip("0123456", sizes, TEXTS, strict=True)]
    (tmp_path / "d.csv").write_text("".join(delimiter.join(row) + "\n" for row in rows))
    with pytest.raises(DpsizeError, match=r"line 3 .* Set 'quoted'"):
        load(tmp_path / "d.csv")
    if not has_quoting:
        assert load(tmp_path / "d.csv", quoted=False)[0]["text"].tolist() == TEXTS


@pytest.mark.parametrize("width", [2, 3, 4])
def test_prose_with_commas_and_line_breaks_is_no_stray_quote(tmp_path, width):
    rng = random.Random(width)
    texts = [
        "".join(f"word{rng.choice([' ', ', ', chr(10)])}" for _ in range(6)) + "end" for _ in range(2000)
    ]
    with (tmp_path / "d.csv").open("w", newline="") as file:
        rows = [[number, text, "a", "b"][:width] for number, text in enumerate(texts)]
        csv.writer(file).writerows([["id", "text", "x", "y"][:width], *rows])
    assert load(tmp_path / "d.csv")[0]["text"].tolist() == texts


@pytest.fixture(params=["csv", "xlsx"])
def table(request, tmp_path):
    """Return a function that saves the records with further rows, by their places."""

    def save(further, header=("id", "text", "stars", "author")):
        rows = [[number, text, 3, "ann"] for number, text in enumerate(TEXTS)]
        for place, row in further.items():
            rows.insert(place, row)
        if request.param == "xlsx":
            return save_book(tmp_path / "d.xlsx", [header, *rows])
        pd.DataFrame(rows, columns=header, dtype=object).to_csv(tmp_path / "d.csv", index=False)
        return tmp_path / "d.csv"

    return save


def test_totals_without_a_text_are_left_out_and_counted(table):
    frame, dropped = load(table({3: ["North Total", None, 9, None], 8: ["Grand total", None, 21, None]}))
    assert frame["text"].tolist() == TEXTS
    assert sum(dropped.values()) == 2


@pytest.mark.parametrize(
    ("place", "row"),
    [
        (0, [None, None, "1 to 5", None]),
        (7, ["Source: our survey", None, None, None]),
        (7, [None, "Total", 21, None]),
    ],
)
def test_a_doubtful_first_or_last_row_is_named_with_the_setting_that_decides(table, place, row):
    path = table({place: row})
    with pytest.raises(DpsizeError, match=rf"{place + 2} of .* 'skip_lines' to \[{place + 2}\]"):
        load(path)
    assert load(path, skip_lines=[place + 2])[0]["text"].tolist() == TEXTS
    assert len(rewrite(path, "--skip-lines")) == len(TEXTS) + 1


def test_a_last_record_with_an_empty_text_stays(table):
    assert load(table({7: [7, None, 4, "bo"]}))[0]["text"].tolist() == [*TEXTS, ""]


def test_each_row_keeps_its_merged_author(tmp_path):
    def merge(sheet):
        sheet.merge_cells("A1:B1")
        sheet.merge_cells("A3:A6")
        sheet.merge_cells("A7:A9")

    authors = ["ann", None, None, None, "bo", None, None]
    rows = [["Complaints"], ["author", "text"], *zip(authors, TEXTS, strict=True)]
    path = save_book(tmp_path / "d.xlsx", rows, merge)
    assert load(path, attribute="author")[0]["attribute"].tolist() == ["ann"] * 4 + ["bo"] * 3
    assert rewrite(path, "--keep", "author")["author"].tolist() == ["ann"] * 4 + ["bo"] * 3


def test_nothing_that_a_workbook_hides_goes_out_unasked(tmp_path, caplog):
    def hide(sheet):
        sheet.row_dimensions[3].hidden = True
        sheet.row_dimensions[5].height = 0.1
        sheet.column_dimensions["B"].hidden = True
        for row in sheet["C2:E8"]:
            for cell, number_format in zip(row, ["yyyy", ";;;", ';;;"***"'], strict=True):
                cell.number_format = number_format
        other = sheet.parent.create_sheet("raw")
        other.append(["text", "secret"])
        other.append(["never shown", "x"])
        other.sheet_state = "hidden"

    rows = [[text, "Ann Lee", datetime(1961, 7, 4), 52000, "code red"] for text in TEXTS]
    path = save_book(tmp_path / "d.xlsx", [["text", "name", "born", "pay", "note"], *rows], hide)
    written = rewrite(path, "--keep", "born", "pay", "note")
    assert written.drop(columns="text").to_numpy().tolist() == [["1961", "", ""]] * 5
    assert "hides or filters out are left out: 2" in caplog.text
    assert load(path)[0]["text"].tolist() == [TEXTS[row] for row in (0, 2, 4, 5, 6)]
    assert load(path, hidden_rows="read")[0]["text"].tolist() == TEXTS
    with pytest.raises(DpsizeError, match="hidden sheet is read only if 'sheet' names it"):
        load(path, text="secret")
    assert load(path, sheet="raw")[0]["text"].tolist() == ["never shown"]


@pytest.mark.parametrize("name", ["d.dta", "d.sav", "d.zsav", "d.dta.gz"])
def test_a_survey_gives_its_labels_and_a_declared_missing_code_is_empty(tmp_path, name):
    texts = ["tr\u00e8s bien", "NA", "so so"]
    frame = pd.DataFrame({"text": texts, "mood": [1.0, 2.0, 9.0], "who": [1234567890123.0, 7.0, 8.0]})
    labels = {"variable_value_labels": {"mood": {1: "glad", 2: "sad"}}}
    path = tmp_path / name.removesuffix(".gz")
    if ".dta" in name:
        pyreadstat.write_dta(frame.replace(9.0, float("nan")), path, **labels)
    else:
        pyreadstat.write_sav(frame, path, missing_ranges={"mood": [9]}, compress="zsav" in name, **labels)
    if name.endswith(".gz"):
        (tmp_path / name).write_bytes(gzip.compress(path.read_bytes()))
    read, dropped = load(tmp_path / name, label="mood", attribute="who", incomplete_rows="drop")
    assert read[["text", "label", "attribute"]].to_numpy().tolist() == [
        [texts[0], "glad", "1234567890123"],
        ["NA", "sad", "7"],
    ]
    assert dropped["incomplete"] == 1
    assert rewrite(tmp_path / name, "--keep", "mood")["mood"].tolist() == ["glad", "sad", ""]

    (tmp_path / "renamed.txt").write_bytes(path.read_bytes())
    with pytest.raises(DpsizeError, match="is a Stata or SPSS file"):
        load(tmp_path / "renamed.txt")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(DpsizeError, match="not a readable S"):
        load(path)


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (datetime(1984, 3, 7, 9, 30), "d-mmm", "03-07"),
        (datetime(1984, 3, 7, 9, 30), "dddd", "Wednesday"),
        (datetime(1984, 3, 7, 9, 30), "mmm-yy", "1984-03"),
        (datetime(1984, 3, 7, 9, 30), "h:mm AM/PM", "09:30:00"),
        (datetime(1984, 3, 7, 9, 30), "dddd, mmmm dd, yyyy", "1984-03-07"),
        (datetime(1984, 3, 7, 9, 30), "m/d/yy h:mm", "1984-03-07 09:30:00"),
        (1, '"Yes";"Yes";"No"', "1"),
        (1, '"secret"', ""),
    ],
)
def test_a_cell_gives_what_its_format_shows(tmp_path, value, number_format, shown):
    def format_cell(sheet):
        sheet["B2"].number_format = number_format

    path = save_book(tmp_path / "d.xlsx", [["text", "x"], [TEXTS[0], value]], format_cell)
    assert rewrite(path, "--keep", "x")["x"].tolist() == [shown]


def test_a_text_that_is_merged_over_rows_is_not_read_as_several(tmp_path):
    rows = [["text", "code"], [TEXTS[0], "a"], [None, "b"]]
    path = save_book(tmp_path / "d.xlsx", rows, lambda sheet: sheet.merge_cells("A2:A3"))
    with pytest.raises(DpsizeError, match="merged over the rows 2 to 3"):
        load(path)


def test_a_kept_column_may_not_quote_a_hidden_row(tmp_path):
    def hide(sheet):
        sheet.row_dimensions[2].hidden = True

    secret = "I have told nobody at work about the diagnosis"
    path = save_book(tmp_path / "d.xlsx", [["text", "reply_to"], [secret, None], [TEXTS[0], secret]], hide)
    with pytest.raises(SystemExit, match="Original text stands"):
        rewrite(path, "--keep", "reply_to")


def test_answers_and_greetings_are_neither_totals_nor_stray_quotes(tmp_path):
    (tmp_path / "a.csv").write_text("rating,score,text\nAverage,3,\nTotal,5,\nGood,4,fine\n")
    assert load(tmp_path / "a.csv")[0]["text"].tolist() == ["", "", "fine"]
    (tmp_path / "b.csv").write_text('text,stars\n"Hi John,\nthanks a lot",4\nPretty average,3\n')
    assert len(load(tmp_path / "b.csv")[0]) == 2
    with pytest.raises(DpsizeError, match="the same lines of several files"):
        load(tmp_path / "*.csv", skip_lines=[2])
