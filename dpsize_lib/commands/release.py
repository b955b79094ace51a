"""The command that writes a file to hand over."""

import argparse

from dpsize_lib.commands.study import chosen_dataset, given_limits, study_results


def release_command(args: argparse.Namespace) -> None:
    from dpsize_lib.formats.writers import output_format
    from dpsize_lib.mechanisms.guarantee import NOT_STATEMENTS
    from dpsize_lib.release import release

    output_format(args.output)
    limits, (results, _) = given_limits(args), study_results(args)
    dataset = chosen_dataset(args, results)
    statement = release(
        results, dataset, args.variant, args.output, args.keep, args.despite_verdict, limits, args.attacker
    )
    print(f"Wrote {args.output}, which can be handed over, and {statement}, which is for you.")
    print("Read the statement first. It says what the guarantee covers, and what attackers achieved.")
    print(f"Release these rows only once: a second release adds to the budget. {NOT_STATEMENTS}")
