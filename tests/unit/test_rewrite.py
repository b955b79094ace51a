"""Rewriting lists and files outside a study, from Python and from the command line."""

import datetime
import json
import signal
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dpsize_lib import Guarantee, Rewriter
from dpsize_lib.cli import main
from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.corpora.readers import read_table
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats import values
from dpsize_lib.mechanisms.external.plugin import PluginMechanism
from dpsize_lib.rewrite import rewrite_file
from dpsize_lib.stages.privatize import privatize

TEXT = "The economy grew and Zxqvbn paid 4711 dollars for many new roads and bridges this year."


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in.csv").write_text(f"key,text,note\n007,{TEXT},NA\n1.50,,\n")
    return tmp_path / "in.csv"


def rewrite(source, name, *options):
    """Run `dpsize rewrite` into a file of this name beside the source, and return its path."""
    target = source.parent / name
    main(["rewrite", str(source), str(target), "--mechanism=diffractor", "--epsilon=0.2", *options])
    return target


def test_one_column_changes_and_the_guarantee_is_printed(source, capsys):
    rows = pd.read_csv(rewrite(source, "out.csv", "--keep", "note", "key"), dtype=str, keep_default_na=False)
    assert rows.drop(columns="text").to_dict("list") == {"key": ["007", "1.50"], "note": ["NA", ""]}
    assert len(rows["text"][0].split()) == len(TEXT.split())
    assert rows["text"][0].count("[unk]") == 2
    assert "Metric DP: epsilon 0.2 per word and list step" in capsys.readouterr().out


def test_noise_is_fresh_unless_seeded(source, capsys):
    assert rewrite(source, "a.csv").read_text() != rewrite(source, "b.csv").read_text()
    assert "seeded" not in capsys.readouterr().out
    assert (
        rewrite(source, "c.csv", "--seed=1").read_text() == rewrite(source, "d.csv", "--seed=1").read_text()
    )
    assert "seeded" in capsys.readouterr().out


def test_only_what_was_asked_for_is_written_and_nothing_is_replaced_unasked(source):
    before = rewrite(source, "out.csv").read_text()
    assert before.splitlines()[0] == "text"
    with pytest.raises(SystemExit, match="--force"):
        rewrite(source, "out.csv")
    assert (source.parent / "out.csv").read_text() == before
    assert rewrite(source, "out.csv", "--force", "--keep=key").read_text().splitlines()[0] == "key,text"
    with pytest.raises(SystemExit, match="never overwritten"):
        rewrite(source, "in.csv", "--force")


def test_unseeded_noise_comes_from_a_cryptographic_generator():
    class Naming(Same):
        def rewrite(self, texts, rng):
            return [type(child.bit_generator).__name__ for child in rng.spawn(len(texts))]

    assert Rewriter(Naming())(["a"]) == ["ChaCha"]
    assert Rewriter(Naming(), seed=0)(["a"]) == ["PCG64"]


def test_settings_reach_the_mechanism(source):
    assert "zxqvbn" in pd.read_parquet(rewrite(source, "out.parquet", "--set=unknown_words=keep"))["text"][0]


@pytest.mark.parametrize(
    ("name", "option", "message"),
    [
        ("in.csv", "--seed=1", "never overwritten"),
        ("out.docx", "--seed=1", "must end in"),
        ("out.csv", "--column=txt", "Did you mean 'text'"),
        ("out.csv", "--epsilon=nan", "positive number"),
        ("out.csv", "--set=top_k=5", "unknown key 'top_k'"),
    ],
)
def test_mistakes_write_nothing(source, name, option, message):
    before = source.read_bytes()
    with pytest.raises(SystemExit, match=message):
        rewrite(source, name, option)
    assert [path.read_bytes() for path in source.parent.iterdir()] == [before]


AWKWARD = [
    "=1+1",
    "007",
    "",
    "https://example.org",
    "<r>x</r>",
    'a "b",\r\nc',
    " d ",
    "\x07",
    "{=A1}",
    "TRUE",
]


class Same:
    """Gives every text back as it is."""

    shard_size = 3

    def guarantee(self):
        return Guarantee("none", "document", float("inf"))

    def rewrite(self, texts, rng):
        return texts


