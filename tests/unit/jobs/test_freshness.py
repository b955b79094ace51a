"""What counts as current after each kind of change, in a study whose jobs only pretend to run."""

import json
import os
import shutil
import sys
from importlib import invalidate_caches
from pathlib import Path

import pytest
from receipts import graph_of, pending_rules, pretend_to_finish, pretend_to_run

from dpsize_lib.disk import checksums
from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs import outside
from dpsize_lib.study import models
from dpsize_lib.study.pins import Pins, write_pins

CONFIG = {
    "results": "out",
    "datasets": {"d": {"path": "d.csv", "attribute": "author", "mechanisms": ["mine"]}},
    "mechanisms": {"mine": {"type": "my_mechanism:Mine", "options": {"files": [{"words": "words.txt"}]}}},
    "neighbors": {"encoder": {"model": "./encoder"}},
    "attacks": ["linkage"],
    "sizes": [1],
}
FILES = {
    "d.csv": "text,label,author\n" + "".join(f"text {n},{n % 2},{n % 3}\n" for n in range(40)),
    "my_mechanism.py": "import json, numpy\ndef Mine():\n    from my_package.noise import draw\n",
    "my_package/__init__.py": "",
    "my_package/noise.py": "from . import scale\nimport my_constants\n",
    "my_package/scale.py": "SCALE = 1\n",
    "my_constants.py": "EPSILON = 1\n",
    "unrelated.py": "EPSILON = 1\n",
    "words.txt": "1\n",
    "encoder/config.json": "{}",
    "encoder/1_Pooling/config.json": '{"mean": 1}',
}
REWRITE = "out/private/d/mine.parquet"


@pytest.fixture(autouse=True)
def _finished_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name, content in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    invalidate_caches()
    pretend_to_finish(CONFIG)
    assert pending_rules(CONFIG) == set()


def test_a_job_removes_the_receipt_that_a_kill_left_half_written():
    half_written = Path("out/receipts/private/d/.partial-1-mine.parquet.json")
    half_written.write_text("{")
    pretend_to_run(graph_of(CONFIG).maker_of(REWRITE))
    assert [path.name for path in half_written.parent.iterdir()] == ["mine.parquet.json"]


def replace_unseen(name):
    """Change one character, and keep the file's size and date."""
    before = Path(name).stat()
    Path(name).write_text(Path(name).read_text().replace("1", "2", 1))
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("name", ["my_package/scale.py", "my_constants.py", "words.txt"])
def test_a_plugins_imports_and_option_files_count(name):
    replace_unseen(name)
    pending = pending_rules(CONFIG)
    assert {"privatize_dataset", "audit_variant", "list_guarantees", "run_attack", "write_report"} <= pending
    assert not {"build_dataset", "split_dataset", "train_attacker"} & pending


def test_a_module_that_the_plugin_does_not_import_does_not_count():
    replace_unseen("unrelated.py")
    assert pending_rules(CONFIG) == set()


def test_an_installed_package_counts_by_its_version_unless_dpsize_depends_on_it(monkeypatch):
    monkeypatch.setattr(outside, "version", lambda name: "99")
    assert pending_rules(CONFIG) == set()  # numpy
    Path("my_constants.py").write_text("import mpmath\n")
    pretend_to_finish(CONFIG)
    monkeypatch.setattr(outside, "version", lambda name: "100")
    assert "privatize_dataset" in pending_rules(CONFIG)


def test_an_installed_plugin_counts_by_its_version_too(monkeypatch):
    config = CONFIG | {"mechanisms": {"mine": {"type": "mpmath.rational:mpq"}}}
    pretend_to_finish(config)
    assert pending_rules(config) == set()
    monkeypatch.setattr(outside, "version", lambda name: "100")
    assert "privatize_dataset" in pending_rules(config)


