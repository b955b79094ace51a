"""The catalogue of rules: what each one writes, and the function that specifies its jobs.

Each has a rule of the same name in rules/, which adds the log, the resources and the command.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dpsize_lib.jobs import datasets, measuring, rewriting, summaries, synthesis
from dpsize_lib.jobs.summaries import PAPER_TABLES
from dpsize_lib.store.paths import ORIGINAL
from dpsize_lib.store.specification import Specification
from dpsize_lib.study.config import PUBLISHED_RESULTS
from dpsize_lib.study.layout import Study

_CONCLUSION_TABLES = (
    "summary",
    "size_effects",
    "rows_needed",
    "attacks",
    "by_length",
    "attackers",
    "neighbors",
    "groups",
)
_CONCLUSION_FIGURES = ("gamma_strongest", "frontier", "learning_curves")
_PUBLISHED_TABLES = (
    *PAPER_TABLES,
    "regression",
    "regression_baselines",
    "dunn_comparison",
    "gamma",
    "inconsistent_cells",
    "ranks",
)


@dataclass(frozen=True)
class Rule:
    """One kind of job."""

    specify: Callable[..., Specification]
    """It takes the study, and the wildcards as keyword arguments."""
    outputs: list[str]
    """Paths with {wildcards}."""
    folder: Path | None
    """Where the receipts go, or None if studies share the outputs."""


def _tables(folder: str, *names: str) -> list[str]:
    return [f"{folder}/tables/{name}.{suffix}" for name in names for suffix in ("csv", "md", "tex")]


def _figures(folder: str, *names: str) -> list[str]:
    return [f"{folder}/figures/{name}.{suffix}" for name in names for suffix in ("png", "pdf", "svg")]


def _figure_with_data(folder: str, name: str) -> list[str]:
    return [*_figures(folder, name), f"{folder}/figures/{name}.csv"]


def _published_outputs() -> list[str]:
    folder = PUBLISHED_RESULTS.as_posix()
    plain_tables = [f"{folder}/tables/scores.csv", f"{folder}/tables/statistics.csv"]
    return _tables(folder, *_PUBLISHED_TABLES) + plain_tables + _figure_with_data(folder, "figure1")


def rules_of(study: Study) -> dict[str, Rule]:
    """Return the study's rules by name. Where two could write a path, the earlier one does."""
    results = study.results
    downloads = study.config.downloads.as_posix()
    pattern = study.pattern

    def rule(specify: Callable[..., Specification], *outputs: str) -> Rule:
        return Rule(specify, list(outputs), study.config.results)

    def tables(*names: str) -> list[str]:
        return _tables(results, *map(study.table_name, names))

    def predictions(role: str, variant: str) -> str:
        return study.predictions_file("{dataset}", "{classifier}", role, variant, "{size}", "{seed}")

    def if_repeated(kind: str) -> list[str]:
        return [pattern(kind)] if study.is_repeated else []

    return {
        "build_dataset": rule(datasets.build_dataset, pattern("dataset")),
        "split_dataset": rule(datasets.split_dataset, pattern("split")),
        "subsample_variant": rule(datasets.subsample_variant, pattern("sample")),
        "describe_dataset": rule(
            datasets.describe_dataset, f"{results}/cards/{{dataset}}.md", f"{results}/cards/{{dataset}}.csv"
        ),
        "fetch": rule(datasets.fetch, f"{results}/fetched.json"),
        "build_word_lists": rule(rewriting.build_word_lists, pattern("word_lists")),
        "privatize_dataset": rule(rewriting.privatize_dataset, pattern("rewrite")),
        "privatize_part": rule(rewriting.privatize_part, pattern("part")),
        "replay_dataset": rule(rewriting.replay_dataset, pattern("replay")),
        "embed_public_texts": rule(synthesis.embed_public_texts, pattern("public_embeddings")),
        "synthesize": rule(synthesis.synthesize, pattern("synthetic")),
        "attack_synthetic": rule(synthesis.attack_synthetic, pattern("synthetic_outcomes")),
        "score_synthetic": rule(
            synthesis.score_synthetic, pattern("synthetic_measures"), *if_repeated("synthetic_repeats")
        ),
        "preview_variant": rule(rewriting.preview_variant, pattern("preview")),
        "audit_variant": rule(rewriting.audit_variant, pattern("audit")),
        "train_attacker": rule(
            measuring.train_attacker, predictions("static", ORIGINAL), pattern("attacker")
        ),
        "apply_attacker": rule(measuring.apply_attacker, predictions("static", "{variant}")),
        "train_model": rule(measuring.train_model, predictions("{role}", "{variant}")),
        "embed_texts": rule(measuring.embed_texts, pattern("embeddings")),
        "rank_neighbors": rule(measuring.rank_neighbors, pattern("ranks")),
        "run_attack": rule(measuring.run_attack, pattern("outcomes")),
        "measure_fidelity": rule(measuring.measure_fidelity, pattern("fidelity")),
        "inspect_file": rule(measuring.inspect_file, pattern("inspection")),
        "score_dataset": rule(
            measuring.score_dataset, pattern("scores"), pattern("measures"), *if_repeated("repeats")
        ),
        "list_repeats": rule(measuring.list_repeats, study.table_file("repeats")),
        "list_guarantees": rule(summaries.list_guarantees, *tables("guarantees")),
        "list_exposure": rule(summaries.list_exposure, *tables("exposure")),
        "list_truncation": rule(summaries.list_truncation, *tables("truncation")),
        "tabulate_fidelity": rule(summaries.tabulate_fidelity, *tables("fidelity")),
        "audit": rule(summaries.audit, *tables("audit")),
        "preview": rule(summaries.preview, f"{results}/preview.html", f"{results}/preview.md"),
        "collect_scores": rule(
            summaries.collect_scores, study.table_file("scores"), study.table_file("scores_by_classifier")
        ),
        "regress_gamma": rule(
            summaries.analyze_gamma,
            *tables("regression", "dunn", "dunn_holm"),
            study.table_file("statistics"),
        ),
        "plot_gamma": rule(summaries.analyze_gamma, *_figure_with_data(results, "gamma")),
        "draw_conclusions": rule(
            summaries.draw_conclusions,
            study.table_file("measures"),
            *tables(*_CONCLUSION_TABLES),
            *_figures(results, *_CONCLUSION_FIGURES),
        ),
        "compare_mechanisms": rule(
            summaries.compare_mechanisms, *tables("by_epsilon"), *_figures(results, "by_epsilon")
        ),
        "compare_families": rule(
            summaries.compare_families, *tables("synthesis"), *_figures(results, "utility_by_size")
        ),
        "judge_dataset": rule(summaries.judge_dataset, pattern("verdict")),
        "write_report": rule(summaries.write_report, f"{results}/report.html", f"{results}/findings.txt"),
        "write_manifest": rule(summaries.write_manifest, f"{results}/manifest.json"),
        "compare_with_paper": rule(summaries.collect_scores, *tables("comparison")),
        "plot_paper_figure": rule(summaries.plot_paper_figure, *_figure_with_data(results, "figure1")),
        "tabulate_dataset": rule(summaries.tabulate_dataset, *_tables(results, "{dataset}")),
        "tabulate_paper": rule(summaries.tabulate_paper, *_tables(results, "{table}")),
        "published": Rule(summaries.published, _published_outputs(), PUBLISHED_RESULTS),
        "download_corpus": Rule(datasets.download_corpus, [f"{downloads}/{{source}}.json"], None),
        "adapt_bart": Rule(rewriting.adapt_bart, [f"{downloads}/models/{{adapted}}"], None),
    }
