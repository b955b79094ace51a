"""Leakage: the names and identifiers that get through, and the person who is recognised best."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal

import pandas as pd

from dpsize_lib.attacks.attack import Attack, Case, Evidence, Measure, Outcomes
from dpsize_lib.config.base import Allowance, Count, ModelSettings
from dpsize_lib.corpora.duplicates import plain_words
from dpsize_lib.disk.storage import positions, read_frame
from dpsize_lib.mechanisms import Mechanism
from dpsize_lib.mechanisms.settings import Declaration
from dpsize_lib.mechanisms.text.names import TaggerSettings, find_names
from dpsize_lib.mechanisms.text.tokens import tokenize
from dpsize_lib.mechanisms.words.sequences import is_content
from dpsize_lib.metrics.bootstrap import Estimate


def _stands_in(name: str, text: str) -> bool:
    """Any one word gives a name away, as a surname does. An identifier counts however it is spaced."""
    words = [token for token in tokenize(name) if any(map(str.isalnum, token))]
    telling = {word for word in words if is_content(word) and len(word) > 1} or set(words)
    shown = plain_words(text)
    if not telling.isdisjoint([*tokenize(text), *shown]):
        return True
    spelt, ends = "".join(shown), {0, *accumulate(map(len, shown))}
    return any(
        found.start() in ends and found.end() in ends
        for word in {*telling, name}
        if (letters := "".join(plain_words(word)))
        for found in re.finditer(re.escape(letters), spelt)
    )


def _count(names: list[list[str]], texts: list[str]) -> list[int]:
    return [sum(_stands_in(name, text) for name in some) for some, text in zip(names, texts, strict=True)]


class Leakage(Attack):
    name = "leakage"
    knows = "One rewrite at a time, with its reconstruction."
    needs = ("original leakage", "reconstruction")
    writes = ("names", "leaked", "by_chance")
    metrics = {"names_leaked": "Names leaked", "most_exposed": "Most exposed person"}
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
        return bool(self.tagger and not mechanism)

    def seconds(self, rows: int) -> float:
        return rows / 50_000

    def model_seconds(self, rows: int, mechanism: Mechanism | None, per_rewrite: float) -> float:
        return min(self.rows, rows / 5) / 10

    def run(self, case: Case) -> Outcomes:
        scored = case.scored.head(self.rows)
        if not case.rewritten:
            found = find_names(scored["original"].tolist(), self.tagger or None, case.device)
            return Outcomes(scored.assign(names=pd.Series(found, index=scored.index)))

        tagged = read_frame(path := case.files["original leakage"])
        names = tagged["names"].iloc[positions(scored["id"], tagged["id"], path)].tolist()
        shown = {"rewrite": scored["rewrite"].tolist()}
        if "reconstruction" in case.files:
            guesses = read_frame(case.files["reconstruction"], ["id", "guess"]).set_index("id")["guess"]
            pairs = zip(shown["rewrite"], guesses.reindex(scored["id"], fill_value=""), strict=True)
            shown["reconstruction"] = list(map(" ".join, pairs))
        rows = scored[["id"]].assign(names=list(map(len, names)))
        for method, texts in shown.items():
            rows[f"leaked {method}"] = _count(names, texts)
            rows[f"by_chance {method}"] = _count(names, texts[-1:] + texts[:-1])
        return Outcomes(rows)

    @classmethod
    def measure(cls, evidence: Evidence) -> Iterator[Measure]:
        from dpsize_lib.metrics.exposure import most_exposed

        rows, names = evidence.rows, evidence.rows["names"].to_numpy()
        read_back = "leaked reconstruction" in rows
        helps = read_back and rows["leaked reconstruction"].sum() > rows["leaked rewrite"].sum()
        method = "reconstruction" if helps else "rewrite"
        leaked, chance = (
            evidence.bootstrap.ratio(rows["id"], rows[f"{name} {method}"].to_numpy(), names)
            for name in ("leaked", "by_chance")
        )
        columns = {"attacker": method, "chance": chance.value, "units": int(names.sum())}
        yield Measure("names_leaked", leaked, columns | {"not_tried": "reconstruction" * (not read_back)})
        if evidence.predictions and evidence.predictions[0]["truth"].nunique() > 1:
            found = most_exposed(evidence.predictions)._asdict()
            further = {"attacker": evidence.predictor, "units": len(evidence.predictions[0])}
            yield Measure("most_exposed", Estimate.exact(found.pop("value")), found | further)
