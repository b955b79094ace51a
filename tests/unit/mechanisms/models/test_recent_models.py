"""Models that reason, ask for the date, keep other states than keys and values, or end lines in a token."""

from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pytest
import tiny_models
import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.utils import chat_template_utils

from dpsize_lib import Rewriter
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.models.dp_prompt import DPPromptSettings
from dpsize_lib.mechanisms.models.generation.steered import SentenceWriter
from dpsize_lib.mechanisms.models.paraphrasing import load_writer
from dpsize_lib.mechanisms.synthesis.steer import SteerSettings

TEXTS = ["we must act", "the people of this great nation will work for peace in the world", "", "our year"]
GREEDY = {"noise": False, "max_new_tokens": 12, "long_texts": "cut", "prompt": "{text}"}

ANSWER = ["All", " is", " well", " here", ".", "</s>"]
THINKER = [
    ["<bot>", "<think>", "\n", "Okay", " so", " the", " user", "!", "</s>"],
    ["<chooser>", "<analysis>", "Okay"],
    ["[bot]", "[THINK]", "Okay"],
    ["</think>", *ANSWER],
    ["[/THINK]", "All"],
    ["\n\n", "All"],
    ["<final>", "All"],
]
"""The lines of a model that reasons, unless that is over or it is in the channel for answers."""
ASKED = "<user>{{ messages[0].content }}"
TEMPLATES = {
    "has a switch": (
        "<bot>{% if enable_thinking is false %}<final>{% endif %}",
        "<bot><final>",
    ),
    "always opens a block": ("<bot><think>{{ '\\n' }}", "<bot><think>\n\n</think>\n\n"),
    "opens a block on the same line": ("<bot><think>\n", "<bot><think></think>"),
    "leaves the block to the model": ("<bot>", "<bot><think>\n\n</think>\n\n"),
    "leaves square brackets to the model": ("[bot]", "[bot][THINK][/THINK]"),
    "leaves the channel to the model": (
        "<chooser>{% if messages[1] %}<final>{{ messages[1].content }}{% endif %}",
        "<chooser><final>",
    ),
    "has a space before the answer": (
        "<final>{% if messages[1] %} {{ messages[1].content }}{% endif %}",
        "<final>",
    ),
}
"""How each template goes on after the user's turn, and how the prompt must go on."""


def writer_of(model):
    return load_writer(DPPromptSettings(model=model), "cpu")


def prompt_of(writer, text):
    return writer.tokenizer.decode(writer.prompt_ids([text])[0])


@pytest.mark.parametrize("kind", TEMPLATES)
def test_every_user_of_a_chat_model_gets_the_answer_and_no_reasoning(tmp_path, kind):
    template, ending = TEMPLATES[kind]
    model = tiny_models.scripted_writer(tmp_path, THINKER, ASKED + template)
    writer = writer_of(model)
    texts = ["Hello", "I end with <think>"]
    assert [prompt_of(writer, text) for text in texts] == [f"<user>{text}{ending}" for text in texts]
    for mechanism in ("dp_prompt", "metered"):
        assert Rewriter(mechanism, 1, model=model, **GREEDY)(texts) == ["All is well here."] * 2

    steered = SentenceWriter(SteerSettings(model=model), "cpu", 8)
    no_bias = np.zeros((2, len(steered.spellings)), np.float32)
    assert (
        steered.write(texts, no_bias, no_bias[0] > 0, np.random.default_rng(0)) == ["All is well here."] * 2
    )


def test_the_prompt_is_the_same_on_every_day(tmp_path, monkeypatch):
    dated = "{% if strftime_now is defined %}{% set form = '%d %b %Y' %}{{ strftime_now(form) }}{% endif %}"
    model = tiny_models.scripted_writer(tmp_path, THINKER, dated + ASKED + "<final>")
    for day in (datetime(2031, 5, 6), datetime(2032, 7, 8)):
        monkeypatch.setattr(chat_template_utils, "datetime", SimpleNamespace(now=lambda day=day: day))
        writer = writer_of(model)
        chat = [{"role": "user", "content": "5%d"}]
        assert str(day.year) in writer.tokenizer.apply_chat_template(chat, tokenize=False)
        assert prompt_of(writer, "5%d") == "01 Jan 2025<user>5%d<final>"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ raise_exception(messages[0].content) }}", r"fails on plain text \(TemplateError\)"),
        ("{% for part in messages[0].content %}{{ part.text }}{% endfor %}<final>", "leaves out plain text"),
    ],
)
def test_a_template_that_cannot_take_a_text_is_named(tmp_path, template, message):
    model = tiny_models.scripted_writer(tmp_path, THINKER, template)
    with pytest.raises(DpsizeError, match=message):
        Rewriter("dp_prompt", 1, model=model, **GREEDY)(["Hello"])


