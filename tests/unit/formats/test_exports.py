"""Files as chat programs, surveys, forums and databases export them."""

import gzip
import json
import zipfile

import pandas as pd
import pytest

from dpsize_lib import limits
from dpsize_lib.config import parse
from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.corpora.datasets import from_file
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.streams import zstd

TEXTS = ["first words", "second words"]
RECORDS = [{"text": text} for text in TEXTS]


def load(path, **settings):
    return from_file(parse(FileDataset, {"path": path, "label": None} | settings))


def test_a_forum_dump_with_a_long_window(tmp_path):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    content = packer.compress("\n".join(map(json.dumps, RECORDS)).encode()) + packer.flush()
    with pytest.raises(zstd.ZstdError, match="memory"):
        zstd.decompress(content)
    (tmp_path / "d.jsonl.zst").write_bytes(content)
    assert load(tmp_path / "d.jsonl.zst")[0]["text"].tolist() == TEXTS
    (tmp_path / "cut.jsonl.zst").write_bytes(content[:-3])
    with pytest.raises(DpsizeError, match="not a complete zst"):
        load(tmp_path / "cut.jsonl.zst")


def test_half_an_emoji_is_replaced_and_counted(tmp_path):
    texts = ["cut \ud83d", "whole \U0001f600", "\ude00 twice \ud83d"]
    (tmp_path / "d.json").write_text(json.dumps([{"text": text} for text in texts]))
    frame, _ = load(tmp_path / "d.json")
    assert frame["text"].tolist() == ["cut \ufffd", "whole \U0001f600", "\ufffd twice \ufffd"]
    assert frame.attrs["mended"] == 2


def test_a_message_in_pieces_is_one_text(tmp_path):
    pieces = ["see ", {"type": "link", "text": "this"}, " now"]
    (tmp_path / "d.json").write_text(json.dumps({"messages": [{"text": "plain"}, {"text": pieces}]}))
    assert load(tmp_path / "d.json")[0]["text"].tolist() == ["plain", "see this now"]


@pytest.mark.parametrize("script", ["window.YTD.posts.part0 = {}", "const posts={};\n"])
def test_json_in_javascript(tmp_path, script):
    (tmp_path / "d.js").write_text(
        script.format(json.dumps([{"post": record} for record in RECORDS], indent=1))
    )
    assert load(tmp_path / "d.js", text="post.text")[0]["text"].tolist() == TEXTS


def test_quotes_behind_backslashes(tmp_path):
    (tmp_path / "d.csv").write_text('text,n\n"he said \\"yes, go\\" \\\\ twice",1\n')
    assert load(tmp_path / "d.csv", escape="backslash")[0]["text"].tolist() == ['he said "yes, go" \\ twice']


@pytest.mark.parametrize(("ending", "extra"), [("csv", 2), ("xlsx", 1)])
def test_a_surveys_further_header_rows_are_left_out_and_counted(tmp_path, ending, extra):
    names = ["StartDate", "EndDate", "ResponseId", "Q1"]
    above = [["Start Date", "End Date", "Response ID", "Why?"], [json.dumps({"ImportId": n}) for n in names]]
    frame = pd.DataFrame([*above[:extra], *(["x", "y", "r", text] for text in TEXTS)], columns=names)
    path = tmp_path / f"d.{ending}"
    if ending == "csv":
        frame.to_csv(path, index=False)
    else:
        frame.to_excel(path, index=False)
    dataset, dropped = load(path, text="Q1")
    assert dataset["text"].tolist() == TEXTS
    assert sum(dropped.values()) == extra


@pytest.mark.parametrize("name", ["d.json.gz", "d.parquet.gz", "d.csv.gz", "d.xlsx"])
def test_a_file_that_unpacks_beyond_the_limit_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "_UNPACKED_BYTES", 2**20)
    if name == "d.xlsx":
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("xl/sharedStrings.xml", b" " * 2**23)
    else:
        (tmp_path / name).write_bytes(gzip.compress(b"text\n" + b"\n" * 2**23))
    with pytest.raises(DpsizeError, match="unpacks to more than 200 times"):
        load(tmp_path / name)
