"""Training BART to write through the clip and the noise."""

import numpy as np
import pytest
import torch

from dpsize_lib.corpora.public_text import fingerprints, read_public_text, require_separate
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms import create_mechanism
from dpsize_lib.mechanisms.models.adaptation.training import Adaptation
from dpsize_lib.mechanisms.models.dp_bart import AdaptationSettings, DPBartSettings
from dpsize_lib.store.checkpoints import Checkpoints

WORDS = ["we", "must", "act", "people", "peace", "world"]
TEXTS = [f"{first} {second}" for first in WORDS for second in WORDS]


def adaptation(models, steps):
    recipe = AdaptationSettings(steps=steps, learning_rate=0.01, budgets=[2000], batch_size=32)
    return Adaptation(DPBartSettings(model=models.bart, max_length=4), recipe, "cpu")


def test_adapting_turns_noise_into_the_text(models, tmp_path):
    def share_copied(model):
        mechanism = create_mechanism(DPBartSettings(model=model, max_length=4), 2000)
        return np.mean(np.array(mechanism.rewrite(TEXTS, np.random.default_rng(0))) == TEXTS)

    training = adaptation(models, 400)
    losses = training.train(TEXTS, Checkpoints(tmp_path))
    training.write(tmp_path / "model", TEXTS, losses, {})
    assert share_copied(models.bart) < 0.1
    assert share_copied(str(tmp_path / "model")) > 0.7


def test_a_resumed_adaptation_ends_with_the_same_weights(models, tmp_path, monkeypatch):
    unbroken = adaptation(models, 8)
    losses = unbroken.train(TEXTS, Checkpoints(tmp_path))
    monkeypatch.setenv("DPSIZE_CHECKPOINT_SECONDS", "0")

    broken = adaptation(models, 8)

    def fail_after_five_steps(texts, number):
        if number >= 5:
            raise ZeroDivisionError
        return Adaptation.step(broken, texts, number)

    broken.step = fail_after_five_steps
    with pytest.raises(ZeroDivisionError):
        broken.train(TEXTS, Checkpoints(tmp_path))
    assert len(list(tmp_path.iterdir())) == 1

    resumed = adaptation(models, 8)
    steps_taken = []

    def record_step(texts, number):
        steps_taken.append(number)
        return Adaptation.step(resumed, texts, number)

    resumed.step = record_step
    assert resumed.train(TEXTS, Checkpoints(tmp_path)) == losses
    assert steps_taken == [5, 6, 7]
    assert all(map(torch.equal, unbroken.model.parameters(), resumed.model.parameters()))


def test_the_bundled_public_text_shares_nothing_with_the_bundled_corpus(sotu):
    public = read_public_text(AdaptationSettings())
    assert not set(public) & set(sotu["text"])
    require_separate(fingerprints(public), sotu["text"].tolist(), "sotu")
    copies = [text.upper() for text in public[:20]]
    with pytest.raises(DpsizeError, match="20 texts of mine"):
        require_separate(fingerprints(public), [*sotu["text"], *copies], "mine")
