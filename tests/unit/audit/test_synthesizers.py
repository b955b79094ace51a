"""The audit passes a sound synthesizer, and catches each fault that is planted in one."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from synthesis import WordVectors, topic_rows

from dpsize_lib import Guarantee
from dpsize_lib.audit import audit_synthesizer
from dpsize_lib.audit.guessing import guessing_check
from dpsize_lib.config.audit import AuditSettings
from dpsize_lib.mechanisms.summary import Summary
from dpsize_lib.mechanisms.synthesis.match import Match, MatchSettings
from dpsize_lib.mechanisms.synthesis.sums import Statistic
from dpsize_lib.mechanisms.synthesis.word_guide import Vocabulary
from dpsize_lib.report.tables.audit import audit_verdict_by_variant

VECTORS = WordVectors()


class ClipsEachLabel(Match):
    def measure(self, rows, rng):
        return super().measure(rows.assign(person=rows.groupby(["person", "label"]).ngroup()), rng)


class ClipsEachRow(Match):
    def measure(self, rows, rng):
        return super().measure(rows.assign(person=range(len(rows))), rng)


class TakesLabelsFromTheCorpus(Match):
    def _released_counts(self, rows, rng):
        return dict.fromkeys(sorted(set(rows["label"])), 1.0) | super()._released_counts(rows, rng)


class TakesWordsFromTheCorpus(Match):
    def measure(self, rows, rng):
        self.words = sorted(set(" ".join(rows["text"]).split()))
        return super().measure(rows, rng)

    def statistics(self, label_count):
        embeddings = super().statistics(label_count)[0]._replace(share=0.5)
        return [embeddings, Statistic("words", 0.5, Vocabulary(self.words).weights)]


class HalfTheNoise(Match):
    def sigma_of_sums(self, share):
        return super().sigma_of_sums(share) / 2


class WriterSeesARow(Match):
    def measure(self, rows, rng):
        self.seen = rows["text"].iloc[0]
        return super().measure(rows, rng)

    def write(self, summary, rows, rng):
        written = super().write(summary, rows, rng)
        written.loc[0, "text"] = self.seen
        return written


def violated_checks(kind, tmp_path):
    topic_rows(100).to_csv(tmp_path / "pool.csv")
    synthesizer = kind(MatchSettings(pool={"path": tmp_path / "pool.csv"}), 2, VECTORS)
    checks = audit_synthesizer(synthesizer, AuditSettings(trials=500), VECTORS)
    return checks, set(checks.loc[checks["verdict"] == "violated", "check"])


def test_match_is_not_refuted_and_its_noise_is_measured_closely(tmp_path):
    checks, violated = violated_checks(Match, tmp_path)
    assert not violated
    assert 1.5 < checks.set_index("check").loc["noise", "lower_bound"] < 2


@pytest.mark.parametrize(
    ("fault", "checks"),
    [
        (ClipsEachLabel, {"noise"}),
        (ClipsEachRow, {"noise", "planted people"}),
        (HalfTheNoise, {"noise"}),
        (TakesLabelsFromTheCorpus, {"secrets"}),
        (TakesWordsFromTheCorpus, {"form"}),
        (WriterSeesARow, {"secrets"}),
    ],
)
def test_a_planted_fault_is_caught(fault, checks, tmp_path):
    assert checks <= violated_checks(fault, tmp_path)[1]


class Counter:
    """Counts the people of two public labels, with Laplace noise of this scale."""

    def __init__(self, scale, delta=0.0, labels=("economy", "security")):
        self.scale = scale
        self.delta = delta
        self.labels = labels

    def guarantee(self):
        return Guarantee("approximate", "person", 2.0, self.delta)

    def measure(self, rows, rng):
        counts = rows.drop_duplicates("person")["label"].value_counts().reindex(self.labels, fill_value=0)
        return Summary(dict(counts + rng.laplace(scale=self.scale, size=2)))

    def write(self, summary, rows, rng):
        return pd.DataFrame({"text": ["Hello."] * rows, "label": self.labels[0]})


class Deaf(Counter):
    def measure(self, rows, rng):
        return super().measure(rows.head(0), rng)


@pytest.mark.parametrize(
    ("synthesizer", "verdict"),
    [
        (Counter(0.5), "not refuted"),
        (Counter(0.05), "violated"),
        (Counter(0.05, 1e-5), "violated"),
        (Deaf(0.5), "inconclusive"),
    ],
)
def test_the_game_alone_judges_a_class_with_labels_of_its_own(synthesizer, verdict):
    checks = audit_synthesizer(synthesizer, AuditSettings(trials=300), VECTORS)
    assert audit_verdict_by_variant(checks.assign(variant="v")) == {"v": verdict}


def test_guesses_bound_randomised_response_from_below_and_closely():
    rng = np.random.default_rng(0)
    bounds = []
    for _ in range(40):
        is_included = rng.random(2000) < 0.5
        answers = is_included ^ (rng.random(2000) > expit(1))
        bounds.append(
            guessing_check("", answers, is_included, Guarantee("pure", "person", 1), 0.01).lower_bound
        )
    assert sum(bound > 1 for bound in bounds) <= 2
    assert np.median(bounds) > 0.8