def test_a_changed_local_model_counts():
    replace_unseen("encoder/1_Pooling/config.json")
    pending = pending_rules(CONFIG)
    assert {"embed_texts", "rank_neighbors", "write_report"} <= pending
    assert not {"privatize_dataset", "train_model"} & pending


def test_a_large_source_is_read_once_and_noticed_when_an_older_one_replaces_it(monkeypatch):
    monkeypatch.setattr(checksums, "QUICK_BYTES", 200)
    assert pending_rules(CONFIG) == set()
    checksums._remembered_digest.cache_clear()
    read, digest = [], checksums.digest
    monkeypatch.setattr(checksums, "digest", lambda path: read.append(path.name) or digest(path))
    assert pending_rules(CONFIG) == set()
    assert "d.csv" not in read
    replace_unseen("d.csv")
    assert {"build_dataset", "privatize_dataset", "train_model"} <= pending_rules(CONFIG)


def test_a_copy_that_loses_its_dates_is_current_and_one_with_other_bytes_is_not(tmp_path, monkeypatch):
    shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-copy"), copy_function=shutil.copy)
    monkeypatch.chdir(tmp_path.with_name(f"{tmp_path.name}-copy"))
    assert pending_rules(CONFIG) == set()
    Path(REWRITE).write_text("x" * Path(REWRITE).stat().st_size)
    assert "privatize_dataset" in pending_rules(CONFIG)


def test_what_was_made_from_an_earlier_attempt_is_stale():
    pretend_to_run(graph_of(CONFIG).maker_of(REWRITE), "the same settings on another processor")
    pending = pending_rules(CONFIG)
    assert "privatize_dataset" not in pending
    assert {"subsample_variant", "train_model", "run_attack", "write_report"} <= pending


@pytest.mark.parametrize("damage", ["", "{", "[]", "{}"])
def test_a_damaged_receipt_counts_as_none(damage):
    Path("out/receipts/private/d/mine.parquet.json").write_text(damage)
    assert "privatize_dataset" in pending_rules(CONFIG)


def test_spare_files_are_made_again_only_for_a_job_that_reads_them():
    for folder in ("samples", "embeddings", "attackers", "replays"):
        shutil.rmtree(f"out/{folder}")
    assert pending_rules(CONFIG) == set()
    Path("out/predictions/d/linear/static/mine/1/0.parquet").unlink()
    assert {"apply_attacker", "train_attacker", "subsample_variant", "train_model"} <= pending_rules(CONFIG)


def test_a_deleted_source_is_an_error_only_once_the_dataset_would_change():
    Path("d.csv").unlink()
    assert pending_rules(CONFIG) == set()
    other = CONFIG | {"datasets": {"d": CONFIG["datasets"]["d"] | {"top_attributes": 2}}}
    with pytest.raises(DpsizeError, match=r"d\.csv does not exist"):
        pending_rules(other)


def test_a_study_keeps_to_its_commit_when_the_hub_moves_on(monkeypatch):
    config = CONFIG | {"neighbors": {"encoder": {"model": "some/encoder"}}}
    first, second = "1" * 40, "2" * 40

    def encoder_of(config):
        return graph_of(config).maker_of("out/embeddings/d/original.parquet").settings["encoder"]["revision"]

    monkeypatch.setattr(models, "cached_commit", lambda model, revision: second)
    assert encoder_of(config) == second
    write_pins(Pins(model_commits={"some/encoder": first}), Path("out"))
    assert encoder_of(config) == first
    pretend_to_finish(config)
    assert pending_rules(config) == set()
    assert "embed_texts" in pending_rules(config | {"model_commits": {"some/encoder": second}})
    assert (
        encoder_of(CONFIG | {"neighbors": {"encoder": {"model": "some/encoder", "revision": "v2"}}}) == second
    )

    recorded = graph_of(config).job("write_manifest", {}).settings["config"]
    manifest = {"dpsize_version": "0.1.0", "format_version": 2, "config": recorded}
    shutil.rmtree("out")
    assert encoder_of(json.loads(json.dumps(manifest))) == first
