"""The data sheet, for the recipient of a file.

It is made from the settings and from what the file itself shows. It is given no result of the study, so
nothing in it is computed from the originals without noise.
"""

import math
from collections.abc import Iterator

from dpsize_lib.mechanisms.guarantee import NOT_STATEMENTS, format_loss
from dpsize_lib.release.record import Written, bullets, document, quoted
from dpsize_lib.report import plain_words
from dpsize_lib.study.variants import Variant


def _columns(written: Written) -> Iterator[str]:
    yield f"'{written.text_column}' holds the rewritten texts."
    if written.copied_columns:
        yield f"Copied from the corpus with no noise: {quoted(written.copied_columns)}."
    if written.computed_label:
        yield (
            f"'{written.computed_label}' is computed from the rewritten text, and may differ from the "
            "original's. It is empty where the rule gives no class."
        )
    if ".csv" in written.name.lower() or ".tsv" in written.name.lower():
        yield (
            "A value that begins with =, +, - or @ has an apostrophe in front, so that no "
            "spreadsheet runs it."
        )


def _nature(variant: Variant) -> Iterator[str]:
    yield (
        f"Each text was written by the mechanism {variant.settings.type}, from one original and random noise."
    )
    if substitute := variant.settings.substitute():
        yield substitute
    if getattr(variant.settings, "long_texts", None) == "cut":
        yield "If an original was too long for the mechanism, only its start was used."
    yield "They are meant for training models and for statistics over many rows. Test a model on real text."


def _guarantee(written: Written, most_rows: int | None) -> Iterator[str]:
    guarantee = written.guarantee
    if guarantee.claimed:
        yield plain_words.CLAIMED
    yield plain_words.per_document(guarantee.epsilon_per_document, guarantee.delta, guarantee.notion)
    if math.isinf(guarantee.epsilon_per_document):
        return
    if most_rows:
        total = format_loss(most_rows * guarantee.epsilon_per_document)
        yield (
            f"By the owner's settings, a person has at most {plain_words.counted(most_rows, 'row')} here, "
            f"and so an epsilon of {total}."
        )
    else:
        yield "The epsilons of one person's rows add up."
    yield (
        "It covers the texts of this file alone: no copied column, and not whether someone is in the corpus."
    )


def datasheet(written: Written, variant: Variant, most_rows: int | None) -> str:
    """Return the sheet. `most_rows` is the cap on a person's rows, if the settings give one."""
    summary = f"{written.rows:,} rows in random order, written on {written.date}."
    limits = [
        NOT_STATEMENTS,
        "They are not quotations from the corpus, and no evidence of what anyone said, did or is. "
        "Names and facts in "
        "them may be false.",
        "They are not for deciding anything about a person. Do not try to find out whose a row is.",
    ]
    sections = {
        "The file": [bullets([summary, *_columns(written), f"SHA-256: {written.sha256}"])],
        "What the texts are": [bullets(_nature(variant))],
        "What they are not": [bullets(limits)],
        "The guarantee": [plain_words.EPSILON, bullets(_guarantee(written, most_rows))],
    }
    return document(f"Data sheet for {written.name}", sections)
