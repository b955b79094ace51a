# The experiment of arXiv 2511.00487 as its text describes it. docs/paper.md maps each part to its setting.
results: results/paper
paper_outputs: true

datasets:
  ag_news:
    corpus: ag_news
    mechanisms: &all [diffractor, dp_prompt, dp_bart]
    neighbors: false
  mnli:
    corpus: mnli
    mechanisms: *all
    neighbors: false
  trustpilot:
    corpus: trustpilot
    mechanisms: *all
  # Put Yelp's download in data/yelp/. The paper gives no rule from stars to sentiment; this is Trustpilot's.
  yelp:
    corpus: yelp
    top_users: 50
    negative_stars: [1, 2]
    positive_stars: [5]
    mechanisms: *all
  twitter_1kx1k:
    corpus: twitter
    top_users: 1000
    tweets_per_user: 1001
    vader: 0.5
    mechanisms: [diffractor, dp_prompt]
  twitter_100x1k:
    subset_of: twitter_1kx1k
    top_attributes: 100
    mechanisms: [dp_bart]

mechanisms:
  diffractor:
    budgets: [0.5, 1, 3]
    stop_words: keep
    unknown_words: keep
  dp_prompt:
    model: google/flan-t5-large
    sampling: normalized
    clip: [-95, 8]
    budgets: [1.14, 1.33, 1.6]
    temperatures: [1.75, 1.5, 1.25]
    max_new_tokens: 150
    long_texts: cut
  dp_bart:
    model: facebook/bart-base
    budgets: [500, 1000, 1500]
    clip: [-0.1, 0.1]
    max_length: 20
    long_texts: cut
    delta: 0.00001
    # The original work adapts on OpenWebText. Give `path` for a public file nearer to your corpora.
    adapt: {steps: 20000}

attacks: [] # the paper has only its own

classifier: transformer
classifiers:
  transformer:
    model: microsoft/deberta-v3-base
    long_texts: cut

sizes: [0.1, 0.25, 0.5, 0.75, 1]
seeds: [0, 1, 2]
sample_seed: 42
validation: {mode: per_size, share: 0.1, duplicates: apart}
majority_guess: majority_f1
neighbors: {query: private, cap: 10000, long_texts: cut}
analysis: {one_class_attackers: keep}
