rule build_word_lists:
    """Flatten word vectors into lists for 1-Diffractor."""
    input:
        vector_files,
    output:
        f"{RESULTS}/word_lists/{{lists}}.parquet",
    log:
        f"{LOGS}/word_lists/{{lists}}.log",
    conda:
        ENVIRONMENT
    threads: model_threads()
    resources:
        **allowance("word_lists"),
    params:
        settings=lambda w: study.word_list_settings(w.lists),
    shell:
        job_command("build_word_lists")


rule adapt_bart:
    """Train BART to reconstruct public text through the clipping and noise."""
    input:
        public_text,
    output:
        directory(f"{study.config.downloads.as_posix()}/models/{{adapted}}"),
    log:
        f"{LOGS}/models/{{adapted}}.log",
    wildcard_constraints:
        adapted="bart-[0-9a-f]+",
    priority: 2
    conda:
        ENVIRONMENT
    threads: model_threads()
    resources:
        **allowance("adapt", lambda w: adapted_variants(w)[0].settings.adapt.steps),
        gpu=model_gpus(),
    params:
        settings=lambda w: adaptation_settings(adapted_variants(w)[0]),
    shell:
        job_command("adapt_bart")


rule privatize_part:
    """Rewrite every n-th shard of a dataset with one variant."""
    input:
        study.dataset_file("{dataset}"),
        rewriting_files,
    output:
        study.pattern("part"),
    log:
        f"{LOGS}/private/{{dataset}}/{{variant}}.parts/{{part}}-of-{{parts}}.log",
    wildcard_constraints:
        variant=PRIVATE_VARIANT,
        part=r"\d+",
        parts=r"\d+",
    priority: 1
    conda:
        ENVIRONMENT
    threads: job_threads
    resources:
        **allowance(),
        gpu=job_gpus,
    params:
        settings=lambda w: study.privatize_settings(
            w.dataset, w.variant, part=[int(w.part) - 1, int(w.parts)]
        ),
    shell:
        job_command("privatize_dataset")


rule privatize_dataset:
    """Rewrite a whole dataset with one variant, or join the parts that other jobs rewrote."""
    input:
        study.dataset_file("{dataset}"),
        rewriting_files,
        rewrite_parts,
    output:
        study.texts_file("{dataset}", "{variant}"),
    log:
        f"{LOGS}/private/{{dataset}}/{{variant}}.log",
        f"{LOGS}/private/{{dataset}}/{{variant}}.time.tsv",
    wildcard_constraints:
        variant=PRIVATE_VARIANT,
    priority: 1
    conda:
        ENVIRONMENT
    threads: lambda wildcards: 1 if rewrite_parts(wildcards) else job_threads(wildcards)
    resources:
        **allowance(rows=lambda w: job_rows(w) // max(1, len(rewrite_parts(w)))),
        gpu=lambda wildcards: 0 if rewrite_parts(wildcards) else job_gpus(wildcards),
    params:
        settings=lambda w: study.privatize_settings(w.dataset, w.variant),
    shell:
        job_command("privatize_dataset")
