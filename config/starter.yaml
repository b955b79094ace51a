# A dpsize study. Run it with:  dpsize run --configfile study.yaml
# As it stands it studies the bundled speeches. `dpsize schema` lists every key.
results: results/study

datasets:
  speeches:
    bundled: sotu         # replace with  path: my_file.csv  (or TSV, JSON, Parquet, Excel)
    text: text            # the column to rewrite
    label: {vader: 0.05}  # the column that should stay predictable; here, computed sentiment
    attribute: president  # the column that an attacker infers; omit for utility only
    # person: author      # whose each row is, or  row  if each is someone else's; default: the attribute
    # rows_per_author: 1  # for rewriters, under which the epsilons of a person's rows add up
    # Synthesizers, with a bound per person, which need hundreds of people: match, steer, vote.
    # Rewriters with a bound per document: select, metered, dp_prompt, dp_bart. Without one: laplace,
    # santext, tem, custext, dp_mlm. Controls: scrub, redact, shuffle, diffractor_no_noise.
    mechanisms: [diffractor]

mechanisms:
  diffractor:
    budgets: [0.5, 1, 3]  # epsilon per word and list step
  # match:
  #   budgets: [1, 4]           # epsilon per person
  #   pool: {path: public.csv}  # public texts from your field to pick from
  # select:
  #   budgets: [3, 5, 8]        # epsilon per document
  #   pool: {path: public.csv}  # public texts from your field to answer with
  # metered:
  #   budgets: [50, 100, 200]  # epsilon per document
  #   long_texts: cut          # or split; without it, a text that is too long stops the study
  # dp_prompt:
  #   sampling: floor
  #   budgets: [13]  # epsilon per generated token
  # dp_bart:
  #   budgets: [500, 1000, 1500]  # epsilon per document
  #   adapt: {steps: 20000}       # without it, DP-BART writes unreadable text

classifier: linear  # or transformer, which wants a GPU
attacks: [linkage, reconstruction, leakage, informed]
sizes: [0.1, 0.25, 0.5, 0.75, 1]  # fractions up to 1, row counts above 1
seeds: [0, 1, 2]
