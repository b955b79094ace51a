"""MNLI (Williams et al. 2018), from Parquet files or GLUE's TSV. The premise is the text to rewrite."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from dpsize_lib.config.corpora import Mnli
from dpsize_lib.corpora.paper.raw import Tally, parsed_lines, parsed_rows, raw_lines, text_of
from dpsize_lib.corpora.readers import find_column, is_parquet

_NAMES = ("entailment", "neutral", "contradiction")
_CLASSES: dict[int | str, str | None] = {-1: None, "-": None}
_CLASSES |= {key: name for code, name in enumerate(_NAMES) for key in (code, name)}

Pair = tuple[str, str, str | None]


def _pair(premise: str, hypothesis: str, label: int | str) -> Pair:
    return text_of(premise), text_of(hypothesis), _CLASSES[label]


def _tsv_line(places: Sequence[int], width: int, line: str) -> Pair:
    fields = line.split("\t")  # the file is unquoted, and its sentences hold bare quotes
    if len(fields) != width:
        raise ValueError
    return _pair(*(fields[place] for place in places))


def _from_tsv(path: Path, tally: Tally, limit: float, workers: int) -> Iterator[tuple[int, Pair]]:
    lines = raw_lines(path, ("train.tsv",))
    header = next(lines, (0, b""))[1].decode("utf-8-sig", errors="replace").rstrip("\r\n").split("\t")
    places = [find_column(header, name, path) for name in ("sentence1", "sentence2", "gold_label")]
    return parsed_lines(lines, path, partial(_tsv_line, places, len(header)), tally, limit, workers)


def build(settings: Mnli, paths: Sequence[Path], tally: Tally, workers: int) -> pd.DataFrame:
    if is_parquet(paths[0]):
        records = parsed_rows(paths, ["premise", "hypothesis", "label"], _pair, tally, settings.max_malformed)
    else:
        records = _from_tsv(paths[0], tally, settings.max_malformed, workers)
    frame = pd.DataFrame(
        [(str(number), *pair) for number, pair in records], columns=["id", "text", "text_pair", "label"]
    )
    tally.dropped["unlabelled"] = int(frame["label"].isna().sum())
    return frame.dropna()
