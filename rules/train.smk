rule train_model:
    """Fit a utility model, or the adaptive attacker, on one variant."""
    input:
        training_sample,
    output:
        predictions("{role}", "{variant}"),
    log:
        f"{LOGS}/predictions/{{dataset}}/{{classifier}}/{{role}}/{{variant}}/{{size}}/{{seed}}.log",
    wildcard_constraints:
        role="utility|adaptive",
    conda:
        ENVIRONMENT
    threads: job_threads
    resources:
        **allowance(),
        gpu=job_gpus,
    params:
        settings=lambda w: study.train_settings(w),
    shell:
        job_command("train_model")


rule train_attacker:
    """Fit the attacker on original text. It is the baseline, and the static attacker of every variant."""
    input:
        training_sample,
    output:
        predictions("static", ORIGINAL),
        model=directory(study.pattern("attacker")),
    log:
        f"{LOGS}/predictions/{{dataset}}/{{classifier}}/static/original/{{size}}/{{seed}}.log",
    conda:
        ENVIRONMENT
    threads: job_threads
    resources:
        **allowance(),
        gpu=job_gpus,
    params:
        settings=lambda w: study.train_settings(w, role="static", variant=ORIGINAL),
    shell:
        job_command("train_model")


rule apply_attacker:
    """Run the static attacker against one variant."""
    input:
        needs_of("static"),
    output:
        predictions("static", "{variant}"),
    log:
        f"{LOGS}/predictions/{{dataset}}/{{classifier}}/static/{{variant}}/{{size}}/{{seed}}.log",
    wildcard_constraints:
        variant=PRIVATE_VARIANT,
    conda:
        ENVIRONMENT
    threads: job_threads
    resources:
        **allowance(),
        gpu=job_gpus,
    params:
        settings=lambda w: study.train_settings(w, role="static"),
    shell:
        job_command("apply_attacker")
