"""Every measure of a dataset with its bootstrap interval: the paper's, and those that dpsize adds."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.analysis.flags import VARIANT_FLAGS, join_flags, split_flags
from dpsize_lib.analysis.scores import DatasetFiles, Row
from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.disk.storage import column_names, positions, read_frame, read_record
from dpsize_lib.metrics.attackers import Attack, pool_texts, strongest
from dpsize_lib.metrics.bootstrap import Bootstrap, Estimate
from dpsize_lib.metrics.f1 import macro_f1_by_row
from dpsize_lib.metrics.gain import majority_score
from dpsize_lib.metrics.ranks import found_within

KEY = ["classifier", "split", "variant", "metric"]
_ADVANTAGE, _MACRO = ([name, f"{name}_low", f"{name}_high"] for name in ("advantage", "macro_f1"))
INTERVALS = ["low", "high", *_ADVANTAGE, *_MACRO[1:]]
COLUMNS = [
    *("dataset", "split", "mechanism", "epsilon", "metric", "value", "low", "high", "chance", *_ADVANTAGE),
    *("flags", "classifier", "attacker", "variant", "corpus", "rows", "units", *_MACRO, "group", "draws"),
]
ALL = ""
"""In the column `classifier`, for a measure that belongs to none of them."""
_KEEP_DRAWS = ("utility", "strongest", "utility_kept", "attack_kept", "gamma_strongest")
_FEWEST_POOLS = 10
Fits = dict[tuple[str, str], Attack]
"""By classifier and metric. A utility model is held like an attacker: a score and its chance."""


def _row(metric: str, estimate: Estimate, flags: Sequence[str] = (), **columns: Any) -> Row:
    low, high = estimate.interval()
    draws = estimate.draws.astype(np.float32) if metric in _KEEP_DRAWS else None
    found = {"metric": metric, "value": estimate.value, "low": low, "high": high, "draws": draws}
    return {"classifier": ALL, "flags": list(flags), **found, **columns}


def _with_ends(names: Sequence[str], estimate: Estimate) -> Row:
    return dict(zip(names, (estimate.value, *estimate.interval()), strict=True))


def _fit_row(metric: str, fit: Attack, flags: Sequence[str] = (), **columns: Any) -> Row:
    advantage = _with_ends(_ADVANTAGE, fit.advantage)
    flags = [*flags, *["one_class"] * fit.one_class]
    return _row(metric, fit.score, flags, chance=fit.chance.value, **advantage, **columns)


def macro_f1(bootstrap: Bootstrap, seeds: Sequence[pd.DataFrame], column: str) -> Estimate:
    """Of each seed's predictions in `column`, which are for the same rows in the same order."""
    values, by_row = zip(*(macro_f1_by_row(rows["truth"], rows[column]) for rows in seeds), strict=True)
    return Estimate(round(100 * np.mean(values), 10), bootstrap.mean(seeds[0]["id"], np.array(by_row)).draws)


