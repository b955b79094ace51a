"""Telling the user beforehand what a mechanism would lose of their texts."""

import logging
from collections.abc import Sequence

from dpsize_lib.corpora.checks.doubts import check_language
from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.models.truncation import Truncation, must_read_whole
from dpsize_lib.mechanisms.settings import Declaration
from dpsize_lib.mechanisms.text.foresight import masked_words

logger = logging.getLogger(__name__)


def warn_of_language(mechanism: Mechanism, texts: Sequence[str]) -> None:
    """Warn if the texts are not English, unless the mechanism's words are the user's own."""
    settings = getattr(mechanism, "settings", None)
    has_own_vocabulary = isinstance(settings, Declaration) and settings.own_vocabulary
    if has_own_vocabulary or not texts:
        return
    is_foreign, sentence = check_language(texts)
    if is_foreign:
        logger.warning(f"Warning: {sentence}")


def check_truncation(mechanism: Mechanism, truncation: Truncation, text_count: int) -> None:
    """Refuse texts that would be cut if the mechanism must read them whole, and else warn of them."""
    if must_read_whole(mechanism):
        truncation.refuse(text_count)
    warning = truncation.warning(text_count)
    if warning:
        logger.warning(f"Warning: {warning}")


def warn_of_masked_words(mechanism: Mechanism, texts: Sequence[str]) -> None:
    """Warn if the mechanism's vocabulary lacks words that are common in these texts."""
    masked = masked_words(mechanism, texts)
    if masked:
        logger.warning(
            f"Warning: the vocabulary lacks {len(masked):,} common words of these texts, and erases them. "
            "'dpsize check' names them, and the setting 'extra_words' adds public terms."
        )
