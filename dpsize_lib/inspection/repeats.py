"""Counting the rewrites that repeat an original, of their own row or of any other.

A short or inexact repeat may be chance, as far as different people's originals repeat each other in the same
way. A long one is chance only if it comes from a public pool, which may quote the same sources as the corpus.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import poisson
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.mechanisms.protocols import HasFixedOutputs, Mechanism, offers

_RUN_WORDS, _LONG_EXCERPT_WORDS = 8, 20
_SHORT_WORDS, _STOCK_PERSONS = 4, 3
"""A short text that so many people wrote, such as "Thanks", is nobody's."""
_NEAR_COSINE, _NEAR_SAMPLE, _CELLS_AT_ONCE = 0.8, 2000, 20_000_000
_FALSE_ALARMS = 1e-3


def _runs(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return a hash of each run of words, and the number of the text that it stands in."""
    hashes = []
    for text in texts:
        words = text.split()
        runs = zip(*(words[start:] for start in range(_RUN_WORDS)), strict=False)
        hashes.append(np.fromiter(map(hash, runs), np.int64))
    owners = np.repeat(np.arange(len(texts)), list(map(len, hashes)))
    return np.concatenate([np.empty(0, np.int64), *hashes]), owners


def _is_excerpt(runs: np.ndarray, shared: np.ndarray) -> np.ndarray:
    return (shared > _LONG_EXCERPT_WORDS - _RUN_WORDS) | (2 * shared > runs)


def _long_repeats(originals: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
    """Mark the rewrites that hold a whole original or a long excerpt, or that are mostly an excerpt."""
    (before, authors), (after, rows) = _runs(originals), _runs(rewrites)
    is_missing = np.bincount(authors, ~np.isin(before, after), len(originals)) > 0
    of_whole_originals = before[~is_missing[authors]]
    runs, shared, whole = (
        np.bincount(rows, weights, len(rewrites))
        for weights in (None, np.isin(after, before), np.isin(after, of_whole_originals))
    )
    return (whole > 0) | _is_excerpt(runs, shared)


def _share_quoting_others(originals: pd.DataFrame) -> float:
    """Return the share of the distinct originals that are a long repeat of someone else's."""
    originals = originals.drop_duplicates("text")
    hashes, rows = _runs(originals["text"].tolist())
    writers = pd.Series(originals["person"].to_numpy()[rows]).groupby(hashes).transform("nunique")
    runs, shared = (np.bincount(rows, weights, len(originals)) for weights in (None, writers > 1))
    return float(_is_excerpt(runs, shared).sum()) / max(1, len(originals))


def _beyond_coincidence(repeats: int, coincidences: float) -> int:
    return max(0, repeats - int(poisson.isf(_FALSE_ALARMS, coincidences))) if coincidences else repeats


def _is_near(asked: Sequence[str], askers: np.ndarray, originals: pd.DataFrame) -> np.ndarray:
    """Mark the asked texts that share most of their telling words with the original of someone else."""
    words = HashingVectorizer(
        token_pattern=r"\w+", binary=True, norm=None, alternate_sign=False, dtype=np.float32
    )
    counts, weighting = words.transform(originals["text"]), TfidfTransformer()
    known = weighting.fit_transform(counts).T.tocsr()
    vectors, persons = weighting.transform(words.transform(asked)), originals["person"].to_numpy()
    is_near, step = np.zeros(len(asked), bool), max(1, _CELLS_AT_ONCE // len(originals))
    for start in range(0, len(asked), step):
        cosines = (vectors[start : start + step] @ known).tocoo()
        close = cosines.data >= _NEAR_COSINE
        rows, columns = start + cosines.row[close], cosines.col[close]
        is_near[rows[askers[rows] != persons[columns]]] = True
    return is_near


def _near_repeats(originals: pd.DataFrame, rewrites: pd.Series, pool: int) -> int:
    """Count, in a sample, the rewrites that are edited copies of an original that is not short."""
    originals = originals.drop_duplicates("text")
    originals = originals[originals["text"].str.count(" ") + 1 >= _RUN_WORDS]
    if originals.empty or rewrites.empty:
        return 0
    asked = rewrites.sample(min(len(rewrites), _NEAR_SAMPLE), random_state=0)
    real = originals.sample(min(len(originals), max(len(asked), min(pool, _NEAR_SAMPLE))), random_state=0)
    askers = np.concatenate([np.full(len(asked), -1), real["person"]])
    is_near = _is_near([*asked, *real["text"]], askers, originals)
    return _beyond_coincidence(int(is_near[: len(asked)].sum()), int(is_near[len(asked) :].sum()))


def _plain(texts: pd.Series) -> pd.Series:
    return texts.map(lambda text: " ".join(plain_words(text[:READ_CHARACTERS]))).astype("str")


def pool_size(mechanism: Mechanism | None) -> int:
    """Return how many public texts a built-in mechanism answers with, or 0 if it writes in another way."""
    if mechanism is None or mechanism.guarantee().claimed or not offers(mechanism, HasFixedOutputs):
        return 0
    return len(mechanism.public_outputs())


def count_repeats(originals: pd.Series, rewrites: pd.Series, persons: pd.Series, pool: int = 0) -> int:
    """Return how many distinct rewrites repeat an original, beyond what coincidence explains.

    `pool` is the number of public texts that they were picked from, if they were.
    """
    known = pd.DataFrame({"text": _plain(originals), "person": persons}).drop_duplicates()
    known = known[known["text"] != ""]
    written = _plain(rewrites).drop_duplicates()
    is_long = _long_repeats(known["text"].unique().tolist(), written.tolist())
    long_repeats = _beyond_coincidence(int(is_long.sum()), pool and pool * _share_quoting_others(known))
    written = written[~is_long]

    writers = known["text"].value_counts()
    is_short = writers.index.str.count(" ") + 1 <= _SHORT_WORDS
    short = writers[is_short & (writers < _STOCK_PERSONS)]
    short_repeats = _beyond_coincidence(int(written.isin(short.index).sum()), int(short[short > 1].sum()))
    long_repeats += int(written.isin(writers.index[~is_short]).sum())
    return long_repeats + short_repeats + _near_repeats(known, written[~written.isin(writers.index)], pool)
