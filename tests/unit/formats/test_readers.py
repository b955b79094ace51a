"""Random awkward tables, saved by other libraries in every format, must come back cell for cell."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from dpsize_lib.config import parse
from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.corpora.datasets import from_file
from dpsize_lib.disk.globs import in_natural_order
from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import MAX_CHARACTERS

NAMES = ["key", "body", "stars", "author"]
WESTERN = [
    *",;|\t\"' \n\\{}",
    "\r\n",
    '""',
    "caf\u00e9 ",
    "don\u2019t ",
    "NA",
    "null",
    "=1+1",
    "007",
    "1e5",
    "word ",
]
ANY = [*WESTERN, "\U0001f600", "\u4e2d\u6587", "\u2028", "\u0085", "\u05d0", "e\u0301"]
AUTHORS = ["007", "7", "7.0", "NA", "None", " a", "a", "TRUE", "1e3", "12345678901234567890"]


def random_table(rng, pieces):
    return [
        [f"{n:03}", "".join(rng.choices(pieces, k=rng.randrange(8))), rng.choice("15"), rng.choice(AUTHORS)]
        for n in range(rng.randint(1, 25))
    ]


def untidy(rng, rows):
    """Return the lines of a table as people save it, and how many of them are no data."""
    header = [rng.choice([name, name.upper(), f"{name.title()} "]) for name in NAMES]
    lines = [[*row[:2], row[2] + rng.choice(["", ".0"]), row[3]] for row in rows]
    for _ in range(rng.randrange(3)):
        lines.insert(rng.randint(0, len(lines)), rng.choice([[], [""] * 4, header]))
    lines = [*rng.choice([[], [["Export of 2026"], []], [["Reviews", "", "", ""]]]), header, *lines]
    return lines, len(lines) - len(rows) - 1


def as_delimited(rng, rows, encoding):
    lines, skipped = untidy(rng, rows)
    stream = io.StringIO()
    delimiter = rng.choice(",;\t|")
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    line_end = rng.choice(["\n", "\r\n"])
    csv.writer(stream, delimiter=delimiter, quoting=quoting, lineterminator=line_end).writerows(lines)
    settings = {"quoted": True} if delimiter == "\t" else {}
    return "d.csv", stream.getvalue().encode(encoding), skipped, settings


def as_json(rng, rows, encoding):
    frame = pd.DataFrame(rows, columns=NAMES).astype({"stars": rng.choice([int, float, str])})
    layout = rng.choice(["lines", "records", "columns", "index", "split", "wrapped"])
    ascii_only = rng.random() < 0.5
    if layout == "wrapped":
        text = json.dumps(
            {"columns": NAMES, "key": "v1", "data": frame.to_dict("records")},
            indent=1,
            ensure_ascii=ascii_only,
        )
    else:
        lines = layout == "lines"
        text = frame.to_json(orient="records" if lines else layout, lines=lines, force_ascii=ascii_only)
    name = rng.choice(["d.jsonl", "d.json"]) if layout == "lines" else "d.json"
    return name, text.encode(encoding), 0, {}


def as_parquet(rng, rows, encoding):
    frame = pd.DataFrame(rows, columns=NAMES).astype(
        {"stars": rng.choice([int, float]), "author": "category"}
    )
    return "d.parquet", frame.to_parquet(), 0, {}


def as_workbook(rng, rows, encoding):
    lines, skipped = untidy(rng, rows)
    stream = io.BytesIO()
    while not any(lines[-1]):  # a sheet ends at its last cell
        lines.pop()
        skipped -= 1
    options = {"options": {"strings_to_formulas": False}}
    with pd.ExcelWriter(stream, engine="xlsxwriter", engine_kwargs=options) as book:
        pd.DataFrame([["About this export"]]).to_excel(book, sheet_name="Notes", header=False, index=False)
        pd.DataFrame([line + [None] * (4 - len(line)) for line in lines]).to_excel(
            book, sheet_name="Data", header=False, index=False
        )
    return "d.xlsx", stream.getvalue(), skipped, {}


def packed(rng, name, content):
    """Return a file's name and content after a random compression, or none."""
    suffix = rng.choice(["", "", ".gz", ".bz2", ".xz", ".zst", ".zip"])
    if suffix == ".zip":
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(name, content)
            archive.writestr(f"__MACOSX/._{name}", b"\0")
        return "export.zip", stream.getvalue()
    if suffix == ".zst":
        return name + suffix, pa.compress(content, "zstd", asbytes=True)
    pack = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}
    return name + suffix, pack[suffix](content)


def load(path, **settings):
    columns = {"path": path, "text": "body", "label": "stars", "attribute": "author"}
    return from_file(parse(FileDataset, columns | settings))


