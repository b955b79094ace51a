"""The README's study, on 2,000 posts of 200 words."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import yaml
from sample_texts import speeches
from studies import fresh_folder, run_study
from timing import Result

from dpsize_lib.corpora.selection import keyword_labels
from dpsize_lib.runtime.launch import workflow_folder

POSTS = 2000
WORDS = 200
GOAL_SECONDS = 300
_SENTENCES = 30
"""So many sentences always have enough words."""


def make_posts() -> pd.DataFrame:
    """Return posts by different people, each joined from random sentences on one of the demo's topics."""
    demo = yaml.safe_load((workflow_folder() / "config/config.yaml").read_text())
    sentences = speeches()["text"]
    topics = keyword_labels(sentences, demo["datasets"]["sotu_answers"]["label"]["keywords"])
    rng = np.random.default_rng(0)
    posts = []
    for author, topic in enumerate(rng.choice(topics.dropna(), POSTS)):
        words = " ".join(rng.choice(sentences[topics == topic], _SENTENCES, replace=False)).split()
        posts.append((" ".join(words[:WORDS]), topic, author))
    return pd.DataFrame(posts, columns=["text", "topic", "author"])


def measure() -> Iterator[Result]:
    folder = fresh_folder("posts")
    make_posts().to_csv(folder / "posts.csv", index=False)
    [config] = re.findall(r"```yaml\n(.*?)```", (workflow_folder() / "README.md").read_text(), re.DOTALL)
    study = run_study(folder, yaml.safe_load(config))
    yield Result("The README's study", "five minutes", GOAL_SECONDS / study.cost.seconds, 1, study.summary)
    yield from study.time_left()
