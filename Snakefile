from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# A study's own Snakefile includes this one, so workflow.basedir may be the study's folder.
WORKFLOW = Path(workflow.snakefile).absolute().parent
CONFIG_FILES = [Path(path).absolute() for path in workflow.configfiles]

# Snakemake merges configurations deeply, so the demo's would leak into a user's if it were always loaded.
if not CONFIG_FILES and "datasets" not in config:

    configfile: str(WORKFLOW / "config" / "config.yaml")


report: "rules/captions/workflow.rst"


include: "rules/common.smk"
include: "rules/cluster.smk"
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
include: "rules/priorities.smk"


rule all:
    default_target: True
    input:
        [graph.outputs(rule_name, wildcards) for rule_name, wildcards in graph.default_targets()],