@pytest.mark.parametrize(
    ("save", "cases"), [(as_delimited, 200), (as_json, 100), (as_parquet, 20), (as_workbook, 30)]
)
def test_every_cell_comes_back_and_every_other_row_is_counted(tmp_path, save, cases):
    for seed in range(cases):
        rng = random.Random(seed)
        encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
        rows = random_table(rng, WESTERN if encoding == "cp1252" else ANY)
        name, content, skipped, settings = save(rng, rows, encoding)
        if encoding == "cp1252" and save in (as_delimited, as_json):
            settings["encoding"] = encoding  # random pieces are in no language that a detector could know
        name, content = packed(rng, name, content)
        path = tmp_path / f"{seed}{name}"
        path.write_bytes(content)
        frame, dropped = load(path, id="key", as_typed=["author", "body"], **settings)
        assert frame[["id", "text", "label", "attribute"]].to_numpy().tolist() == rows, seed
        assert sum(dropped.values()) == skipped, seed


@pytest.mark.parametrize("save", [as_delimited, as_json, as_parquet, as_workbook])
def test_a_damaged_file_is_read_or_refused_without_a_crash_or_a_quote(tmp_path, save):
    messages = []
    for seed in range(60):
        rng = random.Random(seed)
        name, content, _, _ = save(rng, random_table(rng, ["my secret ", '"', ",", "\n"]), "utf-8")
        name, content = packed(rng, name, content)
        fault = rng.randrange(len(content))
        damaged_rest = rng.choice([b"", rng.randbytes(3) + content[fault + 3 :]])
        path = tmp_path / f"{seed}{name}"
        path.write_bytes(content[:fault] + damaged_rest)
        try:
            load(path)
        except DpsizeError as error:
            messages.append(str(error))
    assert len(messages) > 20
    assert not any("secret" in message for message in messages)


