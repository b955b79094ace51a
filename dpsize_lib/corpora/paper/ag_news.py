"""AG News (Zhang et al. 2015), from the Hub's Parquet files or the original CSV."""

import csv
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dpsize_lib.config.corpora import AgNews
from dpsize_lib.corpora.paper.raw import Tally, parsed_lines, parsed_rows, raw_lines, text_of
from dpsize_lib.corpora.readers import is_parquet

_CLASSES = dict(enumerate(("world", "sports", "business", "sci_tech")))


def _article(text: str, label: int) -> tuple[str, str]:
    # A backslash stands for a line break or guards a dollar sign. It starts no escape: see "social\network".
    return text_of(text).replace("\\$", "$").replace("\\", " "), _CLASSES[label]


def _csv_line(line: str) -> tuple[str, str]:
    try:
        [(label, title, description)] = csv.reader([line], strict=True)
    except csv.Error:
        raise ValueError from None
    return _article(f"{title} {description}", int(label) - 1)


def build(settings: AgNews, paths: Sequence[Path], tally: Tally, workers: int) -> pd.DataFrame:
    if is_parquet(paths[0]):
        records = parsed_rows(paths, ["text", "label"], _article, tally, settings.max_malformed)
    else:
        lines = raw_lines(paths[0], ("train.csv",))
        records = parsed_lines(lines, paths[0], _csv_line, tally, settings.max_malformed, workers)
    return pd.DataFrame([(str(number), *row) for number, row in records], columns=["id", "text", "label"])
