"""The commands that take one mechanism: audit and rewrite."""

import argparse
import json
import sys
from typing import TYPE_CHECKING, Any, cast

from dpsize_lib.config import number_label, parse
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.config.datasets import TextFormat
from dpsize_lib.config.plugins import Plugin
from dpsize_lib.errors import DpsizeError
from dpsize_lib.verdict.wording import quote_names

if TYPE_CHECKING:
    from dpsize_lib.mechanisms.catalogue import MechanismSettings
    from dpsize_lib.mechanisms.protocols import Mechanism

VIOLATED = 3
"""The exit status of an audit that refutes a claim. The statuses 1 and 2 are errors."""
INCONCLUSIVE = 4
"""The exit status of an audit that could not have refuted the claim."""


def _parse_option(value: Any) -> Any:
    """Return an option as JSON reads it, or unchanged if it is not JSON."""
    try:
        return json.loads(value)
    except (ValueError, TypeError):
        return value


def _mechanism_settings(args: argparse.Namespace) -> "MechanismSettings":
    """Return the settings that --mechanism, --epsilon and --set describe."""
    from dpsize_lib.mechanisms.catalogue import BUILT_IN
    from dpsize_lib.rewrite import named_settings

    if args.seed is not None and args.seed < 0:
        raise DpsizeError("--seed must not be negative.")
    options = dict(args.set)
    if args.mechanism not in BUILT_IN:
        # A built-in mechanism's settings know their types, and a user's options do not.
        options = {key: _parse_option(value) for key, value in options.items()}
    return named_settings(args.mechanism, args.epsilon, options)


def _audit_settings(args: argparse.Namespace) -> AuditSettings:
    """Return the audit's settings, with the default for each option that is not given."""
    options = {}
    for key in AuditSettings.model_fields:
        if getattr(args, key) is not None:
            options[key] = getattr(args, key)
    return parse(AuditSettings, options)


def _print_default_pairs(mechanism: "Mechanism") -> None:
    """Print the pairs on which a rewriter is tried if the user names none."""
    from dpsize_lib.audit import default_pairs

    for number, pair in enumerate(default_pairs(mechanism), start=1):
        print(f"Pair {number}: {pair[0]!r} and {pair[1]!r}")


def audit_command(args: argparse.Namespace) -> None:
    """Try to refute a mechanism's guarantee, print the outcome, and tell it by the exit status too."""
    from dpsize_lib.audit import audit_variant, create_variant
    from dpsize_lib.mechanisms.text_vectors import TextVectors
    from dpsize_lib.report.tables.audit import audit_table, audit_verdict_by_variant, audit_verdicts

    settings = _mechanism_settings(args)
    if args.synthesizer and not settings.synthesizes:
        if not isinstance(settings, Plugin):
            raise DpsizeError(f"{args.mechanism} is no synthesizer.")
        settings = settings.model_copy(update={"synthesizer": True})
    if settings.synthesizes and args.pairs:
        raise DpsizeError("--pair is for a mechanism that rewrites. A synthesizer is tried on whole people.")
    audit_settings = _audit_settings(args)
    vectors = TextVectors(device=args.device)
    created = create_variant(settings, args.epsilon, args.device, vectors)
    print(f"Claim: {created.guarantee()}")
    if not settings.synthesizes and not args.pairs:
        _print_default_pairs(cast("Mechanism", created))

    variant = f"{args.mechanism}-{number_label(args.epsilon)}" if args.epsilon else args.mechanism
    checks = audit_variant(settings, args.epsilon, args.device, audit_settings, vectors, created)
    checks = checks.assign(variant=variant)
    print()
    print(audit_table(checks).markdown())
    for sentence in audit_verdicts(checks):
        print(sentence)

    verdict = audit_verdict_by_variant(checks)[variant]
    if verdict == "violated":
        sys.exit(VIOLATED)
    if verdict == "inconclusive":
        sys.exit(INCONCLUSIVE)


def _describe_rewritten_columns(columns: list[str]) -> str:
    if len(columns) > 1:
        return f"The columns {quote_names(columns)} are rewritten."
    return f"The column {quote_names(columns)} is rewritten."


def _describe_kept_columns(columns: list[str]) -> str:
    if columns:
        return f"Copied unchanged: {quote_names(columns)}. All other columns are left out."
    return "All other columns are left out. --keep names those to copy."


def rewrite_command(args: argparse.Namespace) -> None:
    """Rewrite columns of a file, and print what the guarantee covers and what it does not."""
    from dpsize_lib.mechanisms import create_mechanism
    from dpsize_lib.mechanisms.guarantee import NOT_COVERED, NOT_STATEMENTS
    from dpsize_lib.rewrite import rewrite_file

    settings = _mechanism_settings(args)
    mechanism = create_mechanism(settings, args.epsilon, args.device)
    text_format = parse(TextFormat, {key: getattr(args, key) for key in TextFormat.model_fields})
    columns = args.column or ["text"]
    rows = rewrite_file(
        args.input, args.output, mechanism, columns, args.seed, text_format, args.keep, args.force
    )

    print(f"Wrote {rows:,} rows to {args.output}. {_describe_rewritten_columns(columns)}")
    print(_describe_kept_columns(args.keep))
    print(mechanism.guarantee())
    if len(columns) > 1:
        print(f"That holds for each cell. A row has {len(columns)} of them, and their losses add up.")
    print(NOT_COVERED)
    print(NOT_STATEMENTS)
    truncated = mechanism.provenance().get("truncated") if rows else 0
    if truncated:
        print(f"Texts cut to the mechanism's token limit: {truncated:,}.")
    if args.seed is not None:
        print(
            "The noise is seeded: the guarantee does not hold against anyone who knows or guesses the seed."
        )
    caution = settings.caution()
    if caution:
        print(caution)
