"""A release: a studied dataset rewritten with secret noise, judged, checked, noted in the ledger and written.

It has two halves. The rewriting can be resumed, and stays in the study's folder. Publishing writes the whole
file at once, so a kill never lets two rewrites of one row out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from dpsize_lib.corpora.computed_labels import label_rule
from dpsize_lib.corpora.subsample import with_texts
from dpsize_lib.disk.access import closed_bits
from dpsize_lib.disk.atomic import atomic_path, remove_scratch
from dpsize_lib.disk.checksums import digest, key_of
from dpsize_lib.disk.storage import read_frame, read_record, write_text
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.streams import is_compressed
from dpsize_lib.formats.writers import check_fits, write_rows
from dpsize_lib.inspection.columns import LABEL
from dpsize_lib.ledger.place import locked
from dpsize_lib.mechanisms import Mechanism, mechanism_for_job
from dpsize_lib.mechanisms.models.truncation import refuse_cuts
from dpsize_lib.mechanisms.protocols import check_mechanism
from dpsize_lib.mechanisms.randomness.noise import SecretSeed, generator
from dpsize_lib.release import checks
from dpsize_lib.release.datasheet import datasheet
from dpsize_lib.release.record import Written
from dpsize_lib.release.statement import statement
from dpsize_lib.release.writing import write_rewrites
from dpsize_lib.report.evidence import FileEvidence
from dpsize_lib.report.results import Results
from dpsize_lib.store.work import clear_finished, run_resumably
from dpsize_lib.study.jobs import Study
from dpsize_lib.study.variants import describe
from dpsize_lib.verdict.decision import Verdict, judge
from dpsize_lib.verdict.limits import Limits


@dataclass(frozen=True)
class Request:
    dataset: str
    variant: str
    target: Path
    keep: Sequence[str] = ()
    limits: Limits = field(default_factory=Limits)
    attacker: str = "strongest"
    despite_verdict: bool = False

    def _beside(self, kind: str) -> Path:
        plain = Path(self.target.stem if is_compressed(self.target) else self.target.name)
        return self.target.with_name(f"{plain.stem}.{kind}.md")

    @property
    def statement(self) -> Path:
        return self._beside("statement")

    @property
    def datasheet(self) -> Path:
        return self._beside("datasheet")


def _studied_settings(study: Study, variant: str, studied: Path) -> dict[str, Any]:
    """Return the variant's settings with the model's revision in the study. The Hub's may have moved on."""
    settings = describe(study.config, study.variants[variant])
    revision = read_record(studied)["provenance"].get("model_revision")
    if "model" in settings["mechanism"] and revision not in (None, "local", "unknown"):
        settings["mechanism"]["revision"] = revision
    return settings


def _refuse_overwrite(path: Path) -> None:
    if path.exists():
        raise DpsizeError(
            f"{path} exists already, and a release never overwrites a file. Choose another name."
        )


def _discard(rewrites: Path) -> None:
    clear_finished([rewrites])
    rewrites.unlink(missing_ok=True)


def _most_rows(study: Study, dataset: str) -> int | None:
    """Return the most rows of one person that the settings allow."""
    if study.person_column(dataset) is None:
        return 1
    caps = [
        getattr(one, "rows_per_author", None)
        for one in (study.config.datasets[dataset], study.config.root(dataset))
    ]
    return min(filter(None, caps), default=None)


