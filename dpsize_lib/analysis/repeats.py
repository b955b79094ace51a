"""From the repeats of a variant, each with its own noise, to one figure for the variant."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import mode

import numpy as np
import pandas as pd

from dpsize_lib.analysis.files import Row
from dpsize_lib.analysis.flags import merge_flags
from dpsize_lib.analysis.measure_rows import INTERVALS, estimate_row, fit_row, macro_f1_columns
from dpsize_lib.metrics.attackers import ScoreWithChance
from dpsize_lib.metrics.bootstrap import PERCENT, Bootstrap
from dpsize_lib.store.paths import variant_name

Repeats = Mapping[str, Sequence[str]]
"""The names of the repeats of each variant that has several."""

_NOT_AVERAGED = (
    "repeats",
    "copies_beyond_chance",
    "labels_lost",
    "most_exposed",
    "linked_ceiling",
    "membership_ceiling",
    "membership_hits_ceiling",
)
"""These are faults, worst cases and ceilings, so a variant has the highest of any repeat."""
_UNPAIRED = ("membership_hits",)
"""Their draws do not come from the rows' weights. Sorting them lets the repeats share their error in full."""
_BOUNDS = {
    "membership": (-100.0, 100.0),
    "nn_vs_chance": (0.0, 200.0),
    **dict.fromkeys(["nn", "nn_query_original", "nn_query_private", "nn_fixed_pool"], (1.0, math.inf)),
}
"""The bounds of the metrics that are no share in percent."""


def _highest_row(rows: Sequence[Row]) -> Row:
    highest = max(rows, key=lambda row: row["value"])
    return highest | {"high": max(row["high"] for row in rows)}


def _mean_fit_row(rows: Sequence[Row], bootstrap: Bootstrap) -> Row:
    """Return the row of a model that was tested on each repeat. A guess does not depend on the noise."""
    first = rows[0]
    fits = [row["fit"] for row in rows]
    score = bootstrap.mean_over_repeats([fit.score for fit in fits])
    mean = ScoreWithChance(score, fits[0].chance, any(fit.one_class for fit in fits))
    row = first | fit_row(first["metric"], mean, classifier=first["classifier"])
    if "macro_f1_estimate" in first:
        row |= macro_f1_columns(bootstrap.mean_over_repeats([row["macro_f1_estimate"] for row in rows]))
    return row


def _mean_row(rows: Sequence[Row], bootstrap: Bootstrap) -> Row:
    """Return the row of any other measure. Its attacker is the one that did best most often."""
    first = rows[0]
    metric = first["metric"]
    estimates = [row["estimate"] for row in rows]
    if metric in _UNPAIRED:
        estimates = [replace(estimate, draws=np.sort(estimate.draws)) for estimate in estimates]
    mean = bootstrap.mean_over_repeats(estimates, _BOUNDS.get(metric, PERCENT))
    combined = first | estimate_row(metric, mean, classifier=first["classifier"])
    for column in ("chance", "precision"):
        if column in first:
            combined[column] = np.mean([row[column] for row in rows])
    if "attacker" in first:
        combined["attacker"] = mode(row["attacker"] for row in rows)
    return combined


def mean_rows(rows_by_repeat: Sequence[Sequence[Row]], bootstrap: Bootstrap) -> list[Row]:
    """Return one row for each measure of a variant at one size. It has the flags of every repeat."""
    if len(rows_by_repeat) == 1:
        return list(rows_by_repeat[0])
    rows_by_measure = defaultdict(list)
    for repeat_rows in rows_by_repeat:
        for row in repeat_rows:
            rows_by_measure[row["metric"], row["classifier"], row.get("group")].append(row)

    means = []
    for (metric, _, _), rows in rows_by_measure.items():
        flags = [flag for row in rows for flag in row["flags"]]
        if len(rows) < len(rows_by_repeat):
            flags.append("some_repeats")
        if metric in _NOT_AVERAGED:
            mean = _highest_row(rows)
        elif "fit" in rows[0]:
            mean = _mean_fit_row(rows, bootstrap)
        else:
            mean = _mean_row(rows, bootstrap)
        means.append(mean | {"flags": flags})
    return means


def mean_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each of the paper's scores of one variant and size, given those of its repeats.

    `std` stays the deviation between training seeds. A score that any repeat leaves undefined is undefined.
    """
    if scores["variant"].nunique() == 1:
        return scores
    keys = ["classifier", "metric"]
    repeats = scores.assign(variance=scores["std"] ** 2).groupby(keys, sort=False)
    means = scores.drop_duplicates(keys).set_index(keys)
    for column in ("value", "macro_f1", "low", "high"):
        means[column] = repeats[column].mean(skipna=False)
    for column in ("empty_rewrites", "truncated_texts"):
        means[column] = repeats[column].max()
    means["std"] = repeats["variance"].mean() ** 0.5
    means["flags"] = repeats["flags"].agg(merge_flags)
    means["variant"] = means["variant"].map(variant_name)
    return means.reset_index()[scores.columns]


def mean_fidelity(measured: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each dataset and variant, given one for each of their repeats."""
    variants = measured.assign(variant=measured["variant"].map(variant_name))
    ways = dict.fromkeys(measured.select_dtypes("number"), "mean") | {"notion": "first"}
    return variants.groupby(["dataset", "variant"], sort=False, as_index=False).agg(ways)[measured.columns]


def numbered(measures: pd.DataFrame, repeats: Repeats) -> pd.DataFrame:
    """Return the measures of these repeats, each under its variant's name and with a number in `repeat`.

    The number is the place of its seed in `noise_seeds`. The seed itself stays out of a table that is shared.
    """
    numbers = {name: number for names in repeats.values() for number, name in enumerate(names, 1)}
    own = measures[measures["variant"].isin(list(numbers))].reset_index(drop=True)
    own.insert(1, "repeat", own["variant"].map(numbers).astype(int))
    return own.assign(variant=own["variant"].map(variant_name).astype("str"), draws=None)


def stretched_over(own: pd.DataFrame, means: pd.DataFrame) -> pd.DataFrame:
    """Return the measures of a variant's repeats, with each interval stretched to hold that of their mean.

    Groups keep theirs. A small one is judged by the low end of its interval, which must not sink.
    """
    means = means[means["group"] == ""]
    keys = ["split", "classifier", "metric", "group"]
    matching = own[keys].merge(means, how="left", on=keys, validate="many_to_one").set_axis(own.index)
    ends = {name: np.fmin(own[name], matching[name]) for name in INTERVALS if name.endswith("low")}
    ends |= {name: np.fmax(own[name], matching[name]) for name in INTERVALS if name.endswith("high")}
    return own.assign(**ends)
