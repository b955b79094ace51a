"""Users' classes and users' rewritten files, sound and faulty."""

import sys

import numpy as np
import pandas as pd
import pytest

from dpsize_lib import Guarantee, Rewriter
from dpsize_lib.audit import audit
from dpsize_lib.classifiers.fit import Fit
from dpsize_lib.config import parse
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.config.classifiers import ClassifierSettings
from dpsize_lib.disk.storage import read_frame, write_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.catalogue import MechanismSettings
from dpsize_lib.metrics.alignment import misalignment
from dpsize_lib.plugins import installed
from dpsize_lib.stages.privatize import privatize_dataset

FAULTS = {
    "short": (lambda texts: texts[1:], "returned 1 rewrites for 2 texts"),
    "none": (lambda texts: None, "returned NoneType, not a list"),
    "string": (lambda texts: "ab", "returned str, not a list"),
    "tokens": (lambda texts: [text.split() for text in texts], "is list, not str"),
    "raises": (lambda texts: {}[texts[0]], r"raised KeyError at line \d+ of test_plugins.py"),
}


class Copy:
    """Appends a random number to each text, or commits one of FAULTS, or fails at call `fail_at`."""

    shard_size = 2
    calls = 0
    fail_at = None

    def __init__(self, epsilon, fault=None):
        self.epsilon = epsilon
        self.fault = fault

    def guarantee(self):
        return Guarantee("pure", "word", self.epsilon)

    def rewrite(self, texts, rng):
        Copy.calls += 1
        assert Copy.calls != Copy.fail_at
        if self.fault:
            answer_wrongly, _ = FAULTS[self.fault]
            return answer_wrongly(texts)
        return [f"{text} {rng.integers(99)}" for text in texts]


class Constant:
    """A classifier that always gives the same answer."""

    def __init__(self, answer):
        self.answer = answer

    def fit(self, texts, classes, seed):
        pass

    def predict(self, texts):
        return self.answer


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_answer_is_named_and_quotes_nothing(fault):
    with pytest.raises(DpsizeError, match=FAULTS[fault][1]) as error:
        Rewriter("test_plugins:Copy", 1, fault=fault)(["secret one", "secret two"])
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("absent:Copy", {}, "Put absent.py in the working directory"),
        ("test_plugins.py:Copy", {}, "is not module:Class"),
        ("test_plugins:Kopy", {}, "no attribute 'Kopy'"),
        ("test_plugins:Copy", {"falt": 1}, "unexpected keyword argument 'falt'"),
        ("test_plugins:Constant", {}, r"no method guarantee\(\)"),
    ],
)
def test_a_class_that_cannot_be_used_is_named(name, options, message):
    with pytest.raises(DpsizeError, match=message):
        Rewriter(name, 1, **options)


def test_an_entry_point_names_a_class(tmp_path, monkeypatch):
    info = tmp_path / "mine-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[dpsize.mechanisms]\ncopy = test_plugins:Copy\n")
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    installed.cache_clear()
    try:
        assert (
            str(Rewriter("copy", 2).guarantee)
            == "Claimed, and not verified by dpsize: Pure DP: epsilon 2 per word."
        )
    finally:
        installed.cache_clear()


def test_the_audit_refutes_a_false_claim_per_word():
    checks = audit(Rewriter(Copy(1.0)).mechanism, AuditSettings(trials=400))
    assert checks["verdict"].tolist()[:2] == ["violated", "violated"]


def test_a_claim_that_bounds_no_pair_is_said_to_be_untested():
    class PerToken(Copy):
        def guarantee(self):
            return Guarantee("pure", "token", 1)

    assert set(audit(Rewriter(PerToken(1)).mechanism, AuditSettings(trials=100))["verdict"]) == {"not tested"}


def test_a_plugin_resumes_with_the_same_noise(tmp_path, monkeypatch):
    write_frame(pd.DataFrame({"id": list("abcdef"), "text": list("uvwxyz")}), tmp_path / "d.parquet", {})
    settings = {
        "mechanism": {"type": "test_plugins:Copy"},
        "budget": 1,
        "seed": 0,
        "dataset": "d",
        "variant": "v",
    }

    def run(name, fail_at=None):
        monkeypatch.setattr(Copy, "calls", 0)
        monkeypatch.setattr(Copy, "fail_at", fail_at)
        (tmp_path / name).mkdir(exist_ok=True)
        privatize_dataset(tmp_path / "d.parquet", settings, "cpu", tmp_path / name, tmp_path / "out.parquet")
        return read_frame(tmp_path / "out.parquet")["text"].tolist()

    with pytest.raises(DpsizeError):
        run("broken", fail_at=3)
    resumed = run("broken")
    assert Copy.calls == 1
    assert resumed == run("whole")


@pytest.mark.parametrize(
    ("answer", "message"), [([0], "shape"), (["a", "b"], "whole numbers"), ([0, 2], "from 0 to 1")]
)
def test_a_classifiers_wrong_answer_is_named(answer, message):
    sample = pd.DataFrame(
        {"id": list("0123"), "text": "t", "label": list("abab"), "part": ["train"] * 2 + ["validation"] * 2}
    )
    settings = parse(ClassifierSettings, {"type": "test_plugins:Constant", "options": {"answer": answer}})
    with pytest.raises(DpsizeError, match=message):
        Fit.train(sample, "label", settings, 0, "cpu").predictions(sample)


def joined(tmp_path, ids, **settings):
    """Write a file of rewrites with these ids, and join it to a dataset with the ids 007, 7 and a."""
    texts = [f"for {row_id}" for row_id in ids]
    pd.DataFrame({"id": ids, "text": texts}).to_csv(tmp_path / "r.csv", index=False)
    mechanism = create_mechanism(
        parse(MechanismSettings, {"type": "files", "path": tmp_path / "r.csv", **settings}), None
    )
    return mechanism.join(pd.DataFrame({"id": ["007", "7", "a"], "text": "t"}), "d")


def test_files_are_joined_by_id_as_typed(tmp_path):
    assert joined(tmp_path, ["a", "b", "7", "007"], unknown_ids="ignore") == ["for 007", "for 7", "for a"]


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ("7 a", "lacks 1 of the ids"),
        ("007 7 a 7", "line 5 .* repeats"),
        ("007 7.0 a", "line 3 .* not in dataset"),
    ],
)
def test_missing_repeated_and_unknown_ids_are_errors(tmp_path, ids, message):
    with pytest.raises(DpsizeError, match=message):
        joined(tmp_path, ids.split())


@pytest.mark.parametrize("epsilon", [0.5, 3])
def test_misaligned_rows_are_noticed_and_aligned_ones_are_not(sotu, epsilon):
    texts = sotu["text"].head(2000).tolist()
    rewrites = Rewriter("diffractor", epsilon, seed=0)(texts)
    assert misalignment(texts, rewrites) is None
    assert "1 after their own" in misalignment(texts, [*rewrites[:1900], *rewrites[1901:], ""])
    assert "no more words" in misalignment(texts, np.random.default_rng(0).permutation(rewrites).tolist())
