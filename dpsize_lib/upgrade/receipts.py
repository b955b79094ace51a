"""Giving each sound result of format 1 the receipt that its job would have left.

A receipt says what the result was made from, and `is_current` then judges it like any other. A result whose
making cannot be told for certain gets none, and so is made again.
"""

import json
from pathlib import Path
from typing import Any

from dpsize_lib.disk.checksums import fingerprint
from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs.graph import JobGraph
from dpsize_lib.runtime.job import Job, leaving_receipt
from dpsize_lib.store.paths import KINDS, is_file_of, is_spare
from dpsize_lib.store.receipts import Receipt, WrittenFile, read_receipt, stored_name, write_receipt
from dpsize_lib.store.specification import PlannedJob
from dpsize_lib.upgrade.format_1 import log_of, logged_settings, old_record, snakemake_note, used_commits
from dpsize_lib.upgrade.old_fingerprints import sources_are_unchanged
from dpsize_lib.upgrade.old_settings import has_present_split, present_settings
from dpsize_lib.upgrade.unsound import has_all_columns, lost_its_layer_norms

_DELETED = WrittenFile(size=-1, modified_ns=0, checksum="deleted before the upgrade")


class Receipting:
    """Adds receipts to the results of one study, each after those of its inputs."""

    def __init__(self, graph: JobGraph) -> None:
        self._graph = graph
        self._study = graph.study
        self._results = graph.study.config.results
        self._receipts: dict[str, Receipt | None] = {}

    def add_receipt(self, path: str) -> Receipt | None:
        """Return the receipt of the job that wrote a file, after writing it if it can be told."""
        try:
            job = self._graph.maker_of(path)
        except (LookupError, DpsizeError):  # The configuration lacks this job, or a file that the job reads.
            return None
        name = job.outputs[0]
        if name not in self._receipts:
            self._receipts[name] = read_receipt(name, self._results) or self._new_receipt(job)
        return self._receipts[name]

    def _new_receipt(self, job: PlannedJob) -> Receipt | None:
        if job.rule == "split_dataset":
            return self._store_split(job)
        record = self._record(job)
        if record is None or not self._is_sound(job, record):
            return None
        inputs = self._input_checksums(job)
        if inputs is None:
            return None
        try:
            settings = json.loads(json.dumps(present_settings(self._study, job, record)))
        except DpsizeError:  # It has a setting that no longer exists.
            return None
        outputs = {}
        for output in map(Path, job.outputs):
            written = WrittenFile.of(output) if output.exists() else _DELETED
            outputs[stored_name(output, self._results)] = written
        receipt = Receipt(settings, job.specification.sources, inputs, outputs)
        write_receipt(receipt, job.outputs[0], self._results)
        return receipt

    def _store_split(self, planned: PlannedJob) -> Receipt | None:
        """Draw a split as each job of format 1 drew it for itself, and store it."""
        from dpsize_lib.stages.sample import split_dataset

        if self.add_receipt(planned.specification.inputs[0]) is None:
            return None
        try:
            with leaving_receipt(planned):
                split_dataset(Job.of(planned, self._results, "cpu"))
        except DpsizeError:  # Its own job will report this.
            return None
        return read_receipt(planned.outputs[0], self._results)

    def _record(self, job: PlannedJob) -> dict[str, Any] | None:
        """Return how the job's result was made. Deleted files and word lists tell that by their log."""
        output = Path(job.outputs[0])
        logged = logged_settings(log_of(output, self._results))
        if not output.exists():
            return {"settings": logged} if logged and is_spare(output, self._results) else None
        record = old_record(output)
        if record and job.rule == "build_word_lists":
            return {"settings": logged} if logged else None
        return record

    def _is_sound(self, job: PlannedJob, record: dict[str, Any]) -> bool:
        """Tell whether the result is whole, and has the study's present sources, split and commits."""
        pinned_commits = self._study.pins.model_commits
        return (
            sources_are_unchanged(self._study, job, record)
            and has_present_split(self._study, job, record["settings"])
            and all(pinned_commits.get(key) == commit for key, commit in used_commits(record))
            and has_all_columns(job)
            and not lost_its_layer_norms(record, log_of(Path(job.outputs[0]), self._results))
        )

    def _input_checksums(self, job: PlannedJob) -> dict[str, str] | None:
        """Return the checksums of the job's inputs, or None unless the result was made from these files."""
        note = snakemake_note(job.outputs[0])
        for path in note.get("input", ()):
            if self._is_result(path) and path not in job.needed_files:
                return None
        checksums = {}
        for path in job.specification.inputs:
            name = stored_name(path, self._results)
            if self._graph.maker_of(path).folder is None:
                checksums[name] = fingerprint(Path(path)) if Path(path).exists() else _DELETED.checksum
                continue
            receipt = self.add_receipt(path)
            if receipt is None or self._has_changed_since(path, job, note):
                return None
            checksums[name] = receipt.outputs[name].checksum
        return checksums

    def _is_result(self, path: str) -> bool:
        return any(is_file_of(Path(path), self._results, kind) for kind in KINDS if kind != "part")

    def _has_changed_since(self, path: str, job: PlannedJob, note: dict[str, Any]) -> bool:
        """Tell whether an input was made again after the result. Format 1 left that to Snakemake."""
        input_file, output = Path(path), Path(job.outputs[0])
        if not input_file.is_file() or self._graph.maker_of(path).rule == "split_dataset":
            return False
        if old_record(input_file) is None:
            return True
        if not output.exists() or input_file.stat().st_mtime <= output.stat().st_mtime:
            return False
        if note and path not in note.get("input", ()):
            return False  # Format 1 did not declare it, but did declare a file that was made from it.
        noted_checksum = note.get("input_checksums", {}).get(path, "")
        return noted_checksum.rpartition(":")[2] != fingerprint(input_file)
