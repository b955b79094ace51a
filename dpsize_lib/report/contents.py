"""What the report says, gathered from whichever of a study's files are finished."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.analysis.flags import FLAGS, has_flag
from dpsize_lib.analysis.measures import select
from dpsize_lib.analysis.observations import observations
from dpsize_lib.analysis.recommend import Limits, above_ceiling, verdicts
from dpsize_lib.analysis.size_effects import ALL
from dpsize_lib.attacks.catalogue import OPTIONAL
from dpsize_lib.corpora.doubts import attribute_doubts, mended_rows
from dpsize_lib.disk.paths import ORIGINAL
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.report.charts.by_epsilon import by_epsilon_charts
from dpsize_lib.report.charts.conclusions import study_charts
from dpsize_lib.report.examples import example_table
from dpsize_lib.report.findings import cautions, size_effect
from dpsize_lib.report.manifest import manifest
from dpsize_lib.report.page import Block, Section, render_report
from dpsize_lib.report.recommendation import best_passing
from dpsize_lib.report.results import Results
from dpsize_lib.report.sentences import conclusion_sentences
from dpsize_lib.report.tables.audit import audit_table, audit_verdicts
from dpsize_lib.report.tables.by_epsilon import by_epsilon_table
from dpsize_lib.report.tables.conclusions import conclusion_tables
from dpsize_lib.report.tables.fidelity import exposure_table, fidelity_table
from dpsize_lib.report.tables.guarantees import guarantee_table
from dpsize_lib.report.tables.scores import dataset_table
from dpsize_lib.report.tables.statistics import Statistics
from dpsize_lib.report.tables.truncation import truncation_table


def _without_filter_values(config: dict[str, Any]) -> dict[str, Any]:
    """They may be people's names. The columns stay."""
    datasets = {
        name: {key: list(value) if key in ("keep", "drop") else value for key, value in dataset.items()}
        for name, dataset in config["datasets"].items()
    }
    return config | {"datasets": datasets}


