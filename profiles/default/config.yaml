# Snakemake applies this to every run of the workflow. Flags on the command line take precedence.
scheduler: greedy # The default solves an integer program for every job.
rerun-incomplete: true # Jobs resume where they were cut off.
# dpsize decides itself what is current. Snakemake's test of dates cannot be turned off, but all others can.
rerun-triggers: [mtime]
max-checksum-file-size: 0 # The receipts hold the checksums.
