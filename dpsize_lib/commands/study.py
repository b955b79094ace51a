"""The commands that take a study."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dpsize_lib.config.files import check_config_file
from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.runtime.launch import workflow_folder
from dpsize_lib.verdict.limits import FLAGS, Limits

if TYPE_CHECKING:
    from dpsize_lib.report.results import Results

NOTHING_QUALIFIES = 3
"""The exit status of `recommend --strict`; 1 and 2 are errors."""


def _config_files(args: argparse.Namespace) -> list[Path]:
    from dpsize_lib.study.config import default_files

    for path in args.configfile:
        check_config_file(path)
    return args.configfile or default_files(workflow_folder())


def init_command(args: argparse.Namespace) -> None:
    shipped = workflow_folder() / "config"
    copies = {args.file: shipped / "starter.yaml"}
    if args.slurm:
        copies[args.file.parent / "slurm" / "config.yaml"] = shipped / "slurm" / "config.yaml"
    if taken := [path for path in copies if path.exists()]:
        raise DpsizeError(f"{taken[0]} exists already, and is not overwritten.")
    for path, source in copies.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source.read_text().replace("study.yaml", str(args.file)))
        print(f"Wrote {path}.")
    print(f"Edit, then run: dpsize run --configfile {args.file}")


def check_command(args: argparse.Namespace) -> None:
    from dpsize_lib.commands.check import Checker
    from dpsize_lib.study.config import load_config
    from dpsize_lib.study.jobs import Study

    study = Study(load_config(_config_files(args)))
    checker, warnings = Checker(study), 0
    checker.check_classifiers()
    for name in study.selected:
        print(f"Dataset {name}", flush=True)
        for finding in checker.findings(name):
            warnings += finding.warning
            print(f"  {'warning' if finding.warning else 'ok':8}{finding.text}", flush=True)
    print(f"Warnings: {warnings}.")


def evaluate_command(args: argparse.Namespace) -> None:
    from dpsize_lib.config.datasets import TextFormat
    from dpsize_lib.evaluation.scoring import evaluate

    keys = [*TextFormat.model_fields, "incomplete_rows", "person"]
    settings = {key: getattr(args, key) for key in keys if getattr(args, key) is not None}
    claim = None if args.epsilon is None else {"epsilon": args.epsilon, "unit": "document"}
    columns = args.original, args.rewritten, args.label, args.attribute
    print(evaluate(args.file, *columns, guarantee=claim, out=args.out, device=args.device, **settings))


def plan_command(args: argparse.Namespace) -> None:
    from dpsize_lib.plan import plan

    print(plan(workflow_folder(), _config_files(args), args.cores).markdown())


def status_command(args: argparse.Namespace) -> None:
    from dpsize_lib.commands.status import Status

    print(Status(workflow_folder(), _config_files(args)).table().markdown())


def say_unfinished(steps: Sequence[str]) -> None:
    if steps:
        print(f"The study is not finished, so this rests on a part of it. Still to do: {'; '.join(steps)}.\n")


def study_results(args: argparse.Namespace) -> tuple["Results", list[str]]:
    """What is finished, and the steps that are not."""
    from dpsize_lib.commands.status import Status
    from dpsize_lib.report.results import Results

    status = Status(workflow_folder(), _config_files(args))
    return Results(status.study, status.finished), status.unfinished


def chosen_dataset(args: argparse.Namespace, results: "Results") -> str:
    names = list(results.measures["dataset"].unique())
    if not args.dataset and len(names) > 1:
        raise DpsizeError(f"Choose one of the datasets with --dataset: {', '.join(names)}.")
    if args.dataset and args.dataset not in names:
        raise DpsizeError(
            f"The study has no results for a dataset '{args.dataset}'. {suggest(args.dataset, names)}"
        )
    return args.dataset or names[0]


def given_limits(args: argparse.Namespace) -> Limits:
    limits = Limits(**{name: getattr(args, name) for name in FLAGS})
    limits.check()
    return limits


def report_command(args: argparse.Namespace) -> None:
    from dpsize_lib.disk.storage import write_text
    from dpsize_lib.report.contents import Report

    results, unfinished = study_results(args)
    report = Report(results, list(map(str, args.configfile)))
    # Under another name, or Snakemake would take it for the finished study's.
    path = results.study.config.results / "partial_report.html"
    write_text(report.html(json.loads(results.study.report_settings())["config"], unfinished), path)
    say_unfinished(unfinished)
    print(f"{report.text()}\nThe report is {path}")


def recommend_command(args: argparse.Namespace) -> None:
    from dpsize_lib.report.answer import DatasetAnswer
    from dpsize_lib.report.recommendation import verdict_json, verdict_lines
    from dpsize_lib.verdict.criterion import Answer

    limits = given_limits(args)
    results, unfinished = study_results(args)
    names = list(results.measures["dataset"].unique())
    if args.dataset or args.keep:
        names = [chosen_dataset(args, results)]
    answers = [DatasetAnswer.of(results, name, limits, args.keep, args.attacker) for name in names]
    if args.json:
        print(verdict_json(answers, unfinished))
    else:
        say_unfinished(unfinished)
        for answer in answers:
            print(
                f"Dataset {answer.dataset}",
                *verdict_lines(answer, list(map(str, args.configfile))),
                "",
                sep="\n",
            )
    if args.strict and all(answer.best.answer != Answer.YES for answer in answers):
        sys.exit(NOTHING_QUALIFIES)
