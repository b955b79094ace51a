from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# Snakemake merges configurations deeply, so the demo's would leak into a user's if it were always loaded.
if not workflow.overwrite_configfiles and "datasets" not in config:

    configfile: str(Path(workflow.basedir, "config", "config.yaml"))


report: "rules/captions/workflow.rst"


include: "rules/common.smk"
include: "rules/terminal.smk"
include: "rules/files.smk"
include: "rules/resources.smk"
include: "rules/gpus.smk"
include: "rules/hooks.smk"
include: "rules/datasets.smk"
include: "rules/privatize.smk"
include: "rules/synthesize.smk"
include: "rules/audit.smk"
include: "rules/fidelity.smk"
include: "rules/subsample.smk"
include: "rules/train.smk"
include: "rules/neighbors.smk"
include: "rules/attack.smk"
include: "rules/analyze.smk"
include: "rules/report.smk"
include: "rules/paper.smk"


rule all:
    default_target: True
    input:
        [graph.outputs(rule_name, wildcards) for rule_name, wildcards in graph.default_targets()],