@pytest.mark.parametrize("name", ["csv", "tsv.gz", "jsonl.zst", "json", "parquet", "xlsx", "csv.xz"])
def test_every_output_format_holds_what_was_written(tmp_path, name):
    pd.DataFrame({"text": AWKWARD, "other": AWKWARD[::-1]}).to_parquet(tmp_path / "in.parquet")
    rows = Rewriter(Same()).file(tmp_path / "in.parquet", tmp_path / f"out.{name}", ["text", "other"])
    escapes_formulas = name.startswith(("csv", "tsv"))
    expected = ["'=1+1", *AWKWARD[1:]] if escapes_formulas else AWKWARD
    columns = {"text": expected, "other": expected[::-1]}
    assert rows == len(AWKWARD)
    assert read_table(tmp_path / f"out.{name}", ["text", "other"], TextFormat()).table.to_pydict() == columns


def test_in_a_workbook_rewrites_are_text_and_other_cells_keep_their_type(tmp_path):
    day = datetime.datetime(2026, 1, 2)
    pd.DataFrame({"text": AWKWARD[:2], "n": 1.5, "day": day, "id": 2**60 + 1}).to_parquet(
        tmp_path / "in.parquet"
    )
    Rewriter(Same()).file(tmp_path / "in.parquet", tmp_path / "a.xlsx", keep=["n", "day", "id"])
    Rewriter(Same()).file(tmp_path / "a.xlsx", tmp_path / "b.xlsx", keep=["n", "day", "id"])
    sheet = openpyxl.load_workbook(tmp_path / "b.xlsx").active
    assert [cell.value for cell in sheet[2]] == ["=1+1", 1.5, day, str(2**60 + 1)]
    assert {(cell.data_type, cell.number_format) for cell in sheet["A"]} == {("s", "@")}

    pd.DataFrame({"text": ["a" * 32_768]}).to_csv(tmp_path / "long.csv")
    with pytest.raises(DpsizeError, match="an Excel cell holds"):
        Rewriter(Same()).file(tmp_path / "long.csv", tmp_path / "c.xlsx")
    assert len(list(tmp_path.iterdir())) == 4


def test_json_records_keep_their_other_values(tmp_path):
    lines = '{"text": "a", "n": 1.50, "tags": [1, {"b": null}]}\n{"text": "b", "late": true}\n'
    (tmp_path / "in.jsonl").write_text(lines)
    Rewriter(Same()).file(tmp_path / "in.jsonl", tmp_path / "out.jsonl", keep=["n", "tags", "late"])
    assert (tmp_path / "out.jsonl").read_text() == lines


def test_a_missing_text_is_rewritten_as_an_empty_one(tmp_path):
    class Padded(Same):
        def rewrite(self, texts, rng):
            return [f"<{text}>" for text in texts]

    (tmp_path / "in.jsonl").write_text('{"n": 1, "text": null}\n{"n": 2}\n')
    Rewriter(Padded()).file(tmp_path / "in.jsonl", tmp_path / "out.jsonl", keep="n")
    assert (tmp_path / "out.jsonl").read_text() == '{"n": 1, "text": "<>"}\n{"n": 2, "text": "<>"}\n'


def test_parquet_without_rows_keeps_its_column_types(tmp_path):
    schema = pa.schema({"n": pa.int32(), "text": pa.large_string(), "day": pa.date32()})
    pq.write_table(schema.empty_table(), tmp_path / "in.parquet")
    assert Rewriter(Same()).file(tmp_path / "in.parquet", tmp_path / "out.parquet", keep=["n", "day"]) == 0
    assert pq.read_schema(tmp_path / "out.parquet") == schema


def test_a_file_is_streamed_with_the_noise_of_a_single_pass(tmp_path, monkeypatch):
    monkeypatch.setattr(values, "BATCH_ROWS", 700)
    written = []

    class Watching(Same):
        shard_size = 300

        def rewrite(self, texts, rng):
            written.append(sum(path.stat().st_size for path in tmp_path.glob(".partial*")))
            return [f"{text} {rng.random()}" for text in texts]

    texts = [str(number) for number in range(3000)]
    mechanism = PluginMechanism(Watching(), "watching")
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "in.csv")
    rewrite_file(tmp_path / "in.csv", tmp_path / "out.json", mechanism, seed=5)
    assert written[-1] > (tmp_path / "out.json").stat().st_size / 2
    rewrites = [row["text"] for row in json.loads((tmp_path / "out.json").read_text())]
    assert rewrites == privatize(mechanism, texts, np.random.SeedSequence(5))


