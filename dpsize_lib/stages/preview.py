"""A few rewrites of each variant beside their originals, to look at before a long run."""

import logging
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
    """Store a few rewrites of randomly drawn rows, with their cosines to the originals."""
    from dpsize_lib.corpora.subsample import shuffled
    from dpsize_lib.mechanisms import mechanism_for_job
    from dpsize_lib.mechanisms.external.rewritten import Rewritten
    from dpsize_lib.mechanisms.protocols import check_mechanism
    from dpsize_lib.stages.embed import embed
    from dpsize_lib.stages.privatize import noise_source, privatize

    frame = read_frame(dataset, ["id", "text"])
    mechanism = mechanism_for_job(settings, device)
    check_mechanism(mechanism, frame["text"], f"dataset '{settings['dataset']}'")
    drawn = shuffled(len(frame), settings["sample_seed"])[: settings["texts"]]
    if isinstance(mechanism, Rewritten):
        rows = frame.assign(rewrite=mechanism.join(frame, settings["dataset"])).iloc[drawn]
    else:
        rows = frame.iloc[drawn]
        source = noise_source(settings["seed"], f"preview/{settings['dataset']}", settings["variant"])
        rows = rows.assign(rewrite=privatize(mechanism, rows["text"].tolist(), source))
    texts = pd.concat([rows["text"], rows["rewrite"]])
    vectors = embed(texts, EncoderSettings(**settings["encoder"]), device).vectors
    to_original, to_others = cosines(vectors[: len(rows)], vectors[len(rows) :])
    record = {
        "settings": settings,
        "statement": str(mechanism.guarantee()),
        "noise": not closer_than_random(to_original, to_others),
    }
    write_frame(rows.assign(cosine=to_original, cosine_to_others=to_others), output, record)


def preview_table(path: Path) -> Table:
    """Return one variant's preview. Its guarantee and any warning are logged as well; its texts never are."""
    rows = read_frame(path)
    record = read_record(path)
    title = f"{record['settings']['dataset']}, {record['settings']['variant']}"
    notes = [NOISE_WARNING] if record["noise"] else []
    notes.append(
        f"Mean cosine {rows['cosine'].mean():.2f} with the original and "
        f"{rows['cosine_to_others'].mean():.2f} with the others."
    )
    notes.append(record["statement"])
    logger.info(f"{title}. {' '.join(notes)}")
    cells = [[row.text, row.rewrite, fixed(row.cosine, 2)] for row in rows.itertuples()]
    return Table(title, rows, ["Original", "Rewrite", "Cosine"], cells, notes, text_columns=2)
