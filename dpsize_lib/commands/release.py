"""The command that writes a file to hand over."""

import argparse

from dpsize_lib.commands.study import chosen_dataset, given_limits, study_results


def release_command(args: argparse.Namespace) -> None:
    """Release a file, and print its verdict and what to do with the documents."""
    from dpsize_lib.formats.writers import output_format
    from dpsize_lib.release import Request, release
    from dpsize_lib.report.answer import criterion_lines
    from dpsize_lib.report.plain_words import measured_on_studys_file
    from dpsize_lib.verdict.criterion import Answer

    output_format(args.output)  # It raises an error for an unknown format, before the study is read.
    limits = given_limits(args)
    results, _ = study_results(args)
    request = Request(
        dataset=chosen_dataset(args, results),
        variant=args.variant,
        target=args.output,
        keep=args.keep,
        limits=limits,
        attacker=args.attacker,
        despite_verdict=args.despite_verdict,
        rows=args.rows,
    )
    verdict = release(results, request)
    if verdict.answer == Answer.YES:
        print(
            f"Wrote {args.output}, which met all the limits and can be handed over with {request.datasheet}."
        )
    else:
        print(f"Wrote {args.output} and {request.datasheet} AGAINST THE VERDICT, which is: {verdict.answer}.")
    for line in criterion_lines(verdict):
        print(line)
    if verdict.evidence.synthetic:
        print(measured_on_studys_file(verdict.evidence.synthetic.rows))
    print(f"{request.statement} is for your officer to read and sign. Keep it private.")
    if verdict.evidence.synthetic:
        print(f"The ledger has noted this release. Another file of {args.variant} costs no further epsilon.")
    else:
        print("The ledger has noted this release. Another one of the same people adds to their epsilon.")
