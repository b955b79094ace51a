"""The report's first answer: whether a dataset can be released, and with what.

verdict.js follows `chosen` when the limits change on the page.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from dpsize_lib.analysis.measures import select
from dpsize_lib.analysis.recommend import RISKS, Limits, at_largest_size
from dpsize_lib.disk.paths import ORIGINAL
from dpsize_lib.report import plain_words
from dpsize_lib.report.results import Results
from dpsize_lib.report.tables.attacks import worst_cases

HEADLINES = {
    "yes": "Yes, within these limits: release it with {variant}. It passes from {rows} training rows.",
    "only": "Not as a whole: {variant} meets the limits at {rows} training rows, and not at full size.",
    "untried": "Not known yet: {variant} meets the limits, but linkage or reconstruction was not tried.",
    "no": "No: nothing that was tried meets the limits. {variant} comes closest.",
    "none": "No: nothing that was tried can be recommended.",
}
_FOR_THE_PAGE = [
    *("variant", "rows", "barred", "pending", "tried", "linkage_tried", "cosine", "linked_ceiling"),
    *(f"{name}{end}" for name in ("utility", *RISKS) for end in ("", "_low", "_high")),
    *(f"{name}_group{end}" for name in RISKS for end in ("", "_value", "_shown")),
    *("useful", "exposed", "promised"),
]


def _promised(results: Results, row: Any) -> Iterator[str]:
    guarantees, exposure = results.table("guarantees"), results.table("exposure")
    if results.is_refuted(row["variant"]):
        yield "Its guarantee was refuted, so it promises nothing."
    elif guarantees is None:
        yield row["guarantee"]
    else:
        stated = guarantees.set_index("variant").loc[row["variant"]]
        loss = stated["epsilon_per_document"], stated["delta"]
        if stated["claimed"]:
            yield plain_words.CLAIMED
        yield plain_words.per_document(*loss, stated["notion"])
        if exposure is not None and loss[0] < float("inf"):
            most = exposure.set_index(["dataset", "variant"])["texts_per_author"]
            yield plain_words.per_author(*loss, most[row["dataset"], row["variant"]])
    yield plain_words.NOT_PROMISED


def in_words(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """`verdicts` with sentences under `useful`, `exposed` and `promised`."""
    utility, attack = (select(results.measures, metric) for metric in ("utility", "strongest"))
    beside = {
        "utility_original": (utility[utility["variant"] == ORIGINAL], "value"),
        "utility_chance": (utility, "chance"),
        "attack_chance": (attack, "chance"),
    }
    for name, (found, column) in beside.items():
        known = found.groupby(["dataset", "split"])[column].first().rename(name)
        rows = rows.join(known, on=["dataset", "split"])
    worst = worst_cases(results.measures).set_index(["dataset", "variant"])
    for metric in ("words_recovered", "names_leaked"):
        found = worst.loc[worst["metric"] == metric, ["value", "chance"]]
        rows = rows.join(found.add_prefix(f"{metric}_"), on=["dataset", "variant"])
    substitutes = {name: one.settings.substitute() for name, one in results.study.variants.items()}
    records, promises = rows.to_dict("records"), dict[tuple[str, str], list[str]]()
    for row in records:
        if (line := (row["dataset"], row["variant"])) not in promises:
            promises[line] = list(_promised(results, row))
    return rows.assign(
        useful=[
            [*plain_words.useful(row), *filter(None, [substitutes.get(row["variant"])])] for row in records
        ],
        exposed=[list(plain_words.exposed(row)) for row in records],
        promised=[promises[row["dataset"], row["variant"]] for row in records],
        tried=[{"linkage", "reconstruction"}.isdisjoint(row["not_tried"]) for row in records],
        linkage_tried=["linkage" not in row["not_tried"] for row in records],
    )


def chosen(rows: pd.DataFrame) -> tuple[str, Any, int]:
    """From one dataset's `verdicts`: the kind of headline, the row to describe, and the size to name.

    Among those that pass after both attacks, the largest size wins, and then the most useful variant.
    """
    candidates, passing = rows[rows["barred"] == ""], rows[rows["recommended"]]
    if candidates.empty:
        return "none", rows.sort_values(["rows", "variant"], ascending=[False, True]).iloc[0], 0
    if passing.empty:
        order = candidates.assign(shortfall=candidates["shortfall"].round(6))
        return (
            "no",
            order.sort_values(["shortfall", "rows", "variant"], ascending=[True, False, True]).iloc[0],
            0,
        )
    worth = passing.assign(worth=passing["utility_low"].fillna(passing["cosine"]))
    best = worth.sort_values(["tried", "rows", "worth", "variant"], ascending=[False] * 3 + [True]).iloc[0]
    if not best["tried"]:
        return "untried", best, 0
    if best["rows"] < rows["rows"].max():
        return "only", best, best["rows"]
    own = rows[rows["variant"] == best["variant"]]
    failed = own.loc[~own["recommended"], "rows"].max()
    return "yes", best, own.loc[~(own["rows"] <= failed), "rows"].min()


@dataclass(frozen=True)
class Answer:
    dataset: str
    rows: pd.DataFrame
    kind: str
    row: Any
    headline: str

    @classmethod
    def of(cls, dataset: str, rows: pd.DataFrame) -> "Answer":
        kind, row, size = chosen(rows)
        return cls(dataset, rows, kind, row, HEADLINES[kind].format(variant=row["variant"], rows=f"{size:,}"))

    @property
    def largest(self) -> list[dict[str, Any]]:
        """Each variant at its largest size, for the picture."""
        found = self.rows.sort_values("rows").drop_duplicates("variant", keep="last")
        return found.sort_values(["linked", "variant"]).to_dict("records")

    def for_the_page(self) -> list[dict[str, Any]]:
        return json.loads(self.rows[_FOR_THE_PAGE].to_json(orient="records", double_precision=12))

    @property
    def refused(self) -> Any:
        """The row whose reasons stand against a release. It has none if the answer is yes."""
        return at_largest_size(self.rows, self.row["variant"]) if self.kind == "only" else self.row

    def lines(self) -> Iterator[str]:
        yield f"Can {self.dataset} be released? {self.headline}"
        if reasons := self.refused["reasons"]:
            yield f"  Against {self.row['variant']}: {'; '.join(reasons)}."
        else:
            yield from (f"  {' '.join(self.row[part])}" for part in ("useful", "exposed") if self.row[part])
            if pd.notna(self.row["attack"]):
                yield "  No limit is set on telling the attribute. 'dpsize recommend --max-attack' sets one."


def answers(results: Results) -> list[Answer]:
    """At the default limits. Those datasets come first that can be released."""
    rows = in_words(results, results.verdicts(Limits()))
    found = [Answer.of(name, rows[rows["dataset"] == name]) for name in results.measures["dataset"].unique()]
    return sorted(found, key=lambda one: one.kind != "yes")
