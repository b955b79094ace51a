"""Every measure of a dataset with its interval. The paper's take their values from `scores`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.analysis.files import ALL, DatasetFiles, Row, Scored, best_guess, read_seeds
from dpsize_lib.analysis.flags import VARIANT_FLAGS, join_flags, split_flags
from dpsize_lib.analysis.lengths import HEADINGS, by_length, inferred_by_length, length_groups
from dpsize_lib.analysis.scores import by_classifier, score_size
from dpsize_lib.attacks.attack import Evidence
from dpsize_lib.attacks.catalogue import ATTACKS, BASELINE, FITTED, INFERRING
from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.disk.storage import column_names, read_frame, read_record
from dpsize_lib.metrics.attackers import Attack, pool_texts, strongest
from dpsize_lib.metrics.bootstrap import Bootstrap, Estimate
from dpsize_lib.metrics.gain import majority_score
from dpsize_lib.store.paths import ORIGINAL

KEY = ["classifier", "split", "variant", "metric"]
_ADVANTAGE, _MACRO = ([name, f"{name}_low", f"{name}_high"] for name in ("advantage", "macro_f1"))
INTERVALS = ["low", "high", *_ADVANTAGE, *_MACRO[1:]]
COLUMNS = [
    *("dataset", "split", "mechanism", "epsilon", "metric", "value", "low", "high", "chance", *_ADVANTAGE),
    *("flags", "classifier", "attacker", "variant", "corpus", "rows", "units", *_MACRO, "group", "draws"),
    *("precision", "not_tried"),
]
_TEXTS = ("attacker", "group", "not_tried")
_KEEP_DRAWS = ("utility", "strongest", "utility_kept", "attack_kept", "gamma_strongest", *HEADINGS)
_FEWEST_POOLS = 10
Fits = dict[tuple[str, str], Attack]
"""By classifier and metric. A utility model is held like an attacker: a score and its chance."""
Scores = Mapping[tuple[str, str], Any]
"""The paper's rows of one variant and size, likewise."""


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
    return Scored.of(seeds, column).macro_with_draws(bootstrap)


