"""Warnings about text that a study lost on the way. They count words, and never name one."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from dpsize_lib.analysis.selection import at_largest_size
from dpsize_lib.corpora.near_copies import near_copy_warning
from dpsize_lib.corpora.subsample import shuffled, with_texts
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.mechanisms.text.foresight import common_words
from dpsize_lib.mechanisms.text.tokens import tokenize_all
from dpsize_lib.report.results import Results
from dpsize_lib.stages.sample import rows_of_split
from dpsize_lib.store.paths import ORIGINAL

_SAMPLED_TEXTS = 10_000
_SHORT_SHARE = 0.5
"""Rewrites with less than this share of their originals' words get a warning."""
_ADVICE = {
    "embedding": f"It reads up to {READ_CHARACTERS:,} characters if 'neighbors.long_texts' is 'split'.",
    "classifier": (
        "As an attacker it may be too weak. A transformer reads whole texts with 'long_texts: split'."
    ),
}
"""What to do about cut texts, by the first word of the stage that cut them."""


def _cut_warnings(name: str, counts: pd.DataFrame) -> Iterator[str]:
    """Yield the most texts that each stage cut. Those that rewriting cut are among the scores' cautions."""
    cut = counts[(counts["dataset"] == name) & (counts["texts_cut"] > 0) & (counts["stage"] != "rewriting")]
    for row in cut.sort_values("texts_cut", ascending=False).drop_duplicates("stage").itertuples():
        warning = f"{name}: {row.stage} read only the start of {row.texts_cut:,.0f} of {row.texts:,} texts."
        advice = _ADVICE.get(row.stage.split()[0], "")
        yield f"{warning} {advice}".strip()


def _count_words(texts: pd.Series) -> int:
    return sum(len(text.split()) for text in texts)


def _rewriting_warnings(results: Results, name: str, frame: pd.DataFrame) -> Iterator[str]:
    """Warn of rewrites that are much shorter, and of common words that a word-level mechanism erases."""
    sampled = shuffled(len(frame), 0)[:_SAMPLED_TEXTS]
    originals = frame["text"].iloc[sampled]
    original_words = _count_words(originals)
    vocabularies: dict[str, list[set[str]]] = {}
    for variant in results.measures.loc[results.measures["dataset"] == name, "variant"].unique():
        if variant == ORIGINAL or results.study.variants[variant].settings.control:
            continue
        path = Path(results.study.texts_file(name, variant))
        rewrites = with_texts(frame, read_frame(path), path)["text"].iloc[sampled]
        rewritten_words = _count_words(rewrites)
        if rewritten_words < _SHORT_SHARE * original_words:
            share = rewritten_words / original_words
            yield f"{name}, {variant}: the rewrites are only {share:.0%} as long as their originals."
        if read_record(path)["guarantee"]["notion"] == "metric":
            mechanism = results.study.variants[variant].mechanism
            tokens = tokenize_all(rewrites.tolist())[0]
            vocabularies.setdefault(mechanism, []).append(set(tokens))
    if not vocabularies:
        return
    common = common_words(originals.tolist())
    for mechanism, by_budget in vocabularies.items():
        if count := min(len(common.keys() - vocabulary) for vocabulary in by_budget):
            yield (
                f"{name}, {mechanism}: {count:,} of the words that stand in 1% of the texts or more are in "
                "no rewrite. 'dpsize check' names them, and 'extra_words' adds public terms."
            )


def loss_warnings(results: Results, name: str) -> Iterator[str]:
    """Yield a dataset's warnings about cut texts, lost words, and near copies in its largest sample."""
    study = results.study
    frame = read_frame(Path(study.dataset_file(name)))
    counts = results.table("truncation")
    if counts is not None:
        yield from _cut_warnings(name, counts)
    yield from _rewriting_warnings(results, name, frame)

    measures = pd.concat([results.measures_of(name, variant) for variant in results.variants_of(name)])
    largest_size = at_largest_size(measures)["split"].iloc[0]
    sample = rows_of_split(frame, Path(study.split_file(name, largest_size)))
    warning = near_copy_warning(sample)
    if warning:
        yield f"{name}: {warning}"
