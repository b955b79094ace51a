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
    resources:
        **allowance(lambda w: f"attack {w.attack}"),
    params:
        settings=lambda w: study.attack_settings(w),
    shell:
        job_command("run_attack")
