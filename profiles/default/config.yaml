# Snakemake applies this to every run of the workflow. Flags on the command line take precedence.
scheduler: greedy # the default solves an integer program for every job
rerun-incomplete: true # jobs resume where they were cut off
max-checksum-file-size: 1000000000000 # a file that was only touched reruns nothing, whatever its size
