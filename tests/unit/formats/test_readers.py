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
from dpsize_lib.corpora.shards import split_files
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


def table(rng, pieces):
    return [
        [f"{n:03}", "".join(rng.choices(pieces, k=rng.randrange(8))), rng.choice("15"), rng.choice(AUTHORS)]
        for n in range(rng.randint(1, 25))
    ]


def untidy(rng, rows):
    """As people save them. Returns the lines, and how many of them are no data."""
    header = [rng.choice([name, name.upper(), f"{name.title()} "]) for name in NAMES]
    lines = [[*row[:2], row[2] + rng.choice(["", ".0"]), row[3]] for row in rows]
    for _ in range(rng.randrange(3)):
        lines.insert(rng.randint(0, len(lines)), rng.choice([[], [""] * 4, header]))
    lines = [*rng.choice([[], [["Export of 2026"], []], [["Reviews", "", "", ""]]]), header, *lines]
    return lines, len(lines) - len(rows) - 1


def as_delimited(rng, rows, encoding):
    (lines, skipped), stream = untidy(rng, rows), io.StringIO()
    delimiter, quoting = rng.choice(",;\t|"), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(
        stream, delimiter=delimiter, quoting=quoting, lineterminator=rng.choice(["\n", "\r\n"])
    ).writerows(lines)
    return "d.csv", stream.getvalue().encode(encoding), skipped, {"quoted": True} if delimiter == "\t" else {}


def as_json(rng, rows, encoding):
    frame = pd.DataFrame(rows, columns=NAMES).astype({"stars": rng.choice([int, float, str])})
    layout, ascii_only = (
        rng.choice(["lines", "records", "columns", "index", "split", "wrapped"]),
        rng.random() < 0.5,
    )
    if layout == "wrapped":
        text = json.dumps(
            {"columns": NAMES, "key": "v1", "data": frame.to_dict("records")},
            indent=1,
            ensure_ascii=ascii_only,
        )
    else:
        lines = layout == "lines"
        text = frame.to_json(orient="records" if lines else layout, lines=lines, force_ascii=ascii_only)
    return rng.choice(["d.jsonl", "d.json"]) if layout == "lines" else "d.json", text.encode(encoding), 0, {}


def as_parquet(rng, rows, encoding):
    frame = pd.DataFrame(rows, columns=NAMES).astype(
        {"stars": rng.choice([int, float]), "author": "category"}
    )
    return "d.parquet", frame.to_parquet(), 0, {}


def as_workbook(rng, rows, encoding):
    (lines, skipped), stream = untidy(rng, rows), io.BytesIO()
    while not any(lines[-1]):  # a sheet ends at its last cell
        lines, skipped = lines[:-1], skipped - 1
    options = {"options": {"strings_to_formulas": False}}
    with pd.ExcelWriter(stream, engine="xlsxwriter", engine_kwargs=options) as book:
        pd.DataFrame([["About this export"]]).to_excel(book, sheet_name="Notes", header=False, index=False)
        pd.DataFrame([line + [None] * (4 - len(line)) for line in lines]).to_excel(
            book, sheet_name="Data", header=False, index=False
        )
    return "d.xlsx", stream.getvalue(), skipped, {}


def packed(rng, name, content):
    if (suffix := rng.choice(["", "", ".gz", ".bz2", ".xz", ".zst", ".zip"])) == ".zip":
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
            archive.writestr(name, content)
            archive.writestr(f"__MACOSX/._{name}", b"\0")
        return "export.zip", stream.getvalue()
    pack = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}
    return name + suffix, pack.get(suffix, lambda data: pa.compress(data, "zstd", asbytes=True))(content)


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
        rows = table(rng, WESTERN if encoding == "cp1252" else ANY)
        name, content, skipped, settings = save(rng, rows, encoding)
        name, content = packed(rng, name, content)
        (path := tmp_path / f"{seed}{name}").write_bytes(content)
        frame, dropped = load(path, id="key", **settings)
        assert frame[["id", "text", "label", "attribute"]].to_numpy().tolist() == rows, seed
        assert sum(dropped.values()) == skipped, seed


