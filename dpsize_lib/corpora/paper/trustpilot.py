"""Trustpilot's US reviews (Hovy et al. 2015): one user per line, written as a Python literal."""

import ast
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from dpsize_lib.config.corpora import Trustpilot
from dpsize_lib.corpora.paper.raw import Tally, parsed_lines, raw_lines, text_of

Review = tuple[str, str, str] | str
"""Text, label and gender; or the reason why the review is left out."""


def _review(settings: Trustpilot, review: dict, gender: object) -> Review:
    if gender not in ("F", "M"):
        return "gender_unknown"
    if review.get("rating") in (None, ""):
        return "no_rating"
    if not (label := settings.sentiment(float(review["rating"]))):
        return "stars_in_neither_class"
    parts = review.get("text") or []
    text = " ".join(map(text_of, [parts] if isinstance(parts, str) else parts))
    return (text, label, str(gender)) if text.strip() else "no_text"


def _user(settings: Trustpilot, line: str) -> list[Review]:
    with warnings.catch_warnings(action="ignore"):  # about odd escapes in a review
        user = ast.literal_eval(line)
    return [_review(settings, review, user.get("gender")) for review in user["reviews"]]


def build(settings: Trustpilot, paths: Sequence[Path], tally: Tally, workers: int) -> pd.DataFrame:
    lines = raw_lines(paths[0], (".jsonl.tmp", ".jsonl"))
    users = parsed_lines(lines, paths[0], partial(_user, settings), tally, settings.max_malformed, workers)
    rows = []
    for line, reviews in users:
        for number, review in enumerate(reviews, start=1):
            if isinstance(review, str):
                tally.dropped[review] += 1
            else:
                rows.append((f"{line}.{number}", *review))
    return pd.DataFrame(rows, columns=["id", "text", "label", "attribute"])
