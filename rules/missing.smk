# Snakemake makes a missing file only for a job that has to run anyway. It also deletes the output of a failed
# job, with its note of the settings. After a changed setting and a failure, all that was made from the old
# file would therefore pass for finished. So a missing or stale result is made again, whatever the target.

SPARE = ("build_word_lists", "privatize_part", "replay_dataset", "subsample_variant", "embed_texts")
"""Rules whose files may be deleted to make room. As long as their note is there, a change is still noticed."""
SHARED = ("download_corpus", "adapt_bart")
"""Rules whose files are named after their settings, and so cannot hide a change."""


def is_stale(maker, wildcards, output):
    """By what lies beside the results, since Snakemake's notes can be lost, or miss a run from elsewhere."""
    has_note = workflow.persistence.metadata(output) is not None
    settings = json.loads(maker.params["settings"](wildcards))
    log = Path(maker.log[0].apply_wildcards(wildcards))
    if output.endswith(".parquet") and maker.name != "build_word_lists":
        # A damaged file is named by the job that reads it.
        record = stored_record(output)
        if record.get("settings", settings) != settings or is_unsound(record, log, study.config):
            return True
        return (
            maker.name == "build_dataset" and not has_note and study.large_source_changed(wildcards.dataset)
        )
    logged, usage = read_log(log)
    if maker.name == "build_word_lists":  # rewrites follow from them, so a lost log is no reason
        return logged not in (None, settings)
    written = (usage or {}).get("bytes", {})
    files = [Path(one.apply_wildcards(wildcards)) for one in maker.output]
    if any(file.is_file() and file.stat().st_size < written.get(file.name, 1) for file in files):
        return True
    return logged != as_logged(settings) and (logged is not None or not has_note)


def remake_if_needed(maker):
    """An input function that names no file, since only these run while the jobs are being chosen."""

    @plain_errors()
    def no_files(wildcards):
        output = maker.output[0].apply_wildcards(wildcards)
        if not os.path.exists(output):
            if maker.name not in SPARE or workflow.persistence.metadata(output) is None:
                workflow.dag.forcefiles.add(output)
        elif not stands_in(maker.name, wildcards) and is_stale(maker, wildcards, output):
            workflow.dag.forcefiles.add(output)
        return []

    return no_files


if workflow.is_main_process and os.path.exists(RESULTS):
    for maker in workflow.rules:
        if maker.output and maker.name not in SHARED:
            maker.set_input(remake_if_needed(maker))
