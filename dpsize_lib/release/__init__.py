"""A release: a studied dataset rewritten with fresh noise, in a file that can be handed over.

It has two halves. The rewriting can be resumed, and stays in the study's folder. Publishing writes the whole
file at once, so a kill never lets two rewrites of one row out.
"""

import json
import logging
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dpsize_lib.analysis.recommend import Limits
from dpsize_lib.corpora.subsample import with_texts
from dpsize_lib.disk.access import closed_bits
from dpsize_lib.disk.checksums import digest, key_of
from dpsize_lib.disk.storage import read_frame, read_record, stamp, write_frame, write_text
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.streams import is_compressed
from dpsize_lib.formats.writers import check_fits, write_rows
from dpsize_lib.mechanisms import Mechanism, mechanism_for_job
from dpsize_lib.mechanisms.protocols import check_mechanism
from dpsize_lib.release.checks import Clearance, clear
from dpsize_lib.release.statement import statement
from dpsize_lib.report.results import Results
from dpsize_lib.resume.pieces import Pieces
from dpsize_lib.resume.work import clear_finished, run_resumably
from dpsize_lib.stages.privatize import privatize_shards
from dpsize_lib.study.variants import describe

logger = logging.getLogger(__name__)


def statement_path(target: Path) -> Path:
    plain = Path(target.stem if is_compressed(target) else target.name)
    return target.with_name(f"{plain.stem}.statement.md")


def _studied_settings(results: Results, dataset: str, variant: str) -> dict[str, Any]:
    """With the revision of the model that the study got, since the Hub's may have moved on."""
    study = results.study
    settings = describe(study.config, study.variants[variant])
    revision = read_record(Path(study.texts_file(dataset, variant)))["provenance"].get("model_revision")
    if "model" in settings["mechanism"] and revision not in (None, "local", "unknown"):
        settings["mechanism"]["revision"] = revision
    return settings


def _earlier(folder: Path, corpus: str, own: Path | None = None) -> list[dict[str, Any]]:
    records = (json.loads(path.read_text()) for path in sorted(folder.glob("[!.]*.json")) if path != own)
    return [record for record in records if record["corpus"] == corpus]


def _rewrite(mechanism: Mechanism, frame: pd.DataFrame, output: Path, work: Path) -> None:
    """The noise is the system's. A shard that was cut off gets new noise, as none of it was stored."""
    _, rewrites, made = privatize_shards(
        mechanism, frame["text"].tolist(), np.random.SeedSequence(), Pieces(work)
    )
    rows = frame[["id"]].assign(text=pd.array(rewrites, dtype="str"))
    write_frame(rows, output, {"provenance": made, "release": os.urandom(8).hex()})


def _publish(cleared: Clearance, rewrites: Path, target: Path, mode: int) -> None:
    texts = with_texts(cleared.frame, read_frame(rewrites), rewrites)["text"]
    order = np.random.default_rng().permutation(len(texts))
    columns = [
        pa.array(one.iloc[order].tolist(), pa.large_string()) for one in (texts, *cleared.kept.values())
    ]
    write_rows(target, cleared.names, [columns], mode=mode)


def release(
    results: Results,
    dataset: str,
    variant: str,
    target: Path,
    keep: Sequence[str] = (),
    despite_verdict: bool = False,
    limits: Limits | None = None,
    attacker: str = "strongest",
) -> Path:
    """Write `target`, and return the path of its statement."""
    study, beside = results.study, statement_path(target)
    cleared = clear(results, dataset, variant, keep, despite_verdict, limits or Limits(), attacker)
    check_fits(target, cleared.names, len(cleared.frame))
    folder, corpus = study.config.results / "releases", study.config.root_name(dataset)
    rewrites = folder / f"unpublished-{key_of(str(target.resolve()))}.parquet"
    if not rewrites.exists() and (taken := next(filter(Path.exists, (target, beside)), None)):
        raise DpsizeError(
            f"{taken} exists already, and a release never overwrites a file. Choose another name."
        )

    def entry() -> Path | None:
        return folder / f"{read_record(rewrites)['release']}.json" if rewrites.exists() else None

    if earlier := _earlier(folder, corpus, entry()):
        logger.warning(
            f"Warning: rows of '{corpus}' were released before, in "
            f"{', '.join(one['file'] for one in earlier)}. A second release of the same rows adds to the "
            "budget: whoever holds both learns more."
        )
    settings, source = _studied_settings(results, dataset, variant), Path(study.dataset_file(dataset))
    mechanism = mechanism_for_job(settings, study.config.device)
    check_mechanism(mechanism, cleared.frame["text"], f"dataset '{dataset}'")
    folder.mkdir(0o700, exist_ok=True)  # its rewrites stand in the order of their originals
    run_resumably(
        [rewrites],
        [settings, digest(source)],
        lambda work: _rewrite(mechanism, cleared.frame, rewrites, work),
    )

    guarantee, own = mechanism.guarantee(), entry()
    assert own
    record = {"corpus": corpus, "dataset": dataset, "variant": variant, "file": target.name}
    record |= {"date": f"{datetime.now(UTC):%Y-%m-%d}", "guarantee": str(guarantee)}
    loss = {"epsilon_per_document": repr(guarantee.epsilon_per_document)}
    write_text(json.dumps(stamp(record | loss), indent=2), own)  # first, so that no release goes uncounted
    _publish(cleared, rewrites, target, mode := 0o666 & ~closed_bits(study.private_files(), target))
    made = read_record(rewrites)["provenance"]
    write_text(
        statement(results, cleared, settings, guarantee, made, target, _earlier(folder, corpus, own)), beside
    )
    beside.chmod(beside.stat().st_mode & mode)
    clear_finished([rewrites])
    rewrites.unlink()
    return beside
