from pathlib import Path

from snakemake.utils import min_version

from dpsize_lib.study.config import default_files

min_version("9.27")

# Snakemake merges configurations deeply, so the demo's would leak into a user's if it were always loaded.
if not workflow.overwrite_configfiles and "datasets" not in config:
    for default_file in default_files(Path(workflow.basedir), config.get("results")):

        configfile: str(default_file)


report: "rules/captions/workflow.rst"


include: "rules/common.smk"
include: "rules/terminal.smk"
include: "rules/inputs.smk"
include: "rules/resources.smk"
include: "rules/datasets.smk"
include: "rules/privatize.smk"
include: "rules/audit.smk"
include: "rules/fidelity.smk"
include: "rules/subsample.smk"
include: "rules/train.smk"
include: "rules/neighbors.smk"
include: "rules/attack.smk"
include: "rules/analyze.smk"
include: "rules/report.smk"
include: "rules/paper.smk"
include: "rules/gpus.smk"
include: "rules/missing.smk"


rule all:
    default_target: True
    input:
        rules.write_report.output,
        rules.compare_mechanisms.output,
        rules.collect_scores.output,
        rules.regress_gamma.output,
        [table_files(dataset) for dataset in study.selected],
        expand(rules.describe_dataset.output, dataset=study.selected),
        rules.write_manifest.output,
        paper_outputs(),
