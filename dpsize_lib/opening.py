"""Opening a study, which the workflow and every command do in the same way."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dpsize_lib.config import parse
from dpsize_lib.config.files import check_config_file
from dpsize_lib.jobs.graph import JobGraph
from dpsize_lib.runtime.launch import workflow_folder
from dpsize_lib.study.config import Config, read_config_files
from dpsize_lib.study.layout import Study
from dpsize_lib.study.pins import read_pins
from dpsize_lib.upgrade import upgrade
from dpsize_lib.upgrade.configuration import upgraded_configuration


def _graph(config: Config, config_files: Sequence[Path], ask_hub: bool) -> JobGraph:
    names = [os.path.relpath(path) for path in config_files]
    return JobGraph(Study(config, read_pins(config.results), names, ask_hub))


def open_study(data: dict[str, Any], config_files: Sequence[Path], ask_hub: bool = False) -> JobGraph:
    """Return the jobs of a configuration, after bringing its stored results up to the present format.

    `config_files` are those that the user named, and there are none for the default study.
    """
    config = parse(Config, upgraded_configuration(data, is_default_study=not config_files))
    upgrade(config)
    return _graph(config, config_files, ask_hub)


def join_study(data: dict[str, Any], config_files: Sequence[Path]) -> JobGraph:
    """Return the jobs of a study that a run has opened already, as a cluster's node needs them."""
    config = parse(Config, upgraded_configuration(data, is_default_study=not config_files))
    return _graph(config, config_files, ask_hub=False)


def open_study_files(config_files: Sequence[Path]) -> JobGraph:
    """Return the jobs of the study in these files, or of the default study if there are none."""
    for path in config_files:
        check_config_file(path)
    data = read_config_files(config_files or [workflow_folder() / "config" / "config.yaml"])
    return open_study(data, config_files)
