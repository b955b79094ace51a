"""Counting the rewrites that repeat an original, of their own row or of any other.

A short or inexact repeat may be chance, as far as different people's originals repeat each other in the same
way. A long one is chance only if it comes from a public pool, which may quote the same sources as the corpus.

Texts are compared in plain form: their words alone, joined by spaces. A frame of originals has the columns
`text` and `person`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import poisson
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.mechanisms.protocols import HasFixedOutputs, Mechanism, offers

_RUN_WORDS = 8
"""Excerpts are found by runs of this many words. A shorter original is not searched for edited copies."""
_LONG_EXCERPT_WORDS = 20
"""An excerpt of this length is a repeat, however long the rewrite around it is."""
_SHORT_WORDS = 4
"""An exact repeat of at most this many words may be a coincidence."""
_STOCK_PERSONS = 3
"""A short text that so many people wrote, such as "Thanks", is nobody's."""
_NEAR_COSINE = 0.8
_NEAR_SAMPLE = 2000
_CELLS_AT_ONCE = 20_000_000
_FALSE_ALARMS = 1e-3
"""The chance that coincidences alone exceed what is allowed for them."""
_NOBODY = -1
"""The number of a person who wrote no original."""


class _Runs(NamedTuple):
    """All runs of `_RUN_WORDS` consecutive words in some texts."""

    hashes: np.ndarray
    rows: np.ndarray
    """The number of the text that each run stands in."""
    text_count: int

    def count_by_text(self, is_counted: np.ndarray | None = None) -> np.ndarray:
        """Return for each text how many of its runs are counted, which by default all are."""
        return np.bincount(self.rows, is_counted, self.text_count)


def _find_runs(texts: Sequence[str]) -> _Runs:
    hashes_by_text = []
    for text in texts:
        words = text.split()
        shifted_words = [words[start:] for start in range(_RUN_WORDS)]
        runs = zip(*shifted_words, strict=False)
        hashes_by_text.append(np.fromiter(map(hash, runs), np.int64))
    hashes = np.concatenate([np.empty(0, np.int64), *hashes_by_text])
    rows = np.repeat(np.arange(len(texts)), list(map(len, hashes_by_text)))
    return _Runs(hashes, rows, len(texts))


def _is_excerpt(runs: _Runs, is_shared: np.ndarray) -> np.ndarray:
    """Mark the texts that have as many shared runs as a long excerpt has, or whose runs are mostly shared."""
    shared_runs = runs.count_by_text(is_shared)
    return (shared_runs > _LONG_EXCERPT_WORDS - _RUN_WORDS) | (2 * shared_runs > runs.count_by_text())


def _is_long_repeat(originals: Sequence[str], rewrites: Sequence[str]) -> np.ndarray:
    """Mark the rewrites that hold a whole original or a long excerpt, or that are mostly an excerpt."""
    original_runs = _find_runs(originals)
    rewrite_runs = _find_runs(rewrites)
    is_unrepeated = ~np.isin(original_runs.hashes, rewrite_runs.hashes)
    is_wholly_repeated = original_runs.count_by_text(is_unrepeated) == 0
    runs_of_whole_originals = original_runs.hashes[is_wholly_repeated[original_runs.rows]]
    holds_whole_original = (
        rewrite_runs.count_by_text(np.isin(rewrite_runs.hashes, runs_of_whole_originals)) > 0
    )
    is_shared = np.isin(rewrite_runs.hashes, original_runs.hashes)
    return holds_whole_original | _is_excerpt(rewrite_runs, is_shared)


def _share_quoting_others(originals: pd.DataFrame) -> float:
    """Return the share of the distinct originals that are a long repeat of someone else's."""
    originals = originals.drop_duplicates("text")
    runs = _find_runs(originals["text"].tolist())
    person_of_run = pd.Series(originals["person"].to_numpy()[runs.rows])
    writers_of_run = person_of_run.groupby(runs.hashes).transform("nunique").to_numpy()
    return float(_is_excerpt(runs, writers_of_run > 1).sum()) / max(1, len(originals))


def _beyond_coincidence(repeats: int, expected: float) -> int:
    """Return the repeats beyond the most that chance explains, where it gives `expected` on average."""
    if not expected:
        return repeats
    return max(0, repeats - int(poisson.isf(_FALSE_ALARMS, expected)))


