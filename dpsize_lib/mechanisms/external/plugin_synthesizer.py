"""A user's own class behind the Synthesizer protocol, with its answers checked."""

import math
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.external.answers import claimed_guarantee, plain_strings
from dpsize_lib.mechanisms.guarantee import PER_PERSON, Guarantee
from dpsize_lib.mechanisms.summary import Summary
from dpsize_lib.mechanisms.text.blocked import Blocklist
from dpsize_lib.plugins import calling, require_methods


class PluginSynthesizer:
    """Calls a user's object, and turns its failures and wrong answers into errors that quote no text."""

    def __init__(self, instance: Any, name: str, blocklist: Blocklist | None = None) -> None:
        require_methods(instance, name, "guarantee", "measure", "write")
        self._instance = instance
        self._name = name
        self._blocklist = blocklist
        self.gaussian_sums = bool(getattr(instance, "gaussian_sums", False))
        guarantee = self.guarantee()
        if guarantee.notion != "none" and (guarantee.unit != PER_PERSON or guarantee.notion == "metric"):
            raise DpsizeError(
                f"'{name}' is a synthesizer, so its guarantee must be pure or approximate, with the unit "
                f"'{PER_PERSON}'."
            )

    def guarantee(self) -> Guarantee:
        return claimed_guarantee(self._instance, self._name)

    def measure(self, rows: pd.DataFrame, rng: np.random.Generator) -> Summary:
        """Return the object's summary, once it is known that it can be stored."""
        with calling(f"measure() of '{self._name}'", sees_texts=True):
            summary = self._instance.measure(rows.copy(), rng)
            if not isinstance(summary, Summary):
                raise DpsizeError(
                    f"measure() of '{self._name}' returned {type(summary).__name__}, not a Summary."
                )
            labels = plain_strings(list(summary.counts), self._name, "a label")
            counts = dict(zip(labels, map(float, summary.counts.values()), strict=True))
            arrays = {str(name): np.array(array) for name, array in summary.arrays.items()}
        has_plain_arrays = all(array.dtype.kind in "biufU" for array in arrays.values())
        if not has_plain_arrays or not all(map(math.isfinite, counts.values())):
            raise DpsizeError(
                f"The summary of '{self._name}' must have finite counts, and arrays of numbers or of strings."
            )
        return Summary(counts, arrays)

    def write(self, summary: Summary, rows: int | None, rng: np.random.Generator) -> pd.DataFrame:
        """Return the object's rows, once they are known to be as many as asked, with the summary's labels."""
        with calling(f"write() of '{self._name}'", sees_texts=True):
            answer = self._instance.write(summary, rows, rng)
        if not isinstance(answer, pd.DataFrame) or not {"text", "label"} <= set(answer):
            raise DpsizeError(f"write() of '{self._name}' must return a DataFrame with 'text' and 'label'.")
        if rows is not None and len(answer) != rows:
            raise DpsizeError(f"'{self._name}' wrote {len(answer):,} rows, and was asked for {rows:,}.")
        texts = plain_strings(answer["text"].tolist(), self._name, "a text")
        labels = plain_strings(answer["label"].tolist(), self._name, "a label")
        if not set(labels) <= set(summary.labels):
            raise DpsizeError(f"'{self._name}' wrote a label that its summary does not have.")
        if self._blocklist:
            texts = list(map(self._blocklist.masked, texts))
        return pd.DataFrame({"text": texts, "label": labels}, dtype="str")
