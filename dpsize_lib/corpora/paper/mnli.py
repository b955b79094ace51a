"""MNLI (Williams et al. 2018), from Parquet files or GLUE's TSV. The premise is the text to rewrite."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from dpsize_lib.config.corpora import Mnli
from dpsize_lib.corpora.paper.raw import Omissions, parse_lines, parse_rows, read_raw_lines, require_text
from dpsize_lib.corpora.readers import is_parquet
from dpsize_lib.formats.header import find_column

# Parquet files number the classes, and the TSV names them.
_CLASSES: dict[int | str, str | None] = {
    -1: None,
    0: "entailment",
    1: "neutral",
    2: "contradiction",
    "-": None,
    "entailment": "entailment",
    "neutral": "neutral",
    "contradiction": "contradiction",
}


class _Pair(NamedTuple):
    """Two sentences and their relation, which is None if the pair is unlabelled."""

    premise: str
    hypothesis: str
    label: str | None


def _parse_pair(premise: str, hypothesis: str, label: int | str) -> _Pair:
    return _Pair(require_text(premise), require_text(hypothesis), _CLASSES[label])


def _parse_tsv_line(places: Sequence[int], width: int, line: str) -> _Pair:
    """Parse a line of `width` fields, whose premise, hypothesis and label stand at `places`."""
    fields = line.split("\t")  # the file is unquoted, and its sentences hold bare quotes
    if len(fields) != width:
        raise ValueError
    premise, hypothesis, label = (fields[place] for place in places)
    return _parse_pair(premise, hypothesis, label)


def _read_tsv(
    path: Path, omissions: Omissions, max_share: float, workers: int
) -> Iterator[tuple[int, _Pair]]:
    lines = read_raw_lines(path, ("train.tsv",))
    _, first_line = next(lines, (0, b""))
    header = first_line.decode("utf-8-sig", errors="replace").rstrip("\r\n").split("\t")
    places = [find_column(header, name, path) for name in ("sentence1", "sentence2", "gold_label")]
    parse = partial(_parse_tsv_line, places, len(header))
    return parse_lines(lines, path, parse, omissions, max_share, workers)


def build(settings: Mnli, paths: Sequence[Path], omissions: Omissions, workers: int) -> pd.DataFrame:
    """Return the labelled pairs, each with the number of its row or line as its id."""
    if is_parquet(paths[0]):
        columns = ["premise", "hypothesis", "label"]
        pairs = parse_rows(paths, columns, _parse_pair, omissions, settings.max_malformed)
    else:
        pairs = _read_tsv(paths[0], omissions, settings.max_malformed, workers)
    rows = [(str(number), pair.premise, pair.hypothesis, pair.label) for number, pair in pairs]
    frame = pd.DataFrame(rows, columns=["id", "text", "text_pair", "label"])
    omissions.dropped["unlabelled"] = int(frame["label"].isna().sum())
    return frame.dropna()
