"""The users with the most English tweets, from Parquet shards with `user` and `tweet`.

Users rank by their English tweets, counted up to `tweets_per_user`, and then by name. A user's number of
tweets bounds that count, so users are examined in the order of their bounds, and only while they can still
make the cut.
"""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from joblib import Parallel, delayed

from dpsize_lib.config.corpora import Twitter
from dpsize_lib.corpora.checks.language import language
from dpsize_lib.corpora.paper.raw import Omissions, read_parquet_batches
from dpsize_lib.corpora.parallel import parallel_map
from dpsize_lib.corpora.vader import vader_labels
from dpsize_lib.errors import DpsizeError
from dpsize_lib.runtime.progress import Progress

logger = logging.getLogger(__name__)
WINDOW = 2_000_000
"""How many candidates' tweets one scan of the shards brings into memory."""


@dataclass(frozen=True)
class _Census:
    """What a first look at one shard finds."""

    rows: int
    tweets_per_user: pa.Table
    """It has the users in `values` and their numbers of tweets in `counts`."""
    malformed_rows: np.ndarray


class _Shard(NamedTuple):
    """A Parquet file of tweets."""

    path: Path
    rows_before: int
    """How many rows the earlier shards have."""


class _Candidate(NamedTuple):
    """A user with all of their tweets, in the columns `id` and `text`."""

    name: str
    tweets: pa.Table


class _Examination(NamedTuple):
    """The task of finding a candidate's English tweets."""

    candidate: _Candidate
    needed: int
    """With fewer English tweets, the candidate cannot make the cut."""
    cap: int
    """No more than so many are kept."""


def _rank(english_tweets: int, name: str) -> tuple[int, str]:
    """Return a key that sorts the best user first."""
    return -english_tweets, name


@dataclass(frozen=True)
class _Author:
    """A user whose tweets have been examined."""

    name: str
    english: pa.Table
    """The kept tweets, in the columns `id` and `text`."""
    dropped: Counter[str]
    """How many other tweets were left out for each reason."""

    @property
    def rank(self) -> tuple[int, str]:
        return _rank(len(self.english), self.name)


def _read_batches(path: Path) -> Iterator[pa.Table]:
    """Yield a shard's batches with the columns `row`, which counts from 1, `user` and `text`."""
    first_row = 1
    for batch in read_parquet_batches(path, ["user", "tweet"]):
        rows = np.arange(first_row, first_row + len(batch))
        users = batch.column(0).cast(pa.string())
        texts = batch.column(1).cast(pa.string())
        yield pa.table({"row": rows, "user": users, "text": texts})
        first_row += len(batch)


def _take_census(path: Path) -> _Census:
    rows = 0
    users = []
    malformed_rows = [np.empty(0, dtype=int)]
    for batch in _read_batches(path):
        is_complete = pc.and_(batch["user"].is_valid(), batch["text"].is_valid())
        rows += len(batch)
        users.extend(batch["user"].filter(is_complete).chunks)
        malformed_rows.append(batch["row"].filter(pc.invert(is_complete)).to_numpy())
    counts = pa.chunked_array(users, pa.string()).value_counts()
    return _Census(rows, pa.Table.from_struct_array(counts), np.concatenate(malformed_rows))


def _count_tweets(censuses: Sequence[_Census], cap: int) -> pd.Series:
    """Return each user's number of tweets, in the order of the best rank that the user can reach."""
    counts = pa.concat_tables(census.tweets_per_user for census in censuses).to_pandas()
    totals = counts.groupby("values")["counts"].sum()
    bounds = totals.clip(upper=cap).sort_values(ascending=False, kind="stable")
    return totals.loc[bounds.index]


def _scan_shard(shard: _Shard, users: pa.Array) -> list[pa.Table]:
    """Return these users' tweets in a shard, with their row numbers through all shards as `id`."""
    tables = []
    for batch in _read_batches(shard.path):
        tweets = batch.filter(pc.is_in(batch["user"], users)).drop_null()
        tables.append(tweets.append_column("id", pc.add(tweets["row"], shard.rows_before)))
    return tables


def _read_window(totals: pd.Series, shards: Sequence[_Shard], workers: int) -> Iterator[_Candidate]:
    """Yield the users of `totals` in its order, from one scan of all shards."""
    users = pa.array(totals.index.tolist(), pa.string())
    scans = (delayed(_scan_shard)(shard, users) for shard in shards)
    tweets = pa.concat_tables(chain.from_iterable(Parallel(workers, prefer="threads")(scans)))
    rows_in_user_order = pc.index_in(tweets["user"], users).to_numpy().argsort(kind="stable")
    rows_by_user = np.split(rows_in_user_order, totals.cumsum().to_numpy()[:-1])
    tweets = pa.table({"id": tweets["id"], "text": tweets["text"].cast(pa.large_string())})
    tweets = tweets.combine_chunks()
    for name, rows in zip(totals.index, rows_by_user, strict=True):
        yield _Candidate(name, tweets.take(rows))


