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

from dpsize_lib.attacks.attack import Case
from dpsize_lib.attacks.linkage import METHODS, Linkage
from dpsize_lib.attacks.reconstruction import Reconstruction
from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.disk.storage import vector_column, write_frame
from dpsize_lib.mechanisms import mechanism_for_job
from dpsize_lib.mechanisms.words.sequences import Vocabulary
from dpsize_lib.mechanisms.words.word_lists import BUNDLED_LISTS, WordLists
from dpsize_lib.runtime.hardware import peak_megabytes
from dpsize_lib.stages.privatize import privatize


def distinct(texts: list[str], count: int) -> list[str]:
    rng = np.random.default_rng(0)
    texts = [texts[row] for row in rng.permutation(np.unique(first_copies(texts)))]
    for one, other in rng.integers(len(texts), size=(max(0, count - len(texts)), 2)):
        texts.append(f"{texts[one][: len(texts[one]) // 2]} {texts[other][len(texts[other]) // 2 :]}")
    return texts[:count]


def case_for(texts: list[str], budget: float, folder: Path) -> Case:
    """The embeddings are random, so they cost their time and link nothing."""
    variant = {"mechanism": {"type": "diffractor"}, "budget": budget}
    mechanism, ids = mechanism_for_job(variant, "cpu"), pd.Series(range(len(texts))).astype(str)
    rewrite, *fresh = (pd.Series(privatize(mechanism, texts, np.random.SeedSequence(n))) for n in range(9))
    files = {name: folder / name for name in ("replay", "embeddings", "original embeddings")}
    write_frame(
        pd.DataFrame({"id": ids} | {f"text_{n}": one for n, one in enumerate(fresh)}), files["replay"], {}
    )
    for seed, name in enumerate(("embeddings", "original embeddings")):
        vectors = np.random.default_rng(seed).standard_normal((len(texts), 384), np.float32)
        write_frame(pa.table({"id": ids, "vector": vector_column(vectors)}), files[name], {})
    part = np.where(ids.index < 2000, "validation", "train")
    return Case(
        pd.DataFrame({"id": ids, "original": texts, "rewrite": rewrite, "part": part}), variant, files
    )


def linkage(case: Case) -> dict[str, float]:
    start = time.process_time()
    rows = Linkage().run(case).rows
    cost = {"seconds on one core": time.process_time() - start, "peak MB": peak_megabytes()}
    rows = rows.nsmallest(Linkage().queries, "draw")
    pool = len(np.unique(first_copies(case.rows["original"])))
    first = {name: (rows[f"beaten_at {name}"] == pool) / (1 + rows[f"ties {name}"]) for name in METHODS}
    return {name: 100 * credit.mean() for name, credit in first.items()} | cost


def in_place(case: Case) -> dict[str, float]:
    """The share of the listed words, stop words included, that each guess has in the right place."""
    attack, vocabulary = Reconstruction(), Vocabulary()
    guesses = attack.guesses(
        case.scored["rewrite"].tolist(),
        case.own_texts(attack.pairs),
        case.public_texts(),
        case.mechanism,
        vocabulary,
    )
    truth = vocabulary.encode(case.scored["original"].tolist())
    alike = np.flatnonzero(truth.lengths == guesses["rewrite"].lengths)
    wanted = truth.take(alike).numbers
    listed = pd.Series(vocabulary.tokens).isin(WordLists.load(BUNDLED_LISTS).words).to_numpy()[wanted]
    return {
        name: 100 * (guesses[name].take(alike).numbers == wanted)[listed].mean()
        for name in ("rewrite", "distribution", "learned channel")
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--column", default="text")
    parser.add_argument("--pool", type=int, default=10_000)
    parser.add_argument("--budgets", nargs="+", type=float, default=[0.5, 1, 3])
    args = parser.parse_args()
    corpus = pd.read_parquet(args.corpus) if args.corpus else pd.read_csv(FileDataset(bundled="sotu").file)
    texts = distinct(corpus[args.column].tolist(), args.pool)
    for budget in args.budgets:
        with tempfile.TemporaryDirectory() as folder:
            case = case_for(texts, budget, Path(folder))
            for name, work in ("Linked", linkage), ("Listed words in place", in_place):
                found = ", ".join(f"{key} {value:.1f}" for key, value in work(case).items())
                print(f"Epsilon {budget:g}. {name}: {found}", flush=True)
