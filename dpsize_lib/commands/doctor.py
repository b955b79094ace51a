"""The command that tries this machine."""

import argparse
import os
import sys
from contextlib import redirect_stdout
from io import StringIO


def doctor_command(args: argparse.Namespace) -> None:
    """Try each neural stage, print a table of them, and exit with 1 if one has failed."""
    # The libraries read these as they are imported.
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_PROGRESS_BARS="1", TRANSFORMERS_VERBOSITY="error")
    from dpsize_lib.doctor.examination import describe_setup, examine

    print(describe_setup(args.device), flush=True)
    with redirect_stdout(StringIO()):  # Trainer prints its own summary.
        table = examine(args.device, args.small)
    print(f"\n{table.markdown()}")
    if table.data["problem"].any():
        sys.exit(1)
