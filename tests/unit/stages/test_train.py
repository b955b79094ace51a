"""Fitting, saving and applying the built-in classifiers."""

import dataclasses
import shutil

import numpy as np
import pandas as pd
import pytest
import sentencepiece
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from transformers import TrainingArguments

from dpsize_lib.classifiers import create_classifier, ngrams
from dpsize_lib.classifiers.fine_tuning import _SimilarLengths
from dpsize_lib.classifiers.fit import Fit
from dpsize_lib.classifiers.ngrams import NGRAMS
from dpsize_lib.config.classifiers import LinearSettings, TransformerSettings
from dpsize_lib.errors import DpsizeError
from dpsize_lib.neural.models import load_tokenizer


def sample(classes, telling="text", rows=240):
    """Return a sample in which each row's class is one of the words in the `telling` column."""
    rng = np.random.default_rng(0)
    labels = rng.choice(["war", "peace", "tax"][:classes], rows)
    filler = [" ".join(rng.choice(["the", "of", "and", "we"], rng.integers(1, 6))) for _ in labels]
    frame = pd.DataFrame({"id": map(str, range(rows)), "label": labels, "text": filler})
    frame[telling] = frame["text"] + " " + labels
    return frame.assign(part=np.where(np.arange(rows) % 6, "train", "validation"))


@pytest.fixture(params=["linear", "bert", "deberta"])
def settings(request, models):
    if request.param == "linear":
        return LinearSettings()
    return TransformerSettings(model=getattr(models, request.param), learning_rate=5e-3, epochs=8)


@pytest.mark.parametrize(("classes", "telling"), [(2, "text"), (3, "text_pair")])
def test_a_plain_signal_is_learned_and_survives_saving(tmp_path, settings, classes, telling):
    data = sample(classes, telling)
    fit = Fit.train(data, "label", settings, 0, "cpu")
    predictions = fit.predictions(data)
    assert predictions["id"].tolist() == data["id"][::6].tolist()
    assert predictions["predicted"].tolist() == data["label"][::6].tolist()
    fit.save(tmp_path, {})
    assert Fit.load(tmp_path, settings, "cpu").predictions(data).equals(predictions)


def test_validation_rows_are_not_trained_on(settings):
    data = sample(2, rows=60)
    data.loc[data["part"] == "validation", ["text", "label"]] = ["tax", "unseen"]
    predictions = Fit.train(data, "label", settings, 0, "cpu").predictions(data)
    assert set(predictions["truth"]) == {"unseen"}
    assert "unseen" not in set(predictions["predicted"])


def test_empty_texts_give_the_majority_class(tmp_path):
    data = sample(3).assign(text="", label=["a", "b", "b"] * 80)
    Fit.train(data, "label", LinearSettings(), 0, "cpu").save(tmp_path, {})
    assert set(Fit.load(tmp_path, LinearSettings(), "cpu").predictions(data)["predicted"]) == {"b"}


def test_seeds_decide_the_weights_which_are_float32(models):
    def head(seed):
        fit = Fit.train(sample(2, rows=24), "label", TransformerSettings(model=models.bert), seed, "cpu")
        assert {weights.dtype for weights in fit.classifier.model.parameters()} == {torch.float32}
        return fit.classifier.model.classifier.weight

    assert torch.equal(head(0), head(0))
    assert not torch.equal(head(0), head(1))


def test_a_nan_loss_fails(models):
    with pytest.raises(DpsizeError, match="loss became NaN"):
        Fit.train(sample(2), "label", TransformerSettings(model=models.bert, learning_rate=1e30), 0, "cpu")


def test_training_defaults_are_those_of_the_paper_and_of_trainer():
    ours = TransformerSettings()
    theirs = {field.name: field.default for field in dataclasses.fields(TrainingArguments)}
    assert (ours.epochs, ours.batch_size, ours.learning_rate) == (3, 8, 5e-5)
    left_to_trainer = {
        "lr_scheduler_type": "linear",
        "warmup_steps": 0,
        "max_grad_norm": 1,
        "weight_decay": 0,
    }
    assert left_to_trainer.items() <= theirs.items()


def test_debertas_tokenizer_agrees_with_sentencepiece(models):
    pieces = sentencepiece.SentencePieceProcessor(f"{models.deberta}/spm.model")
    first, second = "The Congress must act.", "We will."
    ids = load_tokenizer(models.deberta, None)(first, second)["input_ids"]
    assert ids == [1, *pieces.encode(first), 2, *pieces.encode(second), 2]


def test_a_model_without_its_tokenizer_is_refused(tmp_path, models):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(f"{models.deberta}/{name}", tmp_path)
    with pytest.raises(DpsizeError, match=tmp_path.name):
        Fit.train(sample(2), "label", TransformerSettings(model=str(tmp_path)), 0, "cpu")


def test_the_fast_recipe_takes_each_row_once_in_batches_of_similar_length():
    lengths = np.random.default_rng(0).integers(5, 100, 1003)
    sampler = _SimilarLengths(lengths.tolist(), 8, seed=0)
    first = list(sampler)
    sampler.set_epoch(1)
    assert sorted(first) == sorted(sampler) == list(range(1003))
    assert first != list(sampler)
    assert lengths[first[:1000]].reshape(-1, 8).max(axis=1).mean() < 1.1 * lengths.mean()


@pytest.mark.parametrize("analyzer", NGRAMS)
def test_ngrams_equal_scikit_learns(sotu, analyzer, monkeypatch):
    monkeypatch.setattr(ngrams, "_ROWS_AT_ONCE", 70)
    texts = [*sotu["text"][:200], "", "İ ß\u00a0x\n"]
    unseen = [*sotu["text"][200:250], ""]
    ours = ngrams.Ngrams(analyzer)
    theirs = TfidfVectorizer(
        analyzer=analyzer, sublinear_tf=True, dtype=np.float32, max_features=900, **NGRAMS[analyzer]
    )
    assert abs(ngrams.joined([ours.fit_transform(texts, 900)]) - theirs.fit_transform(texts)).max() < 1e-6
    assert abs(ngrams.joined([ours.transform(unseen)]) - theirs.transform(unseen)).max() < 1e-6
    assert ngrams.joined([ours.transform(["", " "])]).nnz == 0


def test_the_quick_solver_comes_close_to_the_exact_one(sotu):
    rows = sotu.sample(2500, random_state=0)
    classes = pd.factorize(rows["president"])[0]
    scores = []
    for solver in ("exact", "quick"):
        classifier = create_classifier(LinearSettings(solver=solver, max_features=5000))
        classifier.fit(rows[["text"]][:1000], classes[:1000], 0)
        scores.append(np.mean(classifier.predict(rows[["text"]][1000:]) == classes[1000:]))
    assert scores[1] == pytest.approx(scores[0], abs=0.02)
    assert scores[0] > 0.2
