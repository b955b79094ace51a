# A dpsize study. Run it with:  dpsize run --configfile study.yaml
# As it stands it studies the bundled speeches. `dpsize schema` lists every key.
results: results/study

datasets:
  speeches:
    bundled: sotu         # replace with  path: my_file.csv  (or TSV, JSON, Parquet, Excel)
    text: text            # the column to rewrite
    label: {vader: 0.05}  # the column that should stay predictable; here, computed sentiment
    attribute: president  # the column that an attacker infers; omit for utility only
    # Also: laplace, dp_prompt, dp_bart, dp_mlm, and the controls redact, shuffle and diffractor_no_noise.
    mechanisms: [diffractor]

mechanisms:
  diffractor:
    budgets: [0.5, 1, 3]  # epsilon per word and list step
  # dp_prompt:
  #   budgets: [23, 26, 30]  # epsilon per generated token
  # dp_bart:
  #   budgets: [500, 1000, 1500]  # epsilon per document
  #   adapt: {steps: 20000}       # without it, DP-BART writes noise

classifier: linear  # or transformer, which wants a GPU
attacks: [linkage, reconstruction, leakage, informed]
sizes: [0.1, 0.25, 0.5, 0.75, 1]  # fractions up to 1, row counts above 1
seeds: [0, 1, 2]