def _is_near_repeat(texts: Sequence[str], writers: np.ndarray, originals: pd.DataFrame) -> np.ndarray:
    """Mark the texts that share most of their rare words with an original that is not by their writer."""
    vectorizer = HashingVectorizer(
        token_pattern=r"\w+", binary=True, norm=None, alternate_sign=False, dtype=np.float32
    )
    weighting = TfidfTransformer()
    original_columns = weighting.fit_transform(vectorizer.transform(originals["text"])).T.tocsr()
    vectors = weighting.transform(vectorizer.transform(texts))
    persons = originals["person"].to_numpy()

    is_near = np.zeros(len(texts), bool)
    batch_size = max(1, _CELLS_AT_ONCE // len(originals))
    for start in range(0, len(texts), batch_size):
        cosines = (vectors[start : start + batch_size] @ original_columns).tocoo()
        is_close = cosines.data >= _NEAR_COSINE
        rows = start + cosines.row[is_close]
        is_by_someone_else = writers[rows] != persons[cosines.col[is_close]]
        is_near[rows[is_by_someone_else]] = True
    return is_near


def _count_near_repeats(originals: pd.DataFrame, rewrites: pd.Series, pool: int) -> int:
    """Count, in a sample, the rewrites that are edited copies of an original of `_RUN_WORDS` or more.

    A sample of the originals shows how many such copies chance gives.
    """
    originals = originals.drop_duplicates("text")
    originals = originals[originals["text"].str.count(" ") + 1 >= _RUN_WORDS]
    if originals.empty or rewrites.empty:
        return 0
    sample = rewrites.sample(min(len(rewrites), _NEAR_SAMPLE), random_state=0)
    control_size = max(len(sample), min(pool, _NEAR_SAMPLE))
    control = originals.sample(min(len(originals), control_size), random_state=0)
    writers = np.concatenate([np.full(len(sample), _NOBODY), control["person"]])
    is_near = _is_near_repeat([*sample, *control["text"]], writers, originals)
    repeats = int(is_near[: len(sample)].sum())
    coincidences = int(is_near[len(sample) :].sum())
    return _beyond_coincidence(repeats, coincidences)


def _count_exact_repeats(originals: pd.DataFrame, rewrites: pd.Series) -> int:
    """Count the rewrites that equal an original. Only a short one may be a stock phrase or a coincidence."""
    writers = originals["text"].value_counts()
    is_short = writers.index.str.count(" ") + 1 <= _SHORT_WORDS
    repeats_of_longer = int(rewrites.isin(writers.index[~is_short]).sum())

    writers_of_short = writers[is_short & (writers < _STOCK_PERSONS)]
    repeats_of_short = int(rewrites.isin(writers_of_short.index).sum())
    coincidences = int(writers_of_short[writers_of_short > 1].sum())
    return repeats_of_longer + _beyond_coincidence(repeats_of_short, coincidences)


def _plain(texts: pd.Series) -> pd.Series:
    """Return the texts in the plain form in which they are compared."""
    return texts.map(lambda text: " ".join(plain_words(text[:READ_CHARACTERS]))).astype("str")


def pool_size(mechanism: Mechanism | None) -> int:
    """Return how many public texts a built-in mechanism answers with, or 0 if it writes in another way."""
    if mechanism is None or mechanism.guarantee().claimed or not offers(mechanism, HasFixedOutputs):
        return 0
    return len(mechanism.public_outputs())


def count_repeats(originals: pd.Series, rewrites: pd.Series, persons: pd.Series, pool: int = 0) -> int:
    """Return how many distinct rewrites repeat an original, beyond what coincidence explains.

    `persons` are the numbers that `person_numbers` gives. `pool` is the number of public texts that the
    rewrites were picked from, if they were. Edited copies are counted in a sample, so the total may be low.
    """
    plain_originals = pd.DataFrame({"text": _plain(originals), "person": persons}).drop_duplicates()
    plain_originals = plain_originals[plain_originals["text"] != ""]
    plain_rewrites = _plain(rewrites).drop_duplicates()

    is_long = _is_long_repeat(plain_originals["text"].unique().tolist(), plain_rewrites.tolist())
    expected_quotes = pool * _share_quoting_others(plain_originals) if pool else 0
    long_repeats = _beyond_coincidence(int(is_long.sum()), expected_quotes)

    uncounted = plain_rewrites[~is_long]
    exact_repeats = _count_exact_repeats(plain_originals, uncounted)

    uncounted = uncounted[~uncounted.isin(plain_originals["text"])]
    near_repeats = _count_near_repeats(plain_originals, uncounted, pool)
    return long_repeats + exact_repeats + near_repeats
