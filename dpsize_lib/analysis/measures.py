"""Every measure of a dataset with its interval. The paper's measures take their values from `scores`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpsize_lib.analysis.files import NO_CLASSIFIER, DatasetFiles, Row, Scored, best_guess, read_seeds
from dpsize_lib.analysis.flags import join_flags, split_flags, variant_flags
from dpsize_lib.analysis.gains import Fits, Gains, attacker_name
from dpsize_lib.analysis.lengths import HEADINGS, by_length, inferred_by_length, length_groups
from dpsize_lib.analysis.measure_rows import (
    INTERVALS,
    estimate_row,
    fit_row,
    macro_f1_columns,
    measure_frame,
    without_estimates,
)
from dpsize_lib.analysis.repeats import mean_rows, mean_scores, numbered
from dpsize_lib.analysis.scores import by_classifier, score_size
from dpsize_lib.attacks.attack import StoredOutcomes
from dpsize_lib.attacks.catalogue import ATTACKS, BASELINE, FITTED, INFERRING
from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.disk.storage import column_names, read_frame, read_record
from dpsize_lib.metrics.attackers import ScoreWithChance, pool_texts
from dpsize_lib.metrics.bootstrap import Bootstrap
from dpsize_lib.store.paths import ORIGINAL, variant_name

_KEY = ["classifier", "split", "variant", "metric"]
_VARIANT_COLUMNS = ["dataset", "split", "mechanism", "epsilon", "variant", "rows"]
_FEWEST_POOLS = 10


@dataclass
class _Models:
    """The utility models and the attackers of the attribute, for one variant at one size."""

    fits: Fits = field(default_factory=dict)
    rows: dict[tuple[str, str], Row] = field(default_factory=dict)

    def add(self, classifier: str, metric: str, fit: ScoreWithChance, **columns: Any) -> None:
        """Note a model's score, and make its row with these further columns."""
        self.fits[classifier, metric] = fit
        attacker = metric if classifier == NO_CLASSIFIER else ""
        row = fit_row(metric, fit, classifier=classifier, attacker=attacker, **columns)
        self.rows[classifier, metric] = row

    @classmethod
    def mean_of(cls, repeats: Sequence["_Models"], bootstrap: Bootstrap) -> "_Models":
        """Return each model's mean over the repeats, so that the strongest is picked once for them all."""
        means = mean_rows([list(models.rows.values()) for models in repeats], bootstrap)
        rows = {(row["classifier"], row["metric"]): row for row in means}
        return cls({key: row["fit"] for key, row in rows.items()}, rows)


def _classifiers_that_vote(files: DatasetFiles) -> set[str]:
    """Return the classifiers that give no scores, as a user's may, and so can only pool by votes.

    All of a classifier's attackers pool in one way, or their scores could not be compared.
    """
    voters = set()
    for (classifier, _, _), roles in files.predictions.items():
        for role, by_seed in roles.items():
            if role != "utility" and any("leads" not in column_names(path) for path in by_seed.values()):
                voters.add(classifier)
    return voters


