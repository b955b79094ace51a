"""The command that runs a study, by handing over to Snakemake."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from dpsize_lib.config.files import check_config_file
from dpsize_lib.runtime.launch import snakemake_command


def run_command(arguments: Sequence[str]) -> None:
    # Snakemake reads these before our rules do, and answers a missing one with a traceback.
    parser = argparse.ArgumentParser(prog="dpsize run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    for path in parser.parse_known_args(arguments)[0].configfile:
        check_config_file(path)
    chosen = ("-c", "-j", "--cores", "--jobs", "--profile", "--workflow-profile")
    defaults = [] if any(argument.startswith(chosen) for argument in arguments) else ["--cores=all"]
    # Those who ask Snakemake for more, or for less, get its own output.
    own_output = (
        "--verbose",
        "--quiet",
        "-q",
        "--printshellcmds",
        "-p",
        "--logger",
        "--debug",
        "--show-failed-logs",
    )
    os.environ["DPSIZE_QUIET"] = str(int(not any(argument.startswith(own_output) for argument in arguments)))
    arguments = [argument for argument in arguments if argument != "--verbose"]
    os.execv(sys.executable, [*snakemake_command(), *defaults, *arguments])
