"""The paper's published numbers, in the shape of a study's scores so that the same code can check them."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from dpsize_lib.analysis.scores import COLUMNS
from dpsize_lib.config import number_label
from dpsize_lib.config.datasets import MajorityGuess
from dpsize_lib.metrics.gain import majority_score, relative_gain
from dpsize_lib.metrics.ranks import chance_rank
from dpsize_lib.store.paths import ORIGINAL

_DATA = Path(__file__).parents[1] / "data"
KEY = ["dataset", "split", "mechanism", "epsilon", "metric"]
RANK_CAP = 10_000
TOLERANCE = 0.05
"""How far a printed gamma may lie from the one that its rounded scores give."""
_TWITTER_WORDS = 22
"""The paper gives no figure. The choice moves only the constant and the corpus-level coefficients."""


class Guesses(NamedTuple):
    """The majority guess behind the gammas of the paper's Table 2, and that behind those of its Table 3."""

    table2: MajorityGuess
    table3: MajorityGuess


BASELINES = {
    "majority_f1": Guesses("majority_f1", "majority_f1"),
    "majority_share": Guesses("majority_share", "majority_share"),
    "none": Guesses("none", "none"),
    "inferred": Guesses("majority_f1", "none"),
}
"""The readings of the paper that are checked. Its text says majority_f1 for both tables."""


def published_datasets() -> pd.DataFrame:
    """Return the paper's figures on each of its datasets, by name."""
    return pd.read_csv(_DATA / "published_datasets.csv", index_col="dataset")


def published_statistics() -> dict[str, Any]:
    """Return the paper's regression and its tests between sizes."""
    return json.loads((_DATA / "published_statistics.json").read_text())


def published_scores() -> pd.DataFrame:
    """Return every printed cell of Tables 1 to 3. `majority_p` is the share that Appendix A implies."""
    datasets = published_datasets().fillna({"avg_words": _TWITTER_WORDS})
    cells = pd.read_csv(_DATA / "published_scores.csv").join(datasets, on="dataset")
    majority_f1 = cells.apply(lambda cell: cell[f"mg_{number_label(cell['split'])}"], axis=1) / 100
    budgets = cells["epsilon"].map(number_label, na_action="ignore")
    cells = cells.assign(
        rows=(cells["rows"] * cells["split"]).round().astype(int),
        majority_p=majority_f1 / (2 - majority_f1),
        variant=(cells["mechanism"] + "-" + budgets).fillna(ORIGINAL),
        mechanism_type=cells["mechanism"],
        budget_level=cells.groupby("mechanism")["epsilon"].rank(method="dense"),
        classifier="published",
        flags="",
    )
    is_rank = cells["metric"] == "nn"
    cells["chance"] = cells.loc[is_rank, "rows"].map(lambda pool: chance_rank(pool, RANK_CAP))
    cells["chance"] = cells["chance"].mask(cells["metric"] == "utility", 100 * cells["majority_p"])
    cells = cells.sort_values("dataset", key=datasets.index.get_indexer, kind="stable", ignore_index=True)
    return cells.reindex(columns=[*COLUMNS, "table", "majority_p"])


def recomputed(scores: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Return the printed scores, with each gamma derived from them again under one of the `BASELINES`."""
    printed = scores.set_index(["dataset", "split", "variant", "metric"])["value"].to_dict()
    guesses = BASELINES[baseline]
    values = []
    for cell in scores.itertuples():
        if not cell.metric.startswith("gamma"):
            values.append(cell.value)
            continue
        attacker = cell.metric.removeprefix("gamma_")
        guess = guesses.table3 if cell.table == 3 else guesses.table2
        gain = relative_gain(
            printed[cell.dataset, cell.split, cell.variant, "utility"],
            printed[cell.dataset, cell.split, ORIGINAL, "utility"],
            printed[cell.dataset, cell.split, cell.variant, attacker],
            printed[cell.dataset, cell.split, ORIGINAL, attacker],
            majority_score(cell.majority_p, guess),
        )
        values.append(gain)
    return scores.assign(value=values)


def inconsistent_cells(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the gammas that their scores do not give even under the kindest reading, and ranks below 1."""
    is_rank = scores["metric"] == "nn"
    derived = recomputed(scores, "inferred")["value"].mask(is_rank)
    is_off = (scores["value"] - derived).abs() > TOLERANCE
    is_impossible = is_rank & (scores["value"] < 1)
    cells = scores.assign(recomputed=derived)
    return cells.loc[is_off | is_impossible, ["table", *KEY, "value", "recomputed"]]


def compare_with_published(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each printed cell beside the run's value, which is empty where the run has no such cell."""
    printed = published_scores()
    printed["published_inconsistent"] = printed.index.isin(inconsistent_cells(printed).index)
    printed = printed[["table", *KEY, "value", "published_inconsistent"]]
    printed = printed.rename(columns={"value": "published"})
    cells = printed.merge(scores[[*KEY, "value", "std", "flags"]], on=KEY, how="left", validate="one_to_one")
    cells["difference"] = cells["value"] - cells["published"]
    columns = ["table", *KEY, "published", "value", "difference", "std", "flags", "published_inconsistent"]
    return cells[columns]
