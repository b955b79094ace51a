"""Attacks without a workflow, and mechanisms against which their results are known."""

import codecs
import math

import numpy as np
import pandas as pd

from dpsize_lib import Guarantee
from dpsize_lib.attacks.attack import Case, StoredOutcomes
from dpsize_lib.disk.storage import read_frame, read_record, write_frame
from dpsize_lib.mechanisms import mechanism_for_job
from dpsize_lib.metrics.bootstrap import Bootstrap


class Copy:
    def __init__(self, epsilon=1000.0):
        self.epsilon = epsilon

    def guarantee(self):
        return Guarantee("pure", "document", self.epsilon)

    def rewrite(self, texts, rng):
        return list(texts)


class Constant(Copy):
    def rewrite(self, texts, rng):
        return ["the people want peace"] * len(texts)


class Disguise(Copy):
    """No word stays, but each always becomes the same other."""

    def rewrite(self, texts, rng):
        return [codecs.encode(text, "rot13") for text in texts]


class Backwards(Copy):
    """The same, with the words out of their places and one more of them."""

    def rewrite(self, texts, rng):
        return [codecs.encode(" ".join(["so", *text.split()[::-1]]), "rot13") for text in texts]


class RandomisedResponse(Copy):
    """Over the texts "item 0" to "item {count - 1}"."""

    def __init__(self, epsilon, count):
        self.epsilon, self.count = epsilon, count

    def rewrite(self, texts, rng):
        lies = rng.random(len(texts)) >= math.exp(self.epsilon) / (math.exp(self.epsilon) + self.count - 1)
        numbers = np.array([int(text.split()[1]) for text in texts]) + lies * rng.integers(
            1, self.count, len(texts)
        )
        return [f"item {number}" for number in numbers % self.count]


class Scattered(Copy):
    """Each number comes out far from itself, in a way that only the likelihood knows."""

    def rewrite(self, texts, rng):
        return [str(10**9 + 7919 * int(text) + rng.integers(1000)) for text in texts]

    def log_likelihood(self, texts, rewrites):
        noise = np.array(rewrites, dtype=int) - 10**9 - 7919 * np.array(texts, dtype=int)
        return np.where((noise >= 0) & (noise < 1000), -math.log(1000), -np.inf)


class SeedsItself(Copy):
    def rewrite(self, texts, rng):
        return list(map(str, np.random.default_rng(0).integers(10**9, size=len(texts))))


def own(name, budget=1000, **options):
    return {"mechanism": {"type": f"attacked:{name}", "options": options}, "budget": budget}


def built_in(name, budget, **settings):
    return {"mechanism": {"type": name, **settings}, "budget": budget}


def case_of(texts, variant, folder, replays=0, attributes=None, seed=0):
    """Every fifth row is for validation."""
    texts, mechanism, rng = list(texts), mechanism_for_job(variant, "cpu"), np.random.default_rng(seed)
    rows = pd.DataFrame({"id": [f"r{row}" for row in range(len(texts))], "original": texts})
    rows = rows.assign(
        rewrite=mechanism.rewrite(texts, rng), part=np.where(rows.index % 5, "train", "validation")
    )
    if attributes is not None:
        rows["attribute"] = list(attributes)
    files = {"replay": folder / "replay.parquet"} if replays else {}
    if replays:
        fresh = {f"text_{copy}": mechanism.rewrite(texts, rng) for copy in range(replays)}
        write_frame(rows[["id"]].assign(**fresh).iloc[::-1], files["replay"], {})
    return Case(rows, variant, files)


def stored(attack, case, path):
    outcomes = attack.run(case)
    write_frame(outcomes.rows, path, {"sample_rows": len(case.rows), "notes": outcomes.notes})
    return path


def measured(attack, case, folder, sample_rows=None):
    """By metric, with the value, the interval and the further columns."""
    path = stored(attack, case, folder / f"{attack.name}.parquet")
    bootstrap = Bootstrap(case.rows["id"])
    evidence = StoredOutcomes(
        read_frame(path), read_record(path), bootstrap, {}, {}, sample_rows or len(case.rows)
    )
    return {
        one.metric: dict(
            zip(("value", "low", "high"), (one.estimate.value, *one.estimate.interval()), strict=True)
        )
        | one.columns
        for one in attack.measure(evidence)
    }
