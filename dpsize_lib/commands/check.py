"""What would make a study's results mislead, found before anything long runs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from dpsize_lib.classifiers import create_classifier
from dpsize_lib.config import number_label
from dpsize_lib.config.datasets import FileDataset, SubsetDataset
from dpsize_lib.config.plugins import Plugin
from dpsize_lib.corpora.checks.doubts import LANGUAGE_TEXTS, attribute_doubts, language_finding, mended_rows
from dpsize_lib.corpora.checks.telling import GIVEAWAY, telling_value
from dpsize_lib.corpora.datasets import from_dataset, from_file
from dpsize_lib.corpora.download import downloaded_files
from dpsize_lib.corpora.duplicates import count_repeats, crossing
from dpsize_lib.corpora.near_copies import near_copy_warning
from dpsize_lib.corpora.persons import person_numbers
from dpsize_lib.corpora.subsample import shuffled, subsample
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.limits import READ_CHARACTERS, check_classes, require_two_classes
from dpsize_lib.mechanisms import Mechanism, create_mechanism, mechanism_for_job
from dpsize_lib.mechanisms.external.rewritten import Rewritten
from dpsize_lib.mechanisms.models.truncation import Truncation, must_read_whole
from dpsize_lib.mechanisms.settings import Budgeted
from dpsize_lib.mechanisms.text.foresight import masked_words
from dpsize_lib.mechanisms.words.walks import walked_lists
from dpsize_lib.stages.privatize import privatize
from dpsize_lib.study.jobs import Study
from dpsize_lib.study.preflight import Preflight, check_mechanism_files, check_model
from dpsize_lib.study.variants import Variant, describe
from dpsize_lib.verdict.limits import MOST_EPSILON

_FEW_ROWS = 5
_SAMPLED, _WORDS_SHOWN = 10_000, 15


@dataclass(frozen=True)
class Finding:
    warning: bool
    text: str
    """Quotes no text, label or attribute. It may name words that many texts have."""


def _duplicates(frame: pd.DataFrame, largest: pd.DataFrame) -> Finding:
    copies = count_repeats(frame["text"])
    if not copies:
        return Finding(False, "No text is repeated.")
    repeated = f"Rows that repeat an earlier text, ignoring case and punctuation: {copies:,}"
    if not (leaked := crossing(largest)):
        return Finding(False, f"{repeated}. No exact copy crosses training and validation.")
    advice = "The given split is kept." if "held_out" in frame else "Set 'validation.duplicates: together'."
    return Finding(
        True,
        f"{repeated}. Some duplicates cross the split: {leaked:,} of "
        f"{(largest['part'] == 'validation').sum():,} validation texts also stand in training, which "
        f"inflates the scores. {advice}",
    )


def _rare_classes(frame: pd.DataFrame, smallest: pd.DataFrame, size: float, column: str) -> Finding:
    classes = frame[column].unique()
    train, held = (
        smallest.loc[smallest["part"] == part, column].value_counts().reindex(classes, fill_value=0)
        for part in ("train", "validation")
    )
    where = f"at the smallest size, {number_label(size)}"
    if train.min() >= _FEW_ROWS and held.min():
        return Finding(False, f"Every {column} class has {train.min():,} training rows or more {where}.")
    advice = "keep fewer with 'top_attributes'" if column == "attribute" else "merge them with 'label_map'"
    return Finding(
        True,
        f"Some of the {len(classes):,} {column} classes are too rare {where}: {(train < _FEW_ROWS).sum():,} "
        f"have fewer than {_FEW_ROWS} training rows, and {(held == 0).sum():,} have no validation row. Raise "
        f"'sizes', or {advice}.",
    )


def _giveaway(largest: pd.DataFrame) -> Finding:
    """By an attacker who sees the label alone, scored on rows that it has not seen, or else in one class."""
    train, held = (largest[largest["part"] == part] for part in ("train", "validation"))
    likeliest = train[["label", "attribute"]].value_counts().reset_index().drop_duplicates("label")
    named = (held["label"].map(likeliest.set_index("label")["attribute"]) == held["attribute"]).mean()
    guess = held["attribute"].value_counts(normalize=True).max()
    figures = f"it names {named:.1%} of the validation rows, and a guess {guess:.1%}"
    if named - guess <= GIVEAWAY * (1 - guess):
        if not (worst := telling_value(largest["label"], largest["attribute"])):
            return Finding(False, f"The label says little about the attribute: {figures}.")
        figures = str(worst)
    return Finding(
        True,
        f"The label gives the attribute away: {figures}. No rewrite can keep the one and hide the other, and "
        "no guarantee covers labels.",
    )


def _persons(frame: pd.DataFrame, column: str | None) -> Finding:
    rows = person_numbers(frame, column).value_counts()
    if rows.max() == 1:
        return Finding(False, "Each row counts as another person's.")
    budget = math.floor(1000 * MOST_EPSILON / rows.max()) / 1000
    return Finding(
        False,
        f"{len(rows):,} persons have up to {rows.max():,} rows each, so a release needs an epsilon "
        "per text of at "
        f"most {budget:g}. The keys 'person' and 'rows_per_author' change that.",
    )


def _english(texts: pd.Series) -> Finding:
    return Finding(*language_finding(texts.iloc[shuffled(len(texts), 0)[:LANGUAGE_TEXTS]].tolist()))


def _lengths(texts: pd.Series) -> Iterator[Finding]:
    if empty := int((texts.str.strip() == "").sum()):
        yield Finding(True, f"{empty:,} texts are empty. They stay in the data.")
    if long := int((texts.str.len() > READ_CHARACTERS).sum()):
        yield Finding(
            True, f"{long:,} texts exceed {READ_CHARACTERS:,} characters, which is all that models read."
        )


def _repeatable(mechanism: Mechanism, texts: list[str]) -> bool:
    first, second = (privatize(mechanism, texts, np.random.SeedSequence(0)) for _ in range(2))
    return first == second


def _losses(name: str, mechanism: Mechanism, texts: list[str]) -> Iterator[Finding]:
    (cut := Truncation()).forecast(mechanism, texts)
    if must_read_whole(mechanism):
        cut.refuse(len(texts))
    if warning := cut.warning(len(texts)):
        yield Finding(True, f"{name}: {warning}")
    if masked := masked_words(mechanism, texts):
        shown = ", ".join(
            f"{word} ({count / len(texts):.0%})" for word, count in list(masked.items())[:_WORDS_SHOWN]
        )
        yield Finding(
            True,
            f"{name}: its vocabulary lacks {len(masked):,} common words, which it would erase from every "
            f"text. By their share of the texts: {shown}. Keep this list private. To keep your field's "
            "terms, name a public list of them under 'extra_words', and do not build that list from these "
            "words.",
        )


class Checker:
    def __init__(self, study: Study) -> None:
        self.study, self.config, self.rows = study, study.config, cache(self._rows)
        self.preflight = Preflight(self.config)

    def _rows(self, name: str) -> tuple[pd.DataFrame, dict[str, int]] | None:
        """None for a dataset that has still to be downloaded or built."""
        dataset, built = self.config.datasets[name], Path(self.study.dataset_file(name))
        if isinstance(dataset, SubsetDataset):
            parent = self.rows(dataset.subset_of)
            return parent and from_dataset(parent[0], dataset, self.config.sample_seed)
        if not isinstance(dataset, FileDataset):
            return (read_frame(built), read_record(built)["summary"]["dropped"]) if built.exists() else None
        if not dataset.huggingface:
            return from_file(dataset)
        receipt = Path(self.study.download_receipt(name))
        return from_file(dataset, files=downloaded_files(receipt)) if receipt.exists() else None

    def _unadapted(self, variant: Variant) -> Mechanism:
        """Word lists that the study has not built yet are built here, and not stored."""
        described = describe(self.config, variant, adapted=False)
        lists = self.config.word_lists.get(variant.settings.word_lists or "")
        if not lists or Path(described["mechanism"]["lists"]).exists():
            return mechanism_for_job(described, self.config.device)
        with TemporaryDirectory() as folder:
            described["mechanism"]["lists"] = str(path := Path(folder, "lists.parquet"))
            write_frame(walked_lists(lists.vectors, lists.words, lists.fold_case), path, {})
            return mechanism_for_job(described, self.config.device)

    def _mechanisms(self, name: str, frame: pd.DataFrame) -> Iterator[Finding]:
        sample = frame["text"].iloc[shuffled(len(frame), 0)[:_SAMPLED]].tolist()
        for variant in self.study.variants_of([name]):
            check_mechanism_files(variant.settings, f"mechanisms.{variant.mechanism}")
            self.preflight.check_word_lists(variant.settings.word_lists or "")
            self.preflight.check_adaptation(variant, [name])
            if variant.level == 1 and isinstance(variant.settings, Budgeted) and not variant.settings.control:
                yield from _losses(variant.mechanism, self._unadapted(variant), sample)
                if substitute := variant.settings.substitute():
                    yield Finding(
                        False, f"{variant.mechanism}: {substitute} {variant.settings.advice_on_use()}".strip()
                    )
            if not (isinstance(variant.settings, Plugin) or variant.rewritten_files(name)):
                continue
            mechanism = create_mechanism(variant.settings, variant.budget, self.config.device)
            if isinstance(mechanism, Rewritten):
                mechanism.join(frame, name)
                yield from (Finding(True, f"{variant.name}: {warning}") for warning in mechanism.warnings)
            elif not _repeatable(mechanism, frame["text"].head(4).tolist()):
                yield Finding(
                    True, f"{variant.name} draws noise from elsewhere than `rng`, so no run can be repeated."
                )
            yield Finding(False, f"{variant.name}: {mechanism.guarantee()}")

    def check_classifiers(self) -> None:
        for name in self.config.classifier:
            check_model(settings := self.config.classifiers[name], f"classifiers.{name}")
            if isinstance(settings, Plugin):
                create_classifier(settings, self.config.device)

    def findings(self, name: str) -> Iterator[Finding]:
        """Raises for whatever would stop the study."""
        if not (rows := self.rows(name)):
            target = self.study.dataset_file(name)
            yield Finding(
                True, f"It is not checked, since it is not built yet. Run the target {target} first."
            )
            return
        frame, dropped = rows
        reasons = ", ".join(f"{count:,} {why.replace('_', ' ')}" for why, count in dropped.items() if count)
        yield Finding(False, f"{len(frame):,} rows{f'; left out: {reasons}' * bool(reasons)}.")
        targets = list(frame.filter(["label", "attribute"]))
        for column in targets:
            classes = frame[column].nunique()
            require_two_classes(classes, column, name)
            check_classes(classes, column, name)
        validation, seed = self.study.validation(name), self.config.sample_seed
        samples = {size: subsample(frame, size, validation, seed, name) for size in self.config.sizes}
        sizes = sorted(samples, key=lambda size: len(samples[size]))
        yield _duplicates(frame, samples[sizes[-1]])
        near = near_copy_warning(samples[sizes[-1]])
        yield Finding(bool(near), near or "No near-copy crosses training and validation.")
        yield from (_rare_classes(frame, samples[sizes[0]], sizes[0], column) for column in targets)
        if len(targets) == 2:
            yield _giveaway(samples[sizes[-1]])
        if "attribute" in frame:
            yield from (Finding(True, doubt) for doubt in attribute_doubts(frame["attribute"]))
        if mended := frame.attrs.get("mended"):
            yield Finding(True, mended_rows(mended))
        yield _persons(frame, self.study.person_column(name))
        yield _english(frame["text"])
        yield from _lengths(frame["text"])
        yield from self._mechanisms(name, frame)