class _Measurer:
    """Turns a dataset's files into rows of measures, which all share one bootstrap."""

    def __init__(self, files: DatasetFiles, settings: Mapping[str, Any]) -> None:
        self.files = files
        self.settings = settings
        self.classifiers = settings["classifiers"]
        self.first_classifier = self.classifiers[0]
        rows = read_frame(files.dataset)
        self.bootstrap = Bootstrap(rows["id"], first_copies(rows["text"]))
        self.lengths = length_groups(rows)
        self.attributes = rows.set_index("id")["attribute"] if "attribute" in rows else None
        self.voters = _classifiers_that_vote(files)

    def _add_fit(self, models: _Models, classifier: str, metric: str, scored: Scored) -> None:
        """Add a model's accuracy, with its macro-F1 and the number of rows that it is tested on."""
        fit = scored.with_draws(self.bootstrap)
        macro_f1 = macro_f1_columns(scored.macro_with_draws(self.bootstrap))
        models.add(classifier, metric, fit, units=len(scored.ids), **macro_f1)

    def _add_pooling(
        self, models: _Models, classifier: str, role: str, by_seed: dict[int, Path], one_class: bool
    ) -> None:
        """Add the attacker who pools this one's answers, if there are enough pools of two classes or more."""
        frames = read_seeds(by_seed, ["id", "truth", "predicted", "leading", "leads"])
        by_votes = classifier in self.voters
        pools_by_seed = [pool_texts(rows, self.settings["pool_texts"], by_votes) for rows in frames]
        pools = pools_by_seed[0]
        if len(pools) < _FEWEST_POOLS or pools["truth"].nunique() < 2:
            return
        credits = np.array([rows["credit"] for rows in pools_by_seed])
        score = self.bootstrap.mean(pools["id"], credits)
        chance = self.bootstrap.mean(pools["id"], np.array(best_guess(pools["truth"])))
        models.add(classifier, f"pooled_{role}", ScoreWithChance(score, chance, one_class), units=len(pools))

    def _models(self, variant: str, size: float) -> _Models:
        """Score all models of a variant at one size."""
        models = _Models()
        for classifier in [*self.classifiers, NO_CLASSIFIER]:
            for role, scored in self.files.scored(classifier, variant, size).items():
                self._add_fit(models, classifier, role, scored)
                if all("predicted_on_original" in rows for rows in scored.frames):
                    on_original = Scored.of(scored.frames, "predicted_on_original")
                    self._add_fit(models, classifier, "utility_on_original", on_original)
                if role in INFERRING:
                    by_seed = self.files.predictions[classifier, variant, size][role]
                    self._add_pooling(models, classifier, role, by_seed, scored.one_class)
        return models

    def _group_rows(self, variant: str, size: float) -> Iterator[Row]:
        """Yield the first classifier's utility among the rows of each value of the attribute."""
        utility = self.files.scored(self.first_classifier, variant, size).get("utility")
        if self.attributes is None or utility is None:
            return
        ids = utility.frames[0]["id"]
        codes, groups = pd.factorize(self.attributes.loc[ids], sort=True)
        estimates = self.bootstrap.means(ids, np.array(utility.hits), codes)
        for group, estimate, count in zip(groups, estimates, np.bincount(codes), strict=True):
            yield estimate_row(
                "utility_group", estimate, classifier=self.first_classifier, group=group, units=count
            )

    def _shared_evidence(self, variant: str, size: float, scores: pd.DataFrame) -> StoredOutcomes:
        """Return what every attack is measured with, which includes the most accurate attacker's answers."""
        attackers = {}
        for classifier in [*self.classifiers, NO_CLASSIFIER]:
            for role, scored in self.files.scored(classifier, variant, size).items():
                if role in INFERRING:
                    attackers[attacker_name(classifier, role)] = scored
        best = max(attackers, key=lambda name: attackers[name].value, default="")
        predictions = attackers[best].frames if best else ()
        headline_scores = scores[scores["classifier"] == self.first_classifier]
        values = {row.metric: row.value for row in headline_scores.itertuples()}
        sample_rows = self.files.sample_rows(size)
        return StoredOutcomes(
            pd.DataFrame(), {}, self.bootstrap, self.settings, values, sample_rows, predictions, best
        )

    def _attack_rows(self, variant: str, size: float, scores: pd.DataFrame) -> list[Row]:
        """Return the rows of the attacks on the text, and those of all attacks by the length of the text."""
        shared = self._shared_evidence(variant, size, scores)
        measures = list(inferred_by_length(shared, self.lengths)) if shared.predictor else []
        for name, path in self.files.outcomes_at(variant, size).items():
            evidence = replace(shared, rows=read_frame(path), record=read_record(path))
            on_all_texts = list(ATTACKS[name].measure(evidence))
            measures += on_all_texts
            if any(measure.metric in HEADINGS for measure in on_all_texts):
                measures += by_length(ATTACKS[name], evidence, self.lengths)
        return [estimate_row(measure.metric, measure.estimate, **measure.columns) for measure in measures]

    def _utility_flags(self, scores: pd.DataFrame) -> list[str]:
        """Return the doubts about utility that the paper's gammas carry, since they hold for every gamma."""
        is_gain = scores["metric"].str.startswith("gamma")
        gains = scores[is_gain & (scores["classifier"] == self.first_classifier)]
        return [flag for flag in split_flags(*gains["flags"]) if flag in ("unstable", "one_class_utility")]

    def _variant_rows(
        self, size: float, scores: pd.DataFrame, repeat_scores: pd.DataFrame, baseline: _Models
    ) -> list[Row]:
        """Return all measures of a variant at one size, given the paper's scores of it and its repeats."""
        repeats = dict(list(repeat_scores.groupby("variant", sort=False)))
        is_rewritten = ORIGINAL not in repeats
        models = baseline
        if is_rewritten:
            models = _Models.mean_of([self._models(repeat, size) for repeat in repeats], self.bootstrap)
        gains = Gains(models.fits, baseline.fits, self.classifiers, self.settings["majority_guess"])
        rows = list(models.rows.values())
        utility_flags = self._utility_flags(scores)
        for metric in ("strongest", "pooled"):
            rows += gains.strongest_rows(metric, utility_flags)
        if is_rewritten:
            rows += gains.paper_rows({(row.classifier, row.metric): row.value for row in scores.itertuples()})
            attack_rows = [self._attack_rows(repeat, size, own) for repeat, own in repeats.items()]
            rows += mean_rows(attack_rows, self.bootstrap)
        rows += mean_rows([list(self._group_rows(repeat, size)) for repeat in repeats], self.bootstrap)
        return rows

    def _completed(self, rows: list[Row], scores: pd.DataFrame, is_mean: bool) -> Iterator[Row]:
        """Yield a variant's rows with the columns and flags that the paper's scores have for them."""
        score_of = {(score.classifier, score.metric): score for score in scores.itertuples()}
        shared_columns = scores.iloc[0][_VARIANT_COLUMNS].to_dict()
        shared_flags = variant_flags(*scores["flags"])
        for row in rows:
            completed = shared_columns | without_estimates(row)
            flags = [*row["flags"], *shared_flags]
            classifier = row["classifier"] or self.first_classifier
            score = score_of.get((classifier, row["metric"]))
            if score is not None:
                completed["chance"] = score.chance
                flags += split_flags(score.flags)
                # A sample of queries has its own interval, which does not cover the noise.
                if not np.isnan(score.low) and not is_mean:
                    completed["low"] = score.low
                    completed["high"] = score.high
            completed["flags"] = join_flags(flags)
            yield completed

    def size_rows(self, size: float, variants: Sequence[pd.DataFrame]) -> Iterator[Row]:
        """Yield the measures at this size of each of the `variants`, which are the scores of its repeats."""
        baseline = self._models(ORIGINAL, size)
        for repeat_scores in variants:
            scores = mean_scores(repeat_scores)
            rows = self._variant_rows(size, scores, repeat_scores, baseline)
            yield from self._completed(rows, scores, is_mean=repeat_scores["variant"].nunique() > 1)


