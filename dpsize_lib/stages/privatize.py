"""The privatize stage: a whole corpus through one mechanism, shard by shard."""

import hashlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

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
from dpsize_lib.store.checkpoints import Checkpoints, Shard, load_or_make_shard
from dpsize_lib.store.paths import variant_name

_COUNTERS = ("truncated", "tokens", "truncated_tokens")
"""The entries of a mechanism's provenance that grow as it rewrites."""


def noise_source(seed: int, dataset: str, variant: str) -> np.random.SeedSequence:
    """Return a stream of noise for one variant of one dataset, independent of every other's."""
    digest = hashlib.sha256(f"{seed}/{dataset}/{variant}".encode()).digest()
    return np.random.SeedSequence(int.from_bytes(digest))


def rewrite_in_runs(
    mechanism: Mechanism, texts: Iterable[str], seed: np.random.SeedSequence
) -> Iterator[str]:
    """Yield one shard's rewrites. Long texts reach the mechanism in several calls with one generator."""
    rng = generator(seed)
    needs_all_at_once = mechanism.shard_size == sys.maxsize
    runs = [list(texts)] if needs_all_at_once else in_runs(texts, len)
    for run in runs:
        rewrites = mechanism.rewrite(run, rng)
        if len(rewrites) != len(run):
            raise DpsizeError(f"The mechanism returned {len(rewrites):,} rewrites for {len(run):,} texts.")
        yield from rewrites


def rewrite_shard(mechanism: Mechanism, texts: Sequence[str], seed: np.random.SeedSequence) -> list[str]:
    return list(rewrite_in_runs(mechanism, texts, seed))


def _counted_shard(mechanism: Mechanism, texts: Sequence[str], seed: np.random.SeedSequence) -> Shard:
    """Return a shard's rewrites, and the provenance with only what this shard added to its counters."""
    before = mechanism.provenance()
    rewrites = rewrite_shard(mechanism, texts, seed)
    after = mechanism.provenance()
    counted = {name: after[name] - before.get(name, 0) for name in _COUNTERS if name in after}
    return pa.table({"text": pa.array(rewrites, pa.large_string())}), after | counted


def _joined_provenance(provenances: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Return the provenance of several shards or parts, with their counters added up."""
    joined: dict[str, Any] = {}
    for provenance in provenances:
        revision = provenance.get("model_revision")
        if provenance and joined.get("model_revision", revision) != revision:
            raise DpsizeError("The parts of this rewrite come from different revisions of the model.")
        for name, value in provenance.items():
            joined[name] = value + joined.get(name, 0) if name in _COUNTERS else value
    return joined


class Privatized(NamedTuple):
    """The rewrites of some of a corpus's rows."""

    rows: list[int]
    rewrites: list[str]
    provenance: dict[str, Any]


def privatize_shards(
    mechanism: Mechanism,
    texts: Sequence[str],
    source: np.random.SeedSequence,
    checkpoints: Checkpoints | None = None,
    part: tuple[int, int] = (0, 1),
) -> Privatized:
    """Rewrite the shards of one `part`, which is the number of its first shard and the step to the next.

    Each shard's noise goes by its number, so the rewrites are the same however the work is shared or resumed.
    """
    size = mechanism.shard_size
    shards = [range(start, min(start + size, len(texts))) for start in range(0, len(texts), size)]
    seeds = source.spawn(len(shards))
    first_shard, step = part
    numbers = range(first_shard, len(shards), step)
    rows = [row for number in numbers for row in shards[number]]
    progress = Progress(len(rows), "texts")
    rewrites = []
    provenances = []
    for number in numbers:
        shard_texts = texts[shards[number].start : shards[number].stop]
        rewrite = partial(_counted_shard, mechanism, shard_texts, seeds[number])
        table, provenance = load_or_make_shard(checkpoints, number, rewrite)
        rewrites += table["text"].to_pylist()
        provenances.append(provenance)
        progress.advance(len(shard_texts))
    return Privatized(rows, rewrites, _joined_provenance(provenances))


def privatize(mechanism: Mechanism, texts: Sequence[str], source: np.random.SeedSequence) -> list[str]:
    """Return the rewrites of all these texts."""
    return privatize_shards(mechanism, texts, source).rewrites


def _write_rewrites(rows: pd.DataFrame, record: dict[str, Any], output: Path) -> None:
    empty_rewrites = int((rows["text"].str.strip() == "").sum())
    write_frame(rows, output, record | {"empty_rewrites": empty_rewrites})


def privatize_dataset(dataset: Path, settings: dict[str, Any], device: str, work: Path, output: Path) -> None:
    """Store the rewrites of the whole dataset, or of the part that `settings` names."""
    frame = read_frame(dataset, ["id", "text"])
    mechanism = mechanism_for_job(settings, device)
    if isinstance(mechanism, Rewritten):
        rewrites = mechanism.join(frame, settings["dataset"])
        privatized = Privatized(list(range(len(frame))), rewrites, mechanism.provenance())
    else:
        texts = frame["text"].tolist()
        check_mechanism(mechanism, texts, f"dataset '{settings['dataset']}'")
        refuse_unchosen_cuts(mechanism, texts)
        source = noise_source(settings["seed"], settings["dataset"], variant_name(settings["variant"]))
        privatized = privatize_shards(
            mechanism, texts, source, Checkpoints(work), settings.get("part", (0, 1))
        )
    guarantee = mechanism.guarantee()
    record = {
        "settings": settings,
        "guarantee": {"notion": guarantee.notion, "statement": str(guarantee), "claimed": guarantee.claimed},
        "provenance": privatized.provenance,
    }
    rows = frame.iloc[privatized.rows].assign(text=pd.array(privatized.rewrites, dtype="str"))
    _write_rewrites(rows, record, output)


def replay_dataset(dataset: Path, settings: dict[str, Any], device: str, work: Path, output: Path) -> None:
    """Store the attacker's own runs of the mechanism, a column for each. Their noise is that of no seed."""
    frame = read_frame(dataset, ["id", "text"])
    copies = settings["replays"]
    source = noise_source(0, settings["dataset"], f"{settings['variant']}/replay")
    mechanism = mechanism_for_job(settings, device)
    texts = frame["text"].tolist() * copies
    # In the study's order, a mechanism that seeds itself would give each row the study's own noise again.
    order = shuffled(len(texts), 0)
    privatized = privatize_shards(mechanism, [texts[row] for row in order], source, Checkpoints(work))
    rewrites = [privatized.rewrites[place] for place in np.argsort(order)]
    columns = {
        f"text_{copy}": pd.array(rewrites[copy * len(frame) : (copy + 1) * len(frame)], dtype="str")
        for copy in range(copies)
    }
    write_frame(frame[["id"]].assign(**columns), output, {"settings": settings})


def join_parts(dataset: Path, parts: Sequence[Path], settings: dict[str, Any], output: Path) -> None:
    """Write the file that one job would have written for the whole dataset."""
    rows = with_texts(read_frame(dataset, ["id", "text"]), pd.concat(map(read_frame, parts)), parts[0].parent)
    part_records = list(map(read_record, parts))
    record = {
        "settings": settings,
        "guarantee": part_records[0]["guarantee"],
        "provenance": _joined_provenance(part_record["provenance"] for part_record in part_records),
    }
    _write_rewrites(rows, record, output)
