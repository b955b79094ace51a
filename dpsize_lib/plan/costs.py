"""The time and disk of each kind of job, scaled up from the trials."""

from typing import Any, NamedTuple

import pandas as pd

from dpsize_lib.config import parse
from dpsize_lib.config.plugins import runs_model
from dpsize_lib.corpora.subsample import split_counts
from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.catalogue import MechanismSettings
from dpsize_lib.plan.trials import Trials
from dpsize_lib.store.paths import ORIGINAL, variant_name
from dpsize_lib.store.specification import PlannedJob
from dpsize_lib.study.layout import Study

_TEXT_PACKING = 0.45
"""The size of text in a Parquet file, as a share of its bytes."""
_JOB_SECONDS = 0.35
"""What Snakemake, a fork and a job's small files take. It is too little to be worth timing."""
_SYNTHETIC_ROWS = 2000
"""The rows of a usual synthetic file."""
_FIXED_SECONDS = {
    "compare_families": 4.0,
    "score_synthetic": 3.0,
    "plot_gamma": 4.0,
    "plot_paper_figure": 4.0,
    "regress_gamma": 4.0,
    "draw_conclusions": 8.0,
    "compare_mechanisms": 5.0,
    "write_report": 8.0,
    "audit_variant": 5.0,
    "score_dataset": 6.0,
    "list_guarantees": 8.0,
    "list_exposure": 8.0,
}
"""These rules run once or twice, and their time is mostly that of their imports."""


class Cost(NamedTuple):
    """What one job takes, and the line of the plan that it counts under."""

    step: str
    seconds: float
    disk_bytes: float = 2e4
    on_gpu: bool = False


def _extrapolate(measured: pd.Series, rows: float) -> float:
    """Return the value at this many rows, on the line through two measured points. It never slopes down."""
    few, many = measured.index
    slope = max(0.0, (measured[many] - measured[few]) / (many - few))
    return max(0.0, measured[many] + slope * (rows - many))


