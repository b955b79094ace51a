rule embed_texts:
    """Embed all texts of one variant, once for all sizes."""
    input:
        texts_to_embed,
    output:
        study.pattern("embeddings"),
    log:
        f"{LOGS}/embeddings/{{dataset}}/{{variant}}.log",
        f"{LOGS}/embeddings/{{dataset}}/{{variant}}.time.tsv",
    conda:
        ENVIRONMENT
    threads: model_threads()
    resources:
        **allowance("embed"),
        gpu=model_gpus(),
    params:
        settings=lambda w: study.embed_settings(),
    shell:
        job_command("embed_texts")


rule rank_neighbors:
    """Rank each rewrite and its original within one sample, in both directions."""
    input:
        needs_of("neighbors"),
    output:
        study.pattern("ranks"),
    log:
        f"{LOGS}/ranks/{{dataset}}/{{variant}}/{{size}}.log",
    wildcard_constraints:
        variant=PRIVATE_VARIANT,
    # Smaller sizes first, since a larger one starts from their counts.
    priority: lambda wildcards: -math.log10(2 + job_rows(wildcards))
    conda:
        ENVIRONMENT
    threads: model_threads()
    resources:
        **allowance("neighbors"),
        gpu=model_gpus(),
    params:
        settings=lambda w: study.rank_settings(w),
    shell:
        job_command("rank_neighbors")
