"""The command that runs a study, by handing over to Snakemake."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from dpsize_lib.config.files import check_config_file
from dpsize_lib.runtime.launch import workflow_folder

_OPTIONS_THAT_SET_CORES = ("-c", "-j", "--cores", "--jobs", "--profile", "--workflow-profile")
_OPTIONS_THAT_SET_OUTPUT = (
    "--verbose",
    "--quiet",
    "-q",
    "--printshellcmds",
    "-p",
    "--logger",
    "--debug",
    "--show-failed-logs",
)
"""Those who ask Snakemake for more output, or for less, get its own in place of the quiet terminal."""


def run_command(arguments: Sequence[str]) -> None:
    """Replace this process by Snakemake, which gets all cores and the quiet terminal by default."""
    _check_config_files(arguments)
    options = ["--snakefile", str(workflow_folder() / "Snakefile")]
    if not _has_option(arguments, _OPTIONS_THAT_SET_CORES):
        options.append("--cores=all")
    if _has_option(arguments, _OPTIONS_THAT_SET_OUTPUT):
        os.environ["DPSIZE_QUIET"] = "0"
    else:
        os.environ["DPSIZE_QUIET"] = "1"
        options.append("--logger=dpsize")
    # Our --verbose asks for Snakemake's usual output. Snakemake's own would add its debugging messages.
    options += [argument for argument in arguments if argument != "--verbose"]
    # A fresh interpreter has none of the log handlers and signal handlers of our command line.
    os.execv(sys.executable, [sys.executable, "-m", __name__, *options])


def _has_option(arguments: Sequence[str], options: tuple[str, ...]) -> bool:
    return any(argument.startswith(options) for argument in arguments)


def _check_config_files(arguments: Sequence[str]) -> None:
    """Check the files before Snakemake reads them, since it answers a missing one with a traceback."""
    parser = argparse.ArgumentParser(prog="dpsize run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    known, _ = parser.parse_known_args(arguments)
    for path in known.configfile:
        check_config_file(path)


def _run_snakemake() -> None:
    """Run Snakemake's command line, with the quiet terminal among its logger plugins as `dpsize`."""
    import snakemake.cli
    from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

    from dpsize_lib.commands import terminal

    LoggerPluginRegistry().register_plugin("dpsize", terminal)
    snakemake.cli.main()


if __name__ == "__main__":
    _run_snakemake()
