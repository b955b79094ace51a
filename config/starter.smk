# With this file, `snakemake TARGET` runs the installed dpsize on the study in this folder.
from dpsize_lib.runtime.launch import workflow_folder

if not workflow.overwrite_configfiles:

    configfile: "study.yaml"


include: workflow_folder() / "Snakefile"


rule whole_study:
    default_target: True
    input:
        rules.all.input,
