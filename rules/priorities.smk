# The order in which jobs start when more are ready than the cores can take. It shapes no result.

from functools import partial

from dpsize_lib.jobs.order import priority

for workflow_rule in workflow.rules:
    workflow_rule.priority = partial(priority, study, sizing, workflow_rule.name)
