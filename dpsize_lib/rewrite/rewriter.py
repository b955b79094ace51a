"""The Python interface for rewriting lists of texts and files."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dpsize_lib.config import parse
from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.corpora.checks.doubts import LANGUAGE_TEXTS
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms import Guarantee, Mechanism
from dpsize_lib.mechanisms.external.plugin import PluginMechanism
from dpsize_lib.mechanisms.models.truncation import Truncation
from dpsize_lib.mechanisms.protocols import check_mechanism
from dpsize_lib.mechanisms.randomness.noise import SecretSeed
from dpsize_lib.rewrite.files import rewrite_file
from dpsize_lib.rewrite.losses import check_truncation, warn_of_language
from dpsize_lib.rewrite.naming import create_named_mechanism
from dpsize_lib.rewrite.stream import stream_rewrites

_FEWEST_TEXTS_FOR_LANGUAGE = 20


class Rewriter:
    """A mechanism at one budget. Each call draws new noise. No guarantee holds against one who knows `seed`.

    `mechanism` is a name as in a configuration's `type`, or an object with `guarantee` and `rewrite`.
    """

    def __init__(
        self,
        mechanism: Any,
        epsilon: float | None = None,
        *,
        seed: int | None = None,
        device: str = "auto",
        **options: Any,
    ) -> None:
        self.mechanism: Mechanism
        if isinstance(mechanism, str):
            self.mechanism = create_named_mechanism(mechanism, epsilon, options, device)
        elif epsilon is not None or options:
            raise DpsizeError("An object has its epsilon and its options already. Give them to its class.")
        else:
            self.mechanism = PluginMechanism(mechanism, type(mechanism).__name__)
        self._seed = None if seed is None else np.random.SeedSequence(seed)
        self._language_checked = False

    @property
    def guarantee(self) -> Guarantee:
        """What the mechanism promises for each text that it rewrites."""
        return self.mechanism.guarantee()

    def __call__(self, texts: Iterable[str]) -> list[str]:
        """Return one rewrite for each text, in order."""
        texts = _as_list_of_texts(texts)
        check_mechanism(self.mechanism, texts, "the input")
        self._warn_of_language_once(texts)
        truncation = Truncation()
        truncation.forecast(self.mechanism, texts)
        check_truncation(self.mechanism, truncation, len(texts))
        return list(stream_rewrites(self.mechanism, iter(texts), len(texts), self._seed_for_call()))

    def file(
        self,
        source: Path | str,
        target: Path | str,
        column: str | Sequence[str] = "text",
        *,
        keep: str | Sequence[str] = (),
        force: bool = False,
        **form: Any,
    ) -> int:
        """Write the rewrites of a column or several, and the columns in `keep`. Return the number of rows.

        `force` replaces a target that exists. `form` takes the settings of `TextFormat`, such as encoding.
        """
        return rewrite_file(
            Path(source),
            Path(target),
            self.mechanism,
            column,
            seed=self._seed_for_call(),
            form=parse(TextFormat, form),
            keep=keep,
            force=force,
        )

    def _seed_for_call(self) -> np.random.SeedSequence:
        """Return the user's seed, which spawns new children in every call, or else a secret."""
        if self._seed is not None:
            return self._seed
        # It is fresh for each call, or copies of this object in worker processes would all draw the same.
        return SecretSeed.fresh()

    def _warn_of_language_once(self, texts: list[str]) -> None:
        """Check the language in the first call that brings enough texts to tell it."""
        if self._language_checked or len(texts) < _FEWEST_TEXTS_FOR_LANGUAGE:
            return
        self._language_checked = True
        stride = 1 + len(texts) // LANGUAGE_TEXTS
        warn_of_language(self.mechanism, texts[::stride])


def _as_list_of_texts(texts: Iterable[str]) -> list[str]:
    """Return the texts as a list. A single string, and any item that is no string, is an error."""
    if isinstance(texts, str):
        raise DpsizeError("Give a list of texts, not a single string.")
    text_list = list(texts)
    for index, text in enumerate(text_list):
        if not isinstance(text, str):
            raise DpsizeError(f"The text at index {index} is {type(text).__name__}, not str.")
    return text_list