HEAD = "body,stars,author\nfine,1,a\n"
RECORD = '{"body": "secret", "stars": 1, "author": "a"}\n'
UTF_8_WITH_A_LATE_STRAY_BYTE = f"{HEAD}caf\u00e9,5,b\n{HEAD * 10_000}".encode() + b"caf\xe9,1,c\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", UTF_8_WITH_A_LATE_STRAY_BYTE, "Line 20004 .* Set 'encoding'"),
        ("d.jsonl", RECORD + '{"body": "secret\n', "Line 2 .* not valid JSON"),
        ("d.jsonl", RECORD + '["secret"]\n', "Line 2 .* not a JSON object"),
        ("d.jsonl", RECORD + RECORD.replace("body", "Body"), "'body' is spelled 'Body' at line 2"),
        ("d.jsonl", RECORD + RECORD.replace('"secret"', '["secret"]'), "list or an object at line 2"),
        ("d.csv", HEAD + r'"a \"secret\" day",1,a', "Line 3 .* 'escape: backslash'"),
        ("d.jsonl", RECORD.replace("stars", "body"), "same key twice"),
        ("d.json", f'{{"train": [{RECORD}], "test": [{RECORD}]}}', "2 lists of records"),
        ("d.csv", "body,stars,author,\nfine,1,a\nmy, secret,1,a\n", "Line 3 .* column with no name"),
        ("d.csv", f"Exported,on,Monday\n{HEAD}", "set 'header_line'"),
        ("d.json", "[" * 100_000, "nested too deeply"),
        ("d.xls", b"\xd0\xcf\x11\xe0....", "Save it as a plain .xlsx"),
        ("d.csv", gzip.compress(HEAD.encode(), mtime=0), "Give it its own ending"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_doubtful_files_are_refused_with_cause_and_line(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(DpsizeError, match=message) as error:
        load(tmp_path / name)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("name", ["d.csv", "d.jsonl", "d.parquet"])
def test_the_limit_on_a_text_is_exact(tmp_path, name):
    def save(length):
        frame = pd.DataFrame({"body": ["a", "\u00e9" * length], "stars": [1, 5], "author": "a"})
        path = tmp_path / name
        if name == "d.csv":
            frame.to_csv(path)
        elif name == "d.parquet":
            frame.to_parquet(path)
        else:
            frame.to_json(path, orient="records", lines=True)
        return path

    assert len(load(save(MAX_CHARACTERS))[0]["text"][1]) == MAX_CHARACTERS
    with pytest.raises(DpsizeError, match=r"(line|row) [23] .* limit of 5,000,000"):
        load(save(MAX_CHARACTERS + 1))


def test_a_workbook_shows_its_numbers_and_two_fitting_sheets_need_a_choice(tmp_path):
    book = openpyxl.Workbook()
    for row in (["body", "stars", "author"], [42, 5.0, 7], [None, 1, 7]):
        book.active.append(row)
    book.active["C2"].number_format = "000"
    book.copy_worksheet(book.active)
    book.save(tmp_path / "d.xlsx")
    with pytest.raises(DpsizeError, match="Set 'sheet'"):
        load(tmp_path / "d.xlsx")
    assert load(tmp_path / "d.xlsx", sheet="Sheet")[0].to_numpy().tolist() == [
        ["42", "5", "007", "0"],
        ["", "1", "7", "1"],
    ]


def test_a_header_can_be_pointed_to(tmp_path):
    (tmp_path / "d.csv").write_text(f"Exported,on,Monday\n{HEAD}")
    frame, dropped = load(tmp_path / "d.csv", header_line=2)
    assert (frame["text"].tolist(), sum(dropped.values())) == (["fine"], 1)


def test_json_numbers_stay_as_typed_and_keys_can_be_nested(tmp_path):
    ids = ["1.50", "12345678901234567890123"]
    (tmp_path / "d.jsonl").write_text(
        "".join(f'{{"body": "", "stars": true, "user": {{"id": {n}}}}}\n' for n in ids)
    )
    assert load(tmp_path / "d.jsonl", attribute="user.id")[0]["attribute"].tolist() == ids


def test_shards_are_read_in_the_order_of_their_numbers(tmp_path):
    (tmp_path / "part-10.csv").write_text("body,stars,author\n10,,a\n")
    (tmp_path / "part-2.csv").write_text("body,stars,author\n2,5,a\n")
    with pytest.raises(DpsizeError, match=r"line 2 of .*part-10\.csv"):
        load(tmp_path / "part-*.csv")
    frame, _ = load(tmp_path / "part-*.csv", label="author")
    assert frame[["id", "text"]].to_numpy().tolist() == [["0", "2"], ["1", "10"]]


def test_names_sort_by_their_numbers_and_otherwise_by_their_characters():
    names = ["a (1).csv", "a-2.csv", "a-10.csv", "a.csv", "a02.csv", "a2.csv", "a10.csv", "a_1.csv"]
    assert in_natural_order(reversed(names)) == names


def test_selection_agrees_with_plain_python(tmp_path):
    rng = random.Random(0)
    rows = [
        [
            f"t{n}",
            rng.choice(["", "u"]),
            rng.randint(1, 5),
            rng.choice("aaabbc"),
            rng.random() < 0.2,
            rng.randrange(9),
        ]
        for n in range(300)
    ]
    pd.DataFrame(rows, columns=["title", "body", "stars", "author", "spam", "year"]).to_csv(
        tmp_path / "d.csv"
    )
    settings = {
        "text": ["title", "body"],
        "separator": ": ",
        "keep": {"year": {"min": 2, "max": 7}},
        "drop": {"spam": True},
    }
    settings |= {
        "drop_labels": 3,
        "label_map": {1: "bad", 2.0: "bad", "4": "good", 5: "good"},
        "top_attributes": 2,
    }
    frame, dropped = load(tmp_path / "d.csv", **settings)
    assert frame[["text", "label"]].to_numpy().tolist() == [
        [f"{title}: {body}" if body else title, "good" if stars > 3 else "bad"]
        for title, body, stars, author, spam, year in rows
        if 2 <= year <= 7 and not spam and stars != 3 and author != "c"
    ]
    assert len(frame) + sum(dropped.values()) == 300
    with pytest.raises(DpsizeError, match=r"line \d+ .* not in label_map"):
        load(tmp_path / "d.csv", **settings | {"drop_labels": None})
    with pytest.raises(DpsizeError, match="All rows"):
        load(tmp_path / "d.csv", keep={"year": {"min": 99}})


@pytest.mark.parametrize(
    ("spellings", "filters", "message"),
    [
        (["no"], {"drop": {"consent": "No"}}, "Value 1 of drop.consent matches no row"),
        (["no"], {"keep": {"consent": ["yes", "sure"]}}, "Value 2 of keep.consent matches no row"),
        (["no", "NO "], {"drop": {"consent": "no"}}, "only in letter case"),
    ],
)
def test_a_filter_that_would_miss_its_rows_is_an_error(tmp_path, spellings, filters, message):
    rows = pd.DataFrame({"consent": ["yes", "yes", *spellings]}).assign(body="t", stars=1, author="a")
    rows.to_csv(tmp_path / "d.csv")
    with pytest.raises(DpsizeError, match=message):
        load(tmp_path / "d.csv", **filters)


def test_rows_are_capped_by_person_in_any_spelling(tmp_path):
    rows = pd.DataFrame({"who": ["Ann", "@ann", "ann ", "Bo", "Cy"], "author": list("fffmf")})
    rows.assign(body="t", stars=1).to_csv(tmp_path / "d.csv")
    frame, _ = load(tmp_path / "d.csv", person="who", rows_per_author=1)
    assert frame["attribute"].tolist() == list("fmf")
