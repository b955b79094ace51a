"""The stage that stores 1-Diffractor's word lists, so that a study's jobs share them."""

from pathlib import Path

from dpsize_lib.disk.storage import write_frame
from dpsize_lib.mechanisms.words.walks import build_lists_from_vectors
from dpsize_lib.mechanisms.words.word_lists import WordListSettings


def build_word_lists(settings: WordListSettings, output: Path) -> None:
    """Store one list for each file of vectors."""
    record = {"settings": {"vectors": [path.name for path in settings.vectors], "words": settings.words}}
    write_frame(
        build_lists_from_vectors(settings.vectors, settings.words, settings.fold_case), output, record
    )
