"""A release: a studied dataset rewritten with fresh noise, in a file that can be handed over.

It has two halves. The rewriting can be resumed, and stays in the study's folder. Publishing writes the whole
file at once, so a kill never lets two rewrites of one row out.
"""

import logging
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dpsize_lib.analysis.recommend import Limits
from dpsize_lib.corpora.subsample import with_texts
from dpsize_lib.disk.access import closed_bits
from dpsize_lib.disk.atomic import atomic_path, remove_scratch
from dpsize_lib.disk.checksums import digest, key_of
from dpsize_lib.disk.storage import read_frame, read_record, write_frame, write_text
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.streams import is_compressed
from dpsize_lib.formats.writers import check_fits, write_rows
from dpsize_lib.mechanisms import Mechanism, mechanism_for_job
from dpsize_lib.mechanisms.protocols import check_mechanism
from dpsize_lib.release.checks import Clearance, clear
from dpsize_lib.release.ledger import Ledger
from dpsize_lib.release.statement import Written, statement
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


def _rewrite(mechanism: Mechanism, frame: pd.DataFrame, identity: str, output: Path, work: Path) -> None:
    """The noise is the system's. A shard that was cut off gets new noise, as none of it was stored."""
    texts = frame["text"].tolist()
    _, rewrites, made = privatize_shards(mechanism, texts, np.random.SeedSequence(), Pieces(work))
    rows = frame[["id"]].assign(text=pd.array(rewrites, dtype="str"))
    write_frame(rows, output, {"provenance": made, "identity": identity, "release": os.urandom(8).hex()})


def _require_fresh(texts: pd.Series, frame: pd.DataFrame, studied: Path) -> None:
    if texts.equals(with_texts(frame, read_frame(studied), studied)["text"]):
        raise DpsizeError(
            "This mechanism wrote the study's own rewrites again, so its noise is not fresh. It must take "
            "all randomness from `rng`. Nothing was released."
        )


def _shuffled(cleared: Clearance, texts: pd.Series) -> list[pa.Array]:
    order = np.random.default_rng().permutation(len(texts))
    return [pa.array(one.iloc[order].tolist(), pa.large_string()) for one in (texts, *cleared.kept.values())]


def _discard(rewrites: Path) -> None:
    clear_finished([rewrites])
    rewrites.unlink(missing_ok=True)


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
    ledger, settings = Ledger(study, dataset), _studied_settings(results, dataset, variant)
    identity = key_of([settings, digest(Path(study.dataset_file(dataset))), cleared.names])
    rewrites = ledger.folder / f"unpublished-{key_of(str(target.resolve()))}.parquet"
    begun = read_record(rewrites) if rewrites.exists() else {}
    resumed = begun.get("identity") == identity
    if resumed and target.is_file() and beside.is_file() and digest(target) in beside.read_text("utf-8"):
        _discard(rewrites)  # all else was done
        return beside
    for taken in filter(Path.exists, [target, *[beside] * (not resumed)]):
        raise DpsizeError(
            f"{taken} exists already, and a release never overwrites a file. Choose another name."
        )
    if earlier := ledger.earlier(but=begun["release"] if resumed else ""):
        logger.warning(
            "Warning: rows of this corpus were released before, in "
            f"{', '.join(one['file'] for one in earlier)}. A second release of the same rows adds to the "
            "budget: whoever holds both learns more."
        )
    if cleared.kept_warning:
        logger.warning(f"Warning: {cleared.kept_warning}")
    mechanism = mechanism_for_job(settings, study.config.device)
    if not resumed:
        check_mechanism(mechanism, cleared.frame["text"], f"dataset '{dataset}'")
        ledger.folder.mkdir(0o700, exist_ok=True)  # its rewrites stand in the order of their originals
        _discard(rewrites)
        run_resumably([rewrites], identity, partial(_rewrite, mechanism, cleared.frame, identity, rewrites))

    texts, made = with_texts(cleared.frame, read_frame(rewrites), rewrites)["text"], read_record(rewrites)
    if (guarantee := mechanism.guarantee()).claimed:
        _require_fresh(texts, cleared.frame, Path(study.texts_file(dataset, variant)))
    mode = 0o666 & ~closed_bits(study.private_files(), target)
    remove_scratch(target)
    # The file appears last, so none goes uncounted or without its statement.
    with atomic_path(target) as scratch:
        write_rows(scratch, cleared.names, [_shuffled(cleared, texts)], mode=mode)
        written = Written(target.name, digest(scratch), settings, guarantee, made["provenance"], earlier)
        write_text(statement(results, cleared, written), beside)
        beside.chmod(beside.stat().st_mode & mode)
        ledger.add(made["release"], variant, target, guarantee)
    _discard(rewrites)
    return beside
