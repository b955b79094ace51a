"""The `dpsize` command."""

import argparse
import json
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from dpsize_lib import __version__
from dpsize_lib.config import Config, number_label, parse
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.config.mechanisms import MechanismSettings
from dpsize_lib.errors import ERROR_PREFIX, DpsizeError
from dpsize_lib.preflight import check_config_file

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


def _mechanism(args: argparse.Namespace) -> Any:
    from dpsize_lib.mechanisms import create_mechanism

    if not 0 < args.epsilon < float("inf"):
        raise DpsizeError(f"--epsilon must be a positive number, not {args.epsilon:g}.")
    if args.seed is not None and args.seed < 0:
        raise DpsizeError("--seed must not be negative.")
    if args.mechanism in ("redact", "shuffle"):
        raise DpsizeError(f"{args.mechanism} is a control for studies, and takes no epsilon.")
    settings = parse(MechanismSettings, {**dict(args.set), "type": args.mechanism, "budgets": [args.epsilon]})
    return create_mechanism(settings, args.epsilon, args.device)


def _audit(args: argparse.Namespace) -> None:
    from dpsize_lib.audit import audit, default_pairs
    from dpsize_lib.report.audit_table import audit_table, audit_verdicts

    mechanism = _mechanism(args)
    given = {key: getattr(args, key) for key in AuditSettings.model_fields}
    settings = parse(AuditSettings, {key: value for key, value in given.items() if value is not None})
    print(f"Claim: {mechanism.guarantee()}")
    for number, pair in enumerate([] if settings.pairs else default_pairs(mechanism), start=1):
        print(f"Pair {number}: {pair[0]!r} and {pair[1]!r}")
    checks = audit(mechanism, settings).assign(variant=f"{args.mechanism}-{number_label(args.epsilon)}")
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

    for path in args.configfile:
        check_config_file(path)
    print(plan(workflow_folder(), args.configfile, args.cores).markdown())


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
    command.add_argument("--mechanism", required=True, help="diffractor, dp_prompt or dp_bart")
    command.add_argument("--epsilon", required=True, type=float, help="in the mechanism's own unit")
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
    rewrite = commands.add_parser("rewrite", help="rewrite one column of a CSV, TSV or Parquet file")
    rewrite.add_argument("input", type=Path)
    rewrite.add_argument("output", type=Path)
    _add_mechanism_options(rewrite)
    rewrite.add_argument("--column", default="text", help="the column to rewrite (default: text)")
    rewrite.add_argument("--seed", type=int, help="make the noise repeatable; not for real releases")
    rewrite.add_argument("--encoding", help="of the input (default: UTF-8)")
    rewrite.add_argument("--delimiter", help="of the input (default: found from the header)")
    rewrite.add_argument("--quoted", choices=["true", "false"], help="whether quotes enclose its fields")
    rewrite.add_argument("--columns", nargs="+", metavar="NAME", help="names for an input with no header")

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

    plan = commands.add_parser("plan", help="estimate the jobs, hours and disk that a study still needs")
    plan.add_argument("--configfile", nargs="+", type=Path, default=[], help="default: the demo")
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
            {"audit": _audit, "init": _init, "plan": _plan, "rewrite": _rewrite}[args.command](args)
    except (DpsizeError, OSError) as error:
        sys.exit(f"{ERROR_PREFIX}{error}")
