# snakemake --configfile config/paper.yaml --profile config/slurm
# docs/running.md explains it. Each rule works out its own memory, run time and GPU.
executor: slurm
jobs: 100
cores: 8 # the most for one job or group
local-cores: 2
retries: 3 # each with twice the time and half as much memory again, resuming the attempt before
keep-going: true
latency-wait: 60

config:
  - rows_per_job=50000
  - max_runtime=1440 # your partition's limit, in minutes

# squeue works everywhere. Where the cluster keeps accounts, sacct also tells why a job ended.
slurm-status-command: squeue

# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
# For the jobs that get a GPU, put this in the study's own file:
#   gpu_resources: {slurm_partition: my_gpu_partition, gpu_model: a100}
# or, where the cluster wants --gres:
#   gpu_resources: {slurm_partition: my_gpu_partition, gres: "gpu:a100:1"}

# Jobs of a few seconds share an allocation.
groups:
  split_dataset: samples
  subsample_variant: samples
  describe_dataset: cards
  measure_fidelity: fidelity
  score_dataset: analysis
  collect_scores: analysis
  regress_gamma: analysis
  tabulate_dataset: analysis
  tabulate_paper: analysis
  compare_with_paper: analysis
  plot_gamma: analysis
  plot_paper_figure: analysis
  draw_conclusions: analysis
  score_synthetic: analysis
  compare_families: analysis
  compare_mechanisms: analysis
  tabulate_fidelity: analysis
  list_guarantees: analysis
  list_exposure: analysis
  list_truncation: analysis
  judge_dataset: analysis
  write_report: analysis
group-components:
  samples: 40
  cards: 10
  fidelity: 10
  analysis: 20
