"""What would make a study's results mislead, found before anything long runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from dpsize_lib.classifiers import create_classifier
from dpsize_lib.config import number_label
from dpsize_lib.config.datasets import FileDataset, SubsetDataset
from dpsize_lib.config.plugins import Plugin
from dpsize_lib.corpora.checks.doubts import (
    LANGUAGE_TEXTS,
    attribute_doubts,
    check_language,
    left_out_unasked,
    mended_rows,
)
from dpsize_lib.corpora.checks.telling import GIVEAWAY, telling_value
from dpsize_lib.corpora.datasets import from_dataset, from_file
from dpsize_lib.corpora.download import downloaded_files
from dpsize_lib.corpora.duplicates import count_duplicate_rows, crossing
from dpsize_lib.corpora.near_copies import near_copy_warning
from dpsize_lib.corpora.persons import person_numbers
from dpsize_lib.corpora.subsample import shuffled, subsample
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.inspection.forecast import forecast_fit, forecast_people
from dpsize_lib.jobs.preflight import Preflight, check_model
from dpsize_lib.jobs.rewriting import mechanism_needs
from dpsize_lib.limits import READ_CHARACTERS, check_classes, require_two_classes
from dpsize_lib.mechanisms import Mechanism, create_mechanism, mechanism_for_job
from dpsize_lib.mechanisms.external.rewritten import Rewritten
from dpsize_lib.mechanisms.external.synthetic_file import SyntheticFile
from dpsize_lib.mechanisms.models.truncation import Truncation, must_read_whole
from dpsize_lib.mechanisms.settings import Budgeted
from dpsize_lib.mechanisms.text.foresight import masked_words
from dpsize_lib.mechanisms.text_vectors import TextVectors
from dpsize_lib.mechanisms.words.walks import build_lists_from_vectors
from dpsize_lib.stages.privatize import privatize
from dpsize_lib.stages.synthesize import private_rows
from dpsize_lib.study.layout import Study
from dpsize_lib.study.variants import Variant
from dpsize_lib.verdict.limits import MOST_EPSILON
from dpsize_lib.verdict.wording import NAME_THE_PERSONS, format_budget, quote_names

_FEW_ROWS = 5
"""A class with fewer training rows is too rare."""
_SAMPLED_TEXTS = 10_000
"""So many texts show what a mechanism would cut off or erase."""
_WORDS_SHOWN = 15


@dataclass(frozen=True)
class Finding:
    """The outcome of one check, which is either a warning or a sign that all is well."""

    warning: bool
    text: str
    """It quotes no text, label or attribute. It may name words that many texts have."""


class _DatasetRows(NamedTuple):
    """A dataset's rows, and how many rows of its source were left out for each reason."""

    frame: pd.DataFrame
    dropped: dict[str, int]


def _ok(text: str) -> Finding:
    return Finding(warning=False, text=text)


def _warning(text: str) -> Finding:
    return Finding(warning=True, text=text)


def _sample_texts(texts: pd.Series, count: int) -> list[str]:
    """Return at most `count` random texts, the same ones at each call."""
    return texts.iloc[shuffled(len(texts), 0)[:count]].tolist()


def _count_rows(rows: _DatasetRows) -> Finding:
    """Say how many rows the dataset has, and why others were left out."""
    reasons = []
    for reason, count in rows.dropped.items():
        if count:
            reasons.append(f"{count:,} {reason.replace('_', ' ')}")
    if not reasons:
        return _ok(f"{len(rows.frame):,} rows.")
    return _ok(f"{len(rows.frame):,} rows; left out: {', '.join(reasons)}.")


def _check_duplicates(frame: pd.DataFrame, largest_sample: pd.DataFrame) -> Finding:
    """Warn if copies of one text stand in both training and validation."""
    copies = count_duplicate_rows(frame["text"])
    if not copies:
        return _ok("No text is repeated.")
    repeated = f"Rows that repeat an earlier text, ignoring case and punctuation: {copies:,}"
    leaked = crossing(largest_sample)
    if not leaked:
        return _ok(f"{repeated}. No exact copy crosses training and validation.")
    validation_rows = (largest_sample["part"] == "validation").sum()
    advice = "The given split is kept." if "held_out" in frame else "Set 'validation.duplicates: together'."
    return _warning(
        f"{repeated}. Some duplicates cross the split: {leaked:,} of {validation_rows:,} validation texts "
        f"also stand in training, which inflates the scores. {advice}"
    )