@pytest.mark.parametrize("seed", [None, 1])
def test_two_calls_never_share_their_noise(seed):
    rewriter = Rewriter("diffractor", 0.2, seed=seed)
    assert rewriter([TEXT]) != rewriter([TEXT])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.csv", "Text,\nauthor,text\nann,zxqvb\n"),
        ("in.json", '{"text": "An export", "rows": [{"text": "zxqvb"}]}'),
    ],
)
def test_a_title_that_reads_like_the_column_does_not_let_the_text_out(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert pd.read_csv(rewrite(tmp_path / name, "out.csv"))["text"].tolist() == ["[unk]"]


def test_the_input_is_kept_however_its_path_is_spelt(source):
    before = source.read_bytes()
    with pytest.raises(SystemExit, match="is the input file"):
        rewrite(source, "new/../in.csv")
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    "copy",
    [TEXT, f"> {TEXT.upper()}", [{"kind": "plain", "text": TEXT[:30]}, {"kind": "bold", "text": TEXT[30:]}]],
)
def test_a_column_that_holds_the_original_again_cannot_be_kept(tmp_path, copy):
    rows = [{"raw": copy, "text": TEXT, "note": "fine"}, {"raw": None, "text": "fine", "note": "fine"}]
    source = tmp_path / "in.json"
    source.write_text(json.dumps(rows))
    with pytest.raises(SystemExit, match=r"Original text stands, whole or in part, in 'raw' \(texts: 1\) of"):
        rewrite(source, "out.json", "--keep", "raw", "note")
    assert not (tmp_path / "out.json").exists()
    rewrite(source, "out.json", "--keep", "note")
    assert list(json.loads((tmp_path / "out.json").read_text())[0]) == ["text", "note"]


def test_a_binary_column_is_searched_and_written_as_text(tmp_path):
    source = tmp_path / "in.parquet"
    pq.write_table(pa.table({"text": [TEXT], "raw": [TEXT.encode()], "ward": [b"east"]}), source)
    with pytest.raises(SystemExit, match="in 'raw'"):
        rewrite(source, "out.csv", "--keep=raw")
    assert pd.read_csv(rewrite(source, "out.csv", "--keep=ward"))["ward"].tolist() == ["east"]


def test_an_input_that_is_cut_short_meanwhile_is_an_error(source, monkeypatch):
    monkeypatch.setattr(
        "dpsize_lib.rewrite.files.check_fits", lambda *_: source.write_text("key,text,note\n1,a,b\n")
    )
    with pytest.raises(SystemExit, match="changed while it was being rewritten"):
        rewrite(source, "out.csv")
    assert list(source.parent.iterdir()) == [source]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_rewrite_says_one_line_and_leaves_no_file(source, sent):
    script = (
        "import os, signal; from dpsize_lib import cli, rewrite;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"rewrite.stream.rewrite_in_runs = lambda *_: os.kill(os.getpid(), {sent.value}); cli.main()"
    )
    arguments = ["rewrite", source, source.with_name("out.csv"), "--mechanism=diffractor", "--epsilon=1"]
    run = subprocess.run([sys.executable, "-c", script, *arguments], text=True, capture_output=True)
    assert (run.returncode, run.stderr) == (130, "dpsize: stopped.\n")
    assert list(source.parent.iterdir()) == [source]


def test_every_named_column_is_rewritten_in_its_own_place(tmp_path, capsys):
    rows = [["Peace Now", "Kept", "The War"], ["", "Also Kept", "Good News"]]
    source = tmp_path / "in.csv"
    pd.DataFrame(rows, columns=["title", "note", "body"]).to_csv(source, index=False)
    arguments = ["rewrite", str(source), str(tmp_path / "out.csv"), "--mechanism=diffractor", "--epsilon=50"]
    main([*arguments, "--column=body", "--column=title", "--keep=note"])
    written = pd.read_csv(tmp_path / "out.csv", keep_default_na=False).to_numpy().tolist()
    assert written == [[title.lower(), note, body.lower()] for title, note, body in rows]
    assert "A row has 2 of them, and their losses add up" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="named twice"):
        main([*arguments, "--column=body", "--column=Body", "--force"])