class _Measurer:
    def __init__(self, files: DatasetFiles, settings: Mapping[str, Any]) -> None:
        self.files, self.settings, self.first = files, settings, settings["classifiers"][0]
        rows = read_frame(files.dataset)
        self.bootstrap = Bootstrap(rows["id"], first_copies(rows["text"]))
        self.attributes = rows.set_index("id")["attribute"] if "attribute" in rows else None
        # All of a classifier's attackers pool in one way, or their scores could not be compared.
        self.by_votes = {
            classifier
            for (classifier, _, _), roles in files.predictions.items()
            for role in roles.keys() - {"utility"}
            if not all("leads" in column_names(path) for path in roles[role].values())
        }

    def _fit(self, rows: pd.DataFrame, correct: Sequence[Any], one_class: bool) -> Attack:
        guess = rows["truth"] == rows["truth"].value_counts().sort_index().idxmax()
        score, chance = (self.bootstrap.mean(rows["id"], np.array(side)) for side in (correct, guess))
        return Attack(score, chance, one_class)

    def _predictions(self, classifier: str, variant: str, size: float, role: str) -> list[pd.DataFrame]:
        """One frame per seed, all in one order."""
        by_seed = self.files.predictions[classifier, variant, size][role]
        frames = [read_frame(by_seed[seed]) for seed in sorted(by_seed)]
        return [
            rows.iloc[positions(frames[0]["id"], rows["id"], variant)].reset_index(drop=True)
            for rows in frames
        ]

    def fits(self, variant: str, size: float) -> tuple[Fits, dict[tuple[str, str], Row]]:
        """And the further columns of each: how many rows or pools it is measured on, and its macro-F1."""
        fits, further = Fits(), {}
        for classifier in self.settings["classifiers"]:
            for role in self.files.predictions[classifier, variant, size]:
                frames = self._predictions(classifier, variant, size, role)
                for metric, column in ((role, "predicted"), ("utility_on_original", "predicted_on_original")):
                    if all(column in rows for rows in frames):
                        correct = [rows[column] == rows["truth"] for rows in frames]
                        constant = any(rows[column].nunique() == 1 for rows in frames)
                        fits[classifier, metric] = self._fit(frames[0], correct, constant)
                        macro = _with_ends(_MACRO, macro_f1(self.bootstrap, frames, column))
                        further[classifier, metric] = {"units": len(frames[0]), **macro}
                if role != "utility":
                    pools = [
                        pool_texts(rows, self.settings["pool_texts"], classifier in self.by_votes)
                        for rows in frames
                    ]
                    if len(pools[0]) >= _FEWEST_POOLS and pools[0]["truth"].nunique() > 1:
                        credit = [rows["credit"] for rows in pools]
                        one_class = fits[classifier, role].one_class
                        fits[classifier, f"pooled_{role}"] = self._fit(pools[0], credit, one_class)
                        further[classifier, f"pooled_{role}"] = {"units": len(pools[0])}
        return fits, further

    def _utility_kept(self, fits: Fits, baseline: Fits, classifier: str) -> Estimate:
        original, kind = baseline[classifier, "utility"], self.settings["majority_guess"]
        zero = Estimate(
            majority_score(original.chance.value / 100, kind),
            np.vectorize(majority_score)(original.chance.draws / 100, kind),
        )
        return (fits[classifier, "utility"].score - zero).over(original.score - zero)

    def _paper_gains(self, fits: Fits, baseline: Fits) -> Iterator[Row]:
        for classifier, role in fits:
            if role in ("static", "adaptive"):
                original = baseline[classifier, "static"]
                gain = self._utility_kept(fits, baseline, classifier) - fits[classifier, role].score.over(
                    original.score
                )
                flags = ["not_measurable"] * (not original.beats_chance)
                yield _row(f"gamma_{role}", gain, flags, classifier=classifier)

    def _strongest(self, metric: str, fits: Fits, baseline: Fits, gain_flags: Sequence[str]) -> Iterator[Row]:
        prefix = "pooled_" if metric == "pooled" else ""
        attacks, originals = (
            {
                f"{one} {role}": side[one, prefix + role]
                for one in self.settings["classifiers"]
                for role in ("static", "adaptive")
                if (one, prefix + role) in side
            }
            for side in (fits, baseline)
        )
        if not attacks:
            return
        (name, attack), (_, original) = strongest(attacks), strongest(originals)
        # If no attacker learnt anything from this text, a low score may be a failure of training.
        trained = [one for role, one in attacks.items() if role.endswith("adaptive")] or attacks.values()
        failed, blind = (
            all(one.one_class for one in trained),
            ["not_measurable"] * (not original.beats_chance),
        )
        yield _fit_row(metric, attack, [*blind, *["one_class"] * failed], attacker=name)
        if fits is baseline:
            return
        utility, kept = self._utility_kept(fits, baseline, self.first), attack.score.over(original.score)
        gain = (utility - kept).scaled(np.nan if blind else 1)
        flags = [*blind, *gain_flags, *["one_class_attacker"] * failed]
        flags += ["undefined"] * bool(np.isnan(utility.value))
        flags += ["unbounded"] * bool("unstable" not in flags and np.isinf(gain.interval()).any())
        yield _row(f"gamma_{metric}", gain, flags, attacker=name)
        if metric == "strongest":
            yield _row("utility_kept", utility, flags)
            yield _row("attack_kept", kept.scaled(np.nan if blind else 1), flags, attacker=name)

    def _groups(self, variant: str, size: float) -> Iterator[Row]:
        if self.attributes is None:
            return
        frames = self._predictions(self.first, variant, size, "utility")
        codes, names = pd.factorize(self.attributes.loc[frames[0]["id"]], sort=True)
        correct = np.array([rows["predicted"] == rows["truth"] for rows in frames])
        estimates = self.bootstrap.means(frames[0]["id"], correct, codes)
        for name, estimate, count in zip(names, estimates, np.bincount(codes), strict=True):
            yield _row("utility_group", estimate, classifier=self.first, group=name, units=count)

    def _neighbors(self, path: Path) -> Iterator[Row]:
        ranks = read_frame(path)
        pool, fixed = read_record(path).get("pool", len(ranks)), self.settings["pool_rows"]
        sides = {"nn": self.settings["query"], "nn_query_original": "original", "nn_query_private": "private"}
        for metric, side in sides.items():
            yield _row(
                metric, self.bootstrap.mean(ranks["id"], ranks[f"query_{side}"].to_numpy(), share=False)
            )
        closer = self.bootstrap.mean(ranks["id"], ranks["share_closer"].to_numpy(), share=False)
        yield _row("nn_vs_chance", closer.scaled(200), chance=100.0, units=len(ranks))
        yield _row("nn_fixed_pool", closer.scaled(fixed - 1, 1), chance=(fixed + 1) / 2, units=len(ranks))
        if "tied" not in ranks:  # stored by an earlier version; without them, duplicates would seem safe
            return
        tied = ranks["tied"].to_numpy()
        ahead = np.rint(ranks["share_closer"].to_numpy() * (pool - 1) - tied / 2)
        for places in (1, 10):
            found = self.bootstrap.mean(ranks["id"], found_within(ahead, tied, places))
            yield _row(f"reid_{places}", found, chance=100 * min(1, places / pool), units=len(ranks))

    def size_rows(self, size: float, scores: pd.DataFrame) -> Iterator[Row]:
        baseline = self.fits("original", size)
        for variant, known in scores.groupby("variant", sort=False):
            fits, further = baseline if variant == "original" else self.fits(variant, size)
            rows = [
                _fit_row(metric, fit, classifier=one, **further[one, metric])
                for (one, metric), fit in fits.items()
            ]
            gains = known[known["metric"].str.startswith("gamma") & (known["classifier"] == self.first)]
            inherited = [
                flag for flag in split_flags(*gains["flags"]) if flag in ("unstable", "one_class_utility")
            ]
            for metric in ("strongest", "pooled"):
                rows += self._strongest(metric, fits, baseline[0], inherited)
            if variant != "original":
                rows += self._paper_gains(fits, baseline[0])
            if (variant, size) in self.files.ranks:
                rows += self._neighbors(self.files.ranks[variant, size])
            shared = known.iloc[0][["dataset", "split", "mechanism", "epsilon", "variant", "rows"]].to_dict()
            marks = [flag for flag in split_flags(*known["flags"]) if flag in VARIANT_FLAGS]
            stored = {(one.classifier, one.metric): one for one in known.itertuples()}
            for row in [*rows, *self._groups(variant, size)]:
                if paper := stored.get((row["classifier"] or self.first, row["metric"])):
                    row = _as_scored(row, paper)
                yield shared | row | {"flags": join_flags([*row["flags"], *marks])}


