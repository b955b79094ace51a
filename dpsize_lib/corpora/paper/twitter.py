"""The users with the most English tweets, from Parquet shards with `user` and `tweet`.

Users rank by their English tweets, counted up to `tweets_per_user`, and then by name. A user's number of
tweets bounds that count, so users are examined in the order of their bounds, and only while they can still
make the cut.
"""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from joblib import Parallel, delayed

from dpsize_lib.config.corpora import Twitter
from dpsize_lib.corpora.checks.language import language
from dpsize_lib.corpora.paper.raw import Tally, parquet_batches
from dpsize_lib.corpora.parallel import parallel_map
from dpsize_lib.corpora.vader import vader_labels
from dpsize_lib.errors import DpsizeError
from dpsize_lib.runtime.progress import Progress

logger = logging.getLogger(__name__)
WINDOW = 2_000_000
"""How many candidates' tweets one scan of the shards brings into memory."""


@dataclass(frozen=True)
class _Census:
    rows: int
    counts: pa.Table
    malformed: np.ndarray


@dataclass(frozen=True)
class _Author:
    name: str
    english: pa.Table
    """The kept tweets: `id`, `text`."""
    dropped: Counter[str]

    @property
    def rank(self) -> tuple[int, str]:
        return -len(self.english), self.name


def _batches(path: Path) -> Iterator[pa.Table]:
    """`row` counts from 1 within the shard."""
    first = 1
    for batch in parquet_batches(path, ["user", "tweet"]):
        users, texts = (column.cast(pa.string()) for column in batch.columns)
        yield pa.table({"row": np.arange(first, first + len(batch)), "user": users, "text": texts})
        first += len(batch)


def _census(path: Path) -> _Census:
    rows, users, malformed = 0, [], [np.empty(0, dtype=int)]
    for batch in _batches(path):
        whole = pc.and_(batch["user"].is_valid(), batch["text"].is_valid())
        rows += len(batch)
        users += batch["user"].filter(whole).chunks
        malformed.append(batch["row"].filter(pc.invert(whole)).to_numpy())
    counts = pa.chunked_array(users, pa.string()).value_counts()
    return _Census(rows, pa.Table.from_struct_array(counts), np.concatenate(malformed))


def _tweets_of(path: Path, offset: int, users: pa.Array) -> list[pa.Table]:
    found = (batch.filter(pc.is_in(batch["user"], users)).drop_null() for batch in _batches(path))
    return [batch.append_column("id", pc.add(batch["row"], offset)) for batch in found]


def _candidates(
    totals: pd.Series, paths: Sequence[Path], offsets: Sequence[int], workers: int
) -> Iterator[tuple[str, pa.Table]]:
    """Each user with their tweets, in the order of `totals`. The shards are scanned only when asked."""
    for _, window in totals.groupby(totals.cumsum().to_numpy() // WINDOW):
        users = pa.array(window.index.tolist(), pa.string())
        scans = (
            delayed(_tweets_of)(path, offset, users) for path, offset in zip(paths, offsets, strict=False)
        )
        tweets = pa.concat_tables(
            batch for shard in Parallel(workers, prefer="threads")(scans) for batch in shard
        )
        order = pc.index_in(tweets["user"], users).to_numpy().argsort(kind="stable")
        tweets = pa.table(
            {"id": tweets["id"], "text": tweets["text"].cast(pa.large_string())}
        ).combine_chunks()
        for name, rows in zip(window.index, np.split(order, window.cumsum().to_numpy()[:-1]), strict=True):
            yield name, tweets.take(rows)


def _examine(task: tuple[str, pa.Table, int, int]) -> _Author | None:
    """Check a user's tweets in order, until `cap` are English or `needed` is out of reach."""
    name, tweets, needed, cap = task
    kept: list[int] = []
    dropped: Counter[str] = Counter()
    for row, text in enumerate(tweets["text"].to_pylist()):
        if len(kept) == cap:
            dropped["beyond_tweets_per_user"] = len(tweets) - row
            break
        if (code := language(text)) == "en":
            kept.append(row)
            continue
        dropped["not_english" if code else "language_undetectable"] += 1
        if len(tweets) - dropped.total() < needed:
            return None
    return _Author(name, tweets.take(kept), dropped)


def _top_authors(
    settings: Twitter, totals: pd.Series, candidates: Iterator[tuple[str, pa.Table]], workers: int
) -> list[_Author]:
    top, cap = settings.top_users, settings.tweets_per_user
    best_possible = [(-min(total, cap), name) for name, total in totals.items()]
    authors: list[_Author] = []
    progress = Progress(None, "authors examined")

    def needed(name: str) -> int:
        """The English tweets it takes to displace the last of the authors so far."""
        return 1 if len(authors) < top else len(authors[-1].english) + (name > authors[-1].name)

    while progress.done < len(totals):
        # The places that no unexamined user can take are settled. The next users compete for the rest,
        # so each of them would make the cut if all their tweets were English.
        upcoming = best_possible[progress.done : progress.done + top]
        count = sum(
            top - place > len(authors) or bound < authors[top - place - 1].rank
            for place, bound in enumerate(upcoming)
        )
        if not count:
            break
        tasks = ((name, tweets, needed(name), cap) for name, tweets in islice(candidates, count))
        examined = [author for author in parallel_map(_examine, tasks, workers, chunk=16) if author]
        authors = sorted(authors + examined, key=lambda author: author.rank)[:top]
        progress.advance(count)
    return authors


def build(settings: Twitter, paths: Sequence[Path], tally: Tally, workers: int) -> pd.DataFrame:
    censuses = Parallel(workers, prefer="threads")(map(delayed(_census), paths))
    offsets = [0, *accumulate(census.rows for census in censuses)]
    for path, census in zip(paths, censuses, strict=True):
        for row in census.malformed:
            tally.malformed(path, "row", row)
    tally.check(offsets[-1], settings.max_malformed)

    counts = pa.concat_tables(census.counts for census in censuses).to_pandas()
    totals = counts.groupby("values")["counts"].sum()
    totals = totals.loc[
        totals.clip(upper=settings.tweets_per_user).sort_values(ascending=False, kind="stable").index
    ]
    authors = _top_authors(settings, totals, _candidates(totals, paths, offsets, workers), workers)
    if len(authors) < settings.top_users:
        raise DpsizeError(f"top_users is {settings.top_users}, but {len(authors)} users have English tweets.")
    if short := sum(len(author.english) < settings.tweets_per_user for author in authors):
        logger.info(f"{short:,} authors have fewer than {settings.tweets_per_user:,} English tweets")

    tally.dropped["author_outside_top"] = int(
        totals.sum() - totals[[author.name for author in authors]].sum()
    )
    tally.dropped += sum((author.dropped for author in authors), Counter())
    frame = pd.concat([author.english.to_pandas().assign(attribute=author.name) for author in authors])
    frame = frame.sort_values("id", ignore_index=True).astype({"id": str})
    return frame.assign(label=vader_labels(frame["text"], settings.vader, workers))
