rule download_corpus:
    """Fetch a raw corpus. The output lists its files, which lie in the folder of its name, and survive a failure."""
    input:
        inputs_of("download_corpus"),
    output:
        outputs_of("download_corpus"),
    log:
        f"{LOGS}/downloads/{{source}}.log",
    wildcard_constraints:
        source=any_of(study.sources.downloads()),
    priority: 3
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("download_corpus")


rule fetch:
    """Fetch all corpora and models on a machine with a network. Cluster jobs then run offline."""
    input:
        inputs_of("fetch"),
    output:
        outputs_of("fetch"),
    log:
        f"{LOGS}/fetch.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("fetch")


rule build_dataset:
    """Read a user's file, build one of the paper's corpora, or take a subset of another dataset."""
    input:
        inputs_of("build_dataset"),
    output:
        outputs_of("build_dataset"),
    log:
        f"{LOGS}/datasets/{{dataset}}.log",
    priority: 3
    conda:
        ENVIRONMENT
    threads: threads_of("build_dataset")
    resources:
        **allowance("dataset"),
    params:
        order=order_of,
    shell:
        job_command("build_dataset")


rule describe_dataset:
    """Write a dataset's card."""
    input:
        inputs_of("describe_dataset"),
    output:
        outputs_of("describe_dataset"),
    log:
        f"{LOGS}/cards/{{dataset}}.log",
    priority: 3
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        order=order_of,
    shell:
        job_command("describe_dataset")