def _with_intervals(scores: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
    """Return the paper's scores with the intervals and flags that `measures` has for them."""
    ungrouped = measures[measures["group"] == ""].set_index(_KEY)
    # On original text one attacker stands for all, and neighbour ranks belong to no classifier.
    is_baseline_attacker = (scores["variant"] == ORIGINAL) & scores["metric"].isin(list(FITTED))
    keys = scores.assign(
        metric=scores["metric"].mask(is_baseline_attacker, BASELINE),
        classifier=scores["classifier"].mask(scores["metric"].str.startswith("nn"), NO_CLASSIFIER),
    )
    matching = ungrouped.loc[pd.MultiIndex.from_frame(keys[_KEY])]
    columns = {name: matching[name].to_numpy() for name in ["flags", *INTERVALS]}
    return scores.assign(sampled=scores["low"].notna(), **columns)


def scores_and_measures(paths: list[Path], settings: dict) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a dataset's scores as the paper has them, and all its measures, from one pass over its files.

    A variant with several repeats gets their mean.
    """
    files = DatasetFiles(paths)
    measurer = _Measurer(files, settings)
    scores_by_size = []
    rows: list[Row] = []
    for size in files.ascending_sizes():
        scores = score_size(files, settings, size)
        variants = [repeats for _, repeats in scores.groupby(scores["variant"].map(variant_name), sort=False)]
        scores_by_size += list(map(mean_scores, variants)) or [scores]
        rows += measurer.size_rows(size, variants)
    measures = measure_frame(rows, settings["corpus"])
    return _with_intervals(by_classifier(scores_by_size, settings), measures), measures


def measures_by_repeat(paths: list[Path], settings: dict) -> pd.DataFrame:
    """Return the measures that each repeat would have in a study with its seed alone."""
    files = DatasetFiles(paths)
    measurer = _Measurer(files, settings)
    rows: list[Row] = []
    for size in files.ascending_sizes():
        scores = score_size(files, settings, size)
        repeated = scores[scores["variant"].map(variant_name).isin(list(settings["repeats"]))]
        rows += measurer.size_rows(size, [own for _, own in repeated.groupby("variant", sort=False)])
    return numbered(measure_frame(rows, settings["corpus"]), settings["repeats"])
