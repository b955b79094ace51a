"""The data sheet, for the recipient of a file.

It is made from the settings and from what the file itself shows. It is given no result of the study, so
nothing in it is computed from the originals without noise.
"""

import math
from collections.abc import Iterator

from dpsize_lib.mechanisms import Guarantee
from dpsize_lib.mechanisms.guarantee import NOT_STATEMENTS, format_loss
from dpsize_lib.release.markdown import bullet_list, document
from dpsize_lib.release.released_file import ReleasedFile
from dpsize_lib.report import plain_words
from dpsize_lib.study.variants import Variant
from dpsize_lib.verdict.wording import quote_names

_WHAT_TEXTS_ARE_NOT = (
    NOT_STATEMENTS,
    "They are not quotations from the corpus, and no evidence of what anyone said, did or is. Names and "
    "facts in them may be false.",
    "They are not for deciding anything about a person. Do not try to find out whose a row is.",
)


def _describe_file(file: ReleasedFile) -> Iterator[str]:
    """Yield sentences on the file's rows, its columns and its checksum."""
    yield f"{file.rows:,} rows in random order, written on {file.date}."
    yield f"'{file.text_column}' holds the rewritten texts."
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


def datasheet(file: ReleasedFile, variant: Variant, most_rows: int | None) -> str:
    """Return the data sheet as Markdown. `most_rows` is the settings' cap on a person's rows, if any."""
    sections = {
        "The file": [bullet_list(_describe_file(file))],
        "What the texts are": [bullet_list(_describe_texts(variant))],
        "What they are not": [bullet_list(_WHAT_TEXTS_ARE_NOT)],
        "The guarantee": [plain_words.EPSILON, bullet_list(_describe_guarantee(file.guarantee, most_rows))],
    }
    return document(f"Data sheet for {file.name}", sections)