def _check_near_copies(largest_sample: pd.DataFrame) -> Finding:
    """Warn if nearly equal texts stand in both training and validation."""
    warning = near_copy_warning(largest_sample)
    if warning:
        return _warning(warning)
    return _ok("No near-copy crosses training and validation.")


def _check_rare_classes(
    frame: pd.DataFrame, smallest_sample: pd.DataFrame, size: float, column: str
) -> Finding:
    """Warn if a class has too few training rows, or no validation row, at the smallest size."""
    classes = frame[column].unique()

    def rows_per_class(part: str) -> pd.Series:
        values = smallest_sample.loc[smallest_sample["part"] == part, column]
        return values.value_counts().reindex(classes, fill_value=0)

    in_training = rows_per_class("train")
    in_validation = rows_per_class("validation")
    where = f"at the smallest size, {number_label(size)}"
    if in_training.min() >= _FEW_ROWS and in_validation.min() > 0:
        return _ok(f"Every {column} class has {in_training.min():,} training rows or more {where}.")
    advice = "keep fewer with 'top_attributes'" if column == "attribute" else "merge them with 'label_map'"
    return _warning(
        f"Some of the {len(classes):,} {column} classes are too rare {where}: "
        f"{(in_training < _FEW_ROWS).sum():,} have fewer than {_FEW_ROWS} training rows, and "
        f"{(in_validation == 0).sum():,} have no validation row. Raise 'sizes', or {advice}."
    )


def _check_giveaway(largest_sample: pd.DataFrame) -> Finding:
    """Warn if the label gives the attribute away, over all rows or within one class.

    The first is measured by an attacker who sees the label alone, on rows that it has not trained on.
    """
    training = largest_sample[largest_sample["part"] == "train"]
    validation = largest_sample[largest_sample["part"] == "validation"]
    pairs_by_frequency = training[["label", "attribute"]].value_counts().reset_index()
    likeliest_attribute = pairs_by_frequency.drop_duplicates("label").set_index("label")["attribute"]
    accuracy = (validation["label"].map(likeliest_attribute) == validation["attribute"]).mean()
    guess = validation["attribute"].value_counts(normalize=True).max()
    figures = f"it names {accuracy:.1%} of the validation rows, and a guess {guess:.1%}"
    if accuracy - guess <= GIVEAWAY * (1 - guess):
        telling_class = telling_value(largest_sample["label"], largest_sample["attribute"])
        if not telling_class:
            return _ok(f"The label says little about the attribute: {figures}.")
        figures = str(telling_class)
    return _warning(
        f"The label gives the attribute away: {figures}. No rewrite can keep the one and hide the other, and "
        "no guarantee covers labels."
    )


def _count_persons(frame: pd.DataFrame, person_column: str | None) -> Finding:
    """Say how many rows one person has, and what budget that leaves for each."""
    rows_per_person = person_numbers(frame, person_column).value_counts()
    most_rows = rows_per_person.max()
    if most_rows == 1:
        return _ok("Each row counts as another person's.")
    budget = format_budget(MOST_EPSILON / most_rows)
    return _ok(
        f"{len(rows_per_person):,} persons have up to {most_rows:,} rows each, so a release needs an epsilon "
        f"per text of at most {budget}, or a synthesizer. The keys 'person' and 'rows_per_author' change "
        "that."
    )


def _check_language(texts: pd.Series) -> Finding:
    """Warn if too few of the texts are English."""
    is_warning, sentence = check_language(_sample_texts(texts, LANGUAGE_TEXTS))
    return Finding(is_warning, sentence)


def _check_lengths(texts: pd.Series) -> Iterator[Finding]:
    """Warn of empty texts, and of texts that no model reads to their end."""
    empty = int((texts.str.strip() == "").sum())
    if empty:
        yield _warning(f"{empty:,} texts are empty. They stay in the data.")
    too_long = int((texts.str.len() > READ_CHARACTERS).sum())
    if too_long:
        yield _warning(
            f"{too_long:,} texts exceed {READ_CHARACTERS:,} characters, which is all that models read."
        )


def _is_repeatable(mechanism: Mechanism, texts: list[str]) -> bool:
    """Tell whether the mechanism writes the same rewrites twice from the same seed."""
    first = privatize(mechanism, texts, np.random.SeedSequence(0))
    second = privatize(mechanism, texts, np.random.SeedSequence(0))
    return first == second


def _check_truncation(name: str, mechanism: Mechanism, texts: list[str]) -> Iterator[Finding]:
    """Warn if the mechanism would cut texts off, or raise an error if it must not."""
    truncation = Truncation()
    truncation.forecast(mechanism, texts)
    if must_read_whole(mechanism):
        truncation.refuse(len(texts))
    warning = truncation.warning(len(texts))
    if warning:
        yield _warning(f"{name}: {warning}")


