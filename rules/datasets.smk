rule download_corpus:
    """Fetch a raw corpus. The output is a receipt; the files lie in the folder of its name, and survive a failure."""
    output:
        f"{study.config.downloads.as_posix()}/{{source}}.json",
    log:
        f"{LOGS}/downloads/{{source}}.log",
    wildcard_constraints:
        source=any_of(study.downloads()),
    priority: 3
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: job_settings("download", source=study.downloads()[w.source]),
    shell:
        job_command("download_corpus")


rule fetch:
    """Fetch all corpora and models on a machine with a network. Cluster jobs then run offline."""
    input:
        study.download_receipts(),
    output:
        FETCHED,
    log:
        f"{LOGS}/fetch.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: job_settings("download", models=hub_models(study)),
    shell:
        job_command("fetch")


rule build_dataset:
    """Read a user's file, build one of the paper's corpora, or take a subset of another dataset."""
    input:
        dataset_sources,
    output:
        study.dataset_file("{dataset}"),
    log:
        f"{LOGS}/datasets/{{dataset}}.log",
    priority: 3
    conda:
        ENVIRONMENT
    threads: dataset_threads
    resources:
        **allowance("dataset"),
    params:
        settings=lambda w: study.dataset_settings(w.dataset),
    shell:
        job_command("build_dataset")


rule describe_dataset:
    """Write a dataset's card."""
    input:
        rules.build_dataset.output,
    output:
        multiext(f"{RESULTS}/cards/{{dataset}}", ".md", ".csv"),
    log:
        f"{LOGS}/cards/{{dataset}}.log",
    priority: 3
    conda:
        ENVIRONMENT
    resources:
        **allowance("table"),
    params:
        settings=lambda w: job_settings("report", dataset=w.dataset),
    shell:
        job_command("describe_dataset")
