"""Make dpsize_lib/data/word_vectors.parquet: the vectors of the bundled lists' words, as whole numbers.

Usage: python tools/build_vectors.py glove.6B.50d.txt
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

from dpsize_lib.disk.storage import vector_column, write_frame
from dpsize_lib.mechanisms.words.vector_words import BUNDLED_VECTORS_PATH
from dpsize_lib.mechanisms.words.vectors import read_vectors
from dpsize_lib.mechanisms.words.word_lists import BUNDLED_LISTS, WordLists


def main(glove_file: Path) -> None:
    """Round the listed words' vectors to 8 bits, and record the size of one step beside them."""
    vector_by_word = read_vectors(glove_file)
    listed_words = set(WordLists.load(BUNDLED_LISTS).words)
    words = [word for word in vector_by_word if word in listed_words]
    vectors = np.stack([vector_by_word[word] for word in words])
    step = float(np.abs(vectors).max() / 127)
    rounded = np.rint(vectors / step).astype(np.int8)
    table = pa.table({"word": words, "vector": vector_column(rounded)})
    write_frame(table, BUNDLED_VECTORS_PATH, {"step": step})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
