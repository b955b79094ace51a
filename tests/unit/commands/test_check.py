"""`dpsize check`, and rows and classes at the limits."""

import numpy as np
import pandas as pd
import pytest
import yaml
from checks import two_presidents

from dpsize_lib import Rewriter
from dpsize_lib.classifiers.fit import Fit
from dpsize_lib.cli import main
from dpsize_lib.config.classifiers import LinearSettings, TransformerSettings
from dpsize_lib.corpora.datasets import write_dataset
from dpsize_lib.corpora.vader import vader_labels
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.stages.embed import write_embeddings

GERMAN = "Wir haben gestern lange \u00fcber die Zukunft unserer Stadt gesprochen, zum {}. Mal."
FAULTS = {
    "duplicates cross the split": lambda rows: rows.assign(
        text=[*rows["text"][:200], *rows["text"][:200].str.upper()]
    ),
    "label classes are too rare": lambda rows: rows.assign(label=["odd"] * 6 + [*rows["label"][6:]]),
    "gives the attribute away": lambda rows: rows.assign(label=rows["era"]),
    "rows with one value, 100% have": lambda rows: rows.assign(
        label=rows["label"].mask(
            rows.groupby("president").cumcount().lt(50) & (rows["era"] == rows["era"].iloc[0]), 2
        )
    ),
    "not English (de": lambda rows: rows.assign(text=[*map(GERMAN.format, range(60)), *rows["text"][60:]]),
}


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Return a function that runs `dpsize check` on some rows, and returns its warnings."""

    def run(rows, **settings):
        monkeypatch.chdir(tmp_path)
        rows.to_csv("d.csv")
        config = {"datasets": {"d": {"path": "d.csv", "attribute": "president"}}, **settings}
        (tmp_path / "s.yaml").write_text(yaml.safe_dump(config))
        main(["check", "--configfile", "s.yaml"])
        printed = capsys.readouterr().out
        assert not any(text[:25] in printed for text in rows["text"])
        return [line for line in printed.splitlines() if line.startswith("  warning")]

    return run


@pytest.fixture
def rows(sotu):
    return two_presidents(sotu, 400).assign(label=np.random.default_rng(0).integers(2, size=400))


@pytest.mark.parametrize("fault", FAULTS)
def test_each_planted_fault_gets_its_warning_and_no_other(check, rows, fault):
    warning, *others = check(FAULTS[fault](rows), validation={"duplicates": "apart"})
    if "English" in fault:
        [other] = others
        assert "its vocabulary lacks" in other
    else:
        assert others == []
    assert fault in warning


def test_sound_data_gets_none_and_duplicates_stay_together_by_default(check, rows):
    assert check(rows) == check(FAULTS["duplicates cross the split"](rows)) == []


def test_too_many_classes_are_refused(check):
    with pytest.raises(SystemExit, match=r"20,001 classes, and the limit is 20,000\. If it names people"):
        check(pd.DataFrame({"text": "a", "label": np.arange(20_001) % 2, "president": range(20_001)}))


def test_odd_rows_of_a_million_characters_pass_every_stage_and_are_counted(tmp_path, models):
    word = "".join(np.random.default_rng(0).choice(list("abcdefghij"), 1_000_000))
    texts = [
        "we act",
        "we must",
        "we are not good, " * 60_000,
        word,
        f"a.{' ' * 1_000_000}b",
        "." * 1_000_000,
    ]
    frame = pd.DataFrame({"id": list("012345"), "text": texts, "label": list("ababab"), "part": "train"})
    write_dataset(frame, {}, {"dataset": "d"}, tmp_path / "d.parquet")
    assert read_frame(tmp_path / "d.parquet")["text"].tolist() == texts
    assert vader_labels(texts, 0.05)[2] == "negative"
    assert Rewriter("diffractor", 1)(texts)[2].count(",") == 60_000
    for name, options in {
        "dp_prompt": {"model": models.t5, "max_new_tokens": 2},
        "dp_bart": {"model": models.bart},
    }.items():
        rewriter = Rewriter(name, 10, long_texts="cut", **options)
        rewriter(texts)
        assert rewriter.mechanism.provenance()["truncated"] == 4
    for settings in (LinearSettings(), TransformerSettings(model=models.bert, long_texts="cut")):
        assert Fit.train(frame, "label", settings, 0, "cpu").provenance["truncated"] == 4
    write_embeddings(
        frame, {"encoder": {"model": models.bert}, "long_texts": "cut"}, "cpu", tmp_path / "e.parquet"
    )
    assert read_record(tmp_path / "e.parquet")["truncated"] == 4
