rule replay_dataset:
    """Rewrite a dataset again with fresh noise, as an attacker who can run the mechanism would."""
    input:
        study.dataset_file("{dataset}"),
        rewriting_files,
    output:
        study.pattern("replay"),
    log:
        f"{LOGS}/replays/{{dataset}}/{{variant}}.log",
    wildcard_constraints:
        variant=PRIVATE_VARIANT,
    conda:
        ENVIRONMENT
    threads: job_threads
    resources:
        **allowance(rows=lambda w: job_rows(w) * study.replays(w.variant)),
        gpu=job_gpus,
    params:
        settings=lambda w: study.replay_settings(w.dataset, w.variant),
    shell:
        job_command("replay_dataset")


rule run_attack:
    """Run one of the study's chosen attacks against one variant at one size."""
    input:
        attacked_files,
    output:
        study.pattern("outcomes"),
    log:
        f"{LOGS}/attacks/{{dataset}}/{{attack}}/{{variant}}/{{size}}.log",
    wildcard_constraints:
        attack=any_of(study.config.attacks),
    conda:
        ENVIRONMENT
    threads: job_threads
    resources:
        **allowance(lambda w: f"attack {w.attack}"),
        gpu=job_gpus,
    params:
        settings=lambda w: study.attack_settings(w),
    shell:
        job_command("run_attack")


rule inspect_file:
    """Measure one variant as the file that would be handed over: all rows, with the label beside them."""
    input:
        inspected_files,
    output:
        study.pattern("inspection"),
    log:
        f"{LOGS}/inspections/{{dataset}}/{{variant}}.log",
    wildcard_constraints:
        variant=PRIVATE_VARIANT,
    conda:
        ENVIRONMENT
    threads: job_threads
    resources:
        **allowance("attack linkage"),
        gpu=job_gpus,
    params:
        settings=lambda w: study.inspection_settings(w.dataset, w.variant),
    shell:
        job_command("inspect_file")
