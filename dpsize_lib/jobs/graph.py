"""All jobs of a study, which of them depends on which, and which are still to do."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs.preflight import Preflight
from dpsize_lib.jobs.rules import rules_of
from dpsize_lib.jobs.summaries import PAPER_TABLES
from dpsize_lib.store.freshness import Freshness
from dpsize_lib.store.paths import fields_in
from dpsize_lib.store.specification import PlannedJob
from dpsize_lib.study.layout import Study


class JobGraph:
    """A job is specified and checked on first use, so that a fault stops only the targets that need it."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.rules = rules_of(study)
        self.preflight = Preflight(study)
        self._freshness = Freshness(self.maker_of)
        self._jobs: dict[str, PlannedJob] = {}
        """The jobs so far, by each of their outputs."""

    def outputs(self, rule: str, wildcards: Mapping[str, str]) -> list[str]:
        """Return the files that a job writes, without specifying it."""
        return [pattern.format(**wildcards) for pattern in self.rules[rule].outputs]

    def job(self, rule: str, wildcards: Mapping[str, str]) -> PlannedJob:
        """Return the job of a rule for these wildcards."""
        outputs = self.outputs(rule, wildcards)
        if outputs[0] not in self._jobs:
            self.preflight.check_job(rule, wildcards)
            specification = self.rules[rule].specify(self.study, **wildcards)
            # A receipt holds the settings as JSON, in which a tuple becomes a list.
            specification = replace(specification, settings=json.loads(json.dumps(specification.settings)))
            job = PlannedJob(rule, dict(wildcards), outputs, specification, self.rules[rule].folder)
            self._jobs.update(dict.fromkeys(outputs, job))
        return self._jobs[outputs[0]]

    def maker_of(self, path: str) -> PlannedJob:
        """Return the job that writes a file which another job reads."""
        if path in self._jobs:
            return self._jobs[path]
        for name, rule in self.rules.items():
            for pattern in rule.outputs:
                wildcards = fields_in(path, pattern)
                if wildcards is not None:
                    return self.job(name, wildcards)
        raise LookupError(f"No rule writes {path}.")

    def is_current(self, job: PlannedJob) -> bool:
        """Tell whether the job need not run. It is an error if it must run and its source is deleted."""
        if self._freshness.is_current(job):
            return True
        if deleted := job.specification.deleted_source:
            raise DpsizeError(
                f"The file {deleted} does not exist, and {job.outputs[0]} cannot stand in for it, since that "
                "is not what the present configuration would make of it."
            )
        return False

    def default_targets(self) -> list[tuple[str, dict[str, str]]]:
        """Return the rule and the wildcards of each job whose outputs a whole study has."""
        study = self.study
        rules = ["write_report", "write_manifest"]
        if study.rewriters_of(study.selected):
            rules += ["compare_mechanisms", "collect_scores", "regress_gamma"]
        if study.synthesizers_of(study.selected):
            rules.append("compare_families")
        if study.repeat_measure_files():
            rules.append("list_repeats")
        targets: list[tuple[str, dict[str, str]]] = [(rule, {}) for rule in rules]
        for dataset in study.selected:
            if study.rewriters_of([dataset]):
                targets.append(("tabulate_dataset", {"dataset": dataset}))
            targets.append(("describe_dataset", {"dataset": dataset}))
            # The verdict on an only dataset comes with the report. One that was asked for is kept current.
            if len(study.selected) > 1 or Path(study.file("verdict", dataset=dataset)).exists():
                targets.append(("judge_dataset", {"dataset": dataset}))
        if study.config.paper_outputs:
            tables = [name for name, needed in PAPER_TABLES.items() if set(needed) <= set(study.selected)]
            targets += [("tabulate_paper", {"table": table}) for table in tables]
            targets.append(("compare_with_paper", {}))
            if "table4" in tables:
                targets.append(("plot_paper_figure", {}))
        return targets

    def all_jobs(self) -> list[PlannedJob]:
        """Return every job behind the default targets."""
        jobs: dict[str, PlannedJob] = {}
        unvisited = [self.job(rule, wildcards) for rule, wildcards in self.default_targets()]
        while unvisited:
            job = unvisited.pop()
            if job.outputs[0] not in jobs:
                jobs[job.outputs[0]] = job
                unvisited += map(self.maker_of, job.needed_files)
        return list(jobs.values())

    def pending_jobs(self, jobs: Sequence[PlannedJob]) -> list[PlannedJob]:
        """Return those of the jobs that a run would do.

        These are the ones that are not current, the makers of any deleted files that they read, and whatever
        follows from such a file.
        """
        readers = defaultdict(list)
        for job in jobs:
            for path in job.needed_files:
                readers[path].append(job)
        pending: dict[str, PlannedJob] = {}
        unvisited = [job for job in jobs if not self.is_current(job)]
        while unvisited:
            job = unvisited.pop()
            if job.outputs[0] in pending:
                continue
            pending[job.outputs[0]] = job
            unvisited += [self.maker_of(path) for path in job.needed_files if not Path(path).exists()]
            for output in job.outputs:
                unvisited += readers[output]
        return list(pending.values())

    def current_files(self, jobs: Iterable[PlannedJob]) -> set[Path]:
        """Return the outputs of these jobs that are there and current."""
        files: set[Path] = set()
        for job in jobs:
            if self.is_current(job):
                files.update(path for path in map(Path, job.outputs) if path.exists())
        return files
