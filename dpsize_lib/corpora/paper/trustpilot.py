"""Trustpilot's US reviews (Hovy et al. 2015): one user per line, written as a Python literal."""

import ast
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from dpsize_lib.config.corpora import Trustpilot
from dpsize_lib.corpora.paper.raw import Omissions, parse_lines, read_raw_lines, require_text


class _Review(NamedTuple):
    """A review that enters the dataset."""

    text: str
    label: str
    gender: str


def _parse_review(settings: Trustpilot, review: dict, gender: object) -> _Review | str:
    """Return a review, or the reason why it is left out."""
    if gender not in ("F", "M"):
        return "gender_unknown"
    if review.get("rating") in (None, ""):
        return "no_rating"
    label = settings.sentiment(float(review["rating"]))
    if label is None:
        return "stars_in_neither_class"
    paragraphs = review.get("text") or []
    if isinstance(paragraphs, str):
        paragraphs = [paragraphs]
    text = " ".join(map(require_text, paragraphs))
    if not text.strip():
        return "no_text"
    return _Review(text, label, str(gender))


def _parse_user(settings: Trustpilot, line: str) -> list[_Review | str]:
    with warnings.catch_warnings(action="ignore"):  # about odd escapes in a review
        user = ast.literal_eval(line)
    return [_parse_review(settings, review, user.get("gender")) for review in user["reviews"]]


def build(settings: Trustpilot, paths: Sequence[Path], omissions: Omissions, workers: int) -> pd.DataFrame:
    """Return the reviews of users with a known gender. The id 7.2 is the second review on line 7."""
    lines = read_raw_lines(paths[0], (".jsonl.tmp", ".jsonl"))
    parse = partial(_parse_user, settings)
    rows = []
    for line, reviews in parse_lines(lines, paths[0], parse, omissions, settings.max_malformed, workers):
        for number, review in enumerate(reviews, start=1):
            if isinstance(review, _Review):
                rows.append((f"{line}.{number}", review.text, review.label, review.gender))
            else:
                omissions.dropped[review] += 1
    return pd.DataFrame(rows, columns=["id", "text", "label", "attribute"])