def _check_vocabulary(name: str, mechanism: Mechanism, texts: list[str]) -> Iterator[Finding]:
    """Warn if the mechanism would erase common words, because its vocabulary lacks them."""
    texts_per_word = masked_words(mechanism, texts)
    if not texts_per_word:
        return
    first_words = list(texts_per_word.items())[:_WORDS_SHOWN]
    listing = ", ".join(f"{word} ({count / len(texts):.0%})" for word, count in first_words)
    yield _warning(
        f"{name}: its vocabulary lacks {len(texts_per_word):,} common words, which it would erase from every "
        f"text. By their share of the texts: {listing}. Keep this list private. To keep your field's terms, "
        "name a public list of them under 'extra_words', and do not build that list from these words."
    )


class Checker:
    """The checks of `dpsize check` on one study. They store nothing."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.config = study.config
        self.preflight = Preflight(study)
        self._rows_by_dataset: dict[str, _DatasetRows | None] = {}
        self._vectors = TextVectors(self.config.neighbors.encoder, self.config.device)

    def _rows(self, name: str) -> _DatasetRows | None:
        """Return a dataset's rows. They are read once, also if subsets are drawn from them."""
        if name not in self._rows_by_dataset:
            self._rows_by_dataset[name] = self._read_rows(name)
        return self._rows_by_dataset[name]

    def _read_rows(self, name: str) -> _DatasetRows | None:
        """Read a dataset's rows, or return None if it has still to be downloaded or built."""
        dataset = self.config.datasets[name]
        if isinstance(dataset, SubsetDataset):
            parent = self._rows(dataset.subset_of)
            if parent is None:
                return None
            return _DatasetRows(*from_dataset(parent.frame, dataset, self.config.sample_seed))
        if not isinstance(dataset, FileDataset):
            built_file = Path(self.study.dataset_file(name))
            if not built_file.exists():
                return None
            return _DatasetRows(read_frame(built_file), read_record(built_file)["summary"]["dropped"])
        if not dataset.huggingface:
            return _DatasetRows(*from_file(dataset))
        listing = Path(self.study.sources.download_listing(name))
        if not listing.exists():
            return None
        return _DatasetRows(*from_file(dataset, files=downloaded_files(listing)))

    def _create_unadapted_mechanism(self, variant: Variant) -> Mechanism:
        """Create a variant's mechanism without the training that the study may give it.

        Word lists that the study has not built yet are built here, and not stored.
        """
        settings = mechanism_needs(self.study, variant, adapted=False).settings
        lists = self.config.word_lists.get(variant.settings.word_lists or "")
        if not lists or Path(settings["mechanism"]["lists"]).exists():
            return mechanism_for_job(settings, self.config.device)
        with TemporaryDirectory() as folder:
            lists_file = Path(folder, "lists.parquet")
            write_frame(build_lists_from_vectors(lists.vectors, lists.words, lists.fold_case), lists_file, {})
            settings["mechanism"]["lists"] = str(lists_file)
            return mechanism_for_job(settings, self.config.device)

    def _check_what_is_lost(self, variant: Variant, texts: list[str]) -> Iterator[Finding]:
        """Say what of the texts a mechanism loses at any budget: their ends, some words, or all wording."""
        mechanism = self._create_unadapted_mechanism(variant)
        yield from _check_truncation(variant.mechanism, mechanism, texts)
        yield from _check_vocabulary(variant.mechanism, mechanism, texts)
        substitute = variant.settings.substitute()
        if substitute:
            yield _ok(f"{variant.mechanism}: {substitute} {variant.settings.advice_on_use()}".strip())

    def _check_external_variant(self, variant: Variant, name: str, frame: pd.DataFrame) -> Iterator[Finding]:
        """Try a user's class or finished rewrites on a dataset, and state their guarantee."""
        mechanism = create_mechanism(variant.settings, variant.budget, self.config.device)
        if isinstance(mechanism, Rewritten):
            mechanism.join(frame, name)
            for warning in mechanism.warnings:
                yield _warning(f"{variant.name}: {warning}")
        elif not _is_repeatable(mechanism, frame["text"].head(4).tolist()):
            yield _warning(
                f"{variant.name} draws noise from elsewhere than `rng`, so no run can be repeated."
            )
        yield _ok(f"{variant.name}: {mechanism.guarantee()}")

    def _check_mechanisms(self, name: str, frame: pd.DataFrame) -> Iterator[Finding]:
        """Check each rewriter of a dataset. What holds for all budgets is checked at the first one only."""
        texts = _sample_texts(frame["text"], _SAMPLED_TEXTS)
        for variant in self.study.rewriters_of([name]):
            settings = variant.settings
            self.preflight.check_word_lists(settings.word_lists or "")
            self.preflight.check_variant(variant, name)
            if variant.level == 1 and isinstance(settings, Budgeted) and not settings.control:
                yield from self._check_what_is_lost(variant, texts)
            if isinstance(settings, Plugin) or variant.rewritten_files(name):
                yield from self._check_external_variant(variant, name, frame)

    def _check_synthesizers(self, name: str, frame: pd.DataFrame) -> Iterator[Finding]:
        """Check that the largest size has enough people for each budget, and that each pool fits."""
        samples = [
            subsample(frame, float(size), self.study.validation(name), self.config.sample_seed, name)
            for size in self.study.largest_sizes()
        ]
        training = max(samples, key=len).query("part == 'train'")
        rows = private_rows(training, self.study.person_column(name))
        if keys := quote_names(self.config.entangling_keys(name)):
            yield _warning(
                f"No synthetic file can be released from a dataset with {keys}, since one person could "
                "change which rows of others are measured. A synthesizer needs no such cap."
            )
        for variant in self.study.synthesizers_of([name]):
            settings = variant.settings
            self.preflight.check_variant(variant, name)
            synthesizer = settings.create_synthesizer(variant.budget, self.config.device, self._vectors)
            guarantee = synthesizer.guarantee()
            if isinstance(synthesizer, SyntheticFile):
                synthesizer.read(name, training.get("label"))
            if "threshold" in guarantee.parameters:
                is_warning, sentence = forecast_people(rows, guarantee.parameters["threshold"])
                if is_warning and self.study.person_column(name) == "attribute":
                    sentence += f" {NAME_THE_PERSONS}"
                yield Finding(is_warning, f"{variant.name}: {sentence}")
            else:
                yield _ok(f"{variant.name}: {guarantee}")
            if variant.level == 1 and "pool" in settings.public_texts():
                is_warning, sentence = forecast_fit(frame["text"], settings.embedded_texts(), self._vectors)
                yield Finding(is_warning, f"{variant.mechanism}: {sentence}")

    def _check_samples(self, name: str, frame: pd.DataFrame) -> Iterator[Finding]:
        """Check the classes of a dataset, and how its samples are split into training and validation."""
        targets = [column for column in ("label", "attribute") if column in frame]
        for column in targets:
            classes = frame[column].nunique()
            require_two_classes(classes, column, name)
            check_classes(classes, column, name)

        validation = self.study.validation(name)
        samples = {}
        for size in self.config.sizes:
            samples[size] = subsample(frame, size, validation, self.config.sample_seed, name)
        sizes = sorted(samples, key=lambda size: len(samples[size]))
        smallest_size = sizes[0]
        largest_sample = samples[sizes[-1]]

        yield _check_duplicates(frame, largest_sample)
        yield _check_near_copies(largest_sample)
        for column in targets:
            yield _check_rare_classes(frame, samples[smallest_size], smallest_size, column)
        if "label" in frame and "attribute" in frame:
            yield _check_giveaway(largest_sample)

    def check_classifiers(self) -> None:
        """Raise an error if a classifier's model is missing, or a user's class cannot be created."""
        for name in self.config.classifier:
            settings = self.config.classifiers[name]
            check_model(settings, f"classifiers.{name}")
            if isinstance(settings, Plugin):
                create_classifier(settings, self.config.device)

    def findings(self, name: str) -> Iterator[Finding]:
        """Yield the findings on one dataset, and raise an error for whatever would stop the study."""
        rows = self._rows(name)
        if rows is None:
            target = self.study.dataset_file(name)
            yield _warning(f"It is not checked, since it is not built yet. Run the target {target} first.")
            return
        frame = rows.frame
        yield _count_rows(rows)
        yield from map(_warning, left_out_unasked(rows.dropped))
        yield from self._check_samples(name, frame)
        if "attribute" in frame:
            for doubt in attribute_doubts(frame["attribute"]):
                yield _warning(doubt)
        if frame.attrs.get("mended"):
            yield _warning(mended_rows(frame.attrs["mended"]))
        yield _count_persons(frame, self.study.person_column(name))
        yield _check_language(frame["text"])
        yield from _check_lengths(frame["text"])
        yield from self._check_mechanisms(name, frame)
        if self.study.synthesizers_of([name]):
            yield from self._check_synthesizers(name, frame)
