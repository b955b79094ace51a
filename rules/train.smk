rule train_model:
    """Fit a utility model, or the adaptive attacker, on one variant."""
    input:
        inputs_of("train_model"),
    output:
        outputs_of("train_model"),
    log:
        f"{LOGS}/predictions/{{dataset}}/{{classifier}}/{{role}}/{{variant}}/{{size}}/{{seed}}.log",
    wildcard_constraints:
        role="utility|adaptive",
    conda:
        ENVIRONMENT
    threads: threads_of("train_model")
    resources:
        **gpu_resources(gpus_of("train_model"), allowance()),
    params:
        order=order_of,
    shell:
        job_command("train_model")


rule train_attacker:
    """Fit the attacker on original text. It is the baseline, and the static attacker of every variant."""
    input:
        inputs_of("train_attacker"),
    output:
        outputs_of("train_attacker"),
    log:
        f"{LOGS}/predictions/{{dataset}}/{{classifier}}/static/original/{{size}}/{{seed}}.log",
    conda:
        ENVIRONMENT
    threads: threads_of("train_attacker")
    resources:
        **gpu_resources(gpus_of("train_attacker"), allowance()),
    params:
        order=order_of,
    shell:
        job_command("train_model")


rule apply_attacker:
    """Run the static attacker against one variant."""
    input:
        inputs_of("apply_attacker"),
    output:
        outputs_of("apply_attacker"),
    log:
        f"{LOGS}/predictions/{{dataset}}/{{classifier}}/static/{{variant}}/{{size}}/{{seed}}.log",
    wildcard_constraints:
        variant=REWRITTEN_VARIANT,
    conda:
        ENVIRONMENT
    threads: threads_of("apply_attacker")
    resources:
        **gpu_resources(gpus_of("apply_attacker"), allowance()),
    params:
        order=order_of,
    shell:
        job_command("apply_attacker")
