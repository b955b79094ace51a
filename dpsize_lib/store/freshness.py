"""The one place that decides whether a result is current."""

from collections.abc import Callable
from pathlib import Path

from dpsize_lib.disk.checksums import fingerprint
from dpsize_lib.store.paths import is_spare
from dpsize_lib.store.receipts import Receipt, read_receipt, stored_name
from dpsize_lib.store.specification import PlannedJob


class Freshness:
    """Compares jobs with their receipts. It remembers each answer, so make a new one after jobs have run."""

    def __init__(self, maker_of: Callable[[str], PlannedJob]) -> None:
        """`maker_of` returns the job that writes a given file."""
        self._maker_of = maker_of
        self._answers: dict[str, bool] = {}
        self._checksums: dict[str, str] = {}
        """The checksum of each output of the jobs that were found current."""

    def is_current(self, job: PlannedJob) -> bool:
        """Tell whether the job's stored result is whole, and is what its specification would give today."""
        name = job.outputs[0]
        if name not in self._answers:
            self._answers[name] = self._decide(job)
        return self._answers[name]

    def _decide(self, job: PlannedJob) -> bool:
        if job.folder is None:
            return True  # A change to a shared file's specification changes its name.
        receipt = read_receipt(job.outputs[0], job.folder)
        if receipt is None or receipt.settings != job.settings:
            return False
        if not job.specification.deleted_source and receipt.sources != job.specification.sources:
            return False
        if not _outputs_are_whole(job, receipt, job.folder):
            return False
        if not self._inputs_are_unchanged(job, receipt, job.folder):
            return False
        for output in job.outputs:
            self._checksums[output] = receipt.outputs[stored_name(output, job.folder)].checksum
        return True

    def _inputs_are_unchanged(self, job: PlannedJob, receipt: Receipt, folder: Path) -> bool:
        """Tell whether each input is current itself, and is the very file that the job read."""
        names = {path: stored_name(path, folder) for path in job.specification.inputs}
        if set(names.values()) != receipt.inputs.keys():
            return False
        return all(self._is_as_read(path, receipt.inputs[name]) for path, name in names.items())

    def _is_as_read(self, path: str, checksum: str) -> bool:
        maker = self._maker_of(path)
        if maker.folder is None:
            # Like a spare file, a download or an adapted model may be deleted to make room.
            return not Path(path).exists() or fingerprint(Path(path)) == checksum
        return self.is_current(maker) and self._checksums[path] == checksum


def _outputs_are_whole(job: PlannedJob, receipt: Receipt, folder: Path) -> bool:
    """Tell whether each output is as the job wrote it, or is a spare file that was deleted."""
    for output in map(Path, job.outputs):
        written = receipt.outputs.get(stored_name(output, folder))
        if written is None:
            return False
        if output.exists():
            if not written.is_still(output):
                return False
        elif not is_spare(output, folder):
            return False
    return True