def _as_scored(row: Row, score: Any) -> Row:
    """The score stage has the last word on the paper's measures: its gamma is the mean of the seeds' own."""
    sampled = not np.isnan(score.low)
    low, high = (score.low, score.high) if sampled else (row["low"], row["high"])
    bounds = {"low": np.minimum(low, score.value), "high": np.maximum(high, score.value)}
    return (
        row
        | bounds
        | {"value": score.value, "chance": score.chance, "flags": [*row["flags"], *split_flags(score.flags)]}
    )


def measure_dataset(paths: Sequence[Path], settings: Mapping[str, Any], scores: pd.DataFrame) -> pd.DataFrame:
    """`scores` is what `score_dataset` makes of the same files."""
    measurer = _Measurer(DatasetFiles(paths), settings)
    rows = [
        row for size, some in scores.groupby("split", sort=False) for row in measurer.size_rows(size, some)
    ]
    frame = pd.DataFrame(rows, columns=COLUMNS).fillna({"attacker": "", "group": ""})
    frame["corpus"] = settings["corpus"]
    return frame.astype({"epsilon": float, "units": float, "attacker": "str", "group": "str"})


def with_intervals(scores: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
    """The paper's rows, with the intervals and flags that `measures` has for them."""
    known = measures[measures["group"] == ""].set_index(KEY)
    on_original = (scores["variant"] == "original") & (scores["metric"] == "adaptive")
    keys = scores.assign(
        metric=scores["metric"].mask(on_original, "static"),
        classifier=scores["classifier"].mask(scores["metric"].str.startswith("nn"), ALL),
    )
    found = known.loc[pd.MultiIndex.from_frame(keys[KEY])]
    return scores.assign(
        sampled=scores["low"].notna(), **{name: found[name].to_numpy() for name in ["flags", *INTERVALS]}
    )


def select(measures: pd.DataFrame, *metrics: str) -> pd.DataFrame:
    """Those of the first classifier, or of none."""
    first = measures["classifier"].isin([ALL, measures["classifier"].iloc[0]])
    return measures[first & measures["metric"].isin(metrics)]