@pytest.mark.parametrize("save", [as_delimited, as_json, as_parquet, as_workbook])
def test_a_damaged_file_is_read_or_refused_without_a_crash_or_a_quote(tmp_path, save):
    messages = []
    for seed in range(60):
        rng = random.Random(seed)
        name, content, _, _ = save(rng, table(rng, ["my secret ", '"', ",", "\n"]), "utf-8")
        name, content = packed(rng, name, content)
        at = rng.randrange(len(content))
        (path := tmp_path / f"{seed}{name}").write_bytes(
            content[:at] + rng.choice([b"", rng.randbytes(3) + content[at + 3 :]])
        )
        try:
            load(path)
        except DpsizeError as error:
            messages.append(str(error))
    assert len(messages) > 20
    assert not any("secret" in message for message in messages)


HEAD = "body,stars,author\nfine,1,a\n"
RECORD = '{"body": "secret", "stars": 1, "author": "a"}\n'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", f"{HEAD}caf\u00e9,5,b\n".encode() + b"caf\xe9,1,c\n", "Line 4 .* Set 'encoding'"),
        ("d.csv", f"{HEAD}it\u2019s ".encode() + b"caf\xe9,1,c\n", "Line 3 .* Set 'encoding'"),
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


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Сегодня хорошая погода и мы идём гулять", "cp1251"),
        ("今日はとても良い天気ですね", "cp932"),
        *(
            (word, "cp1252")
            for word in ("naïve", "£5", "à la", "œuvre", "\u2014 très âgé", "Perché è così", "„groß“")
        ),
    ],
)
def test_a_code_page_is_found_and_named(tmp_path, caplog, text, encoding):
    (tmp_path / "d.csv").write_bytes(f"{HEAD * 9000}{text},5,b\n".encode(encoding))
    assert load(tmp_path / "d.csv")[0]["text"].iloc[-1] == text
    assert "is not UTF-8, and is read as" in caplog.text


@pytest.mark.parametrize(
    ("word", "encoding"), [("привет", "cp1251"), ("café", "mac_roman"), ("była", "cp1250")]
)
def test_a_word_too_short_to_tell_gets_a_warning_and_a_stated_encoding_holds(
    tmp_path, caplog, word, encoding
):
    (tmp_path / "d.csv").write_bytes(f"{HEAD}{word},5,b\n".encode(encoding))
    assert load(tmp_path / "d.csv", encoding=encoding)[0]["text"][1] == word
    assert not caplog.text
    load(tmp_path / "d.csv")
    assert "Set 'encoding'" in caplog.text


@pytest.mark.parametrize("marked", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_outranks_a_stated_encoding(tmp_path, marked):
    (tmp_path / "d.csv").write_bytes(f"{HEAD}café,5,b\n".encode(marked))
    assert load(tmp_path / "d.csv", encoding="cp1252")[0]["text"][1] == "café"


@pytest.mark.parametrize("name", ["d.csv", "d.jsonl", "d.parquet"])
def test_the_limit_on_a_text_is_exact(tmp_path, name):
    def save(length):
        frame = pd.DataFrame({"body": ["a", "\u00e9" * length], "stars": [1, 5], "author": "a"})
        {"d.csv": frame.to_csv, "d.parquet": frame.to_parquet}.get(
            name, lambda path: frame.to_json(path, orient="records", lines=True)
        )(tmp_path / name)
        return tmp_path / name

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
    for number in (10, 2):
        (tmp_path / f"part-{number}.csv").write_text(f"body,stars,author\n{number},{'5' * (number < 5)},a\n")
    with pytest.raises(DpsizeError, match=r"line 2 of .*part-10\.csv"):
        load(tmp_path / "part-*.csv")
    frame, _ = load(tmp_path / "part-*.csv", label="author")
    assert frame[["id", "text"]].to_numpy().tolist() == [["0", "2"], ["1", "10"]]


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


@pytest.mark.parametrize(
    ("names", "split", "found"),
    [
        (
            "README.md data/test-00000-of-00001.parquet data/train-00000-of-00002-ab.parquet "
            "data/train-00001-of-00002-c1.parquet",
            "train",
            [2, 3],
        ),
        ("dataset_infos.json reviews.csv", "train", [1]),
        ("train.jsonl.gz test.jsonl.gz pretrained.json", "test", [1]),
        ("en/train/0.parquet en/train/1.parquet", "train", [0, 1]),
        ("data/dev.csv data/train.csv", "validation", [0]),
        ("test.csv", "train", "no data file"),
    ],
)
def test_a_splits_files_are_found_by_name(names, split, found):
    if isinstance(found, str):
        with pytest.raises(DpsizeError, match=found):
            split_files(names.split(), split, "o/n")
    else:
        assert split_files(names.split(), split, "o/n") == [names.split()[place] for place in found]
