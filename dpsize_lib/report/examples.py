"""A few rewrites beside their originals, for a report whose configuration allows them."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from dpsize_lib.analysis.selection import select
from dpsize_lib.corpora.subsample import shuffled, with_texts
from dpsize_lib.disk.storage import count_rows, read_frame
from dpsize_lib.report.results import Results
from dpsize_lib.store.paths import ORIGINAL

_CHARACTERS = 400


class Stretch(NamedTuple):
    """Consecutive words of a text, which either all differ from the original or all agree with it."""

    text: str
    is_changed: bool


class Rewrite(NamedTuple):
    """One variant's rewrite of a text, and what the attacker read back from it if that was tried."""

    variant: str
    text: list[Stretch]
    read_back: list[Stretch] | None


class Example(NamedTuple):
    """The start of one original, and of each of its rewrites."""

    original: str
    rewrites: list[Rewrite]


def _shortened(text: str) -> str:
    if len(text) <= _CHARACTERS:
        return text
    return text[:_CHARACTERS] + "\N{HORIZONTAL ELLIPSIS}"


def _shown_words(text: str) -> list[str]:
    """Return the words and punctuation at the start of a text, each with the space that follows it."""
    return re.findall(r"(?:\w+|\S)\s*", _shortened(text))


def _comparable(words: list[str]) -> list[str]:
    """Return the words without their spaces and capitals, since those are no change worth marking."""
    return [word.strip().casefold() for word in words]


def mark_changes(original: str, text: str) -> list[Stretch]:
    """Cut the start of a text into the stretches that differ from the original, and those that do not."""
    words = _shown_words(text)
    matcher = SequenceMatcher(None, _comparable(_shown_words(original)), _comparable(words), autojunk=False)
    stretches = []
    for operation, _, _, start, end in matcher.get_opcodes():
        if end > start:
            stretches.append(Stretch("".join(words[start:end]), is_changed=operation != "equal"))
    return stretches


def _sample_texts(files: Mapping[str, Path], count: int, among: pd.Index | None) -> pd.DataFrame:
    """Return so many random rows by id, with a column for each file. `among` limits the ids."""
    originals = read_frame(files[ORIGINAL], ["id", "text"])
    order = shuffled(len(originals), 0)
    if among is not None:
        is_allowed = originals["id"].isin(among).to_numpy()
        order = order[is_allowed[order]]
    chosen = order[:count]
    texts = {}
    for variant, path in files.items():
        texts[variant] = with_texts(originals, read_frame(path), path)["text"].iloc[chosen]
    return pd.DataFrame(texts).set_index(originals["id"].iloc[chosen])


def _read_guesses(results: Results, dataset: str, variant: str) -> pd.Series:
    """Return, by id, what the attacker read back from the largest sample of a variant's rewrites."""
    paths = map(Path, results.study.attack_files(dataset, variant, "", ["reconstruction"]))
    largest = max((path for path in paths if path.exists()), key=count_rows)
    return read_frame(largest, ["id", "guess"]).set_index("id")["guess"]


def dataset_examples(results: Results, dataset: str, count: int) -> Iterator[Example]:
    """Yield so many examples from a dataset. If any texts were read back, they are among those."""
    measures = results.measures[results.measures["dataset"] == dataset]
    files = {
        variant: Path(results.study.texts_file(dataset, variant)) for variant in measures["variant"].unique()
    }
    attacked = select(measures, "words_recovered")["variant"].unique()
    guesses = {variant: _read_guesses(results, dataset, variant) for variant in attacked}
    among = guesses[attacked[0]].index if guesses else None
    for text_id, texts in _sample_texts(files, count, among).iterrows():
        original = texts[ORIGINAL]
        rewrites = []
        for variant, text in texts.drop(ORIGINAL).items():
            guess = guesses[variant].get(text_id) if variant in guesses else None
            read_back = None if guess is None else mark_changes(original, guess)
            rewrites.append(Rewrite(variant, mark_changes(original, text), read_back))
        yield Example(_shortened(original), rewrites)


class SyntheticExamples(NamedTuple):
    """The first few rows of one synthetic file."""

    dataset: str
    variant: str
    labels_and_texts: list[tuple[str, str]]


def synthetic_examples(results: Results) -> list[SyntheticExamples]:
    """Return some rows of each synthesizer's largest size, if the report may show texts."""
    study = results.study
    examples = []
    for dataset, variant in results.synthetic[["dataset", "variant"]].drop_duplicates().to_numpy():
        size = results.largest_size(dataset, variant)
        path = Path(study.file("synthetic", dataset=dataset, variant=variant, size=size))
        rows = read_frame(path).head(study.config.report.examples)
        if len(rows):
            pairs = [(row.label, _shortened(row.text)) for row in rows.itertuples()]
            examples.append(SyntheticExamples(dataset, variant, pairs))
    return examples
