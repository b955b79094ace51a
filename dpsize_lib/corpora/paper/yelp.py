"""The reviews of the most active users in the Yelp Open Dataset, in two passes over the file."""

import heapq
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from dpsize_lib.config.corpora import Yelp
from dpsize_lib.corpora.paper.raw import Omissions, parse_lines, read_raw_lines, require_text
from dpsize_lib.corpora.paper.sources import YELP_REVIEWS
from dpsize_lib.errors import DpsizeError


class _Review(NamedTuple):
    """A review, whose text is empty unless its user was asked for."""

    user: str
    stars: float
    text: str


def _parse_review(wanted_users: frozenset[str], line: str) -> _Review:
    review = json.loads(line)
    user = require_text(review["user_id"])
    text = require_text(review["text"])
    if user not in wanted_users:
        text = ""  # it need not travel back from the workers
    return _Review(user, float(review["stars"]), text)


def _read_reviews(
    settings: Yelp, path: Path, wanted_users: frozenset[str], omissions: Omissions, workers: int
) -> Iterator[tuple[int, _Review]]:
    lines = read_raw_lines(path, (YELP_REVIEWS,))
    parse = partial(_parse_review, wanted_users)
    return parse_lines(lines, path, parse, omissions, settings.max_malformed, workers)


def _find_top_users(settings: Yelp, path: Path, omissions: Omissions, workers: int) -> frozenset[str]:
    """Return the users with the most reviews. Ties go to the name that sorts first."""
    reviews = _read_reviews(settings, path, frozenset(), omissions, workers)
    counts = Counter(review.user for _, review in reviews)
    if len(counts) < settings.top_users:
        raise DpsizeError(f"top_users is {settings.top_users}, but {path} has {len(counts)} users.")
    return frozenset(heapq.nsmallest(settings.top_users, counts, key=lambda user: (-counts[user], user)))


def build(settings: Yelp, paths: Sequence[Path], omissions: Omissions, workers: int) -> pd.DataFrame:
    """Return the top users' reviews, each with the number of its line as its id."""
    top_users = _find_top_users(settings, paths[0], omissions, workers)
    rows = []
    # The first pass has counted the malformed lines already.
    for line, review in _read_reviews(settings, paths[0], top_users, Omissions(), workers):
        if review.user not in top_users:
            omissions.dropped["author_outside_top"] += 1
            continue
        label = settings.sentiment(review.stars)
        if label is None:
            omissions.dropped["stars_in_neither_class"] += 1
        else:
            rows.append((str(line), review.text, label, review.user))
    return pd.DataFrame(rows, columns=["id", "text", "label", "attribute"])
