"""Building one of the paper's corpora. Each has a module of its name with a `build` function."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import pandas as pd

from dpsize_lib.config.corpora import CorpusDataset
from dpsize_lib.corpora.paper.raw import Omissions


def build_corpus(
    settings: CorpusDataset, paths: Sequence[Path], workers: int = 1
) -> tuple[pd.DataFrame, Omissions]:
    """Return a corpus's rows, and an account of the raw records that are not among them."""
    omissions = Omissions()
    builder = import_module(f"{__package__}.{settings.corpus}")
    frame = builder.build(settings, paths, omissions, workers)
    return frame, omissions
