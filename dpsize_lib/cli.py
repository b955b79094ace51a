"""The `dpsize` command."""

import argparse
import json
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from dpsize_lib import __version__
from dpsize_lib.config import Config, number_label, parse
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.config.files import load_config
from dpsize_lib.config.mechanisms import PluginMechanismSettings
from dpsize_lib.errors import ERROR_PREFIX, DpsizeError
from dpsize_lib.preflight import check_config_file
from dpsize_lib.study import ORIGINAL, Study

VIOLATED = 3
"""The exit status of an audit that refutes a claim; 1 and 2 are errors."""


def workflow_folder() -> Path:
    """The checkout if this is one, or else the copy of the workflow inside the package."""
    package = Path(__file__).parent
    return package.parent if (package.parent / "Snakefile").is_file() else package / "workflow"


def _run(arguments: Sequence[str]) -> None:
    # Snakemake reads these before our rules do, and answers a missing one with a traceback.
    parser = argparse.ArgumentParser(prog="dpsize run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    for path in parser.parse_known_args(arguments)[0].configfile:
        check_config_file(path)
    snakemake = [sys.executable, "-m", "snakemake", "--snakefile", str(workflow_folder() / "Snakefile")]
    chosen = ("-c", "-j", "--cores", "--jobs", "--profile", "--workflow-profile")
    defaults = [] if any(argument.startswith(chosen) for argument in arguments) else ["--cores=all"]
    os.execv(sys.executable, [*snakemake, *defaults, *arguments])


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or key in ("type", "budgets"):
        raise argparse.ArgumentTypeError(f"'{text}' is not KEY=VALUE for a setting of the mechanism")
    try:
        return key, yaml.safe_load(value) if value.startswith("[") else value
    except yaml.YAMLError:
        raise argparse.ArgumentTypeError(f"'{value}' is not a list such as [-0.1, 0.1]") from None


def _typed(value: Any) -> Any:
    """A built-in mechanism's settings know their types, and a user's options do not."""
    with suppress(ValueError, TypeError):
        return json.loads(value)
    return value


def _mechanism(args: argparse.Namespace) -> Any:
    from dpsize_lib.rewrite import named_mechanism

    if args.seed is not None and args.seed < 0:
        raise DpsizeError("--seed must not be negative.")
    own = args.mechanism not in PluginMechanismSettings.built_in
    options = {key: _typed(value) if own else value for key, value in args.set}
    return named_mechanism(args.mechanism, args.epsilon, options, args.device)


def _config_files(args: argparse.Namespace) -> list[Path]:
    for path in args.configfile:
        check_config_file(path)
    return args.configfile or [workflow_folder() / "config" / "config.yaml"]


def _check(args: argparse.Namespace) -> None:
    from dpsize_lib.check import Checker

    study = Study(load_config(_config_files(args)))
    checker, warnings = Checker(study), 0
    checker.check_classifiers()
    for name in study.selected:
        print(f"Dataset {name}", flush=True)
        for finding in checker.findings(name):
            warnings += finding.warning
            print(f"  {'warning' if finding.warning else 'ok':8}{finding.text}", flush=True)
    print(f"Warnings: {warnings}.")


def _audit(args: argparse.Namespace) -> None:
    from dpsize_lib.audit import audit, default_pairs
    from dpsize_lib.report.audit_table import audit_table, audit_verdicts

    mechanism = _mechanism(args)
    given = {key: getattr(args, key) for key in AuditSettings.model_fields}
    settings = parse(AuditSettings, {key: value for key, value in given.items() if value is not None})
    print(f"Claim: {mechanism.guarantee()}")
    for number, pair in enumerate([] if settings.pairs else default_pairs(mechanism), start=1):
        print(f"Pair {number}: {pair[0]!r} and {pair[1]!r}")
    name = f"{args.mechanism}-{number_label(args.epsilon)}" if args.epsilon else args.mechanism
    checks = audit(mechanism, settings).assign(variant=name)
    print("", audit_table(checks).markdown(), *audit_verdicts(checks), sep="\n")
    if (checks["verdict"] == "violated").any():
        sys.exit(VIOLATED)


def _init(args: argparse.Namespace) -> None:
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


def _plan(args: argparse.Namespace) -> None:
    from dpsize_lib.plan import plan

    print(plan(workflow_folder(), _config_files(args), args.cores).markdown())


def _status(args: argparse.Namespace) -> None:
    from dpsize_lib.status import Status

    print(Status(workflow_folder(), _config_files(args)).table().markdown())


def _report(args: argparse.Namespace) -> None:
    from dpsize_lib.report.contents import Report
    from dpsize_lib.results import Results
    from dpsize_lib.status import Status
    from dpsize_lib.storage import write_text

    status = Status(workflow_folder(), _config_files(args))
    report = Report(Results(status.study, status.finished))
    # Under another name, or Snakemake would take it for the finished study's.
    path = status.study.config.results / "partial_report.html"
    write_text(report.html(json.loads(status.study.report_settings())["config"], status.unfinished), path)
    print(f"{report.text()}\nThe report is {path}")


def _recommend(args: argparse.Namespace) -> None:
    from dpsize_lib.report.recommendation import recommendation
    from dpsize_lib.results import Results
    from dpsize_lib.status import Status
    from dpsize_lib.storage import read_record

    limits = args.min_utility, args.max_attack
    if not all(0 <= limit <= 100 for limit in limits) or 0 < args.min_utility <= 1:
        raise DpsizeError("--min-utility and --max-attack are accuracies in percent, such as 80 and 25.")
    status = Status(workflow_folder(), _config_files(args))
    study, results = status.study, Results(status.study, status.finished)
    if status.unfinished:
        print(
            "The study is not finished, so only a part is judged. Still to do: "
            f"{'; '.join(status.unfinished)}.\n"
        )
    for name, measures in results.measures.groupby("dataset", sort=False):
        files = {one: Path(study.texts_file(name, one)) for one in set(measures["variant"]) - {ORIGINAL}}
        stated = {variant: read_record(path)["guarantee"]["statement"] for variant, path in files.items()}
        lines = recommendation(
            measures, limits, args.attacker, stated, study.config.analysis, results.refuted
        )
        print(f"Dataset {name}", *lines, "", sep="\n")


def _rewrite(args: argparse.Namespace) -> None:
    from dpsize_lib.adaptation.public_text import FINGERPRINTS
    from dpsize_lib.mechanisms.guarantee import NOT_COVERED
    from dpsize_lib.rewrite import rewrite_file

    mechanism = _mechanism(args)
    form = parse(TextFormat, {key: getattr(args, key) for key in TextFormat.model_fields})
    rows = rewrite_file(args.input, args.output, mechanism, args.column, args.seed, form)
    print(f"Wrote {rows:,} rows to {args.output}. Only the column '{args.column}' is rewritten.")
    print(mechanism.guarantee())
    print(NOT_COVERED)
    if rows and (cut := mechanism.provenance().get("truncated")):
        print(f"Texts cut to the mechanism's token limit: {cut:,}.")
    if args.seed is not None:
        print(
            "The noise is seeded: the guarantee does not hold against anyone who knows or guesses the seed."
        )
    if args.mechanism == "dp_bart" and not Path(mechanism.settings.model, FINGERPRINTS).exists():
        print("DP-BART writes noise unless its model was adapted to the clipping and noise.")


def _add_mechanism_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--mechanism",
        required=True,
        help="diffractor, laplace, dp_prompt, dp_bart, dp_mlm, module:Class or an entry point",
    )
    command.add_argument("--epsilon", type=float, help="in the mechanism's own unit")
    command.add_argument(
        "--set", action="append", default=[], type=_setting, metavar="KEY=VALUE", help="a mechanism setting"
    )
    command.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dpsize", description="Evaluate and apply DP text rewriting.")
    parser.add_argument("--version", action="version", version=f"dpsize {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("run", help="run a study; all arguments go to Snakemake")
    commands.add_parser("schema", help="print the JSON schema of the configuration")
    rewrite = commands.add_parser(
        "rewrite", help="rewrite one column of a CSV, TSV, JSON, Parquet or Excel file"
    )
    rewrite.add_argument("input", type=Path)
    rewrite.add_argument("output", type=Path)
    _add_mechanism_options(rewrite)
    rewrite.add_argument("--column", default="text", help="the column to rewrite (default: text)")
    rewrite.add_argument("--seed", type=int, help="make the noise repeatable; not for real releases")
    rewrite.add_argument("--encoding", help="of the input (default: UTF-8, UTF-16 or Windows-1252)")
    rewrite.add_argument("--delimiter", help="of the input (default: found from the header)")
    rewrite.add_argument("--quoted", choices=["true", "false"], help="whether quotes enclose its fields")
    rewrite.add_argument("--columns", nargs="+", metavar="NAME", help="names for an input with no header")
    rewrite.add_argument("--sheet", help="of a workbook (default: the one that has the column)")

    audit = commands.add_parser("audit", help="try to refute a mechanism's guarantee")
    _add_mechanism_options(audit)
    audit.add_argument(
        "--pair", dest="pairs", action="append", nargs=2, metavar="TEXT", help="texts to tell apart"
    )
    audit.add_argument(
        "--trials", type=int, help="rewrites of each text (default: 20,000, or 400 by a model)"
    )
    audit.add_argument("--confidence", type=float, help="that all bounds hold together (default: 0.99)")
    audit.add_argument("--seed", type=int, help="of the trials (default: 0)")

    init = commands.add_parser("init", help="write a commented configuration to start from")
    init.add_argument("file", nargs="?", type=Path, default=Path("study.yaml"))
    init.add_argument("--slurm", action="store_true", help="also write a cluster profile to slurm/")

    def on_study(name: str, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument("--configfile", nargs="+", type=Path, default=[], help="default: the demo")
        return command

    on_study("check", "look for faults in a study's configuration and data")
    on_study("status", "show what of a study is done")
    on_study("report", "write a report on the part of a study that is done")
    recommend = on_study(
        "recommend", "name the variants and sizes that meet a least utility and a most attack"
    )
    recommend.add_argument("--min-utility", required=True, type=float, help="accuracy in percent")
    recommend.add_argument("--max-attack", required=True, type=float, help="accuracy in percent")
    recommend.add_argument(
        "--attacker",
        choices=["strongest", "pooled"],
        default="strongest",
        help="on single texts (default) or pooled ones",
    )
    plan = on_study("plan", "estimate the jobs, hours and disk that a study still needs")
    plan.add_argument("--cores", type=int, default=os.cpu_count(), help="default: all")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if argv is None else argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dpsize_lib").setLevel(logging.INFO)
    try:
        if arguments[:1] == ["run"]:
            _run(arguments[1:])
        elif (args := _parser().parse_args(arguments)).command == "schema":
            print(json.dumps(Config.model_json_schema(), indent=2))
        else:
            {
                "audit": _audit,
                "check": _check,
                "init": _init,
                "plan": _plan,
                "recommend": _recommend,
                "report": _report,
                "rewrite": _rewrite,
                "status": _status,
            }[args.command](args)
    except (DpsizeError, OSError) as error:
        sys.exit(f"{ERROR_PREFIX}{error}")