class _Release:
    def __init__(self, results: Results, request: Request) -> None:
        self.request, self.study = request, results.study
        dataset, variant = request.dataset, request.variant
        self.studied = Path(self.study.texts_file(dataset, variant))
        if not results.has(str(self.studied)) or variant not in results.variants_of(dataset):
            raise DpsizeError(
                f"{variant} has not been studied with its present settings. 'dpsize run' does that."
            )
        self.settings = _studied_settings(self.study, variant, self.studied)
        self.identity = key_of(
            [self.settings, digest(Path(self.study.dataset_file(dataset))), list(request.keep)]
        )
        name = f"unpublished-{key_of(str(request.target.resolve()))}.parquet"
        self.rewrites = self.study.config.results / "releases" / name
        begun = read_record(self.rewrites) if self.rewrites.exists() else {}
        self.is_resumed = begun.get("identity") == self.identity
        own_entry = begun["release"] if self.is_resumed else ""
        self.files = FileEvidence(results, dataset, request.keep, request.attacker, own_entry)

    @property
    def is_published(self) -> bool:
        """Tell whether an earlier attempt did all but clear away its rewrites."""
        target, beside = self.request.target, self.request.statement
        return (
            self.is_resumed
            and target.is_file()
            and beside.is_file()
            and digest(target) in beside.read_text("utf-8")
        )

    def _texts(self, path: Path) -> pd.Series:
        return with_texts(self.files.frame, read_frame(path), path)["text"]

    def rewrite(self) -> Mechanism:
        """Store the rewrites unless an earlier attempt has, and check them."""
        frame, device = self.files.frame, self.study.config.device
        mechanism = mechanism_for_job(self.settings, device)
        checks.require_studied_guarantee(mechanism, read_record(self.studied)["guarantee"]["statement"])
        if not self.is_resumed:
            check_mechanism(mechanism, frame["text"], f"dataset '{self.request.dataset}'")
            if self.study.variants[self.request.variant].mechanism in self.study.unchosen_cuts:
                refuse_cuts(mechanism, frame["text"].tolist())
            if mechanism.guarantee().claimed:
                checks.require_studied_class(self.files, self.settings, self._texts(self.studied))
            self.rewrites.parent.mkdir(0o700, exist_ok=True)  # they stand in the order of their originals
            _discard(self.rewrites)
            write = partial(write_rewrites, mechanism, frame, self.identity, self.rewrites)
            run_resumably([self.rewrites], self.identity, write)
        checks.check_written(self.files, mechanism, self._texts(self.studied), self._texts(self.rewrites))
        return mechanism

    @property
    def names(self) -> list[str]:
        """The file's columns, the text first."""
        text = getattr(self.study.config.root(self.request.dataset), "text", None)
        kept = self.files.kept.facts.names
        name = text if isinstance(text, str) else "text"
        return ["rewrite" if name in kept else name, *kept]

    def _shuffled_columns(self) -> list[pa.Array]:
        kept, texts = self.files.kept, self._texts(self.rewrites)
        columns, rule = dict(kept.copied.items()), label_rule(self.study.config.root(self.request.dataset))
        if kept.computes_label and rule:
            columns[LABEL] = rule.labels(texts)
        order = generator(SecretSeed.fresh()).permutation(len(texts))
        return [
            pa.array(column.iloc[order].tolist(), pa.large_string())
            for column in (texts, *(columns[name] for name in kept.facts.names))
        ]

    def publish(self, verdict: Verdict, mechanism: Mechanism) -> None:
        """Write the file last, so that none goes uncounted or without its documents."""
        request, kept, made = self.request, self.files.kept, read_record(self.rewrites)
        guarantee, loss = mechanism.guarantee(), verdict.evidence.loss
        mode = 0o666 & ~closed_bits(self.study.private_files(), request.target)
        remove_scratch(request.target)
        with atomic_path(request.target) as scratch:
            write_rows(scratch, self.names, [self._shuffled_columns()], mode=mode)
            written = Written(
                request.target.name,
                digest(scratch),
                f"{datetime.now(UTC):%Y-%m-%d}",
                len(self.files.frame),
                self.names[0],
                list(kept.copied),
                LABEL if kept.computes_label else None,
                self.settings,
                guarantee,
            )
            variant, most_rows = self.study.variants[request.variant], _most_rows(self.study, request.dataset)
            documents = {
                request.statement: statement(self.files, verdict, written, made["provenance"]),
                request.datasheet: datasheet(written, variant, most_rows),
            }
            for path, text in documents.items():
                write_text(text, path)
                path.chmod(path.stat().st_mode & mode)
            epsilon = loss.epsilon_per_text if loss else guarantee.epsilon_per_document
            self.files.account.enter(made["release"], request.target.name, epsilon, guarantee.delta)
            _refuse_overwrite(request.target)


def release(results: Results, request: Request) -> Verdict:
    """Write the file with its statement and data sheet, and return the verdict on it."""
    checks.require_releasable(results.study, request.dataset, request.variant)
    checks.check_source(results.study, request.dataset, request.variant)
    with locked(results.study.config):
        work = _Release(results, request)
        is_published = work.is_published
        if not is_published:
            _refuse_overwrite(request.target)
        if not work.is_resumed:
            _refuse_overwrite(request.statement)
            _refuse_overwrite(request.datasheet)
        check_fits(request.target, work.names, len(work.files.frame))
        verdict = judge(work.files.of(request.variant), request.limits)
        checks.authorize_release(verdict, request.despite_verdict)
        if not is_published:
            work.publish(verdict, work.rewrite())
        _discard(work.rewrites)
    return verdict