class Costs:
    """Estimates for the jobs of one study."""

    def __init__(self, study: Study, trials: Trials) -> None:
        self._study = study
        self._config = study.config
        self._trials = trials

    def of(self, job: PlannedJob) -> Cost:
        cost = self._work(job)
        return cost._replace(seconds=cost.seconds + _JOB_SECONDS)

    def _work(self, job: PlannedJob) -> Cost:
        if job.rule == "adapt_bart":
            return self._adaptation(job.settings)
        if job.rule == "embed_public_texts":
            return self._public_embedding(job.settings)
        dataset = job.wildcards.get("dataset")
        if dataset is None or job.rule in _FIXED_SECONDS:
            return Cost("Tables and report", _FIXED_SECONDS.get(job.rule, 0.0), 5e4)
        match job.rule:
            case "train_model" | "train_attacker" | "apply_attacker":
                return self._fit(job)
            case "privatize_dataset" | "privatize_part" | "replay_dataset" if not job.specification.parts:
                return self._rewriting(job.settings)
            case "synthesize":
                return self._synthesis(job.settings)
            case "attack_synthetic":
                return self._synthetic_attack(job.settings)
            case "run_attack":
                return self._attack(job.settings, job.settings["attack"])
            case "inspect_file":
                return self._inspection(job.settings)
            case "embed_texts":
                return self._embedding(dataset, variant_name(job.wildcards["variant"]))
            case "rank_neighbors":
                return self._ranking(job.settings)
        return self._storing(job, dataset)

    def _split(self, dataset: str, size: float) -> tuple[int, int]:
        """Return the numbers of training and validation rows."""
        return split_counts(self._trials.rows(dataset).total, size, self._config.validation, dataset)

    def _bytes_per_text(self, dataset: str) -> float:
        return _TEXT_PACKING * self._trials.rows(dataset).frame["text"].head(2000).str.len().mean() + 10

    def _storing(self, job: PlannedJob, dataset: str) -> Cost:
        """Return the cost of a job that does little but read and write the dataset's rows."""
        rows = self._trials.rows(dataset)
        text_bytes = self._bytes_per_text(dataset)
        if job.rule == "build_dataset":
            return Cost("Build datasets", 2 * rows.seconds_to_build * rows.total, text_bytes * rows.total)
        seconds = self._trials.seconds_to_store_row(dataset) * rows.total
        if job.rule == "split_dataset":
            return Cost("Subsample", 10 * seconds)
        if job.rule == "subsample_variant":
            return Cost("Subsample", seconds, text_bytes * sum(self._split(dataset, job.settings["size"])))
        return Cost("Tables and report", 10 * seconds)

    def _adaptation(self, settings: dict[str, Any]) -> Cost:
        seconds_per_step, parameters = self._trials.adaptation(settings)
        seconds = seconds_per_step * settings["adapt"]["steps"]
        return Cost("Adapt BART", seconds, 4 * parameters, self._trials.on_gpu())

    def _rewriting(self, settings: dict[str, Any]) -> Cost:
        dataset = settings["dataset"]
        mechanism = self._study.variant(settings["variant"]).settings
        replays = settings.get("replays", 1)
        _, parts = settings.get("part", (0, 1))
        texts = self._trials.rows(dataset).total * replays // parts
        rewriting = self._trials.rewriting(dataset, variant_name(settings["variant"]))
        model_runs = texts / replays if mechanism.quick_likelihood else texts
        verb = "Replay" if "replays" in settings else "Rewrite with"
        return Cost(
            f"{verb} {settings['stage']}",
            rewriting.seconds_to_load + rewriting.seconds_per_text * model_runs,
            self._bytes_per_text(dataset) * texts,
            runs_model(mechanism) and self._trials.on_gpu(),
        )

    def _synthesis(self, settings: dict[str, Any]) -> Cost:
        mechanism = self._study.variant(settings["variant"]).settings
        training_rows, _ = self._split(settings["dataset"], settings["size"])
        seconds = self._trials.seconds_to_write(variant_name(settings["variant"])) + training_rows / 10_000
        on_gpu = runs_model(mechanism) and self._trials.on_gpu()
        return Cost(f"Synthesize with {settings['stage']}", seconds, 100 * _SYNTHETIC_ROWS, on_gpu)

    def _synthetic_attack(self, settings: dict[str, Any]) -> Cost:
        rows = sum(self._split(settings["dataset"], settings["size"]))
        seconds = 2 + rows / 2000
        if settings["stage"] == "model_synthetic_attack":
            seconds += (
                _SYNTHETIC_ROWS * self._trials.embedding(settings["dataset"], ORIGINAL).seconds_per_text
            )
        return Cost("Attack: membership", seconds, 5 * rows)

    def _public_embedding(self, settings: dict[str, Any]) -> Cost:
        """Scale the time of a dataset's texts by the words of the public ones, each with two markers."""
        dataset = self._study.selected[0]
        embedding = self._trials.embedding(dataset, ORIGINAL)
        words_per_text = self._trials.rows(dataset).frame["text"].head(2000).str.count(" ").mean() + 3
        texts = parse(MechanismSettings, settings["mechanism"]).embedded_texts()
        words = sum(text.count(" ") + 3 for text in texts)
        seconds = embedding.seconds_per_text * words / words_per_text
        return Cost("Embed", seconds, 4 * embedding.dimensions * len(texts), self._trials.on_gpu())

    def _fit(self, job: PlannedJob) -> Cost:
        settings = job.settings
        classifier = self._config.classifiers[settings["classifier"]]
        training_rows, validation_rows = self._split(settings["dataset"], settings["size"])
        if self._study.is_synthetic(settings["variant"]):
            training_rows = _SYNTHETIC_ROWS
        target = "label" if settings["role"] == "utility" else "attribute"
        measured = self._trials.fitting(settings["dataset"], settings["classifier"], target)
        # A linear model grows with its terms until it has all that it may have. Any other keeps its size.
        timed_rows = measured.index[-1]
        weight_rows = min(training_rows, 3 * timed_rows) if classifier.type == "linear" else timed_rows

        seconds = _extrapolate(measured["predict"], validation_rows)
        disk_bytes = 20.0 * validation_rows
        if job.rule == "apply_attacker":
            seconds += _extrapolate(measured["load"], weight_rows)
        else:
            seconds += _extrapolate(measured["fit"], training_rows * getattr(classifier, "epochs", 1))
        if job.rule == "train_attacker":
            seconds += _extrapolate(measured["save"], weight_rows)
            disk_bytes += _extrapolate(measured["bytes"], weight_rows)
        on_gpu = runs_model(classifier) and self._trials.on_gpu()
        return Cost(f"Train {settings['classifier']}", seconds, disk_bytes, on_gpu)

    def _attack(self, settings: dict[str, Any], name: str) -> Cost:
        attack = self._study.chosen_attacks()[name]
        pool = sum(self._split(settings["dataset"], settings["size"]))
        seconds = attack.seconds(pool)
        if settings["stage"] not in ("model_attack", "model_inspection"):
            return Cost(f"Attack: {name}", seconds, 15 * pool)
        variant = self._study.variants.get(variant_name(settings["variant"]))
        rewriting = self._trials.rewriting(settings["dataset"], variant_name(settings["variant"]))
        if variant is None:
            seconds += attack.model_seconds(pool, None, rewriting.seconds_per_text)
        elif variant.settings.quick_likelihood and not attack.downloads():
            seconds += rewriting.seconds_to_load + rewriting.seconds_per_text * pool
        else:
            mechanism = create_mechanism(
                variant.settings.with_built_inputs(None, None), variant.budget, "cpu"
            )
            seconds += attack.model_seconds(pool, mechanism, rewriting.seconds_per_text)
        return Cost(f"Attack: {name}", seconds, 15 * pool, self._trials.on_gpu())

    def _inspection(self, settings: dict[str, Any]) -> Cost:
        """Count the attacks on the whole file as one more linkage attack, which is most of their work."""
        if "linkage" not in settings:
            return Cost("Inspect files", 1 + self._trials.rows(settings["dataset"]).total / 2000)
        return self._attack(settings, "linkage")._replace(step="Inspect files")

    def _embedding(self, dataset: str, variant: str) -> Cost:
        rows = self._trials.rows(dataset).total
        embedding = self._trials.embedding(dataset, variant)
        seconds = embedding.seconds_per_text * rows
        return Cost("Embed", seconds, 4 * embedding.dimensions * rows, self._trials.on_gpu())

    def _ranking(self, settings: dict[str, Any]) -> Cost:
        dataset = settings["dataset"]
        pool = sum(self._split(dataset, settings["size"]))
        queries = settings.get("queries", pool)
        if queries < pool:
            pairs = queries * pool * 4 / 3
        else:
            pools = [sum(self._split(dataset, size)) for size in self._config.sizes]
            counted_pool = max((smaller for smaller in pools if smaller < pool), default=0)
            pairs = pool**2 - counted_pool**2
        dimensions = self._trials.embedding(dataset, ORIGINAL).dimensions
        return Cost(
            "Rank", pairs * self._trials.seconds_per_pair(dimensions), 15 * pool, self._trials.on_gpu()
        )
