"""What in a corpus would make results mislead, in sentences that quote none of its own values."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from dpsize_lib.corpora.checks.language import ADVICE, AVAILABLE, language
from dpsize_lib.corpora.persons import plain_name
from dpsize_lib.limits import READ_CHARACTERS

LANGUAGE_TEXTS, _FOREIGN_SHARE = 5000, 0.05
"""CLD2 takes about 2% of short English texts for another language."""
_NOBODY = {
    *("deleted", "removed", "deleted user", "deleted account", "deleted_user", "ghost", "automoderator"),
    *("anonymous", "anon", "anonymous user", "guest", "amazon customer", "a google user"),
    *("unknown", "n/a", "none", "null", "nan", "-", "?"),
}


def attribute_doubts(values: pd.Series) -> Iterator[str]:
    """Each attribute value counts as one person or group."""
    counts = values.value_counts()
    plain = counts.index.map(plain_name)
    bare = plain.str.strip("[]()<>")
    if len(nobody := counts[bare.isin(_NOBODY)].groupby(bare[bare.isin(_NOBODY)]).sum()):
        listed = ", ".join(f"'{name}' (rows: {rows:,})" for name, rows in nobody.items())
        yield (
            f"Some attribute values are placeholders that may stand for many people: {listed}. Each counts "
            "as one. Leave them out with 'drop'."
        )
    if (alike := plain.duplicated(keep=False)).any():
        yield (
            f"{alike.sum():,} attribute values differ only in case, spaces or a leading @, and may be "
            f"{plain[alike].nunique():,} (rows: {counts[alike].sum():,}). They count as typed, which makes "
            "the attacker look weaker. Spell them alike."
        )


def mended_rows(count: int) -> str:
    return f"Rows in which half of a character, such as a cut emoji, was replaced by U+FFFD: {count:,}."


def language_finding(texts: Sequence[str]) -> tuple[bool, str]:
    """Whether too few of these texts are English, and a sentence on that."""
    if not AVAILABLE:
        return True, f"Whether the texts are English was not checked. {ADVICE}"
    found = Counter(language(text[:READ_CHARACTERS]) for text in texts)
    unknown, english = found.pop(None, 0), found.pop("en", 0)
    shares = f"{english / len(texts):.0%} of {len(texts):,} texts are English"
    shares += f", and {unknown:,} have no detectable language" * bool(unknown)
    if found.total() <= _FOREIGN_SHARE * len(texts) and english >= unknown:
        return False, f"{shares}."
    others = ", ".join(f"{code} {count / len(texts):.0%}" for code, count in found.most_common(3))
    return True, (
        f"Some text is not English{f' ({others})' * bool(others)}: {shares}. The default vocabularies and "
        "models are English, and destroy other languages, which looks like privacy. Names that are English "
        "words too still get through."
    )
