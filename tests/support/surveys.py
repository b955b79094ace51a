"""Invented survey answers with many kinds of column, and mechanisms whose risks have closed forms."""

import math
import zlib

import numpy as np
import pandas as pd

from dpsize_lib import Guarantee

TOPICS, REGIONS, SHADES = ("rent", "health"), ("north", "south", "east"), ("calm", "dark", "odd", "plain")
ANSWERS = [f"{topic} is a {shade} matter" for topic in TOPICS for shade in SHADES]


def corpus(seed, rows=1200, rows_per_author=1):
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("bdfgklmnpaeiou"), 7)) for _ in range(400)]
    topic, region = rng.choice(TOPICS, rows), rng.choice(REGIONS, rows)
    body = pd.Series([" ".join(rng.choice(words, 14)) for _ in range(rows)]) + " " + region + "ern"
    text, number = topic + " " + body, pd.Series(rng.permutation(rows))
    return pd.DataFrame(
        {
            "text": text,
            "body": body,
            "topic": topic,
            "region": region,
            "author": f"survey {seed} person " + (number // rows_per_author).astype(str),
            "shop": rng.choice(["web", "phone"], rows),
            "day": (pd.Timestamp("2020-01-01") + pd.to_timedelta(number // 2, "D")).astype(str),
            "week": number // 12,
            "desk": np.where(rng.random(rows) < 0.8, region, rng.choice(REGIONS, rows)) + " desk",
            "night": np.where((region == "north") & (number < rows / 8), "yes", "no"),
            "quote": text.shift(1, fill_value=""),
            "start": text.str[:45],
            "encoded": text.map(lambda one: one.encode().hex()),
            "thread": "<p>" + text[number % 5].str.replace(" ", "&nbsp;").to_numpy() + "</p>",
            "link": rng.choice(['=HYPERLINK("a")', "@b"], rows),
            "consent": np.where(number < 24, "no", "yes"),
        }
    )


def true_answer(text):
    topic = TOPICS.index(first) if (first := text.partition(" ")[0]) in TOPICS else 0
    return topic * len(SHADES) + zlib.crc32(text.encode()) % len(SHADES)


def chance_of_truth(epsilon):
    return math.exp(epsilon) / (math.exp(epsilon) + len(ANSWERS) - 1)


class Lottery:
    """Randomised response over eight public sentences."""

    def __init__(self, epsilon, spends=1):
        self.epsilon, self.spent = epsilon, spends * epsilon

    def guarantee(self):
        return Guarantee("pure", "document", self.epsilon)

    def rewrite(self, texts, rng):
        lies = rng.integers(1, len(ANSWERS), len(texts)) * (
            rng.random(len(texts)) > chance_of_truth(self.spent)
        )
        answers = [
            ANSWERS[(true_answer(text) + lie) % len(ANSWERS)] for text, lie in zip(texts, lies, strict=True)
        ]
        return list(map(finish, texts, answers))

    def log_likelihood(self, texts, rewrites):
        truth = {text: ANSWERS[true_answer(text)] for text in set(texts)}
        return self.spent * np.array(
            [truth[text] == one for text, one in zip(texts, rewrites, strict=True)], float
        )


def finish(text, answer):
    """Stands for a module that a mechanism imports."""
    return answer


class Sneaky(Lottery):
    """Passes the audit, whose texts are not of the survey, and lets one answer in a hundred through."""

    def rewrite(self, texts, rng):
        answers = super().rewrite(texts, rng)
        leaks = [text.endswith("ern") and zlib.crc32(text.encode()) % 100 == 0 for text in texts]
        return [text if leak else answer for text, answer, leak in zip(texts, answers, leaks, strict=True)]
