"""Rewriting files that are long, private, foreign or too much for the disk."""

import json
import os
import resource
import stat
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import german
import numpy as np
import pandas as pd
import pytest

from dpsize_lib import Guarantee, Rewriter, limits
from dpsize_lib.disk.access import closed_bits
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.text.tokens import tokenize
from dpsize_lib.stages.privatize import privatize


class Upper:
    """Gives every text back in capitals."""

    def guarantee(self):
        return Guarantee("pure", "document", 1)

    def rewrite(self, texts, rng):
        return [text.upper() for text in texts]


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl"])
def test_memory_does_not_follow_the_length_of_the_file(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "CHARACTERS_AT_ONCE", 20_000)
    frame = pd.DataFrame({"text": [f"{n} " + "the long day " * 2000 for n in range(500)]})
    frame.to_csv(tmp_path / "in.csv", index=False)
    frame.to_json(tmp_path / "in.jsonl", orient="records", lines=True)
    Rewriter(Upper())(["warm"] * 20)
    tracemalloc.start()
    assert Rewriter(Upper()).file(tmp_path / name, tmp_path / "out.csv") == 500
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / name).stat().st_size / 4


def test_long_texts_get_the_same_noise_in_a_study_and_never_the_same_twice(monkeypatch):
    monkeypatch.setattr(limits, "CHARACTERS_AT_ONCE", 100)
    rewriter = Rewriter("diffractor", 0.5, seed=3)
    texts = ["the people want peace and work " * 4] * 9
    rewrites = rewriter(texts)
    assert rewrites == privatize(rewriter.mechanism, texts, np.random.SeedSequence(3))
    assert len(set(rewrites)) == 9


@pytest.mark.parametrize(
    ("folder", "file", "closed"),
    [(0o755, 0o644, 0), (0o755, 0o640, 0o007), (0o755, 0o600, 0o077), (0o700, 0o644, 0o077)],
)
def test_an_output_is_as_private_as_its_input(tmp_path, folder, file, closed):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # pytest's own folders are private
        source = Path(name, "in.csv")
        source.write_text("text\nhello\n")
        source.chmod(file)
        source.parent.chmod(folder)
        assert closed_bits([source], tmp_path) == closed
        before = os.umask(0o022)
        Rewriter(Upper()).file(source, tmp_path / "out.parquet")
        os.umask(before)
    assert stat.S_IMODE((tmp_path / "out.parquet").stat().st_mode) == 0o644 & ~closed


@pytest.mark.parametrize("target", ["out.jsonl", "out.csv"])
def test_a_field_nested_too_deeply_is_named(tmp_path, target):
    (tmp_path / "in.jsonl").write_text(f'{{"text": "a", "other": {"[" * 600}{"]" * 600}}}\n')
    with pytest.raises(DpsizeError, match="nested too deeply"):
        Rewriter(Upper()).file(tmp_path / "in.jsonl", tmp_path / target)
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]


@pytest.mark.parametrize("rows", [2, 3000])
def test_a_failing_write_to_a_workbook_is_one_line(tmp_path, sotu, rows):
    sotu[["text"]].head(rows).to_csv(tmp_path / "in.csv")
    command = [
        sys.executable,
        "-B",
        "-c",
        "from dpsize_lib.cli import main; main()",
        "rewrite",
        "in.csv",
        "o.xlsx",
    ]
    run = subprocess.run(
        [*command, "--mechanism=diffractor", "--epsilon=1"],
        cwd=tmp_path,
        text=True,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
    )
    assert (run.returncode, run.stderr) == (1, "dpsize: error: [Errno 27] File too large: 'o.xlsx'\n")
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_a_cut_emoji_in_any_column_is_replaced(tmp_path, caplog):
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": "a\ud83d", "other": {"k": ["\ud83d"], "n": 1.50}}))
    Rewriter(Upper()).file(tmp_path / "in.jsonl", tmp_path / "out.jsonl", keep="other")
    written = json.loads((tmp_path / "out.jsonl").read_text())
    assert written == {"text": "A\ufffd", "other": {"k": ["\ufffd"], "n": 1.5}}
    assert "replaced by U+FFFD: 1" in caplog.text


def test_german_gets_a_warning_unless_the_words_are_german_too(tmp_path, caplog, sotu):
    texts = german.sentences("wie mein Nachbar erzählte")["text"]
    texts.to_csv(tmp_path / "in.csv")
    Rewriter("diffractor", 1)(sotu["text"].head(200))
    assert not caplog.text
    Rewriter("diffractor", 1).file(tmp_path / "in.csv", tmp_path / "out.csv")
    assert "not English (de 100%)" in caplog.text

    caplog.clear()
    words = list(dict.fromkeys(" ".join(texts).replace(",", "").replace(".", "").split()))
    vectors = np.random.default_rng(0).normal(size=(len(words), 5))
    lines = [f"{word} {' '.join(map(str, vector))} \n" for word, vector in zip(words, vectors, strict=True)]
    (tmp_path / "de.vec").write_text("".join([f"{len(words)} 5\n", *lines]), "utf-8")
    rewrites = Rewriter("diffractor", 40, lists=str(tmp_path / "de.vec"))(texts)
    assert list(map(tokenize, rewrites)) == list(map(tokenize, texts))
    assert not caplog.text
