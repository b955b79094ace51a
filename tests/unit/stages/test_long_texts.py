"""The encoder and the transformer read the end of a long text too."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from dpsize_lib.classifiers import create_classifier
from dpsize_lib.config.classifiers import TransformerSettings
from dpsize_lib.disk.storage import read_embeddings, read_record
from dpsize_lib.stages.embed import write_embeddings
from dpsize_lib.upgrade.old_settings import _long_texts_of_embeddings

START = "We must work for the people. " * 19


@pytest.mark.parametrize("whole", [True, False])
def test_texts_that_differ_at_the_end_get_different_vectors(models, tmp_path, whole):
    rows = pd.DataFrame(
        {"id": list("abc"), "text": [START + "War now. " * 30, START + "Peace. " * 30, "Short"]}
    )
    settings = {"encoder": {"model": models.bert}, "long_texts": "split" if whole else "cut"}
    write_embeddings(rows, settings, "cpu", path := tmp_path / "e")
    one, other, _ = vectors = read_embeddings(path, rows["id"])
    assert np.allclose(one, other, atol=1e-5) != whole
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert read_record(path)["truncated"] == 2 * (not whole)
    job = SimpleNamespace(settings={"long_texts": "cut" if whole else "split"})
    assert _long_texts_of_embeddings(job, read_record(path)) == settings["long_texts"]


@pytest.mark.parametrize("long_texts", ["split", "cut"])
def test_a_transformer_learns_from_the_end_only_in_pieces(models, long_texts):
    texts = pd.DataFrame(
        {"text": [f"We must work for the people of the world now. {end}" for end in ("War.", "Peace.")] * 16}
    )
    options = {"max_length": 12, "long_texts": long_texts, "learning_rate": 0.003, "epochs": 20}
    classifier, classes = (
        create_classifier(TransformerSettings(model=models.bert, **options), "cpu"),
        np.arange(32) % 2,
    )
    classifier.fit(texts, classes, 0)
    found = (classifier.predict(texts) == classes).mean(), classifier.count_cut(texts)
    assert found == ((1, 0) if long_texts == "split" else (0.5, 32))