class Report:
    def __init__(self, results: Results) -> None:
        self.results, self.study, self.config = results, results.study, results.study.config
        self.conclusions = Conclusions.of(results.measures, self.config.analysis)
        self.statistics = Statistics.of(observations(results.scores, self.config.analysis))
        self.findings = conclusion_sentences(self.conclusions, results.refuted)
        judged = verdicts(
            results.measures, Limits(), refuted=results.refuted, pending=results.pending_attacks()
        )
        for name, sentence in best_passing(judged).items():
            self.findings[name] = [sentence, *self.findings.get(name, ())]
        self.warnings = list(self._warnings())

    def _dataset_warnings(self, name: str, measures: pd.DataFrame) -> Iterator[str]:
        attacks = select(measures, "strongest")
        if len(sizes := attacks.loc[has_flag(attacks, "not_measurable"), "rows"].unique()):
            yield (
                f"{name}, at {', '.join(f'{rows:,}' for rows in sizes)} rows: "
                f"{FLAGS['not_measurable'].meaning}."
            )
        if count := has_flag(select(measures, "gamma_strongest"), "unbounded").sum():
            yield f"{name}: in {count} of the scores, {FLAGS['unbounded'].meaning}. Use three seeds or more."
        if len(select(measures, "reid_1")) < len(select(measures, "nn")):
            yield (
                f"{name}: ranks from an earlier dpsize give no re-identification rates. Delete ranks/ to get "
                "them."
            )
        summary = read_record(dataset := Path(self.study.dataset_file(name)))["summary"]
        if summary["privacy_labels"]:
            doubts = attribute_doubts(read_frame(dataset, ["attribute"])["attribute"])
            yield from (f"{name}: {doubt}" for doubt in doubts)
        if mended := summary.get("mended_rows"):
            yield f"{name}: {mended_rows(mended)}"
        repeats = summary.get("repeated_texts")
        if self.study.validation(name).duplicates == "apart" and repeats != 0:
            yield (
                f"{name}: duplicates are not kept together, so a text can stand in both training and "
                "validation."
            )
        rewritten = measures[measures["variant"] != ORIGINAL]
        if len(select(rewritten, "utility_on_original")) < len(select(rewritten, "utility")):
            yield (
                f"{name}: some fits are from an earlier dpsize. They have no utility on original text, and "
                "pool by votes."
            )

    def _warnings(self) -> Iterator[str]:
        for name in above_ceiling(self.results.measures):
            yield f"{name}: THE GUARANTEE IS REFUTED. More rewrites were linked than it allows."
        yield from (f"{name}: the audit refuted its guarantee." for name in self.results.refuted)
        yield from cautions(self.results.scores)
        solvers = [getattr(self.config.classifiers[name], "solver", None) for name in self.config.classifier]
        if self.config.fast or self.config.neighbors.encoder.fast or "quick" in solvers:
            yield (
                "The study uses speed-ups that change results, so an attacker may be slightly weaker. "
                "Confirm a close verdict without 'fast'."
            )
        measured = set(self.results.measures["metric"])
        if skipped := [
            name
            for name, kind in OPTIONAL.items()
            if measured.isdisjoint(kind.metrics) and (not kind.infers or "strongest" in measured)
        ]:
            yield f"These attacks were not tried, so privacy may be overstated: {', '.join(skipped)}."
        for name, measures in self.results.measures.groupby("dataset", sort=False):
            yield from self._dataset_warnings(name, measures)

    def text(self) -> str:
        lines = [
            f"{'Averaged over datasets' if name == ALL else name}: {' '.join(some)}"
            for name, some in self.findings.items()
        ]
        if len(self.config.sizes) > 1:
            lines.append(f"By the paper's method: {size_effect(self.statistics)}")
        return "".join(f"{line}\n" for line in [*lines, *(f"- {warning}" for warning in self.warnings)])

    def _stored_tables(self, **makers: Any) -> list[Block]:
        found = {name: self.results.table(name) for name in makers}
        return [Block(makers[name](rows)) for name, rows in found.items() if rows is not None]

    def _guarantees(self) -> Section:
        blocks, audits = (
            self._stored_tables(guarantees=guarantee_table, exposure=exposure_table),
            self.results.audits,
        )
        blocks = [Block(block.table, is_open=number == 0) for number, block in enumerate(blocks)]
        audited = set() if audits is None else set(audits["variant"])
        lead = "An audit can refute a guarantee, and never prove one."
        if audits is not None:
            lead += f" {' '.join(audit_verdicts(audits, with_power=True))}"
            blocks.append(Block(audit_table(audits), is_open=bool(self.results.refuted)))
        if rest := [
            one.name for one in self.study.auditable() if one.name not in audited and not one.settings.control
        ]:
            lead += (
                f" Not audited: {', '.join(rest)}. The target 'audit' does that, and the next report shows "
                "it."
            )
        return Section("guarantees", "Guarantees and audit", lead, blocks=blocks)

    def _examples(self) -> list[Section]:
        if not (count := self.config.report.examples):
            return []
        blocks = []
        for name, rows in self.results.measures.groupby("dataset", sort=False):
            files = {
                variant: Path(self.study.texts_file(name, variant)) for variant in rows["variant"].unique()
            }
            blocks.append(Block(example_table(name, files, count), name, is_open=True, wraps=True))
        lead = (
            "These are original texts of the corpus. Set report.examples to 0 before sharing a sensitive "
            "study."
        )
        return [Section("examples", "Example rewrites", lead, blocks=blocks)]

    def _sections(self) -> list[Section]:
        charts = study_charts(self.conclusions, self.results.refuted)
        tables = conclusion_tables(self.conclusions, named_groups=bool(self.config.report.examples))
        per_dataset = self.results.scores.groupby(["dataset", "classifier"], sort=False)
        paper = [
            self.statistics.regression_table(),
            self.statistics.dunn_table(),
            self.statistics.dunn_table(holm=True),
        ]
        compared = self.results.by_epsilon()
        return [
            Section(
                "mechanisms",
                "Mechanisms on one scale",
                "Epsilon per document bounds what any attacker can learn about one text. Further left is "
                "safer. Word-level mechanisms have no such bound.",
                by_epsilon_charts(compared),
                [Block(by_epsilon_table(compared), is_open=True)],
            ),
            Section(
                "attacks",
                "What an attacker still achieves",
                "Linkage matches a rewrite to its original. Reconstruction reads it back with no original at "
                "hand. A method that was not tried may do better than the best one here.",
                blocks=[Block(tables["attacks"], is_open=True)],
            ),
            Section(
                "gamma",
                "Gamma against size",
                "Gamma is the share of utility that rewriting keeps, less the share of the strongest "
                "attacker's success that it keeps. Bars are 95% intervals.",
                charts["gamma_strongest"],
                [Block(tables["size_effects"])],
            ),
            Section(
                "frontier",
                "Privacy and utility",
                "Up and to the left is better. Each line runs from the smallest size to the largest, which "
                "is filled. The frontier joins the recommendable variants that no other beats in both at "
                "that size.",
                charts["frontier"],
                [Block(tables["summary"], is_open=not charts["frontier"])],
            ),
            Section(
                "curves",
                "Learning curves",
                "Points are measured and lines are fitted, with 95% bands. A line goes on, dashed, only if "
                "it predicted the largest size well from the smaller ones.",
                charts["learning_curves"],
                [Block(tables["rows_needed"])],
            ),
            Section(
                "tables",
                "Tables",
                "The last ones follow the paper's method.",
                blocks=[
                    *(Block(tables[name]) for name in ("attackers", "neighbors", "groups")),
                    *self._stored_tables(fidelity=fidelity_table, truncation=truncation_table),
                    *(Block(dataset_table(rows), name) for (name, _), rows in per_dataset),
                    *map(Block, paper),
                ],
            ),
            *self._examples(),
            self._guarantees(),
        ]

    def html(self, shown: dict[str, Any], unfinished: Collection[str] = ()) -> str:
        """`shown` is the configuration without its noise seed."""
        provenance = manifest(self.study, _without_filter_values(shown))
        del provenance["seeds"]["noise"]
        measures = self.results.measures
        variants = measures[measures["variant"] != ORIGINAL].set_index("variant")["mechanism"].to_dict()
        return render_report(
            findings=self.findings,
            paper=size_effect(self.statistics),
            warnings=self.warnings,
            sections=self._sections(),
            datasets=list(measures["dataset"].unique()),
            variants=variants,
            provenance=provenance,
            unfinished=unfinished,
        )
