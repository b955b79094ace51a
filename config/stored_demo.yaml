# Loaded after config.yaml where the default study's results hold rewrites by DP-BART, to keep them in the report.
datasets:
  sotu_small:
    mechanisms: [dp_prompt, dp_bart]
replays: {dp_bart: 0}
