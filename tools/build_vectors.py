"""Makes dpsize_lib/data/word_vectors.parquet: the vectors of the bundled lists' words, as whole numbers.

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

source, listed = read_vectors(Path(sys.argv[1])), set(WordLists.load(BUNDLED_LISTS).words)
words = [word for word in source if word in listed]
vectors = np.stack([source[word] for word in words])
step = float(np.abs(vectors).max() / 127)
table = pa.table({"word": words, "vector": vector_column(np.rint(vectors / step).astype(np.int8))})
write_frame(table, BUNDLED_VECTORS_PATH, {"step": step})
