"""The commands that take one mechanism: audit and rewrite."""

import argparse
import json
import sys
from contextlib import suppress
from typing import Any

from dpsize_lib.config import number_label, parse
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.errors import DpsizeError

VIOLATED = 3
"""The exit status of an audit that refutes a claim; 1 and 2 are errors."""
INCONCLUSIVE = 4
"""The exit status of an audit that could not have refuted the claim."""


def _typed(value: Any) -> Any:
    """A built-in mechanism's settings know their types, and a user's options do not."""
    with suppress(ValueError, TypeError):
        return json.loads(value)
    return value


def _settings(args: argparse.Namespace) -> Any:
    from dpsize_lib.mechanisms.catalogue import BUILT_IN
    from dpsize_lib.rewrite import named_settings

    if args.seed is not None and args.seed < 0:
        raise DpsizeError("--seed must not be negative.")
    own = args.mechanism not in BUILT_IN
    options = {key: _typed(value) if own else value for key, value in args.set}
    return named_settings(args.mechanism, args.epsilon, options)


def audit_command(args: argparse.Namespace) -> None:
    from dpsize_lib.audit import audit_variant, default_pairs
    from dpsize_lib.mechanisms import create_mechanism
    from dpsize_lib.report.tables.audit import audit_table, audit_verdicts, verdict_of_each

    declared = _settings(args)
    mechanism = create_mechanism(declared, args.epsilon, args.device)
    given = {key: getattr(args, key) for key in AuditSettings.model_fields}
    settings = parse(AuditSettings, {key: value for key, value in given.items() if value is not None})
    print(f"Claim: {mechanism.guarantee()}")
    for number, pair in enumerate([] if settings.pairs else default_pairs(mechanism), start=1):
        print(f"Pair {number}: {pair[0]!r} and {pair[1]!r}")
    name = f"{args.mechanism}-{number_label(args.epsilon)}" if args.epsilon else args.mechanism
    checks = audit_variant(mechanism, declared, args.epsilon, args.device, settings).assign(variant=name)
    print("", audit_table(checks).markdown(), *audit_verdicts(checks), sep="\n")
    verdict = verdict_of_each(checks)[name]
    if verdict == "violated":
        sys.exit(VIOLATED)
    if verdict == "inconclusive":
        sys.exit(INCONCLUSIVE)


def rewrite_command(args: argparse.Namespace) -> None:
    from dpsize_lib.mechanisms import create_mechanism
    from dpsize_lib.mechanisms.guarantee import NOT_COVERED, NOT_STATEMENTS
    from dpsize_lib.rewrite import rewrite_file

    settings = _settings(args)
    mechanism = create_mechanism(settings, args.epsilon, args.device)
    form = parse(TextFormat, {key: getattr(args, key) for key in TextFormat.model_fields})
    columns = args.column or ["text"]
    rows = rewrite_file(args.input, args.output, mechanism, columns, args.seed, form, args.keep, args.force)
    named = ", ".join(f"'{name}'" for name in columns)
    which = f"columns {named} are" if len(columns) > 1 else f"column {named} is"
    print(f"Wrote {rows:,} rows to {args.output}. The {which} rewritten.")
    if args.keep:
        kept = ", ".join(f"'{name}'" for name in args.keep)
        print(f"Copied unchanged: {kept}. All other columns are left out.")
    else:
        print("All other columns are left out. --keep names those to copy.")
    print(mechanism.guarantee())
    if len(columns) > 1:
        print(f"That holds for each cell. A row has {len(columns)} of them, and their losses add up.")
    print(NOT_COVERED, NOT_STATEMENTS, sep="\n")
    if rows and (cut := mechanism.provenance().get("truncated")):
        print(f"Texts cut to the mechanism's token limit: {cut:,}.")
    if args.seed is not None:
        print(
            "The noise is seeded: the guarantee does not hold against anyone who knows or guesses the seed."
        )
    if caution := settings.caution():
        print(caution)
