"""What every release does, whichever family its mechanism is of.

It has two halves. Making the texts can be resumed, and stays in the study's folder. Publishing writes the
whole file at once, so a kill never lets two rewrites of one row out.
"""

from abc import ABC, abstractmethod
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa

from dpsize_lib.disk.access import closed_bits
from dpsize_lib.disk.atomic import atomic_path, remove_scratch, write_text
from dpsize_lib.disk.checksums import digest, fingerprint, key_of
from dpsize_lib.disk.storage import read_record
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.writers import write_rows
from dpsize_lib.inspection.columns import LABEL
from dpsize_lib.jobs.rewriting import mechanism_needs
from dpsize_lib.mechanisms import Guarantee
from dpsize_lib.mechanisms.randomness.noise import SecretSeed, generator
from dpsize_lib.release.released_file import ReleasedFile
from dpsize_lib.release.request import Request
from dpsize_lib.release.statement import statement
from dpsize_lib.report.evidence import FileEvidence
from dpsize_lib.report.results import Results
from dpsize_lib.store.work import clear_finished
from dpsize_lib.verdict.decision import Verdict


def refuse_overwrite(path: Path) -> None:
    if path.exists():
        raise DpsizeError(
            f"{path} exists already, and a release never overwrites a file. Choose another name."
        )


class Attempt(ABC):
    """One attempt at a release. It goes on from the stored texts of an earlier attempt at the same."""

    files: FileEvidence

    def __init__(self, results: Results, request: Request) -> None:
        self.request = request
        self.study = results.study
        self.variant = self.study.variants[request.variant]
        if request.variant not in results.variants_of(request.dataset):
            raise self._not_studied()
        needs = mechanism_needs(self.study, self.variant)
        self.settings = needs.settings

        inputs = map(Path, [self.study.dataset_file(request.dataset), *needs.inputs])
        checksums = [fingerprint(path) for path in inputs if path.exists()]
        self.identity = key_of([self.settings, needs.sources, checksums, self._choices()])
        """A hash of all that two attempts must share to be the same release."""
        target_key = key_of(str(request.target.resolve()))
        self.texts_file = self.study.config.results / "releases" / f"unpublished-{target_key}.parquet"
        self.earlier_record = read_record(self.texts_file) if self.texts_file.exists() else {}
        self.is_resumed = self.earlier_record.get("identity") == self.identity

    def _not_studied(self) -> DpsizeError:
        return DpsizeError(
            f"{self.request.variant} has not been studied with its present settings. 'dpsize run' does that."
        )

    @abstractmethod
    def _choices(self) -> object:
        """Return what of the request shapes the file."""

    @abstractmethod
    def other_columns(self) -> list[str]:
        """Return the names of the file's columns beside the text."""

    @abstractmethod
    def planned_rows(self) -> int:
        """Return how many rows the file will have, or 0 if that is not known yet."""

    @abstractmethod
    def make_texts(self) -> Guarantee:
        """Store the texts unless an earlier attempt has, check them, and return their guarantee."""

    @abstractmethod
    def _columns(self) -> list[pd.Series]:
        """Return the file's columns, the text first."""

    @abstractmethod
    def _datasheet(self, released: ReleasedFile) -> str:
        """Return the data sheet as Markdown."""

    @abstractmethod
    def _enter_in_ledger(self, verdict: Verdict, guarantee: Guarantee) -> None:
        """See to it that the ledger has this release."""

    def is_published(self) -> bool:
        """Tell whether an earlier attempt did all but clear away its texts."""
        request = self.request
        if not (self.is_resumed and request.target.is_file() and request.statement.is_file()):
            return False
        return digest(request.target) in request.statement.read_text("utf-8")

    def discard_texts(self) -> None:
        """Delete the finished texts with their work folder. Unfinished work stays, to be resumed."""
        clear_finished([self.texts_file])
        self.texts_file.unlink(missing_ok=True)

    def _create_folder(self) -> None:
        """Let only the user read the folder, since rewrites stand there in the order of their originals."""
        self.texts_file.parent.mkdir(0o700, exist_ok=True)

    def column_names(self) -> list[str]:
        """Return the file's columns, the text first. It is named as in the source where that can be."""
        name_in_source = getattr(self.study.config.root(self.request.dataset), "text", None)
        text_name = name_in_source if isinstance(name_in_source, str) else "text"
        if text_name in self.other_columns():
            text_name = "rewrite"
        return [text_name, *self.other_columns()]

    def _write_documents(self, verdict: Verdict, released: ReleasedFile, mode: int) -> None:
        """Write the statement and the data sheet, with no permission that `mode` lacks."""
        provenance = read_record(self.texts_file)["provenance"]
        documents = {
            self.request.statement: statement(self.files, verdict, released, provenance),
            self.request.datasheet: self._datasheet(released),
        }
        for path, text in documents.items():
            write_text(text, path)
            path.chmod(path.stat().st_mode & mode)

    def publish(self, verdict: Verdict, guarantee: Guarantee) -> None:
        """Write the file, its documents and its entry in the ledger.

        The rows get a secret order, so that no row's place tells its original. The file gets its name last,
        so that none goes uncounted or without its documents.
        """
        target = self.request.target
        columns = self._columns()
        order = generator(SecretSeed.fresh()).permutation(len(columns[0]))
        shuffled = [pa.array(column.iloc[order].tolist(), pa.large_string()) for column in columns]
        mode = 0o666 & ~closed_bits(self.study.private_files(), target)
        remove_scratch(target)
        with atomic_path(target) as scratch:
            write_rows(scratch, self.column_names(), [shuffled], mode=mode)
            released = ReleasedFile(
                name=target.name,
                sha256=digest(scratch),
                date=f"{datetime.now(UTC):%Y-%m-%d}",
                rows=len(order),
                text_column=self.column_names()[0],
                copied_columns=list(self.files.kept.copied),
                computed_label=LABEL if self.files.kept.computes_label else None,
                synthetic_label=next(iter(self.other_columns()), None)
                if verdict.evidence.synthetic
                else None,
                settings=self.settings,
                guarantee=guarantee,
            )
            self._write_documents(verdict, released, mode)
            self._enter_in_ledger(verdict, guarantee)
            refuse_overwrite(target)  # Another program may have taken the name in the meantime.
