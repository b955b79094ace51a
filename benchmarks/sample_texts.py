"""The texts that the benchmarks work on."""

import os

import numpy as np
import pandas as pd

from dpsize_lib.config.datasets import FileDataset


def speeches() -> pd.DataFrame:
    """Return the bundled corpus in its own order."""
    return pd.read_csv(FileDataset(bundled="sotu").file)


def shuffled_speeches() -> pd.DataFrame:
    """Return the bundled corpus in a random order, which is the same each time."""
    return speeches().sample(frac=1, random_state=0)


def spliced_speeches(rows: int) -> pd.DataFrame:
    """Return any number of rows, each made of the halves of two sentences by one speaker."""
    frame = shuffled_speeches().sort_values("president", kind="stable")
    words = [text.split() for text in frame["text"]]
    rows_per_speaker = len(frame) // frame["president"].nunique()
    rng = np.random.default_rng(0)
    first_rows = rng.integers(len(frame), size=rows)
    speaker_starts = first_rows // rows_per_speaker * rows_per_speaker
    second_rows = speaker_starts + rng.integers(rows_per_speaker, size=rows)
    texts = []
    for first_row, second_row in zip(first_rows, second_rows, strict=True):
        first = words[first_row]
        second = words[second_row]
        texts.append(" ".join(first[: len(first) // 2] + second[len(second) // 2 :]))
    return pd.DataFrame({"text": texts, "president": frame["president"].to_numpy()[first_rows]})


def tweets(rows: int) -> pd.DataFrame:
    """Return short texts by 100 authors, from the Parquet file that DPSIZE_TWEETS names.

    Without that file, spliced speeches stand in, with each speaker split into ten authors by length.
    """
    path = os.getenv("DPSIZE_TWEETS")
    if path:
        return pd.read_parquet(path, columns=["user", "tweet"]).sample(rows, random_state=0)
    frame = spliced_speeches(rows)
    tenths = frame["text"].str.len().rank(method="first") * 10 // (rows + 1)
    return pd.DataFrame({"user": frame["president"] + tenths.astype(str), "tweet": frame["text"]})
