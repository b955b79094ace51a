"""Try to refute one variant's guarantee."""

from dpsize_lib.audit import audit_variant
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.config.base import parse
from dpsize_lib.disk.storage import write_frame
from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.catalogue import MechanismSettings
from dpsize_lib.runtime.job import workflow_job

with workflow_job() as job:
    declared = parse(MechanismSettings, job.settings["mechanism"])
    budget = job.settings["budget"]
    mechanism = create_mechanism(declared, budget, job.device)
    checks = audit_variant(mechanism, declared, budget, job.device, AuditSettings(**job.settings["audit"]))
    checks.insert(0, "variant", job.settings["variant"])
    write_frame(checks, job.output, {"settings": job.settings})
