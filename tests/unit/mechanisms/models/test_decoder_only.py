"""The paraphrasing mechanisms with a decoder-only model, with and without a chat template."""

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from dpsize_lib import Rewriter
from dpsize_lib.errors import DpsizeError

TEXTS = ["we must act", "the people of this great nation will work for peace in the world", "", "our year"]


def prompt_of(tokenizer, text):
    """Return the ids that the model should get for this text."""
    if not tokenizer.chat_template:
        return tokenizer(text, return_tensors="pt")["input_ids"]
    return tokenizer(f"<s> you : {text} </s> i :", add_special_tokens=False, return_tensors="pt")["input_ids"]


@pytest.mark.parametrize("model_name", ["gpt", "chat"])
@pytest.mark.parametrize("mechanism", ["dp_prompt", "metered"])
def test_without_noise_a_padded_batch_writes_what_generate_does_for_each_text(models, model_name, mechanism):
    path = getattr(models, model_name)
    tokenizer = AutoTokenizer.from_pretrained(path)
    model = AutoModelForCausalLM.from_pretrained(path)
    expected = []
    for text in TEXTS:
        ids = prompt_of(tokenizer, text)
        written = model.generate(ids, max_new_tokens=12, do_sample=False)[0, ids.shape[1] :]
        expected.append(tokenizer.decode(written, skip_special_tokens=True))
    assert len(set(expected)) > 1
    settings = {"noise": False, "max_new_tokens": 12, "long_texts": "cut", "prompt": "{text}"}
    assert Rewriter(mechanism, 1, model=path, **settings)(TEXTS) == expected


@pytest.mark.parametrize("model_name", ["gpt", "chat"])
def test_the_likelihood_is_the_models_own_when_the_floor_is_negligible(models, model_name):
    path = getattr(models, model_name)
    answers = ["peace", "we will work", "the world", ""]
    tokenizer = AutoTokenizer.from_pretrained(path)
    model = AutoModelForCausalLM.from_pretrained(path)
    expected = []
    for text, answer in zip(TEXTS, answers, strict=True):
        ids = [*tokenizer(answer, add_special_tokens=False)["input_ids"], 2]
        fed = torch.cat([prompt_of(tokenizer, text), torch.tensor([ids[:-1]]).long()], dim=1)
        logs = model(fed).logits[0, -len(ids) :].log_softmax(dim=1)
        expected.append(logs[range(len(ids)), ids].sum().item())
    settings = {"sampling": "floor", "temperatures": [1], "prompt": "{text}"}
    mechanism = Rewriter("dp_prompt", 30, model=path, **settings).mechanism
    assert mechanism.log_likelihood(TEXTS, answers) == pytest.approx(expected, abs=1e-2)


def test_rows_that_leave_the_batch_change_no_other(models):
    def rewrite(size):
        return Rewriter("dp_prompt", 2, seed=0, model=models.chat, batch_size=size, max_new_tokens=90)(TEXTS)

    lengths = [len(text.split()) for text in rewrite(1)]
    assert np.ptp(lengths) > 10
    assert rewrite(4) == rewrite(1)


def test_a_model_that_cannot_write_or_has_no_room_is_named(models):
    with pytest.raises(DpsizeError, match="is an encoder"):
        Rewriter("dp_prompt", 5, model=models.bert)(TEXTS)
    with pytest.raises(DpsizeError, match="at most 128 tokens"):
        Rewriter("metered", 5, model=models.gpt)(TEXTS)
