"""Warnings about text that a study lost on the way. They count words, and never name one."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from dpsize_lib.corpora.near_copies import near_copy_warning
from dpsize_lib.corpora.subsample import shuffled, subsample, with_texts
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.mechanisms.text.foresight import common_words
from dpsize_lib.mechanisms.text.tokens import tokenize_all
from dpsize_lib.report.results import Results
from dpsize_lib.store.paths import ORIGINAL

_SAMPLED, _SHORT = 10_000, 0.5
_ADVICE = {
    "embedding": f"It reads up to {READ_CHARACTERS:,} characters if 'neighbors.long_texts' is 'split'.",
    "classifier": (
        "As an attacker it may be too weak. A transformer reads whole texts with 'long_texts: split'."
    ),
}


def _cuts(name: str, counts: pd.DataFrame) -> Iterator[str]:
    cut = counts[(counts["dataset"] == name) & (counts["texts_cut"] > 0) & (counts["stage"] != "rewriting")]
    for row in cut.sort_values("texts_cut", ascending=False).drop_duplicates("stage").itertuples():
        said = f"{name}: {row.stage} read only the start of {row.texts_cut:,.0f} of {row.texts:,} texts."
        yield f"{said} {_ADVICE.get(row.stage.split()[0], '')}".strip()


def _words(texts: pd.Series) -> int:
    return sum(len(text.split()) for text in texts)


def _rewriting(results: Results, name: str, frame: pd.DataFrame) -> Iterator[str]:
    chosen = shuffled(len(frame), 0)[:_SAMPLED]
    originals, erased = frame["text"].iloc[chosen], dict[str, int]()
    common, total = common_words(originals.tolist()), _words(originals)
    for variant in results.measures.loc[results.measures["dataset"] == name, "variant"].unique():
        if variant == ORIGINAL or (known := results.study.variants[variant]).settings.control:
            continue
        path = Path(results.study.texts_file(name, variant))
        rewrites = with_texts(frame, read_frame(path), path)["text"].iloc[chosen]
        if (kept := _words(rewrites)) < _SHORT * total:
            yield f"{name}, {variant}: the rewrites are only {kept / total:.0%} as long as their originals."
        if read_record(path)["guarantee"]["notion"] == "metric":
            lost = len(common.keys() - set(tokenize_all(rewrites.tolist())[0]))
            erased[known.mechanism] = min(lost, erased.get(known.mechanism, lost))
    for mechanism, count in erased.items():
        if count:
            yield (
                f"{name}, {mechanism}: {count:,} of the words that stand in 1% of the texts or more are in "
                "no rewrite. 'dpsize check' names them, and 'extra_words' adds public terms."
            )


def loss_warnings(results: Results, name: str) -> Iterator[str]:
    study, measures = results.study, results.measures
    frame = read_frame(Path(study.dataset_file(name)))
    if (counts := results.table("truncation")) is not None:
        yield from _cuts(name, counts)
    yield from _rewriting(results, name, frame)
    size = measures.loc[measures.loc[measures["dataset"] == name, "rows"].idxmax(), "split"]
    if near := near_copy_warning(
        subsample(frame, size, study.validation(name), study.config.sample_seed, name)
    ):
        yield f"{name}: {near}"
