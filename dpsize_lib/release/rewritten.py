"""The release of a dataset's rows, each rewritten with secret noise."""

from functools import partial
from pathlib import Path

import pandas as pd

from dpsize_lib.corpora.computed_labels import label_rule
from dpsize_lib.corpora.subsample import with_texts
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.errors import DpsizeError
from dpsize_lib.inspection.columns import LABEL
from dpsize_lib.mechanisms import Guarantee, Mechanism, mechanism_for_job
from dpsize_lib.mechanisms.models.truncation import refuse_cuts
from dpsize_lib.mechanisms.protocols import check_mechanism
from dpsize_lib.release import checks
from dpsize_lib.release.attempt import Attempt
from dpsize_lib.release.datasheet import rewritten_datasheet
from dpsize_lib.release.released_file import ReleasedFile
from dpsize_lib.release.request import Request
from dpsize_lib.release.writing import write_rewrites
from dpsize_lib.report.evidence import FileEvidence
from dpsize_lib.report.results import Results
from dpsize_lib.store.work import run_resumably
from dpsize_lib.study.layout import Study
from dpsize_lib.verdict.decision import Verdict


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


class RewrittenRelease(Attempt):
    """Rewrites every row, and copies the kept columns beside it."""

    def __init__(self, results: Results, request: Request) -> None:
        if request.rows is not None:
            raise DpsizeError(f"--rows is for a synthesizer. {request.variant} rewrites each row once.")
        super().__init__(results, request)
        self._studied_file = Path(self.study.texts_file(request.dataset, request.variant))
        if not results.has(str(self._studied_file)):
            raise self._not_studied()
        # The earlier attempt may be in the ledger already, and its rewrites must not count twice.
        entry_to_skip = self.earlier_record["release"] if self.is_resumed else ""
        self.files = FileEvidence(results, request.dataset, request.keep, request.attacker, entry_to_skip)

    def _choices(self) -> list[str]:
        return list(self.request.keep)

    def other_columns(self) -> list[str]:
        return list(self.files.kept.facts.names)

    def planned_rows(self) -> int:
        return len(self.files.frame)

    def _read_rewrites(self, path: Path) -> pd.Series:
        """Return stored rewrites in the order of the dataset's rows."""
        return with_texts(self.files.frame, read_frame(path), path)["text"]

    def _check_before_rewriting(self, mechanism: Mechanism) -> None:
        """Stop if the mechanism cannot take these texts, or is a user's class that has changed."""
        texts = self.files.frame["text"]
        check_mechanism(mechanism, texts, f"dataset '{self.request.dataset}'")
        if self.variant.mechanism in self.study.unchosen_cuts:
            refuse_cuts(mechanism, texts.tolist())
        if mechanism.guarantee().claimed:
            checks.require_studied_class(self.files, self.settings, self._read_rewrites(self._studied_file))

    def _store_rewrites(self, mechanism: Mechanism) -> None:
        """Rewrite every row with secret noise, going on from the shards that an earlier attempt finished."""
        self._create_folder()
        self.discard_texts()
        write = partial(write_rewrites, mechanism, self.files.frame, self.identity, self.texts_file)
        run_resumably([self.texts_file], self.identity, write)

    def make_texts(self) -> Guarantee:
        mechanism = mechanism_for_job(self.settings, self.study.config.device)
        studied_guarantee = read_record(self._studied_file)["guarantee"]["statement"]
        checks.require_studied_guarantee(mechanism.guarantee(), studied_guarantee)
        if not self.is_resumed:
            self._check_before_rewriting(mechanism)
            self._store_rewrites(mechanism)
        studied = self._read_rewrites(self._studied_file)
        fresh = self._read_rewrites(self.texts_file)
        checks.require_no_closer_than_studied(self.files, mechanism, studied, fresh)
        return mechanism.guarantee()

    def _columns(self) -> list[pd.Series]:
        kept = self.files.kept
        rewrites = self._read_rewrites(self.texts_file)
        kept_by_name = dict(kept.copied.items())
        rule = label_rule(self.study.config.root(self.request.dataset))
        if kept.computes_label and rule:
            kept_by_name[LABEL] = rule.labels(rewrites)
        return [rewrites] + [kept_by_name[name] for name in kept.facts.names]

    def _datasheet(self, released: ReleasedFile) -> str:
        most_rows = _most_rows_per_person(self.study, self.request.dataset)
        return rewritten_datasheet(released, self.variant, most_rows)

    def _enter_in_ledger(self, verdict: Verdict, guarantee: Guarantee) -> None:
        """Enter the release at the loss per text that was judged, or else at the mechanism's."""
        loss = verdict.evidence.loss
        epsilon = loss.epsilon_per_text if loss else guarantee.epsilon_per_document
        release_name = read_record(self.texts_file)["release"]
        self.files.account.enter(release_name, self.request.target.name, epsilon, guarantee.delta)
