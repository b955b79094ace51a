"""AG News (Zhang et al. 2015), from the Hub's Parquet files or the original CSV."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from dpsize_lib.config.corpora import AgNews
from dpsize_lib.corpora.paper.raw import Omissions, parse_lines, parse_rows, read_raw_lines, require_text
from dpsize_lib.corpora.readers import is_parquet

_CLASSES = {0: "world", 1: "sports", 2: "business", 3: "sci_tech"}


class _Article(NamedTuple):
    """An article's title and description as one text, and its topic."""

    text: str
    label: str


def _parse_article(text: str, label: int) -> _Article:
    # A backslash stands for a line break or guards a dollar sign. It starts no escape: see "social\network".
    text = require_text(text).replace("\\$", "$").replace("\\", " ")
    return _Article(text, _CLASSES[label])


def _parse_csv_line(line: str) -> _Article:
    """Parse a line of the original CSV, which numbers the classes from 1."""
    try:
        [(label, title, description)] = csv.reader([line], strict=True)
    except csv.Error:
        raise ValueError from None
    return _parse_article(f"{title} {description}", int(label) - 1)


def build(settings: AgNews, paths: Sequence[Path], omissions: Omissions, workers: int) -> pd.DataFrame:
    """Return the articles, each with the number of its row or line as its id."""
    if is_parquet(paths[0]):
        articles = parse_rows(paths, ["text", "label"], _parse_article, omissions, settings.max_malformed)
    else:
        lines = read_raw_lines(paths[0], ("train.csv",))
        articles = parse_lines(lines, paths[0], _parse_csv_line, omissions, settings.max_malformed, workers)
    rows = [(str(number), article.text, article.label) for number, article in articles]
    return pd.DataFrame(rows, columns=["id", "text", "label"])
