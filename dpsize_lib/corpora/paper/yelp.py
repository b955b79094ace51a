"""The reviews of the most active users in the Yelp Open Dataset, in two passes over the file."""

import heapq
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from dpsize_lib.config.corpora import Yelp
from dpsize_lib.corpora.paper.raw import Tally, parsed_lines, raw_lines, text_of
from dpsize_lib.corpora.paper.sources import YELP_REVIEWS
from dpsize_lib.errors import DpsizeError

Review = tuple[str, float, str]


def _review(wanted: frozenset[str], line: str) -> Review:
    """User, stars, and the text if the user is wanted. Other texts need not travel back from the workers."""
    review = json.loads(line)
    user, text = text_of(review["user_id"]), text_of(review["text"])
    return user, float(review["stars"]), text if user in wanted else ""


def build(settings: Yelp, paths: Sequence[Path], tally: Tally, workers: int) -> pd.DataFrame:
    def reviews(wanted: frozenset[str], tally: Tally) -> Iterator[tuple[int, Review]]:
        lines = raw_lines(paths[0], (YELP_REVIEWS,))
        return parsed_lines(lines, paths[0], partial(_review, wanted), tally, settings.max_malformed, workers)

    counts = Counter(user for _, (user, _, _) in reviews(frozenset(), tally))
    if len(counts) < settings.top_users:
        raise DpsizeError(f"top_users is {settings.top_users}, but {paths[0]} has {len(counts)} users.")
    top = frozenset(heapq.nsmallest(settings.top_users, counts, key=lambda user: (-counts[user], user)))

    rows = []
    for line, (user, stars, text) in reviews(top, Tally()):
        if user not in top:
            tally.dropped["author_outside_top"] += 1
        elif label := settings.sentiment(stars):
            rows.append((str(line), text, label, user))
        else:
            tally.dropped["stars_in_neither_class"] += 1
    return pd.DataFrame(rows, columns=["id", "text", "label", "attribute"])
