"""Bringing what an earlier version stored up to the present format. No other package knows of such versions.

Format 1 had no receipts, no stored splits and no pins. The upgrade adds these, and changes no stored result.
"""

import os
from functools import partial
from pathlib import Path

from dpsize_lib.disk.access import closed_bits
from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs.graph import JobGraph
from dpsize_lib.study.config import Config
from dpsize_lib.study.layout import Study
from dpsize_lib.study.pins import PINS_FILE, read_pins, write_pins
from dpsize_lib.upgrade.adapted_models import link_adapted_models
from dpsize_lib.upgrade.format_1 import files_without_receipt, stored_pins
from dpsize_lib.upgrade.receipts import Receipting
from dpsize_lib.upgrade.release_notes import enter_release_notes


def upgrade(config: Config) -> None:
    """Upgrade the results folder that a configuration names.

    Only the present configuration says what each stored result was made from. So a result that it does not
    name is left for a later call, and a call with nothing to do costs little.
    """
    old_files = files_without_receipt(config.results)
    if old_files:
        try:
            _upgrade_results(config, old_files)
        except PermissionError:
            raise DpsizeError(
                f"{config.results} was stored by an earlier version, and has to be writable once in "
                "order to be "
                "upgraded. Change its permissions, or work on a copy made with 'cp -a'."
            ) from None
    study = Study(config, read_pins(config.results))
    link_adapted_models(study)
    enter_release_notes(study, partial(_dataset_is_current, study))


def _dataset_is_current(study: Study, dataset: str) -> bool:
    graph = JobGraph(study)
    try:
        return graph.is_current(graph.maker_of(study.dataset_file(dataset)))
    except DpsizeError:  # Its source is missing or faulty.
        return False


def _upgrade_results(config: Config, old_files: list[Path]) -> None:
    results = config.results
    umask = os.umask(0o077)
    os.umask(umask | closed_bits(results.glob("datasets/*.parquet"), results))
    try:
        if not (results / PINS_FILE).exists():
            write_pins(stored_pins(old_files, config.downloads), results)
        study = Study(config, read_pins(results))
        link_adapted_models(study)
        receipting = Receipting(JobGraph(study))
        for path in old_files:
            receipting.add_receipt(path.as_posix())
    finally:
        os.umask(umask)
