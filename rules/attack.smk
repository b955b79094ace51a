rule replay_dataset:
    """Rewrite a dataset again with fresh noise, as an attacker who can run the mechanism would."""
    input:
        inputs_of("replay_dataset"),
    output:
        outputs_of("replay_dataset"),
    log:
        f"{LOGS}/replays/{{dataset}}/{{variant}}.log",
    wildcard_constraints:
        variant=UNREPEATED_REWRITER,
    conda:
        ENVIRONMENT
    threads: threads_of("replay_dataset")
    resources:
        **gpu_resources(
            gpus_of("replay_dataset"), allowance(rows=lambda w: job_rows(w) * study.replays(w.variant))
        ),
    params:
        order=order_of,
    shell:
        job_command("replay_dataset")


rule run_attack:
    """Run one of the study's chosen attacks against one variant at one size."""
    input:
        inputs_of("run_attack"),
    output:
        outputs_of("run_attack"),
    log:
        f"{LOGS}/attacks/{{dataset}}/{{attack}}/{{variant}}/{{size}}.log",
    wildcard_constraints:
        attack=any_of(study.config.attacks),
    conda:
        ENVIRONMENT
    threads: threads_of("run_attack")
    resources:
        **gpu_resources(gpus_of("run_attack"), allowance(lambda w: f"attack {w.attack}")),
    params:
        order=order_of,
    shell:
        job_command("run_attack")


rule inspect_file:
    """Measure one variant as the file that would be handed over: all rows, with the label beside them."""
    input:
        inputs_of("inspect_file"),
    output:
        outputs_of("inspect_file"),
    log:
        f"{LOGS}/inspections/{{dataset}}/{{variant}}.log",
    wildcard_constraints:
        variant=REWRITTEN_VARIANT,
    conda:
        ENVIRONMENT
    threads: threads_of("inspect_file")
    resources:
        **gpu_resources(gpus_of("inspect_file"), allowance("attack linkage")),
    params:
        order=order_of,
    shell:
        job_command("inspect_file")
