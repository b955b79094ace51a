# The default study: small models on State of the Union sentences. It is loaded only when no other
# configuration is given. config/README.md describes every key.
results: results/demo

datasets:
  # Each sentence stands for another person's answer to a survey, and its label says what it is about.
  sotu_answers:
    bundled: sotu
    label: &topics
      keywords:
        economy: [tax, taxes, budget, deficit, inflation, jobs, economy, spending, prices, wages]
        security: [war, peace, military, defense, weapons, nuclear, allies, troops, soviet, terrorists]
        welfare: [school, schools, education, college, teachers, health, medical, medicare, doctors, children]
    person: row
    mechanisms: [match]
  # The same task for rewriters, with the presidents as the people to hide.
  sotu:
    bundled: sotu
    label: *topics
    attribute: president
    top_attributes: 4
    rows_per_author: 150
    mechanisms: [diffractor]
  # DP-Prompt is slow on a CPU, so it gets a subset.
  sotu_small:
    subset_of: sotu
    rows: 160
    mechanisms: [dp_prompt]

mechanisms:
  match:
    budgets: [4]
  diffractor:
    budgets: [0.5, 1, 3]
  dp_prompt:
    model: google/flan-t5-small
    budgets: [22, 25, 32]
    max_new_tokens: 48
    long_texts: cut # a few sentences are longer than that

classifier: linear
validation:
  share: 0.2 # a tenth would be too few rows to score on
report:
  examples: 3 # these texts are public; leave it at 0 for a sensitive corpus
