"""What in a corpus would make results mislead, in sentences that quote none of its own values."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from dpsize_lib.corpora.checks.language import ADVICE, AVAILABLE, language
from dpsize_lib.corpora.persons import plain_name
from dpsize_lib.limits import READ_CHARACTERS

LANGUAGE_TEXTS = 5000
"""How many texts of a corpus are checked for their language."""
_FOREIGN_SHARE = 0.05
"""CLD2 takes about 2% of short English texts for another language."""
_PLACEHOLDERS = {
    "deleted", "removed", "deleted user", "deleted account", "deleted_user", "ghost", "automoderator",
    "anonymous", "anon", "anonymous user", "guest", "amazon customer", "a google user",
    "unknown", "n/a", "none", "null", "nan", "-", "?",
}  # fmt: skip


def attribute_doubts(values: pd.Series) -> Iterator[str]:
    """Yield a warning for each way in which an attribute value may not be one person or group."""
    counts = values.value_counts()
    plain_names = counts.index.map(plain_name)

    bare_names = plain_names.str.strip("[]()<>")
    is_placeholder = bare_names.isin(_PLACEHOLDERS)
    if is_placeholder.any():
        placeholder_rows = counts[is_placeholder].groupby(bare_names[is_placeholder]).sum()
        listed = ", ".join(f"'{name}' (rows: {rows:,})" for name, rows in placeholder_rows.items())
        yield (
            f"Some attribute values are placeholders that may stand for many people: {listed}. Each counts "
            "as one. Leave them out with 'drop'."
        )

    is_alike = plain_names.duplicated(keep=False)
    if is_alike.any():
        yield (
            f"{is_alike.sum():,} attribute values differ only in case, spaces or a leading @, and may be "
            f"{plain_names[is_alike].nunique():,} (rows: {counts[is_alike].sum():,}). They count as typed, "
            "which makes the attacker look weaker. Spell them alike."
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
