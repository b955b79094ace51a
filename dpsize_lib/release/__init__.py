"""A release: a studied dataset rewritten with secret noise, judged, checked, noted in the ledger and written.

It has two halves. The rewriting can be resumed, and stays in the study's folder. Publishing writes the whole
file at once, so a kill never lets two rewrites of one row out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from dpsize_lib.corpora.computed_labels import label_rule
from dpsize_lib.corpora.subsample import with_texts
from dpsize_lib.disk.access import closed_bits
from dpsize_lib.disk.atomic import atomic_path, remove_scratch, write_text
from dpsize_lib.disk.checksums import digest, fingerprint, key_of
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.streams import is_compressed
from dpsize_lib.formats.writers import check_fits, write_rows
from dpsize_lib.inspection.columns import LABEL
from dpsize_lib.jobs.rewriting import mechanism_needs
from dpsize_lib.ledger.place import lock_ledger
from dpsize_lib.mechanisms import Guarantee, Mechanism, mechanism_for_job
from dpsize_lib.mechanisms.models.truncation import refuse_cuts
from dpsize_lib.mechanisms.protocols import check_mechanism
from dpsize_lib.mechanisms.randomness.noise import SecretSeed, generator
from dpsize_lib.release import checks
from dpsize_lib.release.datasheet import datasheet
from dpsize_lib.release.released_file import ReleasedFile
from dpsize_lib.release.statement import statement
from dpsize_lib.release.writing import write_rewrites
from dpsize_lib.report.evidence import FileEvidence
from dpsize_lib.report.results import Results
from dpsize_lib.store.work import clear_finished, run_resumably
from dpsize_lib.study.layout import Study
from dpsize_lib.verdict.decision import Verdict, judge
from dpsize_lib.verdict.limits import Limits


@dataclass(frozen=True)
class Request:
    """What the user wants to release, where to, and within which limits."""

    dataset: str
    variant: str
    target: Path
    keep: Sequence[str] = ()
    """The columns that the file holds beside the rewrites."""
    limits: Limits = field(default_factory=Limits)
    attacker: str = "strongest"
    despite_verdict: bool = False

    def _document_path(self, document_name: str) -> Path:
        """Return the path of a document beside the target: r.csv.gz has r.statement.md, for instance."""
        uncompressed_name = self.target.stem if is_compressed(self.target) else self.target.name
        return self.target.with_name(f"{Path(uncompressed_name).stem}.{document_name}.md")

    @property
    def statement(self) -> Path:
        return self._document_path("statement")

    @property
    def datasheet(self) -> Path:
        return self._document_path("datasheet")


def _refuse_overwrite(path: Path) -> None:
    if path.exists():
        raise DpsizeError(
            f"{path} exists already, and a release never overwrites a file. Choose another name."
        )


def _discard(rewrites_file: Path) -> None:
    """Delete a release's finished rewrites with their work folder. Unfinished work stays, to be resumed."""
    clear_finished([rewrites_file])
    rewrites_file.unlink(missing_ok=True)


def _most_rows_per_person(study: Study, dataset: str) -> int | None:
    """Return the most rows of one person that the settings allow, or None if they set no cap."""
    if study.person_column(dataset) is None:
        return 1
    caps = []
    for settings in (study.config.datasets[dataset], study.config.root(dataset)):
        cap = getattr(settings, "rows_per_author", None)
        if cap:
            caps.append(cap)
    return min(caps, default=None)


