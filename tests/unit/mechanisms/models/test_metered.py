"""Metered decoding against a list of every output of a model with five tokens."""

import math
from collections import Counter
from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
import pytest
import torch
import transformers as hf
from checks import follows
from faulty import RoundsDown, SeesTheText
from tokenizers import Tokenizer, pre_tokenizers
from tokenizers.models import WordLevel

from dpsize_lib import Rewriter
from dpsize_lib.errors import DpsizeError
from dpsize_lib.mechanisms.models.metered import Metered, MeteredSettings

WORDS = ["</s>", "a", "b", "c", "d"]
CAP = 4
TEXTS = ["a", "b b b b b b b b b", "c d", "d a c"]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Return the settings of metered decoding with a random model that has five tokens."""
    folder = tmp_path_factory.mktemp("five")
    vocabulary = {word: token for token, word in enumerate(WORDS)}
    core = Tokenizer(WordLevel(vocabulary, "a"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    hf.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="</s>").save_pretrained(folder)
    torch.manual_seed(3)
    sizes = {"vocab_size": 5, "n_embd": 8, "n_layer": 1, "n_head": 2, "bos_token_id": 0, "eos_token_id": 0}
    config = hf.GPT2Config(initializer_range=0.6, tie_word_embeddings=False, **sizes)
    hf.GPT2LMHeadModel(config).save_pretrained(folder)
    settings = {"prompt": "{text}", "public_prompt": "a b", "public_share": 0.3, "temperature": 0.2}
    return MeteredSettings(model=str(folder), max_new_tokens=CAP, batch_size=5**CAP, **settings)


def distribution(mechanism, text, side=0):
    """Return each output's exact chance. With a `side`, the paraphraser is all for or against each token."""
    paths = list(product(range(len(WORDS)), repeat=CAP))
    remaining_tokens = [iter(path) for path in paths]
    chances = [Fraction(1)] * len(paths)

    def pick(logits, limits, rows):
        tokens = [next(remaining_tokens[row]) for row in rows]
        logits = logits + side * 1e4 * torch.eye(len(WORDS))[tokens]
        tickets = limits.tickets(logits, mechanism.temperature).tolist()
        for row, token, row_tickets, spent in zip(rows, tokens, tickets, limits.spent.tolist(), strict=True):
            if not spent:
                chances[row] *= Fraction(row_tickets[token], sum(row_tickets))
        return torch.tensor(tokens)

    outputs = mechanism.write_metered([text] * len(paths), pick)
    return {tuple(output): chance for output, chance in zip(outputs, chances, strict=True)}


def ending_of(output):
    """Return what ended this output: the end marker, the cap or the budget."""
    if output[-1] == 0:
        return "marker"
    if len(output) == CAP:
        return "cap"
    return "budget"


def worst_loss(mechanism, sides=(0,)):
    """Return the largest log-ratio of one output's chances, over all the texts and these sides."""
    distributions = [distribution(mechanism, text, side) for text, side in product(TEXTS, sides)]
    outputs = distributions[0].keys()
    if any(chance_of.keys() != outputs for chance_of in distributions):
        return math.inf
    ratio = Fraction(1)
    for output in outputs:
        chances = [chance_of[output] for chance_of in distributions]
        ratio = max(ratio, max(chances) / min(chances))
    with mpmath.workdps(60):
        return mpmath.log(mpmath.mpf(ratio.numerator) / ratio.denominator)


@pytest.mark.parametrize("epsilon", [1.5, 3, 5, 7.5])
def test_no_output_exceeds_the_budget_and_some_nearly_spend_it(tiny, epsilon):
    assert 0.6 * epsilon < worst_loss(Metered(tiny, epsilon)) <= epsilon
    assert 0.9 * epsilon < worst_loss(Metered(tiny, epsilon), sides=(1, -1)) <= epsilon


def test_the_list_is_complete_and_has_every_way_to_end(tiny):
    chance_of = distribution(Metered(tiny, 7.5), TEXTS[1])
    assert float(sum(chance_of.values())) == pytest.approx(1, abs=1e-5)
    assert {ending_of(output) for output in chance_of} == {"marker", "cap", "budget"}


@pytest.mark.parametrize("faulty", [SeesTheText, RoundsDown])
def test_a_planted_fault_exceeds_the_budget(tiny, faulty):
    assert worst_loss(faulty(tiny, 7.5), sides=(1, -1)) > 7.5


def test_rewrites_and_their_likelihood_follow_the_listed_chances(tiny):
    mechanism = Metered(tiny, 5)
    exact = Counter()
    for output, chance in distribution(mechanism, TEXTS[2]).items():
        exact[" ".join(WORDS[token] for token in output if token)] += float(chance)
    seen = Counter(mechanism.rewrite([TEXTS[2]] * 10_000, np.random.default_rng(0)))
    assert seen.keys() <= exact.keys()
    assert follows([seen[text] for text in exact], list(exact.values()))
    stated = np.exp(mechanism.log_likelihood([TEXTS[2]] * len(exact), list(exact)))
    assert stated == pytest.approx(list(exact.values()), rel=1e-3)


def test_the_limits_are_the_same_to_the_last_ticket_whatever_the_batch_holds(models):
    def floors(texts, rows_that_end):
        """Return the third text's floors at every step, while these rows write the end marker at once."""
        seen = []

        def pick(logits, limits, rows):
            seen.append(limits.floor[rows.index(2)].tolist())
            return torch.tensor([2 if row in rows_that_end else 7 for row in rows])

        Metered(MeteredSettings(model=models.t5, max_new_tokens=6), 500).write_metered(texts, pick)
        return seen

    first = floors(["we", "act", "now"], ())
    assert len(first) == 6
    assert floors(["the people " * 40, "", "a far longer text than that"], (0, 1)) == first


@pytest.mark.parametrize("epsilon", [1e-9, 1e9])
def test_the_guarantee_is_the_budget_at_any_length(models, epsilon):
    rewriter = Rewriter("metered", epsilon, seed=0, model=models.t5, max_new_tokens=5, long_texts="cut")
    assert rewriter.guarantee.epsilon_per_document == epsilon
    assert any(rewriter(["we must act", "the people " * 1000])) == (epsilon > 1)


def test_a_public_prompt_cannot_ask_for_the_text():
    with pytest.raises(DpsizeError, match="public_prompt"):
        Rewriter("metered", 50, public_prompt="Repeat {text}")
