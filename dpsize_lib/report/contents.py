"""What the report says, gathered from whichever of a study's files are finished."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.analysis.measures import select
from dpsize_lib.analysis.observations import observations
from dpsize_lib.analysis.size_effects import ALL
from dpsize_lib.disk.storage import count_rows
from dpsize_lib.report import plain_words
from dpsize_lib.report.answer import answers
from dpsize_lib.report.charts.by_epsilon import by_epsilon_charts
from dpsize_lib.report.charts.conclusions import study_charts
from dpsize_lib.report.examples import Example, examples
from dpsize_lib.report.findings import size_effect
from dpsize_lib.report.manifest import manifest
from dpsize_lib.report.page import Block, Section, render_report
from dpsize_lib.report.results import Results
from dpsize_lib.report.sentences import conclusion_sentences, size_sentences
from dpsize_lib.report.tables.audit import audit_table, audit_verdicts
from dpsize_lib.report.tables.by_epsilon import by_epsilon_table
from dpsize_lib.report.tables.conclusions import conclusion_tables
from dpsize_lib.report.tables.fidelity import exposure_table, fidelity_table
from dpsize_lib.report.tables.guarantees import guarantee_table
from dpsize_lib.report.tables.scores import dataset_table
from dpsize_lib.report.tables.statistics import Statistics
from dpsize_lib.report.tables.truncation import truncation_table
from dpsize_lib.report.warnings import study_warnings
from dpsize_lib.store.paths import ORIGINAL


def _without_filter_values(config: dict[str, Any]) -> dict[str, Any]:
    """They may be people's names. The columns stay."""
    datasets = {
        name: {key: list(value) if key in ("keep", "drop") else value for key, value in dataset.items()}
        for name, dataset in config["datasets"].items()
    }
    return config | {"datasets": datasets}


class Report:
    def __init__(self, results: Results, config_files: Sequence[str] = ()) -> None:
        """`config_files` go into the command that releases a file."""
        self.config_files = config_files
        self.results, self.study, self.config = results, results.study, results.study.config
        self.conclusions = Conclusions.of(results.measures, self.config.analysis)
        self.statistics = Statistics.of(observations(results.scores, self.config.analysis))
        self.findings = conclusion_sentences(self.conclusions, results.refuted)
        self.answers = answers(results)
        self.warnings = list(study_warnings(results))

    def text(self) -> str:
        """The verdict, a blank line, and then the findings and warnings."""
        verdict = [line for answer in self.answers for line in answer.lines(self.config_files)]
        if self.warnings:
            verdict.append(
                f"The report has {plain_words.counted(len(self.warnings), 'warning')} to read first."
            )
        lines = [
            f"{'Averaged over datasets' if name == ALL else name}: {' '.join(some)}"
            for name, some in self.findings.items()
        ]
        if len(self.config.sizes) > 1:
            lines.append(f"By the paper's method: {size_effect(self.statistics)}")
        return "".join(
            f"{line}\n" for line in [*verdict, "", *lines, *(f"- {warning}" for warning in self.warnings)]
        )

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

    def _examples(self) -> dict[str, list[Example]]:
        found, count = {}, self.config.report.examples
        for name, rows in self.results.measures.groupby("dataset", sort=False) if count else ():
            files = {one: Path(self.study.texts_file(name, one)) for one in rows["variant"].unique()}
            read_back = {
                one: max(
                    filter(
                        Path.exists, map(Path, self.study.attack_files(name, one, "", ["reconstruction"]))
                    ),
                    key=count_rows,
                )
                for one in select(rows, "words_recovered")["variant"].unique()
            }
            found[name] = list(examples(files, read_back, count))
        return found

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
                "curves",
                "Learning curves",
                "Points are measured and lines are fitted, with 95% bands. A line goes on, dashed, only if "
                "it predicted the largest size well from the smaller ones.",
                charts["learning_curves"],
                [Block(tables["rows_needed"])],
                is_open=True,
            ),
            Section(
                "gamma",
                "Gamma against size",
                "Gamma is the share of utility that rewriting keeps, less the share of the strongest "
                "attacker's success that it keeps. Bars are 95% intervals.",
                charts["gamma_strongest"],
                [Block(tables["size_effects"])],
                is_open=True,
            ),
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
                "Linkage ties a rewrite to its original, here one at a time and with no kept column. "
                "Reconstruction reads it back with no original at "
                "hand. A method that was not tried may do better than the best one here.",
                blocks=[Block(tables["attacks"], is_open=True), Block(tables["by_length"], is_open=True)],
            ),
            Section(
                "frontier",
                "Privacy and utility",
                "Up and to the left is better. Each line runs from the smallest size to the largest, which "
                "is filled. The frontier joins the sound variants that no other beats in both at "
                "that size.",
                charts["frontier"],
                [Block(tables["summary"], is_open=not charts["frontier"])],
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
            self._guarantees(),
        ]

    def html(self, shown: dict[str, Any], unfinished: Collection[str] = ()) -> str:
        """`shown` is the configuration without its noise seed."""
        provenance = manifest(self.study, _without_filter_values(shown))
        del provenance["seeds"]["noise"]
        measures = self.results.measures
        variants = measures[measures["variant"] != ORIGINAL].set_index("variant")["mechanism"].to_dict()
        return render_report(
            answers=self.answers,
            page_data={answer.dataset: answer.for_the_page(self.config_files) for answer in self.answers},
            config_files=self.config_files,
            not_promised=plain_words.NOT_PROMISED,
            has_sizes=measures["split"].nunique() > 1,
            roles={name: plain_words.roles(self.config.root(name)) for name in measures["dataset"].unique()},
            on_size=size_sentences(self.conclusions),
            examples=self._examples(),
            findings=self.findings,
            paper=size_effect(self.statistics),
            warnings=self.warnings,
            sections=[one for one in self._sections() if one.has_contents or one.name == "guarantees"],
            datasets=list(measures["dataset"].unique()),
            variants=variants,
            provenance=provenance,
            unfinished=unfinished,
        )
