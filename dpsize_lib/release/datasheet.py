"""The data sheet, for the recipient of a file.

It is made from the settings, from what the file itself shows, and from a synthesizer's noisy summary. It is
given no result of the study, so nothing in it is computed from the originals without noise.
"""

import math
from collections.abc import Iterable, Iterator

import pandas as pd

from dpsize_lib.formats.table import as_markdown
from dpsize_lib.mechanisms import Guarantee
from dpsize_lib.mechanisms.guarantee import ALL_COVERED, NOBODYS_ROWS, NOT_STATEMENTS, format_loss
from dpsize_lib.mechanisms.summary import NO_LABEL, Summary
from dpsize_lib.release.leading_words import leading_words
from dpsize_lib.release.markdown import bullet_list, document, text_table
from dpsize_lib.release.released_file import ReleasedFile
from dpsize_lib.report import plain_words
from dpsize_lib.study.variants import Variant
from dpsize_lib.verdict.wording import quote_names

_WHAT_TEXTS_ARE_NOT = (
    "They are not quotations from the corpus, and no evidence of what anyone said, did or is. Names and "
    "facts in them may be false.",
    "They are not for deciding anything about a person. Do not try to find out whose a row is.",
)


def _describe_file(file: ReleasedFile) -> Iterator[str]:
    """Yield sentences on the file's rows, its columns and its checksum."""
    yield f"{file.rows:,} rows in random order, written on {file.date}."
    yield f"'{file.text_column}' holds the texts."
    if file.synthetic_label:
        yield f"'{file.synthetic_label}' holds the label that each text was written for."
    if file.copied_columns:
        yield f"Copied from the corpus with no noise: {quote_names(file.copied_columns)}."
    if file.computed_label:
        yield (
            f"'{file.computed_label}' is computed from the rewritten text, and may differ from the "
            "original's. It is empty where the rule gives no class."
        )
    if ".csv" in file.name.lower() or ".tsv" in file.name.lower():
        yield (
            "A value that begins with =, +, - or @ has an apostrophe in front, so that no "
            "spreadsheet runs it."
        )
    yield f"SHA-256: {file.sha256}"


def _describe_texts(variant: Variant) -> Iterator[str]:
    """Yield sentences on how the texts were made, and what they are for."""
    settings = variant.settings
    yield f"Each text was written by the mechanism {settings.type}, from one original and random noise."
    substitute = settings.substitute()
    if substitute:
        yield substitute
    if getattr(settings, "long_texts", None) == "cut":
        yield "If an original was too long for the mechanism, only its start was used."
    yield "They are meant for training models and for statistics over many rows. Test a model on real text."


def _describe_guarantee(guarantee: Guarantee, most_rows: int | None) -> Iterator[str]:
    """Yield sentences on what the guarantee means for a text and for a person."""
    if guarantee.claimed:
        yield plain_words.CLAIMED
    yield plain_words.per_document(guarantee.epsilon_per_document, guarantee.delta, guarantee.notion)
    if math.isinf(guarantee.epsilon_per_document):
        return
    if most_rows:
        rows = plain_words.counted(most_rows, "row")
        epsilon = format_loss(most_rows * guarantee.epsilon_per_document)
        yield f"By the owner's settings, a person has at most {rows} here, and so an epsilon of {epsilon}."
    else:
        yield "The epsilons of one person's rows add up."
    yield (
        "It covers the texts of this file alone: no copied column, and not whether someone is in the corpus."
    )


def rewritten_datasheet(file: ReleasedFile, variant: Variant, most_rows: int | None) -> str:
    """Return the data sheet of a file of rewrites. `most_rows` is any cap on a person's rows."""
    sections = {
        "The file": [bullet_list(_describe_file(file))],
        "What the texts are": [bullet_list(_describe_texts(variant))],
        "What they are not": [bullet_list([NOT_STATEMENTS, *_WHAT_TEXTS_ARE_NOT])],
        "The guarantee": [plain_words.EPSILON, bullet_list(_describe_guarantee(file.guarantee, most_rows))],
    }
    return document(f"Data sheet for {file.name}", sections)


def _describe_subjects(summary: Summary, written: pd.DataFrame) -> Iterator[str]:
    """Yield the paragraphs on each label's noisy share and leading words."""
    overall_words, words = leading_words(written)
    persons = round(sum(summary.counts.values()), -1)
    yield f"The file speaks for about {persons:,.0f} persons, by a count with noise."
    yield as_markdown(f"Its leading words are: {', '.join(overall_words)}.")
    yield "Leading words stand out in the most typical synthetic texts. They need not stand in the corpus."
    if summary.labels == [NO_LABEL]:
        return
    yield "The shares have noise, and weigh each person the same. A label that few people have is left out."
    shares = pd.Series(summary.shares(), summary.labels).sort_values(ascending=False, kind="stable")
    rows = [[label, f"{share:.1%}", ", ".join(words.get(label, []))] for label, share in shares.items()]
    yield text_table(["Label", "Share", "Leading words"], rows)


def _describe_synthetic_texts(variant: Variant, written: pd.DataFrame) -> Iterator[str]:
    """Yield sentences on how the texts were made, and what they are for."""
    yield f"The mechanism {variant.settings.type} made all rows from a noisy summary of the corpus."
    substitute = variant.settings.substitute()
    if substitute:
        yield substitute
    distinct_texts = written["text"].nunique()
    if distinct_texts < len(written):
        yield f"Only {distinct_texts:,} of them are distinct. Keep copies on one side of any split."
    yield "They are meant for training models. Test a model on real text."
    yield (
        "Do not count topics in them. Many rows are off the corpus's subject, and smaller topics are "
        "missing. Nobody has read them, and some may be offensive."
    )


def _describe_guarantee_per_person(guarantee: Guarantee, names_persons: bool) -> Iterator[str]:
    """Yield sentences on what the guarantee means for a person, and on who counts as one."""
    if guarantee.notion == "none":
        yield "There is no guarantee."
        return
    if guarantee.claimed:
        yield plain_words.CLAIMED
    yield plain_words.per_person(guarantee.epsilon, guarantee.delta)
    if names_persons:
        yield "Whoever stands in the corpus under several names has the sum of their epsilons."
    else:
        yield "Each row counts as someone else's. Whoever wrote several has that many times the epsilon."
    yield ALL_COVERED
    yield "It holds for this file and this data sheet together, and hides whether someone is in the corpus."


def synthetic_datasheet(
    file: ReleasedFile, variant: Variant, summary: Summary, written: pd.DataFrame, names_persons: bool
) -> str:
    """Return the data sheet of a synthetic file. `written` has its rows in the synthesizer's order."""
    sections: dict[str, Iterable[str]] = {
        "The file": [bullet_list(_describe_file(file))],
        "What people talk about": _describe_subjects(summary, written),
        "What the texts are": [bullet_list(_describe_synthetic_texts(variant, written))],
        "What they are not": [bullet_list([NOBODYS_ROWS, *_WHAT_TEXTS_ARE_NOT])],
        "The guarantee": [
            plain_words.EPSILON,
            bullet_list(_describe_guarantee_per_person(file.guarantee, names_persons)),
        ],
    }
    return document(f"Data sheet for {file.name}", sections)
