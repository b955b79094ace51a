"""The report's sections of charts and tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.formats.table import Table
from dpsize_lib.jobs.summaries import mechanism_budgets
from dpsize_lib.report.charts.by_epsilon import by_epsilon_charts
from dpsize_lib.report.charts.chart import Chart
from dpsize_lib.report.charts.conclusions import curve_charts, frontier_charts, gamma_charts
from dpsize_lib.report.charts.families import utility_by_size_charts
from dpsize_lib.report.charts.style import Style
from dpsize_lib.report.results import Results
from dpsize_lib.report.tables.audit import audit_table, audit_verdicts
from dpsize_lib.report.tables.by_epsilon import by_epsilon_table
from dpsize_lib.report.tables.conclusions import conclusion_tables
from dpsize_lib.report.tables.fidelity import exposure_table, fidelity_table
from dpsize_lib.report.tables.guarantees import guarantee_table
from dpsize_lib.report.tables.scores import dataset_table
from dpsize_lib.report.tables.statistics import Statistics
from dpsize_lib.report.tables.synthesis import synthesis_table
from dpsize_lib.report.tables.truncation import truncation_table


@dataclass(frozen=True)
class Block:
    """A table on the page, which the reader can fold away."""

    table: Table
    dataset: str = ""
    """The dataset that it is about, if it is about one only."""
    is_open: bool = False


@dataclass(frozen=True)
class Section:
    """A heading with a paragraph on how to read its charts and tables."""

    name: str
    title: str
    lead: str
    charts: Sequence[Chart] = ()
    blocks: Sequence[Block] = ()
    is_open: bool = False
    """Whether it belongs to the findings on size, and not to the details that are folded away."""

    @property
    def has_contents(self) -> bool:
        """Whether any chart has a series or any table has a row."""
        return any(chart.series for chart in self.charts) or any(block.table.rows for block in self.blocks)


def _stored_blocks(results: Results, **layouts: Callable[[pd.DataFrame], Table]) -> list[Block]:
    """Lay out each stored table that is finished. A keyword is its name, and the value its function."""
    blocks = []
    for name, lay_out in layouts.items():
        rows = results.table(name)
        if rows is not None:
            blocks.append(Block(lay_out(rows)))
    return blocks


def _guarantee_section(results: Results) -> Section:
    """Return the guarantees with the audit's verdicts, and with the variants that it has not checked."""
    blocks = _stored_blocks(results, guarantees=guarantee_table, exposure=exposure_table)
    if blocks:
        blocks[0] = replace(blocks[0], is_open=True)
    lead = "An audit can refute a guarantee, and never prove one."
    audited = set()
    audits = results.audits
    if audits is not None:
        audited = set(audits["variant"])
        lead += " " + " ".join(audit_verdicts(audits, with_power=True))
        blocks.append(Block(audit_table(audits), is_open=bool(results.refuted)))
    unaudited = [
        variant.name
        for variant in results.study.auditable()
        if variant.name not in audited and not variant.settings.control
    ]
    if unaudited:
        lead += (
            f" Not audited: {', '.join(unaudited)}. The target 'audit' does that, and the next report shows "
            "it."
        )
    return Section("guarantees", "Guarantees and audit", lead, blocks=blocks)


def _table_section(results: Results, tables: dict[str, Table], statistics: Statistics) -> Section:
    """Return the tables that no other section shows."""
    blocks = [Block(tables[name]) for name in ("attackers", "neighbors", "groups")]
    blocks += _stored_blocks(results, fidelity=fidelity_table, truncation=truncation_table)
    for (dataset, _), scores in results.scores.groupby(["dataset", "classifier"], sort=False):
        blocks.append(Block(dataset_table(scores, results.measures), dataset))
    blocks.append(Block(statistics.regression_table()))
    blocks.append(Block(statistics.dunn_table()))
    blocks.append(Block(statistics.dunn_table(holm=True)))
    return Section("tables", "Tables", "The last ones follow the paper's method.", blocks=blocks)


def _synthesis_section(results: Results, style: Style) -> Section:
    has_sizes = results.synthetic["split"].nunique() > 1
    return Section(
        "synthesis",
        "Synthetic files against size" if has_sizes else "Synthetic files",
        "A synthesizer adds its noise to sums over all people, so the more people there are, the less it "
        "matters. A rewriter's noise is the same at every size. Bars are 95% intervals.",
        charts=utility_by_size_charts(results.measures, results.synthetic, style),
        blocks=[Block(synthesis_table(results.synthetic), is_open=not has_sizes)],
        is_open=has_sizes,
    )


def _rewriting_sections(
    results: Results, conclusions: Conclusions, statistics: Statistics, style: Style
) -> list[Section]:
    frontiers = frontier_charts(conclusions.measures, style, results.refuted)
    # A report that may show no texts must not name the attribute's values either.
    named_groups = bool(results.study.config.report.examples)
    tables = conclusion_tables(conclusions, results.whole_file_attacks, named_groups)
    compared = results.by_epsilon()
    return [
        Section(
            "curves",
            "Learning curves",
            "Points are measured and lines are fitted, with 95% bands. A line goes on a little, dashed, "
            "only if it predicted the largest size well from the smaller ones.",
            charts=curve_charts(conclusions, style),
            blocks=[Block(tables["rows_needed"])],
            is_open=True,
        ),
        Section(
            "gamma",
            "Gamma against size",
            "Gamma is the share of utility that rewriting keeps, less the share of the strongest attacker's "
            "success that it keeps. Bars are 95% intervals.",
            charts=gamma_charts(conclusions.measures, style),
            blocks=[Block(tables["size_effects"])],
            is_open=True,
        ),
        Section(
            "mechanisms",
            "Mechanisms on one scale",
            "Epsilon per document bounds what any attacker can learn about one text. Further left is safer. "
            "Word-level mechanisms have no such bound.",
            charts=by_epsilon_charts(compared, style),
            blocks=[Block(by_epsilon_table(compared), is_open=True)],
        ),
        Section(
            "attacks",
            "What an attacker still achieves",
            "Linkage ties a rewrite to its original, here one at a time and with no kept column. "
            "Reconstruction reads it back with no original at hand. A method that was not tried may do "
            "better than the best one here.",
            blocks=[Block(tables["attacks"], is_open=True), Block(tables["by_length"], is_open=True)],
        ),
        Section(
            "frontier",
            "Privacy and utility",
            "Up and to the left is better. Each line runs from the smallest size to the largest, which is "
            "filled. The frontier joins the sound variants that no other beats in both at that size.",
            charts=frontiers,
            blocks=[Block(tables["summary"], is_open=not frontiers)],
        ),
        _table_section(results, tables, statistics),
    ]


def report_sections(results: Results, conclusions: Conclusions, statistics: Statistics) -> list[Section]:
    """Return the sections that have something to show, and always the one on the guarantees."""
    style = Style(mechanism_budgets(results.study))
    sections = [_synthesis_section(results, style)]
    if results.has_rewrites:
        sections += _rewriting_sections(results, conclusions, statistics, style)
    shown = [section for section in sections if section.has_contents]
    return [*shown, _guarantee_section(results)]
