"""Models whose limit or padding their tokenizer does not state."""

import numpy as np
import pandas as pd
import pytest
from transformers import AutoTokenizer, GPT2Config, GPT2Model, RobertaConfig, RobertaModel

from dpsize_lib.classifiers.transformer import TransformerClassifier
from dpsize_lib.config.classifiers import TransformerSettings
from dpsize_lib.config.study import EncoderSettings
from dpsize_lib.neural.encoder import Encoder

TEXTS = pd.DataFrame({"text": ["peace " * 100, "", "the war", "we must act now"]})


@pytest.fixture(params=["roberta", "gpt2"])
def folder(request, tmp_path):
    """Return the folder of a small model that takes 32 tokens."""
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2", model_max_length=int(1e30))
    small = {"vocab_size": len(tokenizer), "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    if request.param == "roberta":
        model = RobertaModel(RobertaConfig(**small, intermediate_size=8, max_position_embeddings=34))
    else:
        model = GPT2Model(GPT2Config(**small, max_position_embeddings=32))
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    return str(tmp_path)


def test_it_trains_on_cut_texts_and_padding_changes_no_score(folder, tmp_path):
    classifier = TransformerClassifier(TransformerSettings(model=folder, epochs=1, long_texts="cut"), "cpu")
    classifier.fit(TEXTS, np.array([0, 1, 0, 1]), 0)
    assert classifier.count_cut(TEXTS) == 1
    assert max(len(row["input_ids"]) for row in classifier._tokenize(TEXTS)) == 32
    together = classifier.scores(TEXTS)
    classifier.save(tmp_path / "saved")
    classifier.load(tmp_path / "saved")
    alone = np.vstack([classifier.scores(TEXTS.iloc[[row]]) for row in range(len(TEXTS))])
    np.testing.assert_allclose(together, alone, atol=1e-5)


def test_it_embeds_cut_texts(folder):
    encoder = Encoder(EncoderSettings(model=folder), "cpu")
    np.testing.assert_allclose(np.linalg.norm(encoder(["peace " * 100, "the war"]), axis=1), 1, rtol=1e-5)
    assert encoder.was_cut.tolist() == [True, False]
