"""A few rewrites of each variant beside their originals, to look at before a long run."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.formats.table import Table, fixed
from dpsize_lib.metrics.fidelity import closer_than_random, cosines

logger = logging.getLogger(__name__)
NOISE_WARNING = "Warning: these rewrites are no closer to their originals than to random texts."


def preview_variant(dataset: Path, settings: dict[str, Any], device: str, output: Path) -> None:
    from dpsize_lib.corpora.subsample import shuffled
    from dpsize_lib.mechanisms import mechanism_for_job
    from dpsize_lib.mechanisms.external.rewritten import Rewritten
    from dpsize_lib.mechanisms.protocols import check_mechanism
    from dpsize_lib.stages.embed import embed
    from dpsize_lib.stages.privatize import noise_source, privatize

    frame = read_frame(dataset, ["id", "text"])
    mechanism = mechanism_for_job(settings, device)
    check_mechanism(mechanism, frame["text"], f"dataset '{settings['dataset']}'")
    if isinstance(mechanism, Rewritten):
        frame["rewrite"] = mechanism.join(frame, settings["dataset"])
    rows = frame.iloc[shuffled(len(frame), settings["sample_seed"])[: settings["texts"]]]
    if "rewrite" not in rows:
        source = noise_source(settings["seed"], f"preview/{settings['dataset']}", settings["variant"])
        rows = rows.assign(rewrite=privatize(mechanism, rows["text"].tolist(), source))
    vectors = embed(
        pd.concat([rows["text"], rows["rewrite"]]), EncoderSettings(**settings["encoder"]), device
    )
    own, others = cosines(vectors[: len(rows)], vectors[len(rows) :])
    record = {
        "settings": settings,
        "statement": str(mechanism.guarantee()),
        "noise": not closer_than_random(own, others),
    }
    write_frame(rows.assign(cosine=own, cosine_to_others=others), output, record)


def preview_tables(paths: Sequence[Path]) -> list[Table]:
    """One table per file. The guarantee and the warning are logged as well; the texts never are."""
    tables = []
    for path in paths:
        rows, record = read_frame(path), read_record(path)
        title = f"{record['settings']['dataset']}, {record['settings']['variant']}"
        own, others = rows["cosine"].mean(), rows["cosine_to_others"].mean()
        notes = [NOISE_WARNING] * record["noise"] + [
            f"Mean cosine {own:.2f} with the original and {others:.2f} with the others.",
            record["statement"],
        ]
        logger.info(f"{title}. {' '.join(notes)}")
        cells = [[row.text, row.rewrite, fixed(row.cosine, 2)] for row in rows.itertuples()]
        tables.append(Table(title, rows, ["Original", "Rewrite", "Cosine"], cells, notes, text_columns=2))
    return tables
