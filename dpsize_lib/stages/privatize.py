"""The privatize stage: a whole corpus through one mechanism, shard by shard."""

import hashlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dpsize_lib.corpora.subsample import shuffled, with_texts
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.limits import in_runs
from dpsize_lib.mechanisms import Mechanism, mechanism_for_job
from dpsize_lib.mechanisms.external.rewritten import Rewritten
from dpsize_lib.mechanisms.models.truncation import refuse_unchosen_cuts
from dpsize_lib.mechanisms.protocols import check_mechanism
from dpsize_lib.mechanisms.randomness.noise import generator
from dpsize_lib.runtime.progress import Progress
from dpsize_lib.store.checkpoints import Checkpoints, Shard, shard

_COUNTERS = ("truncated", "tokens", "truncated_tokens")
"""The entries of a mechanism's provenance that grow as it rewrites."""


def noise_source(seed: int, dataset: str, variant: str) -> np.random.SeedSequence:
    """A stream for one variant of one dataset, independent of every other's."""
    digest = hashlib.sha256(f"{seed}/{dataset}/{variant}".encode()).digest()
    return np.random.SeedSequence(int.from_bytes(digest))


def rewrite_in_runs(
    mechanism: Mechanism, texts: Iterable[str], seed: np.random.SeedSequence
) -> Iterator[str]:
    """One shard. If its texts are long, the mechanism gets them in several calls with one generator."""
    rng, indivisible = generator(seed), mechanism.shard_size == sys.maxsize
    for run in [list(texts)] if indivisible else in_runs(texts, len):
        if len(rewrites := mechanism.rewrite(run, rng)) != len(run):
            raise DpsizeError(f"The mechanism returned {len(rewrites):,} rewrites for {len(run):,} texts.")
        yield from rewrites


def rewrite_shard(mechanism: Mechanism, texts: Sequence[str], seed: np.random.SeedSequence) -> list[str]:
    return list(rewrite_in_runs(mechanism, texts, seed))


def _counted_shard(mechanism: Mechanism, texts: Sequence[str], seed: np.random.SeedSequence) -> Shard:
    before = mechanism.provenance()
    rewrites = rewrite_shard(mechanism, texts, seed)
    after = mechanism.provenance()
    counted = {name: after[name] - before.get(name, 0) for name in _COUNTERS if name in after}
    return pa.table({"text": pa.array(rewrites, pa.large_string())}), after | counted


def _total(provenances: Iterable[dict[str, Any]]) -> dict[str, Any]:
    total: dict[str, Any] = {}
    for one in provenances:
        if one and total.get("model_revision", one.get("model_revision")) != one.get("model_revision"):
            raise DpsizeError("The parts of this rewrite come from different revisions of the model.")
        total |= {
            name: value + total.get(name, 0) if name in _COUNTERS else value for name, value in one.items()
        }
    return total


def privatize_shards(
    mechanism: Mechanism,
    texts: Sequence[str],
    source: np.random.SeedSequence,
    pieces: Checkpoints | None = None,
    part: tuple[int, int] = (0, 1),
) -> tuple[list[int], list[str], dict[str, Any]]:
    """The rows of every n-th shard, their rewrites, and the provenance. Noise goes by shard number."""
    size = mechanism.shard_size
    shards = [range(start, min(start + size, len(texts))) for start in range(0, len(texts), size)]
    seeds, numbers = source.spawn(len(shards)), range(part[0], len(shards), part[1])
    rows = [row for number in numbers for row in shards[number]]
    progress, rewrites, provenances = Progress(len(rows), "texts"), [], []
    for number in numbers:
        some = texts[shards[number].start : shards[number].stop]
        table, provenance = shard(pieces, number, partial(_counted_shard, mechanism, some, seeds[number]))
        rewrites += table["text"].to_pylist()
        provenances.append(provenance)
        progress.advance(len(some))
    return rows, rewrites, _total(provenances)


def privatize(mechanism: Mechanism, texts: Sequence[str], source: np.random.SeedSequence) -> list[str]:
    return privatize_shards(mechanism, texts, source)[1]


def _write(rows: pd.DataFrame, made: dict[str, Any], provenance: dict[str, Any], output: Path) -> None:
    empty = int((rows["text"].str.strip() == "").sum())
    write_frame(rows, output, made | {"provenance": provenance, "empty_rewrites": empty})


def privatize_dataset(dataset: Path, settings: dict[str, Any], device: str, work: Path, output: Path) -> None:
    """The whole dataset, or the part that `settings` names."""
    frame = read_frame(dataset, ["id", "text"])
    texts, mechanism = frame["text"].tolist(), mechanism_for_job(settings, device)
    if isinstance(mechanism, Rewritten):
        rows, rewrites = list(range(len(frame))), mechanism.join(frame, settings["dataset"])
        provenance = mechanism.provenance()
    else:
        check_mechanism(mechanism, texts, f"dataset '{settings['dataset']}'")
        refuse_unchosen_cuts(mechanism, texts)
        source = noise_source(settings["seed"], settings["dataset"], settings["variant"])
        part = settings.get("part", (0, 1))
        rows, rewrites, provenance = privatize_shards(mechanism, texts, source, Checkpoints(work), part)
    guarantee = mechanism.guarantee()
    stated = {"notion": guarantee.notion, "statement": str(guarantee), "claimed": guarantee.claimed}
    made = {"settings": settings, "guarantee": stated}
    _write(frame.iloc[rows].assign(text=pd.array(rewrites, dtype="str")), made, provenance, output)


def replay_dataset(dataset: Path, settings: dict[str, Any], device: str, work: Path, output: Path) -> None:
    """The attacker's own runs of the mechanism, a column for each. Their noise is not that of any seed."""
    frame, copies = read_frame(dataset, ["id", "text"]), settings["replays"]
    source = noise_source(0, settings["dataset"], f"{settings['variant']}/replay")
    mechanism = mechanism_for_job(settings, device)
    # In another order, or a mechanism that seeds itself would give each row the study's own noise again.
    order, texts = shuffled(copies * len(frame), 0), frame["text"].tolist() * copies
    rewrites = privatize_shards(mechanism, [texts[row] for row in order], source, Checkpoints(work))[1]
    rewrites = [rewrites[place] for place in np.argsort(order)]
    columns = {
        f"text_{copy}": pd.array(rewrites[copy * len(frame) : (copy + 1) * len(frame)], dtype="str")
        for copy in range(copies)
    }
    write_frame(frame[["id"]].assign(**columns), output, {"settings": settings})


def join_parts(dataset: Path, parts: Sequence[Path], settings: dict[str, Any], output: Path) -> None:
    """The file that one job would have written."""
    rows = with_texts(read_frame(dataset, ["id", "text"]), pd.concat(map(read_frame, parts)), parts[0].parent)
    records = list(map(read_record, parts))
    made = {"settings": settings, "guarantee": records[0]["guarantee"]}
    _write(rows, made, _total(record["provenance"] for record in records), output)
