# The paper's design with its own rewriting models, at a scale for two cores. docs/replication.md explains it.
results: results/replication

datasets:
  news:
    corpus: ag_news
  news_many:
    subset_of: news
    rows: 3000
    mechanisms: [diffractor]
    neighbors: false
  # The costly mechanisms get a subset, as DP-BART does in the paper.
  news_few:
    subset_of: news
    rows: 500
    mechanisms: &costly [dp_prompt, dp_bart]
    neighbors: false
  tweets_many:
    corpus: twitter
    top_users: 20
    tweets_per_user: 150
    vader: 0.05
    mechanisms: [diffractor]
  tweets_few:
    subset_of: tweets_many
    top_attributes: 4
    mechanisms: *costly
  # Noise needs few rows to be seen for what it is.
  news_glimpse:
    subset_of: news_few
    rows: 100
    mechanisms: [dp_prompt_stated]
    neighbors: false
run: [news_many, news_few, tweets_many, tweets_few, news_glimpse]

mechanisms:
  diffractor:
    budgets: [0.5, 1, 3]
    stop_words: keep
    unknown_words: keep
  # This is the reading that fits the paper's numbers. It has no guarantee, so its budgets are only labels.
  dp_prompt: &prompt
    model: google/flan-t5-large
    sampling: clipped
    top_k: 50
    clip: [-95, 8]
    budgets: [1.14, 1.33, 1.6]
    temperatures: [1.75, 1.5, 1.25]
    max_new_tokens: 64
    long_texts: cut
  dp_prompt_stated:
    <<: *prompt
    type: dp_prompt
    sampling: normalized
    top_k: null
    budgets: [1.6]
    temperatures: [1.25]
  dp_bart:
    model: facebook/bart-base
    budgets: [500, 1000, 1500]
    clip: [-0.1, 0.1]
    max_length: 20
    long_texts: cut
    delta: 0.00001
    adapt: {steps: 1500}

attacks: [] # the paper has only its own

classifier: [transformer, linear]
classifiers:
  transformer:
    model: sentence-transformers/paraphrase-MiniLM-L3-v2 # with a GPU, take microsoft/deberta-v3-base
    recipe: fast
    long_texts: cut

sizes: [0.1, 0.25, 0.5, 0.75, 1]
seeds: [0]
# A tenth of the smallest sizes would be a handful of rows, so all sizes share one validation set.
validation: {mode: fixed, share: 0.25}
neighbors: {query: original, cap: 10000, long_texts: cut}
majority_guess: none # Table 3 subtracts no guess, whatever its appendix says
analysis: {one_class_attackers: keep}
