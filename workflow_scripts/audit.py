"""Tabulate the audits of all variants."""

import logging

from dpsize_lib.disk.storage import read_frames
from dpsize_lib.errors import DpsizeError
from dpsize_lib.report.tables.audit import audit_table, audit_verdicts
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    if not job.inputs:
        raise DpsizeError("There is nothing to audit: all rewrites of this study come from files.")
    checks = read_frames(job.inputs)
    audit_table(checks).write(job.outputs)
    for verdict in audit_verdicts(checks, with_power=True):
        logging.getLogger("dpsize_lib").info(verdict)
