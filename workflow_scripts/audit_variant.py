"""Try to refute one variant's guarantee."""

from dpsize_lib.audit import audit
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.disk.storage import write_frame
from dpsize_lib.launch.job import workflow_job
from dpsize_lib.mechanisms import mechanism_for_job

with workflow_job() as job:
    checks = audit(mechanism_for_job(job.settings, job.device), AuditSettings(**job.settings["audit"]))
    checks.insert(0, "variant", job.settings["variant"])
    write_frame(checks, job.output, {"settings": job.settings})