class _Release:
    """One attempt at a release. It goes on from the stored rewrites of an earlier attempt at the same."""

    def __init__(self, results: Results, request: Request) -> None:
        self.request = request
        self.study = results.study
        self.studied_file = Path(self.study.texts_file(request.dataset, request.variant))
        is_stored = results.has(str(self.studied_file))
        if not is_stored or request.variant not in results.variants_of(request.dataset):
            raise DpsizeError(
                f"{request.variant} has not been studied with its present settings. 'dpsize run' does that."
            )
        needs = mechanism_needs(self.study, self.study.variants[request.variant])
        self.settings = needs.settings

        inputs = map(Path, [self.study.dataset_file(request.dataset), *needs.inputs])
        checksums = [fingerprint(path) for path in inputs if path.exists()]
        self.identity = key_of([self.settings, needs.sources, checksums, list(request.keep)])
        """A hash of all that two attempts must share to be the same release."""
        target_key = key_of(str(request.target.resolve()))
        self.rewrites_file = self.study.config.results / "releases" / f"unpublished-{target_key}.parquet"
        earlier_attempt = read_record(self.rewrites_file) if self.rewrites_file.exists() else {}
        self.is_resumed = earlier_attempt.get("identity") == self.identity

        # The earlier attempt may be in the ledger already, and its rewrites must not count twice.
        entry_to_skip = earlier_attempt["release"] if self.is_resumed else ""
        self.files = FileEvidence(results, request.dataset, request.keep, request.attacker, entry_to_skip)

    def is_published(self) -> bool:
        """Tell whether an earlier attempt did all but clear away its rewrites."""
        request = self.request
        if not (self.is_resumed and request.target.is_file() and request.statement.is_file()):
            return False
        return digest(request.target) in request.statement.read_text("utf-8")

    def _read_rewrites(self, path: Path) -> pd.Series:
        """Return stored rewrites in the order of the dataset's rows."""
        return with_texts(self.files.frame, read_frame(path), path)["text"]

    def _check_before_rewriting(self, mechanism: Mechanism) -> None:
        """Stop if the mechanism cannot take these texts, or is a user's class that has changed."""
        texts = self.files.frame["text"]
        check_mechanism(mechanism, texts, f"dataset '{self.request.dataset}'")
        if self.study.variants[self.request.variant].mechanism in self.study.unchosen_cuts:
            refuse_cuts(mechanism, texts.tolist())
        if mechanism.guarantee().claimed:
            checks.require_studied_class(self.files, self.settings, self._read_rewrites(self.studied_file))

    def _store_rewrites(self, mechanism: Mechanism) -> None:
        """Rewrite every row with secret noise, going on from the shards that an earlier attempt finished."""
        # Only the user may read the folder, since the rewrites stand in the order of their originals.
        self.rewrites_file.parent.mkdir(0o700, exist_ok=True)
        _discard(self.rewrites_file)
        write = partial(write_rewrites, mechanism, self.files.frame, self.identity, self.rewrites_file)
        run_resumably([self.rewrites_file], self.identity, write)

    def rewrite(self) -> Mechanism:
        """Store the rewrites unless an earlier attempt has, check them, and return their mechanism."""
        mechanism = mechanism_for_job(self.settings, self.study.config.device)
        studied_guarantee = read_record(self.studied_file)["guarantee"]["statement"]
        checks.require_studied_guarantee(mechanism, studied_guarantee)
        if not self.is_resumed:
            self._check_before_rewriting(mechanism)
            self._store_rewrites(mechanism)
        studied = self._read_rewrites(self.studied_file)
        fresh = self._read_rewrites(self.rewrites_file)
        checks.require_no_closer_than_studied(self.files, mechanism, studied, fresh)
        return mechanism

    def column_names(self) -> list[str]:
        """Return the file's columns, the text first. It is named as in the source where that can be."""
        kept_names = self.files.kept.facts.names
        name_in_source = getattr(self.study.config.root(self.request.dataset), "text", None)
        text_name = name_in_source if isinstance(name_in_source, str) else "text"
        if text_name in kept_names:
            text_name = "rewrite"
        return [text_name, *kept_names]

    def _shuffled_columns(self) -> list[pa.Array]:
        """Return the file's columns in a secret order of rows, so that no row's place tells its original."""
        kept = self.files.kept
        rewrites = self._read_rewrites(self.rewrites_file)
        kept_by_name = dict(kept.copied.items())
        rule = label_rule(self.study.config.root(self.request.dataset))
        if kept.computes_label and rule:
            kept_by_name[LABEL] = rule.labels(rewrites)
        columns = [rewrites] + [kept_by_name[name] for name in kept.facts.names]
        order = generator(SecretSeed.fresh()).permutation(len(rewrites))
        return [pa.array(column.iloc[order].tolist(), pa.large_string()) for column in columns]

    def _describe_file(self, scratch: Path, guarantee: Guarantee) -> ReleasedFile:
        """Return the facts of the file that lies at `scratch` and is about to become the target."""
        kept = self.files.kept
        return ReleasedFile(
            name=self.request.target.name,
            sha256=digest(scratch),
            date=f"{datetime.now(UTC):%Y-%m-%d}",
            rows=len(self.files.frame),
            text_column=self.column_names()[0],
            copied_columns=list(kept.copied),
            computed_label=LABEL if kept.computes_label else None,
            settings=self.settings,
            guarantee=guarantee,
        )

    def _write_documents(self, verdict: Verdict, released: ReleasedFile, mode: int) -> None:
        """Write the statement and the data sheet, with no permission that `mode` lacks."""
        request = self.request
        provenance = read_record(self.rewrites_file)["provenance"]
        most_rows = _most_rows_per_person(self.study, request.dataset)
        documents = {
            request.statement: statement(self.files, verdict, released, provenance),
            request.datasheet: datasheet(released, self.study.variants[request.variant], most_rows),
        }
        for path, text in documents.items():
            write_text(text, path)
            path.chmod(path.stat().st_mode & mode)

    def _enter_in_ledger(self, verdict: Verdict, guarantee: Guarantee) -> None:
        """Enter the release at the loss per text that was judged, or else at the mechanism's."""
        loss = verdict.evidence.loss
        epsilon = loss.epsilon_per_text if loss else guarantee.epsilon_per_document
        release_name = read_record(self.rewrites_file)["release"]
        self.files.account.enter(release_name, self.request.target.name, epsilon, guarantee.delta)

    def publish(self, verdict: Verdict, guarantee: Guarantee) -> None:
        """Write the file, its documents and its entry in the ledger.

        The file gets its name last, so that none goes uncounted or without its documents.
        """
        target = self.request.target
        mode = 0o666 & ~closed_bits(self.study.private_files(), target)
        remove_scratch(target)
        with atomic_path(target) as scratch:
            write_rows(scratch, self.column_names(), [self._shuffled_columns()], mode=mode)
            self._write_documents(verdict, self._describe_file(scratch, guarantee), mode)
            self._enter_in_ledger(verdict, guarantee)
            _refuse_overwrite(target)  # Another program may have taken the name during the rewriting.


def release(results: Results, request: Request) -> Verdict:
    """Write the file with its statement and data sheet, and return the verdict on it."""
    checks.require_releasable(results.study, request.dataset, request.variant)
    checks.check_source(results.study, request.dataset, request.variant)
    with lock_ledger(results.study.config):
        attempt = _Release(results, request)
        is_published = attempt.is_published()
        if not is_published:
            _refuse_overwrite(request.target)
        if not attempt.is_resumed:
            _refuse_overwrite(request.statement)
            _refuse_overwrite(request.datasheet)
        check_fits(request.target, attempt.column_names(), len(attempt.files.frame))

        verdict = judge(attempt.files.of(request.variant), request.limits)
        checks.authorize_release(verdict, request.despite_verdict)
        if not is_published:
            mechanism = attempt.rewrite()
            attempt.publish(verdict, mechanism.guarantee())
        _discard(attempt.rewrites_file)
    return verdict