def _read_candidates(totals: pd.Series, shards: Sequence[_Shard], workers: int) -> Iterator[_Candidate]:
    """Yield each user with their tweets, in the order of `totals`. The shards are scanned only when asked."""
    window_numbers = totals.cumsum().to_numpy() // WINDOW
    for _, window in totals.groupby(window_numbers):
        yield from _read_window(window, shards, workers)


def _examine(task: _Examination) -> _Author | None:
    """Check a user's tweets in order until enough are English. Return None once too few can be."""
    name, tweets = task.candidate
    english_rows: list[int] = []
    dropped: Counter[str] = Counter()
    for row, text in enumerate(tweets["text"].to_pylist()):
        if len(english_rows) == task.cap:
            dropped["beyond_tweets_per_user"] = len(tweets) - row
            break
        code = language(text)
        if code == "en":
            english_rows.append(row)
            continue
        reason = "not_english" if code else "language_undetectable"
        dropped[reason] += 1
        if len(tweets) - dropped.total() < task.needed:
            return None
    return _Author(name, tweets.take(english_rows), dropped)


def _tweets_needed(name: str, authors: Sequence[_Author], top: int) -> int:
    """Return how many English tweets it takes a user to be among the `top` authors so far."""
    if len(authors) < top:
        return 1
    last = authors[-1]
    if name > last.name:  # a tie goes to the name that sorts first
        return len(last.english) + 1
    return len(last.english)


def _count_contenders(best_ranks: Sequence[tuple[int, str]], authors: Sequence[_Author], top: int) -> int:
    """Count the next users who would all make the cut if all their tweets were English.

    The places that no unexamined user can take are settled. The first user competes for the last place,
    the second for the one before it, and so on.
    """
    contenders = 0
    for users_before, best_rank in enumerate(best_ranks):
        place = top - 1 - users_before
        if place >= len(authors) or best_rank < authors[place].rank:
            contenders += 1
    return contenders


def _find_top_authors(
    settings: Twitter, totals: pd.Series, candidates: Iterator[_Candidate], workers: int
) -> list[_Author]:
    """Return the best authors in order, after examining as few candidates as possible."""
    top = settings.top_users
    cap = settings.tweets_per_user
    best_ranks = [_rank(min(total, cap), name) for name, total in totals.items()]
    authors: list[_Author] = []
    progress = Progress(None, "authors examined")
    while progress.done < len(totals):
        contenders = _count_contenders(best_ranks[progress.done : progress.done + top], authors, top)
        if not contenders:
            break
        tasks = (
            _Examination(candidate, _tweets_needed(candidate.name, authors, top), cap)
            for candidate in islice(candidates, contenders)
        )
        examined = [author for author in parallel_map(_examine, tasks, workers, chunk=16) if author]
        authors = sorted(authors + examined, key=lambda author: author.rank)[:top]
        progress.advance(contenders)
    return authors


def build(settings: Twitter, paths: Sequence[Path], omissions: Omissions, workers: int) -> pd.DataFrame:
    """Return the top users' English tweets with their sentiment, each with its row's number as its id."""
    censuses = Parallel(workers, prefer="threads")(delayed(_take_census)(path) for path in paths)
    shards = []
    total_rows = 0
    for path, census in zip(paths, censuses, strict=True):
        shards.append(_Shard(path, rows_before=total_rows))
        total_rows += census.rows
        for row in census.malformed_rows:
            omissions.add_malformed(path, "row", row)
    omissions.check_malformed(total_rows, settings.max_malformed)

    cap = settings.tweets_per_user
    totals = _count_tweets(censuses, cap)
    authors = _find_top_authors(settings, totals, _read_candidates(totals, shards, workers), workers)
    if len(authors) < settings.top_users:
        raise DpsizeError(f"top_users is {settings.top_users}, but {len(authors)} users have English tweets.")
    authors_below_cap = sum(len(author.english) < cap for author in authors)
    if authors_below_cap:
        logger.info(f"{authors_below_cap:,} authors have fewer than {cap:,} English tweets")

    names = [author.name for author in authors]
    omissions.dropped["author_outside_top"] = int(totals.sum() - totals[names].sum())
    for author in authors:
        omissions.dropped += author.dropped
    frame = pd.concat([author.english.to_pandas().assign(attribute=author.name) for author in authors])
    frame = frame.sort_values("id", ignore_index=True).astype({"id": str})
    return frame.assign(label=vader_labels(frame["text"], settings.vader, workers))
