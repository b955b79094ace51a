"""Giving each sound result of format 1 the receipt that its job would have left.

A receipt says what the result was made from, and `is_current` then judges it like any other. A result whose
making cannot be told for certain gets none, and so is made again.
"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dpsize_lib.disk.atomic import write_text
from dpsize_lib.disk.checksums import fingerprint
from dpsize_lib.errors import DpsizeError
from dpsize_lib.jobs.graph import JobGraph
from dpsize_lib.runtime.job import Job, leaving_receipt
from dpsize_lib.store.paths import KINDS, is_file_of, is_spare
from dpsize_lib.store.receipts import Receipt, WrittenFile, read_receipt, receipt_path, stored_name
from dpsize_lib.store.specification import PlannedJob
from dpsize_lib.upgrade.format_1 import log_of, noted_settings, old_record, snakemake_note, used_commits
from dpsize_lib.upgrade.old_fingerprints import deleted_sources, file_fingerprint, sources_are_unchanged
from dpsize_lib.upgrade.old_settings import has_present_split, present_settings
from dpsize_lib.upgrade.unsound import has_all_columns, lost_its_layer_norms

_DELETED = WrittenFile(size=-1, modified_ns=0, checksum="deleted before the upgrade")
_MARK = "from_format_1"
"""The key that tells the upgrade's receipts from those of jobs, whose results no old result was made from."""


def _modified(path: Path) -> float:
    """Return the time by which Snakemake dated a file or a folder."""
    stamp = path / ".snakemake_timestamp"
    return (stamp if stamp.is_file() else path).stat().st_mtime


class Receipting:
    """Adds receipts to the results of one study, each after those of its inputs."""

    def __init__(self, graph: JobGraph) -> None:
        self._graph = graph
        self._study = graph.study
        self._results = graph.study.config.results
        self._receipts: dict[str, Receipt | None] = {}

    def add_receipt(self, path: str) -> Receipt | None:
        """Return the receipt of a result of format 1, after writing it if its making can be told."""
        job = self._maker_of(path)
        if job is None:
            return None
        name = job.outputs[0]
        if name not in self._receipts:
            self._receipts[name] = self._receipt_of(job)
        return self._receipts[name]

    def _maker_of(self, path: str) -> PlannedJob | None:
        """Return None if the configuration lacks the file's job, or a file that this job reads is missing."""
        try:
            return self._graph.maker_of(path)
        except (LookupError, DpsizeError):
            return None

    def _receipt_of(self, job: PlannedJob) -> Receipt | None:
        if job.rule == "split_dataset":
            return self._stored_split(job)
        path = receipt_path(job.outputs[0], self._results)
        receipt = read_receipt(job.outputs[0], self._results)
        if receipt:
            return receipt if _MARK in json.loads(path.read_bytes()) else None
        receipt = self._reconstructed_receipt(job)
        if receipt:
            write_text(json.dumps(asdict(receipt) | {_MARK: True}), path)
        return receipt

    def _stored_split(self, planned: PlannedJob) -> Receipt | None:
        """Store the split that each job of format 1 drew for itself, unless the study has one already."""
        from dpsize_lib.stages.sample import split_dataset

        if self.add_receipt(planned.specification.inputs[0]) is None:
            return None
        if read_receipt(planned.outputs[0], self._results) is None:
            try:
                with leaving_receipt(planned):
                    split_dataset(Job.of(planned, self._results, "cpu"))
            except DpsizeError:  # Its own job will report this.
                return None
        receipt = read_receipt(planned.outputs[0], self._results)
        return receipt if receipt and receipt.settings == planned.settings else None

    def _reconstructed_receipt(self, job: PlannedJob) -> Receipt | None:
        record = self._record(job)
        if record is None:
            return None
        inputs = self._input_checksums(job)
        if inputs is None or not self._is_sound(job, record):
            return None
        try:
            settings = json.loads(json.dumps(present_settings(self._study, job, record)))
        except DpsizeError:  # It has a setting that no longer exists.
            return None
        sources = job.specification.sources
        if job.specification.deleted_source:
            sources = deleted_sources(job, record)
        outputs = {}
        for output in map(Path, job.outputs):
            written = WrittenFile.of(output) if output.exists() else _DELETED
            outputs[stored_name(output, self._results)] = written
        return Receipt(settings, sources, inputs, outputs)

    def _record(self, job: PlannedJob) -> dict[str, Any] | None:
        """Return how the job's result was made. Deleted files and word lists tell that by their notes."""
        output = Path(job.outputs[0])
        if output.exists():
            record = old_record(output)
            if record is None or job.rule != "build_word_lists":
                return record
        elif not is_spare(output, self._results):
            return None
        settings = noted_settings(output, self._results)
        if settings is None and job.rule == "build_word_lists" and output.exists():
            # Format 1 kept them without any note, since rewrites follow from them.
            vectors = self._study.config.word_lists[job.wildcards["lists"]].vectors
            settings = job.settings | {"fingerprints": list(map(file_fingerprint, vectors))}
        return {"settings": settings} if settings else None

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
        if any(self._is_result(path) and path not in job.needed_files for path in note.get("input", ())):
            return None
        checksums = {}
        for path in job.specification.inputs:
            name = stored_name(path, self._results)
            maker = self._maker_of(path)
            if maker and maker.folder is None:
                checksums[name] = fingerprint(Path(path)) if Path(path).exists() else _DELETED.checksum
                continue
            receipt = self.add_receipt(path)
            if receipt is None or self._has_changed_since(path, Path(job.outputs[0]), note):
                return None
            checksums[name] = receipt.outputs[name].checksum
        return checksums

    def _is_result(self, path: str) -> bool:
        return any(is_file_of(Path(path), self._results, kind) for kind in KINDS if kind != "part")

    def _has_changed_since(self, path: str, output: Path, note: dict[str, Any]) -> bool:
        """Tell whether an input was made again after the output, as Snakemake told it under format 1.

        That is, it is newer, and does not have the checksum in the `note` of the output's job.
        """
        maker = self._graph.maker_of(path)
        if not output.exists() or maker.folder is None or maker.rule == "split_dataset":
            return False
        if not Path(path).exists():
            return any(self._has_changed_since(earlier, output, {}) for earlier in maker.specification.inputs)
        if _modified(Path(path)) <= _modified(output):
            return False
        if note and path not in note.get("input", ()):
            return False  # Format 1 did not declare it, but did declare a file that was made from it.
        noted_checksum = note.get("input_checksums", {}).get(path, "")
        return noted_checksum.rpartition(":")[2] != fingerprint(Path(path))