class _Measurer:
    def __init__(self, files: DatasetFiles, settings: Mapping[str, Any]) -> None:
        self.files, self.settings, self.first = files, settings, settings["classifiers"][0]
        rows = read_frame(files.dataset)
        self.bootstrap = Bootstrap(rows["id"], first_copies(rows["text"]))
        self.lengths = length_groups(rows)
        self.attributes = rows.set_index("id")["attribute"] if "attribute" in rows else None
        # All of a classifier's attackers pool in one way, or their scores could not be compared.
        self.by_votes = {
            classifier
            for (classifier, _, _), roles in files.predictions.items()
            for role in roles.keys() - {"utility"}
            if not all("leads" in column_names(path) for path in roles[role].values())
        }

    def _pooled(
        self, classifier: str, by_seed: dict[int, Path], one_class: bool
    ) -> tuple[Attack, int] | None:
        """And the number of pools."""
        frames = read_seeds(by_seed, ["id", "truth", "predicted", "leading", "leads"])
        pools = [
            pool_texts(rows, self.settings["pool_texts"], classifier in self.by_votes) for rows in frames
        ]
        if len(first := pools[0]) < _FEWEST_POOLS or first["truth"].nunique() < 2:
            return None
        sides = [rows["credit"] for rows in pools], best_guess(first["truth"])
        score, chance = (self.bootstrap.mean(first["id"], np.array(side)) for side in sides)
        return Attack(score, chance, one_class), len(first)

    def fits(self, variant: str, size: float) -> tuple[Fits, dict[tuple[str, str], Row]]:
        """And the further columns of each: how many rows or pools it is measured on, and its macro-F1."""
        fits, further = Fits(), {}
        for classifier in [*self.settings["classifiers"], ALL]:
            for role, scored in self.files.scored(classifier, variant, size).items():
                kinds = {role: scored}
                if all("predicted_on_original" in rows for rows in scored.frames):
                    kinds["utility_on_original"] = Scored.of(scored.frames, "predicted_on_original")
                for metric, one in kinds.items():
                    fits[classifier, metric] = one.with_draws(self.bootstrap)
                    macro = _with_ends(_MACRO, one.macro_with_draws(self.bootstrap))
                    further[classifier, metric] = {"units": len(one.ids), **macro}
                by_seed = self.files.predictions[classifier, variant, size][role]
                if role in INFERRING and (pooled := self._pooled(classifier, by_seed, scored.one_class)):
                    fits[classifier, f"pooled_{role}"], pools = pooled
                    further[classifier, f"pooled_{role}"] = {"units": pools}
        return fits, further

    def _utility_kept(self, fits: Fits, baseline: Fits, classifier: str) -> Estimate:
        original, kind = baseline[classifier, "utility"], self.settings["majority_guess"]
        zero = Estimate(
            majority_score(original.chance.value / 100, kind),
            np.vectorize(majority_score)(original.chance.draws / 100, kind),
        )
        return (fits[classifier, "utility"].score - zero).over(original.score - zero)

    def _paper_gains(self, fits: Fits, baseline: Fits, scores: Scores) -> Iterator[Row]:
        for classifier, role in (key for key in fits if key[1] in FITTED and (key[0], "utility") in fits):
            original, metric = baseline[classifier, BASELINE], f"gamma_{role}"
            kept = fits[classifier, role].score.over(original.score)
            draws = (self._utility_kept(fits, baseline, classifier) - kept).draws
            flags = ["not_measurable"] * (not original.beats_chance)
            yield _row(
                metric, Estimate(scores[classifier, metric].value, draws), flags, classifier=classifier
            )

    def _strongest(self, metric: str, fits: Fits, baseline: Fits, gain_flags: Sequence[str]) -> Iterator[Row]:
        prefix = "pooled_" if metric == "pooled" else ""
        attacks, originals = (
            {
                f"{one} {role}".strip(): side[one, prefix + role]
                for one in [*self.settings["classifiers"], ALL]
                for role in INFERRING
                if (one, prefix + role) in side
            }
            for side in (fits, baseline)
        )
        if not attacks:
            return
        (name, attack), (_, original) = strongest(attacks), strongest(originals)
        # If no attacker learnt anything from this text, a low score may be a failure of training.
        trained = [one for name, one in attacks.items() if INFERRING[name.split()[-1]].learns_from_rewrites]
        failed = all(one.one_class for one in trained or attacks.values())
        blind = ["not_measurable"] * (not original.beats_chance)
        yield _fit_row(metric, attack, [*blind, *["one_class"] * failed], attacker=name)
        if fits is baseline or (self.first, "utility") not in fits:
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
        fit = self.files.scored(self.first, variant, size).get("utility")
        if self.attributes is None or fit is None:
            return
        codes, names = pd.factorize(self.attributes.loc[fit.frames[0]["id"]], sort=True)
        estimates = self.bootstrap.means(fit.frames[0]["id"], np.array(fit.hits), codes)
        for name, estimate, count in zip(names, estimates, np.bincount(codes), strict=True):
            yield _row("utility_group", estimate, classifier=self.first, group=name, units=count)

    def _attacks(self, variant: str, size: float, scores: Scores) -> Iterator[Row]:
        values = {metric: row.value for (one, metric), row in scores.items() if one == self.first}
        attackers = {
            f"{one} {role}".strip(): fit
            for one in [*self.settings["classifiers"], ALL]
            for role, fit in self.files.scored(one, variant, size).items()
            if role in INFERRING
        }
        best = max(attackers, key=lambda name: attackers[name].value, default="")
        shared = self.bootstrap, self.settings, values, self.files.sample_rows(size)
        base = Evidence(pd.DataFrame(), {}, *shared, attackers[best].frames if best else (), best)
        found = list(inferred_by_length(base, self.lengths)) if best else []
        for name, path in self.files.outcomes_at(variant, size).items():
            evidence = replace(base, rows=read_frame(path), record=read_record(path))
            found += (own := list(ATTACKS[name].measure(evidence)))
            if any(one.metric in HEADINGS for one in own):
                found += by_length(ATTACKS[name], evidence, self.lengths)
        return (_row(one.metric, one.estimate, **one.columns) for one in found)

    def size_rows(self, size: float, scores: pd.DataFrame) -> Iterator[Row]:
        baseline = self.fits(ORIGINAL, size)
        for variant, known in scores.groupby("variant", sort=False):
            fits, further = baseline if variant == ORIGINAL else self.fits(variant, size)
            scored = {(one.classifier, one.metric): one for one in known.itertuples()}
            rows = [
                _fit_row(metric, fit, classifier=one, attacker=metric * (one == ALL), **further[one, metric])
                for (one, metric), fit in fits.items()
            ]
            gains = known[known["metric"].str.startswith("gamma") & (known["classifier"] == self.first)]
            inherited = [
                flag for flag in split_flags(*gains["flags"]) if flag in ("unstable", "one_class_utility")
            ]
            for metric in ("strongest", "pooled"):
                rows += self._strongest(metric, fits, baseline[0], inherited)
            if variant != ORIGINAL:
                rows += [*self._paper_gains(fits, baseline[0], scored), *self._attacks(variant, size, scored)]
            shared = known.iloc[0][["dataset", "split", "mechanism", "epsilon", "variant", "rows"]].to_dict()
            marks = [flag for flag in split_flags(*known["flags"]) if flag in VARIANT_FLAGS]
            for row in [*rows, *self._groups(variant, size)]:
                if paper := scored.get((row["classifier"] or self.first, row["metric"])):
                    row |= {"chance": paper.chance, "flags": [*row["flags"], *split_flags(paper.flags)]}
                    if not np.isnan(paper.low):  # from a sample of queries, which has an interval of its own
                        row |= {"low": paper.low, "high": paper.high}
                yield shared | row | {"flags": join_flags([*row["flags"], *marks])}


