"""The strength and cost of linkage and reconstruction against 1-Diffractor.

Usage: python benchmarks/attacks.py [--corpus FILE.parquet --column NAME] [--pool ROWS] [--budgets 0.5 1 3]

A pool larger than the corpus's distinct texts is filled up with texts spliced from halves of two others.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from sample_texts import speeches

from dpsize_lib.attacks.attack import Case
from dpsize_lib.attacks.linkage import METHODS, Linkage
from dpsize_lib.attacks.reconstruction import Reconstruction
from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.disk.storage import vector_column, write_frame
from dpsize_lib.mechanisms import mechanism_for_job
from dpsize_lib.mechanisms.text.sequences import Vocabulary
from dpsize_lib.mechanisms.words.word_lists import BUNDLED_LISTS, WordLists
from dpsize_lib.runtime.hardware import peak_megabytes
from dpsize_lib.stages.privatize import privatize

REPLAYS = 8
SCORED_ROWS = 2000
EMBEDDING_WIDTH = 384


def distinct_texts(corpus: list[str], count: int) -> list[str]:
    """Return `count` of the corpus's distinct texts in a random order, filled up with spliced ones."""
    rng = np.random.default_rng(0)
    texts = [corpus[row] for row in rng.permutation(np.unique(first_copies(corpus)))]
    missing = max(0, count - len(texts))
    for first_row, second_row in rng.integers(len(texts), size=(missing, 2)):
        first = texts[first_row]
        second = texts[second_row]
        texts.append(f"{first[: len(first) // 2]} {second[len(second) // 2 :]}")
    return texts[:count]


def build_case(texts: list[str], budget: float, folder: Path) -> Case:
    """Rewrite the texts, and write to `folder` the replays and embeddings that an attack reads.

    The embeddings are random, so they cost their time and link nothing.
    """
    variant = {"mechanism": {"type": "diffractor"}, "budget": budget}
    mechanism = mechanism_for_job(variant, "cpu")
    ids = pd.Series(range(len(texts))).astype(str)
    files = {name: folder / name for name in ("replay", "embeddings", "original embeddings")}

    def rewrite(seed: int) -> pd.Series:
        return pd.Series(privatize(mechanism, texts, np.random.SeedSequence(seed)))

    parts = np.where(ids.index < SCORED_ROWS, "validation", "train")
    rows = pd.DataFrame({"id": ids, "original": texts, "rewrite": rewrite(0), "part": parts})
    replays = pd.DataFrame({"id": ids})
    for number in range(REPLAYS):
        replays[f"text_{number}"] = rewrite(number + 1)
    write_frame(replays, files["replay"], {})
    for seed, name in enumerate(("embeddings", "original embeddings")):
        vectors = np.random.default_rng(seed).standard_normal((len(texts), EMBEDDING_WIDTH), np.float32)
        write_frame(pa.table({"id": ids, "vector": vector_column(vectors)}), files[name], {})
    return Case(rows, variant, files)


def measure_linkage(case: Case) -> dict[str, float]:
    """Return the percentage of originals that each method ranks first, and what the attack cost."""
    attack = Linkage()
    start = time.process_time()
    rows = attack.run(case).rows
    cost = {"seconds on one core": time.process_time() - start, "peak MB": peak_megabytes()}
    queries = rows.nsmallest(attack.queries, "draw")
    pool_size = len(np.unique(first_copies(case.rows["original"])))
    percentages = {}
    for method in METHODS:
        is_unbeaten = queries[f"beaten_at {method}"] == pool_size
        credit = is_unbeaten / (1 + queries[f"ties {method}"])
        percentages[method] = 100 * credit.mean()
    return percentages | cost


def measure_reconstruction(case: Case) -> dict[str, float]:
    """Return the percentage of listed words, stop words included, that each guess has in the right place."""
    attack = Reconstruction()
    vocabulary = Vocabulary()
    guesses = attack.guesses(
        case.scored["rewrite"].tolist(),
        case.own_texts(attack.pairs),
        case.public_texts(),
        case.mechanism,
        vocabulary,
    )
    originals = vocabulary.encode(case.scored["original"].tolist())
    aligned_rows = np.flatnonzero(originals.lengths == guesses["rewrite"].lengths)
    true_words = originals.take(aligned_rows).numbers
    listed_words = WordLists.load(BUNDLED_LISTS).words
    is_listed = pd.Series(vocabulary.tokens).isin(listed_words).to_numpy()[true_words]
    percentages = {}
    for name in ("rewrite", "distribution", "learned channel"):
        is_right = guesses[name].take(aligned_rows).numbers == true_words
        percentages[name] = 100 * is_right[is_listed].mean()
    return percentages


def print_figures(title: str, figures: dict[str, float]) -> None:
    listing = ", ".join(f"{name} {value:.1f}" for name, value in figures.items())
    print(f"{title}: {listing}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--column", default="text")
    parser.add_argument("--pool", type=int, default=10_000)
    parser.add_argument("--budgets", nargs="+", type=float, default=[0.5, 1, 3])
    args = parser.parse_args()
    corpus = pd.read_parquet(args.corpus) if args.corpus else speeches()
    texts = distinct_texts(corpus[args.column].tolist(), args.pool)
    for budget in args.budgets:
        with tempfile.TemporaryDirectory() as folder:
            case = build_case(texts, budget, Path(folder))
            print_figures(f"Epsilon {budget:g}. Linked", measure_linkage(case))
            print_figures(f"Epsilon {budget:g}. Listed words in place", measure_reconstruction(case))


if __name__ == "__main__":
    main()
