"""The arguments of the `dpsize` command."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from dpsize_lib import __version__
from dpsize_lib.commands import mechanism, study
from dpsize_lib.commands.compare import compare_command
from dpsize_lib.commands.doctor import doctor_command
from dpsize_lib.commands.release import release_command
from dpsize_lib.commands.run import run_command
from dpsize_lib.errors import ERROR_PREFIX, DpsizeError
from dpsize_lib.runtime.system import refuse_windows
from dpsize_lib.verdict.limits import LIMIT_FLAGS, option

_COMMANDS = {
    "audit": mechanism.audit_command,
    "rewrite": mechanism.rewrite_command,
    "evaluate": study.evaluate_command,
    "doctor": doctor_command,
    "init": study.init_command,
    "check": study.check_command,
    "plan": study.plan_command,
    "status": study.status_command,
    "report": study.report_command,
    "recommend": study.recommend_command,
    "compare": compare_command,
    "release": release_command,
    "schema": study.schema_command,
}


def _setting(text: str) -> tuple[str, Any]:
    """Parse KEY=VALUE. A value in brackets is a list, and any other stays text."""
    key, equals, value = text.partition("=")
    if not equals or key in ("type", "budgets"):
        raise argparse.ArgumentTypeError(f"'{text}' is not KEY=VALUE for a setting of the mechanism")
    try:
        return key, yaml.safe_load(value) if value.startswith("[") else value
    except yaml.YAMLError:
        raise argparse.ArgumentTypeError(f"'{value}' is not a list such as [-0.1, 0.1]") from None


def _add_mechanism_options(command: argparse.ArgumentParser) -> None:
    from dpsize_lib.mechanisms.catalogue import BUILT_IN

    offered = [name for name, declaration in BUILT_IN.items() if not declaration.only_in_studies]
    command.add_argument(
        "--mechanism",
        required=True,
        help=f"{', '.join(offered)}, module:Class or an entry point",
    )
    command.add_argument("--epsilon", type=float, help="in the mechanism's own unit")
    command.add_argument(
        "--set", action="append", default=[], type=_setting, metavar="KEY=VALUE", help="a mechanism setting"
    )
    _add_device_option(command)


def _add_device_option(command: argparse.ArgumentParser) -> None:
    command.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")


def _add_format_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--encoding", help="of the input (default: detected)")
    command.add_argument("--delimiter", help="of the input (default: found from the header)")
    command.add_argument("--quoted", choices=["true", "false"], help="whether quotes enclose its fields")
    command.add_argument("--escape", choices=["backslash"], help="what stands before a quote inside a field")
    command.add_argument("--columns", nargs="+", metavar="NAME", help="names for an input with no header")
    command.add_argument("--header-line", type=int, help="of the input (default: looked for)")
    command.add_argument("--sheet", help="of a workbook (default: the one that has the column)")
    command.add_argument("--hidden-rows", choices=["skip", "read"], help="of a workbook (default: skip)")
    command.add_argument(
        "--skip-lines", nargs="*", type=int, metavar="N", help="rows that are no records, such as totals"
    )


def _add_limit_options(command: argparse.ArgumentParser) -> None:
    for name, flag in LIMIT_FLAGS.items():
        command.add_argument(option(name), type=float, help=f"{flag.meaning} (default: {flag.default})")
    command.add_argument(
        "--attacker",
        choices=["strongest", "pooled"],
        default="strongest",
        help="on single texts (default), or on pooled ones too",
    )


def _add_rewrite(commands: Any) -> None:
    rewrite = commands.add_parser(
        "rewrite", help="rewrite columns of a CSV, JSON, Parquet, Excel, Stata or SPSS file"
    )
    rewrite.add_argument("input", type=Path)
    rewrite.add_argument("output", type=Path)
    _add_mechanism_options(rewrite)
    rewrite.add_argument(
        "--column", action="append", help="a column to rewrite; may be repeated (default: text)"
    )
    rewrite.add_argument(
        "--keep", nargs="+", action="extend", default=[], metavar="COL", help="columns to copy unchanged"
    )
    rewrite.add_argument("--force", action="store_true", help="replace the output if it exists")
    rewrite.add_argument("--seed", type=int, help="make the noise repeatable; not for real releases")
    _add_format_options(rewrite)


def _add_evaluate(commands: Any) -> None:
    evaluate = commands.add_parser(
        "evaluate", help="attack and score finished rewrites or a synthetic file, with no configuration"
    )
    evaluate.add_argument("file", type=Path, help="with each original and any rewrite of it in one row")
    evaluate.add_argument("--original", required=True, metavar="COL")
    texts = evaluate.add_mutually_exclusive_group(required=True)
    texts.add_argument("--rewritten", metavar="COL")
    texts.add_argument(
        "--synthetic", type=Path, metavar="FILE", help="made from the originals, with their columns"
    )
    evaluate.add_argument(
        "--held-out", type=Path, metavar="FILE", help="real rows that the synthetic file was not made from"
    )
    evaluate.add_argument("--label", metavar="COL", help="what should stay predictable")
    evaluate.add_argument(
        "--attribute", metavar="COL", help="what an attacker must not learn, such as the author"
    )
    evaluate.add_argument(
        "--person", metavar="COL", help="whose each row is, or 'row' (default: the attribute, or else 'row')"
    )
    evaluate.add_argument(
        "--epsilon",
        type=float,
        help="that the maker claims: per document, or for a synthetic file per person",
    )
    evaluate.add_argument("--delta", type=float, help="that the maker claims with it (default: 0)")
    evaluate.add_argument(
        "--out", type=Path, default=Path("results/evaluation"), metavar="DIR", help="default: %(default)s"
    )
    evaluate.add_argument(
        "--incomplete-rows", choices=["error", "drop"], help="those with no label or attribute"
    )
    evaluate.add_argument(
        "--as-typed", nargs="+", metavar="COL", help="columns in which NA and the like are real values"
    )
    _add_device_option(evaluate)
    _add_format_options(evaluate)


def _add_audit(commands: Any) -> None:
    audit = commands.add_parser("audit", help="try to refute a mechanism's guarantee")
    _add_mechanism_options(audit)
    audit.add_argument("--synthesizer", action="store_true", help="the class has measure() and write()")
    audit.add_argument(
        "--pair", dest="pairs", action="append", nargs=2, metavar="TEXT", help="texts to tell apart"
    )
    audit.add_argument(
        "--trials", type=int, help="rewrites of each text (default: 400 to 20,000, as --seconds allow)"
    )
    audit.add_argument("--seconds", type=float, help="to spend on the rewrites (default: 60)")
    audit.add_argument("--confidence", type=float, help="that all bounds hold together (default: 0.99)")
    audit.add_argument("--seed", type=int, help="of the trials (default: 0)")


def _add_setup_commands(commands: Any) -> None:
    doctor = commands.add_parser("doctor", help="try each neural stage on this machine, with no network")
    doctor.add_argument("--small", action="store_true", help="with tiny models, which say nothing of speed")
    _add_device_option(doctor)

    init = commands.add_parser("init", help="write a configuration and a Snakefile to start from")
    init.add_argument("file", nargs="?", type=Path, default=Path("study.yaml"))
    init.add_argument("--slurm", action="store_true", help="also write a cluster profile to slurm/")


def _add_study_commands(commands: Any) -> None:
    """Add the commands that take --configfile."""

    def on_study(name: str, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument("--configfile", nargs="+", type=Path, default=[], help="default: the demo")
        return command

    on_study("check", "look for faults in a study's configuration and data")
    on_study("status", "show what of a study is done")
    on_study("report", "write a report on the part of a study that is done")
    recommend = on_study("recommend", "name the variants that meet your limits, and say why others fail")
    recommend.add_argument("--dataset", metavar="NAME", help="default: all")
    recommend.add_argument(
        "--keep",
        nargs="*",
        action="extend",
        metavar="COL",
        help="the columns of the file to judge (default: the label)",
    )
    _add_limit_options(recommend)
    recommend.add_argument("--json", action="store_true", help="answer in JSON")
    recommend.add_argument("--strict", action="store_true", help="exit with 3 if nothing is recommended")
    compare = on_study("compare", "set two variants against each other, or two mechanisms at equal privacy")
    compare.add_argument("first", metavar="A")
    compare.add_argument("second", metavar="B")
    compare.add_argument("--dataset", metavar="NAME", help="needed if the study has several")
    compare.add_argument(
        "--at", metavar="METRIC", help="linked (default), words_recovered, reid_1, attack or epsilon"
    )
    compare.add_argument("--out", type=Path, metavar="STEM", help="also write STEM.csv, .md and .tex")
    release = on_study(
        "release", "write a studied variant with fresh noise, with a statement and a data sheet"
    )
    release.add_argument(
        "output", type=Path, metavar="OUT", help="a new CSV, TSV, JSON, Parquet or Excel file"
    )
    release.add_argument("--dataset", metavar="NAME", help="needed if the study has several")
    release.add_argument("--variant", required=True, help="as the report names it, such as match-1")
    release.add_argument("--rows", type=int, metavar="N", help="how many rows a synthesizer writes")
    release.add_argument(
        "--keep", nargs="+", action="extend", default=[], metavar="COL", help="columns to copy unchanged"
    )
    release.add_argument(
        "--despite-verdict", action="store_true", help="release a file whose answer is not Yes"
    )
    _add_limit_options(release)
    plan = on_study("plan", "estimate the jobs, hours and disk that a study still needs")
    plan.add_argument("--cores", type=int, default=os.cpu_count(), help="default: all")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dpsize", description="Evaluate and release differentially private text."
    )
    parser.add_argument("--version", action="version", version=f"dpsize {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "run", help="run a study; --verbose shows each job, and other arguments go to Snakemake"
    )
    commands.add_parser("schema", help="print the JSON schema of the configuration")
    _add_rewrite(commands)
    _add_evaluate(commands)
    _add_audit(commands)
    _add_setup_commands(commands)
    _add_study_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    """Run one command. An error that the user can fix ends the process with one sentence."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dpsize_lib").setLevel(logging.INFO)
    if argv is None:  # In a program of its own, stopping by an exception removes a partial output.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        refuse_windows()
        if arguments[:1] == ["run"]:
            run_command(arguments[1:])
        else:
            args = _parser().parse_args(arguments)
            _COMMANDS[args.command](args)
    except (DpsizeError, OSError) as error:
        sys.exit(f"{ERROR_PREFIX}{error}")
    except KeyboardInterrupt:
        print("dpsize: stopped.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
