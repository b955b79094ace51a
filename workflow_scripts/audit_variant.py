"""Try to refute one variant's guarantee."""

from dpsize_lib.audit import audit_variant
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.config.base import parse
from dpsize_lib.disk.storage import write_frame
from dpsize_lib.mechanisms.catalogue import MechanismSettings
from dpsize_lib.mechanisms.text_vectors import TextVectors
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.stages.synthesize import stored_vectors

with workflow_job() as job:
    declared = parse(MechanismSettings, job.settings["mechanism"])
    vectors = stored_vectors(job) if declared.synthesizes else TextVectors()
    settings = AuditSettings(**job.settings["audit"])
    checks = audit_variant(declared, job.settings["budget"], job.device, settings, vectors)
    checks.insert(0, "variant", job.settings["variant"])
    write_frame(checks, job.output, {"settings": job.settings})
