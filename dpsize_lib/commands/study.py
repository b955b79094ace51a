"""The commands that take a study. Each imports what it needs itself, so that all of them start quickly."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.runtime.launch import workflow_folder
from dpsize_lib.verdict.limits import LIMIT_FLAGS, Limits

if TYPE_CHECKING:
    from dpsize_lib.report.results import Results

NOTHING_QUALIFIES = 3
"""The exit status of `recommend --strict`; 1 and 2 are errors."""
_SNAKEFILE_NAMES = ("Snakefile", "snakefile", "workflow/Snakefile", "workflow/snakefile")
_DEFAULT_PROFILE = "profiles/default/config.yaml"


def init_command(args: argparse.Namespace) -> None:
    """Write those files of a study's folder that it lacks, and on request a cluster profile."""
    folder = args.file.parent
    contents = {args.file: _shipped("config/starter.yaml").replace("study.yaml", str(args.file))}
    # A second Snakefile would hide the first, and the profile would change how that workflow runs.
    snakefiles = [folder / name for name in _SNAKEFILE_NAMES if (folder / name).exists()]
    if not snakefiles:
        contents[folder / "Snakefile"] = _shipped("config/starter.smk").replace(
            '"study.yaml"', json.dumps(args.file.name, ensure_ascii=False)
        )
        contents[folder / _DEFAULT_PROFILE] = _shipped(_DEFAULT_PROFILE)
    if args.slurm:
        contents[folder / "slurm" / "config.yaml"] = _shipped("config/slurm/config.yaml")

    existing = [path for path in contents if os.path.lexists(path)]
    if len(existing) == len(contents):
        raise DpsizeError(f"{existing[-1]} exists already, and is not overwritten.")
    for path in existing + snakefiles:
        print(f"Kept {path}, which exists already.")
    for path, content in contents.items():
        if path not in existing:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, "utf-8")
            print(f"Wrote {path}.")
    print(f"Edit, then run: dpsize run --configfile {args.file}")


def _shipped(name: str) -> str:
    return (workflow_folder() / name).read_text("utf-8")


def schema_command(args: argparse.Namespace) -> None:
    from dpsize_lib.study.config import Config

    print(json.dumps(Config.model_json_schema(), indent=2))


def check_command(args: argparse.Namespace) -> None:
    """Print what the checks find in each selected dataset."""
    from dpsize_lib.commands.check import Checker
    from dpsize_lib.opening import open_study_files

    study = open_study_files(args.configfile).study
    checker = Checker(study)
    checker.check_classifiers()
    warnings = 0
    for name in study.selected:
        print(f"Dataset {name}", flush=True)
        for finding in checker.findings(name):
            if finding.warning:
                warnings += 1
            label = "warning" if finding.warning else "ok"
            print(f"  {label:8}{finding.text}", flush=True)
    print(f"Warnings: {warnings}.")


def evaluate_command(args: argparse.Namespace) -> None:
    """Attack and score finished rewrites or a synthetic file, and print the result."""
    from dpsize_lib.config.datasets import TextFormat
    from dpsize_lib.evaluation.scoring import evaluate

    keys = [*TextFormat.model_fields, "incomplete_rows", "as_typed", "person"]
    settings = {key: getattr(args, key) for key in keys if getattr(args, key) is not None}
    claim = None
    if args.epsilon is not None:
        claim = {"epsilon": args.epsilon, "unit": "person" if args.synthetic else "document"}
        if args.delta:
            claim |= {"notion": "approximate", "delta": args.delta}
    elif args.delta is not None:
        raise DpsizeError("--delta needs --epsilon.")
    settings |= {"synthetic": args.synthetic, "held_out": args.held_out}
    columns = (args.original, args.rewritten, args.label, args.attribute)
    print(evaluate(args.file, *columns, guarantee=claim, out=args.out, device=args.device, **settings))


def plan_command(args: argparse.Namespace) -> None:
    from dpsize_lib.opening import open_study_files
    from dpsize_lib.plan import plan

    print(plan(open_study_files(args.configfile), args.cores).markdown())


def status_command(args: argparse.Namespace) -> None:
    from dpsize_lib.commands.status import Status
    from dpsize_lib.opening import open_study_files

    print(Status(open_study_files(args.configfile)).table().markdown())


def say_unfinished(steps: Sequence[str]) -> None:
    """Warn that an answer rests on a part of the study, if any steps are unfinished."""
    if steps:
        print(f"The study is not finished, so this rests on a part of it. Still to do: {'; '.join(steps)}.\n")


def study_results(args: argparse.Namespace) -> tuple["Results", list[str]]:
    """Return the study's current results, and the steps that are not finished."""
    from dpsize_lib.commands.status import Status
    from dpsize_lib.opening import open_study_files
    from dpsize_lib.report.results import Results

    graph = open_study_files(args.configfile)
    status = Status(graph)
    return Results(graph.study, status.current_files()), status.unfinished_steps()


def chosen_dataset(args: argparse.Namespace, results: "Results") -> str:
    """Return the dataset that --dataset names, or the only one that has results."""
    names = results.datasets
    if not args.dataset and len(names) > 1:
        raise DpsizeError(f"Choose one of the datasets with --dataset: {', '.join(names)}.")
    if args.dataset and args.dataset not in names:
        raise DpsizeError(
            f"The study has no results for a dataset '{args.dataset}'. {suggest(args.dataset, names)}"
        )
    return args.dataset or names[0]


def given_limits(args: argparse.Namespace) -> Limits:
    """Return the limits on the command line, after checking that they can be meant."""
    limits = Limits(**{name: getattr(args, name) for name in LIMIT_FLAGS})
    limits.check()
    return limits


def report_command(args: argparse.Namespace) -> None:
    """Write a report on what is finished. Its own name keeps it from passing for the final one."""
    from dpsize_lib.disk.atomic import write_text
    from dpsize_lib.jobs.summaries import report_config
    from dpsize_lib.report.contents import Report

    results, unfinished = study_results(args)
    report = Report(results, list(map(str, args.configfile)))
    path = results.study.config.results / "partial_report.html"
    write_text(report.html(report_config(results.study), unfinished), path)
    say_unfinished(unfinished)
    print(f"{report.text()}\nThe report is {path}")


def recommend_command(args: argparse.Namespace) -> None:
    """Print the verdict on each dataset under the given limits."""
    from dpsize_lib.report.answer import DatasetAnswer
    from dpsize_lib.report.recommendation import verdict_json, verdict_lines
    from dpsize_lib.verdict.criterion import Answer

    limits = given_limits(args)
    results, unfinished = study_results(args)
    names = results.datasets
    if args.dataset or args.keep:
        names = [chosen_dataset(args, results)]
    answers = [DatasetAnswer.of(results, name, limits, args.keep, args.attacker) for name in names]
    if args.json:
        print(verdict_json(answers, unfinished))
    else:
        say_unfinished(unfinished)
        config_files = list(map(str, args.configfile))
        for answer in answers:
            print(f"Dataset {answer.dataset}", *verdict_lines(answer, config_files), "", sep="\n")
    if args.strict and all(answer.best.answer != Answer.YES for answer in answers):
        sys.exit(NOTHING_QUALIFIES)
