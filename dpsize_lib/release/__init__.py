"""A release: a file made with secret noise, judged, checked, noted in the ledger and written."""

from dpsize_lib.formats.writers import check_fits
from dpsize_lib.ledger.place import lock_ledger
from dpsize_lib.release import checks
from dpsize_lib.release.attempt import refuse_overwrite
from dpsize_lib.release.request import Request
from dpsize_lib.release.rewritten import RewrittenRelease
from dpsize_lib.release.synthetic import SyntheticRelease
from dpsize_lib.report.results import Results
from dpsize_lib.upgrade.earlier_reading import require_rightly_read
from dpsize_lib.verdict.decision import Verdict, judge

__all__ = ["Request", "release"]


def release(results: Results, request: Request) -> Verdict:
    """Write the file with its statement and data sheet, and return the verdict on it."""
    study = results.study
    checks.require_releasable(study, request.dataset, request.variant)
    checks.require_scored_repeats(results, request.dataset, request.variant)
    checks.check_source(study, request.dataset, request.variant)
    require_rightly_read(study, request.dataset)
    family = SyntheticRelease if study.is_synthetic(request.variant) else RewrittenRelease
    with lock_ledger(study.config):
        attempt = family(results, request)
        is_published = attempt.is_published()
        if not is_published:
            refuse_overwrite(request.target)
        if not attempt.is_resumed:
            refuse_overwrite(request.statement)
            refuse_overwrite(request.datasheet)
        check_fits(request.target, attempt.column_names(), attempt.planned_rows())

        verdict = judge(attempt.files.of(request.variant), request.limits)
        checks.authorize_release(verdict, request.despite_verdict)
        if not is_published:
            attempt.publish(verdict, attempt.make_texts())
        attempt.discard_texts()
    return verdict
