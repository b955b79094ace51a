"""Building one of the paper's corpora. Each has a module of its name with a `build` function."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import pandas as pd

from dpsize_lib.config.corpora import CorpusDataset
from dpsize_lib.corpora.paper.raw import Tally


def build_corpus(
    settings: CorpusDataset, paths: Sequence[Path], workers: int = 1
) -> tuple[pd.DataFrame, Tally]:
    tally = Tally()
    builder = import_module(f"dpsize_lib.corpora.{settings.corpus}")
    return builder.build(settings, paths, tally, workers), tally
