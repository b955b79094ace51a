"""The release of a synthetic file. The corpus is measured once, and any number of files follow from that."""

import logging
import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from dpsize_lib.config.datasets import names_persons
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.inspection.columns import LABEL, label_name
from dpsize_lib.inspection.repeats import count_repeats
from dpsize_lib.jobs.rewriting import public_embeddings_files
from dpsize_lib.jobs.synthesis import summary_file
from dpsize_lib.mechanisms import Guarantee
from dpsize_lib.mechanisms.catalogue import synthesizer_for_job, vectors_for_job
from dpsize_lib.mechanisms.protocols import Synthesizer, check_mechanism
from dpsize_lib.mechanisms.randomness.noise import SecretSeed, generator
from dpsize_lib.mechanisms.summary import Summary
from dpsize_lib.mechanisms.text_vectors import TextVectors
from dpsize_lib.release import checks
from dpsize_lib.release.attempt import Attempt
from dpsize_lib.release.datasheet import synthetic_datasheet
from dpsize_lib.release.released_file import ReleasedFile
from dpsize_lib.release.request import Request
from dpsize_lib.report.evidence import FileEvidence
from dpsize_lib.report.results import Results
from dpsize_lib.runtime.progress import Progress
from dpsize_lib.stages.synthesize import private_rows, remember_public_texts, write_from_summary
from dpsize_lib.store.work import run_resumably
from dpsize_lib.verdict.decision import Verdict

logger = logging.getLogger(__name__)


class SyntheticRelease(Attempt):
    """Writes new rows from the release's stored summary, which it measures first if there is none."""

    def __init__(self, results: Results, request: Request) -> None:
        if request.rows is not None and request.rows < 1:
            raise DpsizeError("--rows must be at least 1.")
        super().__init__(results, request)
        self._label_name = label_name(self.study, request.dataset)
        for name in request.keep:
            if not self._label_name or name not in (LABEL, self._label_name):
                raise DpsizeError(f"A synthetic row is nobody's, so '{name}' cannot be kept beside it.")
        self.files = FileEvidence(results, request.dataset, keep=[])
        self._rows = private_rows(self.files.frame, self.study.person_column(request.dataset))
        self._summary_file = summary_file(self.study, request.dataset, request.variant)

    def _choices(self) -> int | None:
        return self.request.rows

    def other_columns(self) -> list[str]:
        return [self._label_name] if self._label_name else []

    def planned_rows(self) -> int:
        return self.request.rows or self.settings["mechanism"].get("rows", 0)

    def _public_vectors(self) -> TextVectors:
        """Return an encoder that has the vectors of the synthesizer's public texts, and of no other."""
        vectors = vectors_for_job(self.settings, self.study.config.device)
        for file in public_embeddings_files(self.study, self.variant):
            if self.files.results.has(file):
                remember_public_texts(vectors, Path(file))
            else:
                vectors(self.study.models.pinned(self.variant.settings).embedded_texts())
        return vectors

    def _new_synthesizer(self, vectors: TextVectors) -> Synthesizer:
        return synthesizer_for_job(self.settings, self.study.config.device, vectors)

    def _require_noise_from_rng(self, synthesizer: Synthesizer) -> None:
        """Stop unless a user's class gives the same summary from one seed, and another from another."""
        first, again, other = (
            synthesizer.measure(self._rows, np.random.default_rng(seed)) for seed in (0, 0, 1)
        )
        if not first.equals(again) or first.equals(other):
            raise DpsizeError(
                "This synthesizer does not take its noise from `rng`, so nothing shows that it is fresh and "
                "secret. Nothing was released."
            )

    def _store_summary(self) -> None:
        """Measure all rows with secret noise. The summary gets the random name that the ledger will have."""
        vectors = self._public_vectors()
        synthesizer = self._new_synthesizer(vectors)
        check_mechanism(synthesizer, self._rows["text"], f"dataset '{self.request.dataset}'")
        if synthesizer.guarantee().claimed:
            self._require_noise_from_rng(synthesizer)
        if self.variant.settings.embedded_source():
            # Each text is embedded alone, since in a batch one text shapes the rounding of the others.
            for text in Progress(len(self._rows), "texts").track(self._rows["text"]):
                vectors([text])
        summary = synthesizer.measure(self._rows, generator(SecretSeed.fresh()))
        summary.write(self._summary_file, {"release": os.urandom(8).hex(), "settings": self.settings})

    @property
    def _summary_name(self) -> str:
        return read_record(self._summary_file)["release"]

    def _store_texts(self, writer: Synthesizer, summary: Summary, work: Path) -> None:
        rng = generator(SecretSeed.fresh())
        written = write_from_summary(writer, summary, self.planned_rows() or None, rng, work)
        record = {"identity": self.identity, "release": self._summary_name, "provenance": {}}
        write_frame(written, self.texts_file, record)

    def _require_no_more_repeats(self) -> None:
        """Stop if a user's class repeats real texts, which it did not in the study.

        The summary goes too. Drawing from it until this passes would tell, for free, what the corpus holds.
        """
        studied = self.files.of(self.request.variant).repeats
        fresh = count_repeats(self._rows["text"], read_frame(self.texts_file)["text"], self._rows["person"])
        if fresh and not studied:
            self._summary_file.unlink()
            self.discard_texts()
            raise DpsizeError(
                f"{fresh:,} of the new texts repeat a real one, and none did in the study. Nothing was "
                "released, and the epsilon is spent."
            )

    def make_texts(self) -> Guarantee:
        """Charge the ledger as soon as the summary is there, since even a refusal tells something of it."""
        writer = self._new_synthesizer(self._public_vectors())  # This one never meets a real row.
        guarantee = writer.guarantee()
        studied_guarantee = self.files.results.stated_guarantee(self.request.dataset, self.request.variant)
        checks.require_studied_guarantee(guarantee, studied_guarantee)
        self._create_folder()
        if self._summary_file.exists():
            logger.info("Writing from the stored summary, which costs no further epsilon.")
        else:
            self._store_summary()
        self._charge_once(guarantee)

        summary = Summary.read(self._summary_file)
        if not summary.labels:
            raise DpsizeError(
                "With the release's own noise, no label had enough people, so there is no row to write. Its "
                "epsilon is spent all the same. Add people, or study a larger budget."
            )
        if not self.is_resumed or self.earlier_record["release"] != self._summary_name:
            self.discard_texts()
            identity = [self.identity, self._summary_name]
            run_resumably([self.texts_file], identity, partial(self._store_texts, writer, summary))
        if guarantee.claimed:
            self._require_no_more_repeats()
        return guarantee

    def _columns(self) -> list[pd.Series]:
        written = read_frame(self.texts_file)
        return [written["text"], written["label"]] if self._label_name else [written["text"]]

    def _datasheet(self, released: ReleasedFile) -> str:
        summary = Summary.read(self._summary_file)
        has_names = names_persons(self.study.config.root(self.request.dataset))
        return synthetic_datasheet(released, self.variant, summary, read_frame(self.texts_file), has_names)

    def _charge_once(self, guarantee: Guarantee) -> None:
        """Enter the summary in the ledger, unless an earlier release has."""
        name = self._summary_name
        account = self.files.account
        if not account.has_entry(name):
            account.enter(
                name, self.request.target.name, guarantee.epsilon, guarantee.delta, is_per_person=True
            )

    def _enter_in_ledger(self, verdict: Verdict, guarantee: Guarantee) -> None:
        self._charge_once(guarantee)
