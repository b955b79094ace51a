"""Recall and precision, on clusters whose shares are known."""

import numpy as np
import pytest

from dpsize_lib.metrics.corpus_fit import mark_on_subject, mark_recalled


def test_a_file_with_one_of_two_subjects_and_as_much_else_scores_half_in_both():
    rng = np.random.default_rng(0)

    def around(*axes):
        vectors = np.eye(50)[rng.choice(axes, 1000)] + rng.normal(scale=0.05, size=(1000, 50))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    real, corpus, texts = around(0, 1), around(0, 1), around(1, 2)
    assert mark_recalled(real, corpus, texts).mean() == pytest.approx(0.5, abs=0.05)
    assert mark_on_subject(real, corpus, texts).mean() == pytest.approx(0.475, abs=0.05)
    assert mark_on_subject(real, corpus, around(0, 1)).mean() == pytest.approx(0.95, abs=0.03)
