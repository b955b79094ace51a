"""What in a corpus would make results mislead, in sentences that quote none of its own values."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from dpsize_lib.corpora.checks.language import ADVICE, AVAILABLE, language
from dpsize_lib.corpora.persons import plain_name
from dpsize_lib.limits import READ_CHARACTERS

LANGUAGE_TEXTS = 5000
"""How many texts of a corpus are checked for their language."""
_FOREIGN_SHARE = 0.05
"""CLD2 takes about 2% of short English texts for another language."""
HIDDEN = "hidden_in_the_workbook"
PLACEHOLDER_TEXT = "placeholder_for_a_text"
"""These are the reasons for leaving rows out that the user has not asked for, and may not expect."""


def attribute_doubts(values: pd.Series) -> Iterator[str]:
    """Yield a warning if several attribute values may be one person or group."""
    counts = values.value_counts()
    plain_names = counts.index.map(plain_name)
    is_alike = plain_names.duplicated(keep=False)
    if is_alike.any():
        yield (
            f"{is_alike.sum():,} attribute values differ only in case, spaces or a leading @, and may be "
            f"{plain_names[is_alike].nunique():,} (rows: {counts[is_alike].sum():,}). They count as typed, "
            "which makes the attacker look weaker. Spell them alike."
        )


def hidden_rows(count: int) -> str:
    """Return the warning that so many hidden rows are left out."""
    return (
        f"Rows that the workbook hides or filters out are left out: {count:,}. To read them, set "
        "'hidden_rows: read', which on the command line is --hidden-rows read."
    )


def left_out_unasked(dropped: Mapping[str, int]) -> Iterator[str]:
    """Yield a warning for each kind of row that is left out although no setting says so."""
    if dropped.get(HIDDEN):
        yield hidden_rows(dropped[HIDDEN])
    if dropped.get(PLACEHOLDER_TEXT):
        yield (
            f"Rows whose text is a placeholder such as [removed] are left out: "
            f"{dropped[PLACEHOLDER_TEXT]:,}. To keep them, name the text's column under 'as_typed'."
        )


def mended_rows(count: int) -> str:
    """Return the warning that so many rows held half of a surrogate pair."""
    return f"Rows in which half of a character, such as a cut emoji, was replaced by U+FFFD: {count:,}."


def check_language(texts: Sequence[str]) -> tuple[bool, str]:
    """Return whether too few of these texts are known to be English, and a sentence on that."""
    if not AVAILABLE:
        return True, f"Whether the texts are English was not checked. {ADVICE}"
    codes = [language(text[:READ_CHARACTERS]) for text in texts]
    english = codes.count("en")
    unknown = codes.count(None)
    foreign = Counter(code for code in codes if code not in ("en", None))

    shares = f"{english / len(texts):.0%} of {len(texts):,} texts are English"
    if unknown:
        shares += f", and {unknown:,} have no detectable language"
    if foreign.total() <= _FOREIGN_SHARE * len(texts) and english >= unknown:
        return False, f"{shares}."

    finding = "Some text is not English"
    if foreign:
        commonest = ", ".join(f"{code} {count / len(texts):.0%}" for code, count in foreign.most_common(3))
        finding += f" ({commonest})"
    return True, (
        f"{finding}: {shares}. The default vocabularies and models are English, and destroy other languages, "
        "which looks like privacy. Names that are English words too still get through."
    )
