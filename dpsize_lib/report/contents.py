"""What the report says, gathered from whichever of a study's files are finished."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from dpsize_lib.analysis.conclusions import Conclusions
from dpsize_lib.analysis.observations import observations
from dpsize_lib.analysis.size_effects import ALL_DATASETS
from dpsize_lib.report import plain_words
from dpsize_lib.report.answer import answer_each_dataset
from dpsize_lib.report.examples import Example, dataset_examples, synthetic_examples
from dpsize_lib.report.findings import size_effect
from dpsize_lib.report.manifest import manifest
from dpsize_lib.report.page import render_report
from dpsize_lib.report.results import Results
from dpsize_lib.report.sections import report_sections
from dpsize_lib.report.sentences import conclusion_sentences
from dpsize_lib.report.size_sentences import size_sentences
from dpsize_lib.report.synthetic_findings import family_sentences
from dpsize_lib.report.tables.statistics import Statistics
from dpsize_lib.report.warnings import study_warnings
from dpsize_lib.store.paths import ORIGINAL


def _without_filter_values(config: dict[str, Any]) -> dict[str, Any]:
    """Return the configuration with only the columns of its filters, since a value may be someone's name."""
    datasets = {}
    for name, settings in config["datasets"].items():
        filtered_columns = {key: list(settings[key]) for key in ("keep", "drop") if key in settings}
        datasets[name] = settings | filtered_columns
    return config | {"datasets": datasets}


class Report:
    """A study's verdicts, findings and warnings, as plain text or as a page."""

    def __init__(self, results: Results, config_files: Sequence[str] = ()) -> None:
        """Draw the conclusions. `config_files` go into the command that releases a file."""
        self.results = results
        self.config_files = config_files
        self.study = results.study
        self.config = results.study.config
        self.datasets = results.datasets
        self.conclusions = Conclusions.of(results.measures, self.config.analysis)
        self.statistics = Statistics.of(observations(results.scores, self.config.analysis))
        self.size_findings = size_sentences(self.conclusions)
        self.findings = conclusion_sentences(self.conclusions, self.size_findings, results)
        for dataset in self.datasets:
            sentences = list(family_sentences(results, dataset))
            for findings in (self.findings, self.size_findings):
                findings[dataset] = [*findings.get(dataset, ()), *sentences]
        self.answers = answer_each_dataset(results)
        self.warnings = list(study_warnings(results))

    def text(self) -> str:
        """Return the verdicts, a blank line, and then the findings and warnings."""
        lines: list[str] = []
        for answer in self.answers:
            lines += answer.lines(self.config_files)
        if self.warnings:
            lines.append(
                f"The report has {plain_words.counted(len(self.warnings), 'warning')} to read first."
            )
        lines.append("")
        for dataset, sentences in self.findings.items():
            subject = "Averaged over datasets" if dataset == ALL_DATASETS else dataset
            if sentences:
                lines.append(f"{subject}: {' '.join(sentences)}")
        if len(self.config.sizes) > 1 and self.results.has_rewrites:
            lines.append(f"By the paper's method: {size_effect(self.statistics)}")
        lines += [f"- {warning}" for warning in self.warnings]
        return "\n".join(lines) + "\n"

    def _examples(self) -> dict[str, list[Example]]:
        """Return each dataset's examples, unless the configuration allows none."""
        count = self.config.report.examples
        if not count:
            return {}
        rewritten = [dataset for dataset in self.datasets if self.study.rewriters_of([dataset])]
        return {dataset: list(dataset_examples(self.results, dataset, count)) for dataset in rewritten}

    def html(self, shown: dict[str, Any], unfinished: Collection[str] = ()) -> str:
        """Return the page. `shown` is the configuration without its noise seed."""
        provenance = manifest(self.study, _without_filter_values(shown))
        del provenance["seeds"]["noise"]
        measures = pd.concat([self.results.measures, self.results.synthetic])
        variants = measures[measures["variant"] != ORIGINAL]
        return render_report(
            provenance,
            unfinished=unfinished,
            datasets=self.datasets,
            mechanism_of=variants.set_index("variant")["mechanism"].to_dict(),
            has_sizes=measures["split"].nunique() > 1,
            answers=self.answers,
            page_data={answer.dataset: answer.for_the_page(self.config_files) for answer in self.answers},
            config_files=self.config_files,
            not_promised=plain_words.NOT_PROMISED,
            roles={dataset: plain_words.roles(self.config.root(dataset)) for dataset in self.datasets},
            warnings=self.warnings,
            examples=self._examples(),
            synthetic_examples=synthetic_examples(self.results),
            findings=self.findings,
            size_findings=self.size_findings,
            paper_finding=size_effect(self.statistics) if self.results.has_rewrites else "",
            sections=report_sections(self.results, self.conclusions, self.statistics),
        )
