"""A few rewrites beside their originals, for a report whose configuration allows them."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from dpsize_lib.corpora.subsample import shuffled, with_texts
from dpsize_lib.disk.storage import read_frame
from dpsize_lib.formats.table import Table

_CHARACTERS = 400


def example_table(name: str, files: Mapping[str, Path], count: int) -> Table:
    """`files` has the dataset first, then its variants."""
    originals = read_frame(files["original"], ["id", "text"])
    chosen = shuffled(len(originals), 0)[:count]
    texts = {
        variant: with_texts(originals, read_frame(path), path)["text"].iloc[chosen].tolist()
        for variant, path in files.items()
    }
    rows = [
        [variant, some[number][:_CHARACTERS] + "\N{HORIZONTAL ELLIPSIS}" * (len(some[number]) > _CHARACTERS)]
        for number in range(len(chosen))
        for variant, some in texts.items()
    ]
    return Table(f"Examples from {name}", pd.DataFrame(rows), ["Variant", "Text"], rows, text_columns=2)
