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
    """Gives a mechanism one text in each call, so that no text can leave a trace in another's rewrite.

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
        """Draw a secret for each text, so that how much noise one takes does not move another's."""
        return [rewrite_shard(self._mechanism, [text], SecretSeed.fresh())[0] for text in texts]


def write_rewrites(
    mechanism: Mechanism, frame: pd.DataFrame, identity: str, output: Path, work: Path
) -> None:
    """Store a rewrite of each row. A shard that was cut off gets new noise, as none of it was stored."""
    texts = frame["text"].tolist()
    _, rewrites, made = privatize_shards(OneAtATime(mechanism), texts, SecretSeed.fresh(), Checkpoints(work))
    rows = frame[["id"]].assign(text=pd.array(rewrites, dtype="str"))
    write_frame(rows, output, {"provenance": made, "identity": identity, "release": os.urandom(8).hex()})
