"""Rewriting a dataset for release: with secret noise, and each text by itself."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.disk.storage import write_frame
from dpsize_lib.mechanisms import Guarantee, Mechanism
from dpsize_lib.mechanisms.randomness.noise import SecretSeed
from dpsize_lib.stages.privatize import privatize_shards, rewrite_shard
from dpsize_lib.store.checkpoints import Checkpoints

_SHARD_SIZE = 256


class OneAtATime:
    """A wrapper that gives a mechanism one text per call, so that none leaves a trace in another's rewrite.

    In a batch, the longest text shapes the rounding of all, and a user's class may mix its texts in any way.
    """

    shard_size = _SHARD_SIZE

    def __init__(self, mechanism: Mechanism) -> None:
        self._mechanism = mechanism

    def guarantee(self) -> Guarantee:
        return self._mechanism.guarantee()

    def provenance(self) -> dict[str, Any]:
        return self._mechanism.provenance()

    def rewrite(self, texts: Sequence[str], rng: np.random.Generator) -> list[str]:
        """Rewrite each text with a secret of its own, and ignore `rng`.

        That way, how much noise one text takes does not move the noise of another.
        """
        rewrites = []
        for text in texts:
            shard = rewrite_shard(self._mechanism, [text], SecretSeed.fresh())
            rewrites.append(shard[0])
        return rewrites


def write_rewrites(
    mechanism: Mechanism, frame: pd.DataFrame, identity: str, output: Path, work: Path
) -> None:
    """Store a rewrite of each row, with the random name that the release will have in the ledger.

    Finished shards are kept in `work`. A shard that was cut off gets new noise, as none of it was stored.
    """
    texts = frame["text"].tolist()
    _, rewrites, provenance = privatize_shards(
        OneAtATime(mechanism), texts, SecretSeed.fresh(), Checkpoints(work)
    )
    rows = frame[["id"]].assign(text=pd.array(rewrites, dtype="str"))
    record = {"provenance": provenance, "identity": identity, "release": os.urandom(8).hex()}
    write_frame(rows, output, record)
