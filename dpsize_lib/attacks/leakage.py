"""Leakage: the names and identifiers that get through, and the person who is recognised best."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal

import pandas as pd

from dpsize_lib.attacks.attack import Attack, Case, Measure, Outcomes, StoredOutcomes
from dpsize_lib.config.base import Allowance, Count, ModelSettings
from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.disk.storage import positions, read_frame
from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.settings import Declaration
from dpsize_lib.mechanisms.text.names import TaggerSettings
from dpsize_lib.mechanisms.text.sequences import is_content
from dpsize_lib.mechanisms.text.tokens import tokenize
from dpsize_lib.metrics.bootstrap import Estimate


def _telling_words(name: str) -> set[str]:
    """Return the words of a name that would give it away, or all its words if none stands out."""
    words = {token for token in tokenize(name) if any(map(str.isalnum, token))}
    telling = {word for word in words if is_content(word) and len(word) > 1}
    return telling or words


def _is_spelt_by(phrase: str, words: list[str]) -> bool:
    """Tell whether some consecutive words have, together, just the letters and digits of the phrase."""
    letters = "".join(plain_words(phrase))
    if not letters:
        return False
    word_edges = {0, *accumulate(map(len, words))}
    matches = re.finditer(re.escape(letters), "".join(words))
    return any(match.start() in word_edges and match.end() in word_edges for match in matches)


def _is_leaked(name: str, text: str) -> bool:
    """Tell whether a text gives a name away.

    Any one word does, as a surname would. An identifier counts however it is spaced.
    """
    telling_words = _telling_words(name)
    words = plain_words(text)
    if not telling_words.isdisjoint([*tokenize(text), *words]):
        return True
    return any(_is_spelt_by(phrase, words) for phrase in {*telling_words, name})


def _count_leaked(names_by_row: list[list[str]], texts: list[str]) -> list[int]:
    """Return for each row how many of its names its text gives away."""
    counts = []
    for names, text in zip(names_by_row, texts, strict=True):
        counts.append(sum(_is_leaked(name, text) for name in names))
    return counts


def _texts_to_search(case: Case, rows: pd.DataFrame) -> dict[str, list[str]]:
    """Return by method what the attacker reads: the rewrites, alone and with their reconstructions."""
    rewrites = rows["rewrite"].tolist()
    texts = {"rewrite": rewrites}
    if "reconstruction" in case.files:
        stored = read_frame(case.files["reconstruction"], ["id", "guess"])
        guesses = stored.set_index("id")["guess"].reindex(rows["id"], fill_value="")
        texts["reconstruction"] = [
            f"{rewrite} {guess}" for rewrite, guess in zip(rewrites, guesses, strict=True)
        ]
    return texts


def _measure_names(stored: StoredOutcomes) -> Measure:
    """Return the share of the names that leak, by the method that finds more of them."""
    rows = stored.rows
    names = rows["names"].to_numpy()
    method = "rewrite"
    not_tried = ""
    if "leaked reconstruction" not in rows:
        not_tried = "reconstruction"
    elif rows["leaked reconstruction"].sum() > rows["leaked rewrite"].sum():
        method = "reconstruction"
    leaked = stored.bootstrap.ratio(rows["id"], rows[f"leaked {method}"].to_numpy(), names)
    chance = stored.bootstrap.ratio(rows["id"], rows[f"by_chance {method}"].to_numpy(), names)
    columns = {"attacker": method, "chance": chance.value, "units": int(names.sum()), "not_tried": not_tried}
    return Measure("names_leaked", leaked, columns)


def _measure_exposure(stored: StoredOutcomes) -> Measure:
    """Return how well the most accurate attacker of the attribute recognises the most exposed person."""
    from dpsize_lib.metrics.exposure import most_exposed

    exposure = most_exposed(stored.predictions)
    columns = {
        "low": exposure.low,
        "high": exposure.high,
        "chance": exposure.chance,
        "precision": exposure.precision,
        "attacker": stored.predictor,
        "units": len(stored.predictions[0]),
    }
    return Measure("most_exposed", Estimate.exact(exposure.value), columns)


class Leakage(Attack):
    name = "leakage"
    knows = "One rewrite at a time, with its reconstruction."
    needs = ("original leakage", "reconstruction")
    writes = ("names", "leaked", "by_chance")
    metrics = {"names_leaked": "Names leaked", "most_exposed": "Most exposed person"}
    version = 2
    on_original = True  # where the names are found, once for all variants
    every_size = False
    allowance = Allowance(4000, 4, 20, 0.01)

    rows: Count = 400
    """How many validation rows are searched for names."""
    tagger: TaggerSettings | Literal[False] = TaggerSettings()
    """A model for named entities. With false, capitalised words count as names."""

    def downloads(self) -> list[ModelSettings]:
        return [self.tagger] if self.tagger else []

    def runs_model(self, mechanism: Declaration | None) -> bool:
        """Tell whether the job runs the tagger, which only the job on original text does."""
        return bool(self.tagger) and mechanism is None

    def seconds(self, rows: int) -> float:
        return rows / 50_000

    def model_seconds(self, rows: int, mechanism: Mechanism | None, per_rewrite: float) -> float:
        tagged_rows = min(self.rows, rows / 5)
        return tagged_rows / 5

    def run(self, case: Case) -> Outcomes:
        """Find the names in original text. In a variant, count how many of those names get through."""
        from dpsize_lib.attacks.methods.naming import find_names

        scored = case.scored.head(self.rows)
        if not case.rewritten:
            names = find_names(scored["original"].tolist(), self.tagger or None, case.device)
            return Outcomes(scored.assign(names=pd.Series(names, index=scored.index)))

        path = case.files["original leakage"]
        tagged = read_frame(path)
        names = tagged["names"].iloc[positions(scored["id"], tagged["id"], path)].tolist()
        rows = scored[["id"]].assign(names=list(map(len, names)))
        for method, texts in _texts_to_search(case, scored).items():
            texts_of_previous_rows = texts[-1:] + texts[:-1]
            rows[f"leaked {method}"] = _count_leaked(names, texts)
            rows[f"by_chance {method}"] = _count_leaked(names, texts_of_previous_rows)
        return Outcomes(rows)

    @classmethod
    def measure(cls, stored: StoredOutcomes) -> Iterator[Measure]:
        """Yield the share of names leaked, and the most exposed person if there are several to tell apart."""
        yield _measure_names(stored)
        if stored.predictions and stored.predictions[0]["truth"].nunique() > 1:
            yield _measure_exposure(stored)