@pytest.mark.parametrize("mechanism", ["dp_prompt", "metered"])
def test_a_continuation_ends_at_a_line_break_within_a_token(tmp_path, mechanism):
    lines = [["A", " Yes", ".\n", "Document", " two"], ["B", " No", "!\nNext", " three"], ["C", " So", "\n"]]
    model = tiny_models.scripted_writer(tmp_path, [*lines, ["\n", "Document"]])
    assert Rewriter(mechanism, 1, model=model, **GREEDY)(["A", "B", "C"]) == ["Yes.", "No!", "So"]

    # Without noise, the rewrite that the model writes is certain.
    certain = Rewriter(mechanism, 1, model=model, **GREEDY).mechanism
    assert certain.log_likelihood(["A", "C", "A"], ["Yes.", "So", "So"]).tolist() == [0, 0, -np.inf]


@pytest.fixture(scope="module", params=["qwen3.5", "lfm2", "falcon-h1", "mamba", "t5gemma"])
def recent(request, models, tmp_path_factory):
    """Return a model's folder, and the model as the library loads it."""
    folder = tiny_models.recent_model(request.param, models, tmp_path_factory.mktemp("recent"))
    loader = AutoModelForSeq2SeqLM if request.param == "t5gemma" else AutoModelForCausalLM
    return folder, loader.from_pretrained(folder)


def chat_ids(folder, text):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    return tokenizer.encode(f"<s> you : {text} </s> i :", add_special_tokens=False)


@torch.no_grad()
def uncached_logits(model, prompt, written):
    """Return the logits before each written token and after the last, from one pass over one row."""
    if model.config.is_encoder_decoder:
        inputs = {"input_ids": torch.tensor([prompt]), "decoder_input_ids": torch.tensor([[0, *written]])}
    else:
        inputs = {"input_ids": torch.tensor([[*prompt, *written]])}
    return model(**inputs, use_cache=False).logits[0, -len(written) - 1 :]


def test_each_row_has_its_own_logits_while_others_leave_the_batch(recent):
    folder, model = recent
    writer = writer_of(folder)
    seen = [[] for _ in TEXTS]

    def choose(logits, rows):
        for row, row_logits in zip(rows, logits, strict=True):
            seen[row].append(row_logits)
        return torch.tensor([10 * row + 10 + len(seen[row]) for row in rows])

    caps = [2, 11, 4, 7]
    prompts = writer.prompt_ids(TEXTS)
    outputs = writer.write(*writer.start(prompts, max(caps)), choose, caps)
    assert [len(output) for output in outputs] == caps
    forced = writer.forced_logits(prompts, outputs)
    for row, text in enumerate(TEXTS):
        expected = uncached_logits(model, chat_ids(folder, text), outputs[row][:-1])
        torch.testing.assert_close(torch.stack(seen[row]), expected, atol=1e-3, rtol=0)
        torch.testing.assert_close(forced[row], expected, atol=1e-3, rtol=0)


def test_without_noise_both_paraphrasers_write_what_generate_does(recent):
    folder, model = recent
    tokenizer = AutoTokenizer.from_pretrained(folder)
    expected = []
    for text in TEXTS:
        prompt = chat_ids(folder, text)
        [ids] = model.generate(torch.tensor([prompt]), max_new_tokens=12, do_sample=False)
        start = 0 if model.config.is_encoder_decoder else len(prompt)
        expected.append(tokenizer.decode(ids[start:], skip_special_tokens=True))
    assert len(set(expected)) > 1
    for mechanism in ("dp_prompt", "metered"):
        assert Rewriter(mechanism, 1, model=folder, **GREEDY)(TEXTS) == expected


def test_a_model_with_a_state_of_its_own_is_named(models, tmp_path):
    model = tiny_models.recent_model("rwkv", models, tmp_path)
    with pytest.raises(DpsizeError, match="keeps its state in a form of its own"):
        Rewriter("dp_prompt", 1, model=model, **GREEDY)(TEXTS)


def test_each_of_a_models_end_markers_ends_a_row(models, tmp_path):
    writer = writer_of(tiny_models.recent_model("t5gemma", models, tmp_path))
    decoder, logits = writer.start(writer.prompt_ids(TEXTS[:3]), 2)
    tokens = torch.tensor([2, 3, 4])
    assert writer.write(decoder, logits, lambda _, rows: tokens[rows], [2, 2, 2]) == [[2], [3], [4, 4]]
