# Snakemake makes a missing file only for a job that has to run anyway. It also deletes the output of a failed
# job, with its note of the settings. After a changed setting and a failure, all that was made from the old
# file would therefore pass for finished. So a missing result is made again, whatever the target.

SPARE = ("build_word_lists", "privatize_part", "replay_dataset", "subsample_variant", "embed_texts")
"""Rules whose files may be deleted to make room. As long as their note is there, a change is still noticed."""
SHARED = ("download_corpus", "adapt_bart")
"""Rules whose files are named after their settings, and so cannot hide a change."""


def remake_if_missing(maker):
    """An input function that names no file, since only these run while the jobs are being chosen."""

    def no_files(wildcards):
        output = maker.output[0].apply_wildcards(wildcards)
        if not os.path.exists(output):
            if maker.name not in SPARE or workflow.persistence.metadata(output) is None:
                workflow.dag.forcefiles.add(output)
        return []

    return no_files


if workflow.is_main_process and os.path.exists(RESULTS):
    for maker in workflow.rules:
        if maker.output and maker.name not in SHARED:
            maker.set_input(remake_if_missing(maker))