def _frame(rows: Sequence[Row], settings: Mapping[str, Any]) -> pd.DataFrame:
    types = dict.fromkeys(["epsilon", "units", "precision"], float) | dict.fromkeys(_TEXTS, "str")
    frame = pd.DataFrame(rows, columns=COLUMNS).astype(types).fillna(dict.fromkeys(_TEXTS, ""))
    return frame.assign(corpus=settings["corpus"])


def measure_dataset(paths: Sequence[Path], settings: Mapping[str, Any], scores: pd.DataFrame) -> pd.DataFrame:
    """`scores` is what `score_dataset` makes of the same files."""
    measurer, sizes = _Measurer(DatasetFiles(paths), settings), scores.groupby("split", sort=False)
    return _frame([row for size, some in sizes for row in measurer.size_rows(size, some)], settings)


def scores_and_measures(paths: list[Path], settings: dict) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both in one pass over the files."""
    files = DatasetFiles(paths)
    measurer, sizes, rows = _Measurer(files, settings), [], list[Row]()
    for size in files.ascending_sizes():
        sizes.append(score_size(files, settings, size))
        rows += measurer.size_rows(size, sizes[-1])
    measures = _frame(rows, settings)
    return with_intervals(by_classifier(sizes, settings), measures), measures


def with_intervals(scores: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
    """The paper's rows, with the intervals and flags that `measures` has for them."""
    known = measures[measures["group"] == ""].set_index(KEY)
    on_original = (scores["variant"] == ORIGINAL) & scores["metric"].isin(list(FITTED))
    keys = scores.assign(
        metric=scores["metric"].mask(on_original, BASELINE),
        classifier=scores["classifier"].mask(scores["metric"].str.startswith("nn"), ALL),
    )
    found = known.loc[pd.MultiIndex.from_frame(keys[KEY])]
    return scores.assign(
        sampled=scores["low"].notna(), **{name: found[name].to_numpy() for name in ["flags", *INTERVALS]}
    )


def select(measures: pd.DataFrame, *metrics: str) -> pd.DataFrame:
    """Those of the first classifier, or of none."""
    classifiers = measures["classifier"]
    first = classifiers.isin([ALL, *classifiers[classifiers != ALL].head(1)])
    return measures[first & measures["metric"].isin(metrics)]


def utility_rows(measures: pd.DataFrame) -> pd.DataFrame:
    """One for each dataset, variant and size, with that variant's flags. Without a label it has no values."""
    cell, found = ["dataset", "variant", "split"], select(measures, "utility")
    blank = measures[~measures["dataset"].isin(found["dataset"])].drop_duplicates(cell)
    rows = pd.concat([found, blank.assign(**dict.fromkeys(["value", "chance", *INTERVALS], np.nan))])
    return rows.assign(
        flags=[join_flags(set(split_flags(one)) & set(VARIANT_FLAGS)) for one in rows["flags"]]
    )
