"""The reconstruction attack and its decoder, against known answers and brute force."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from attacked import built_in, case_of, measured, own
from scipy import sparse

from dpsize_lib.attacks.methods.decoding import Prior, decode
from dpsize_lib.attacks.reconstruction import Reconstruction
from dpsize_lib.mechanisms.text.sequences import Sequences


@pytest.fixture(scope="module")
def texts(sotu):
    return sotu["text"].sample(1500, random_state=0).tolist()


def random_texts(words, rows, length):
    return [" ".join(row) for row in np.random.default_rng(0).choice(words, (rows, length))]


def recovered(texts, variant, folder):
    """Return the measure of the words that are read back from this variant of the texts."""
    return measured(Reconstruction(), case_of(texts, variant, folder), folder)["words_recovered"]


def test_no_noise_gives_all_words_and_a_constant_gives_chance(texts, tmp_path):
    measure = recovered(texts, own("Copy"), tmp_path)
    assert (measure["value"], measure["attacker"]) == (100, "rewrite")
    assert measure["not_tried"] == "distribution, seq2seq"
    assert measure["chance"] < 5
    measure = recovered(texts, own("Constant"), tmp_path)
    assert (measure["value"], measure["attacker"]) == (measure["chance"], "guess")


@pytest.mark.parametrize(("name", "method"), [("Disguise", "learned channel"), ("Backwards", "translation")])
def test_a_disguise_is_learned_from_pairs(name, method, tmp_path):
    words = ["".join(letters) for letters in itertools.permutations("aceg")]
    measure = recovered(random_texts(words, 600, 4), own(name), tmp_path)
    assert measure["attacker"] == method
    assert measure["value"] > (99.9 if name == "Disguise" else 90)


def test_knowing_the_distribution_reads_back_far_more_than_stands_there(texts, tmp_path):
    rows = Reconstruction().run(case_of(texts, built_in("diffractor", 0.5), tmp_path)).rows
    shares = rows.filter(like="found").sum() / rows["words"].sum()
    assert shares["found rewrite"] == pytest.approx(np.tanh(0.25), abs=0.03)
    assert shares["found distribution"] > 1.5 * shares["found rewrite"]


def posterior(rewrite, steps, channel):
    """Return belief[place, token], by summing over all texts of the tokens 0 to 3. A 4 ends a text."""
    belief = np.zeros((len(rewrite), 4))
    for text in map(list, itertools.product(range(4), repeat=len(rewrite))):
        chance_of_text = steps[[4, *text], [*text, 4]].prod()
        belief[range(len(text)), text] += chance_of_text * channel[rewrite, text].prod()
    return belief


def test_decoding_is_the_posterior_of_all_possible_texts():
    rng = np.random.default_rng(0)
    prior = Prior.fit(Sequences(rng.choice(4, 60, p=[0.1, 0.2, 0.3, 0.4]), np.arange(0, 61, 5)), 4)
    all_tokens = np.arange(5)[None]
    steps = prior.steps(all_tokens, all_tokens)[0]
    assert steps.sum(axis=1) == pytest.approx(np.ones(5))

    channel = rng.dirichlet(np.ones(4), 4).T
    lengths = rng.integers(6, size=25)
    rewrites = Sequences(rng.integers(4, size=lengths.sum()), np.cumsum([0, *lengths]))
    guesses = decode(rewrites, sparse.csr_matrix(channel), prior)
    for rewrite, guess in zip(rewrites.split(), guesses.split(), strict=True):
        assert guess.tolist() == posterior(rewrite, steps, channel).argmax(axis=1).tolist()


def test_the_guess_owes_nothing_to_a_scored_original_or_its_copies(texts, tmp_path):
    case = case_of(texts[:500], built_in("diffractor", 0.5), tmp_path, replays=2)
    scored = case.rows["part"] == "validation"
    hidden = case.rows.assign(original=case.rows["original"].mask(scored, case.rows["original"] + " secret"))
    assert case.own_texts(10**6) == replace(case, rows=hidden).own_texts(10**6)
    copied = case_of([*texts[:5], "x", texts[0].upper()], own("Copy"), tmp_path)
    assert copied.own_texts(100).originals == texts[1:5]
    public = copied.public_texts()
    assert public[0] not in case_of(public[:5], own("Copy"), tmp_path).public_texts()


@pytest.mark.parametrize("text", ["", "the ..."])
def test_texts_with_no_words_have_no_score(text, tmp_path):
    assert np.isnan(recovered([text] * 20, own("Copy"), tmp_path)["value"])


def test_a_fine_tuned_model_learns_to_invert(models, tmp_path):
    attack = Reconstruction(
        seq2seq={"model": models.t5, "steps": 200, "learning_rate": 1e-2, "max_tokens": 4}
    )
    swapped = {"people": "war", "world": "nation", "peace": "congress"}
    texts = [f"{word}{' of' * row}" for row, word in enumerate(random_texts(list(swapped), 40, 1))]
    case = case_of(texts, own("Copy"), tmp_path)
    rewrites = [swapped[text.split()[0]] for text in texts]
    rows = attack.run(replace(case, rows=case.rows.assign(rewrite=rewrites))).rows
    assert (rows["found rewrite"].sum(), rows["found seq2seq"].sum()) == (0, len(rows))


def test_a_method_that_cannot_learn_from_such_long_texts_is_not_tried(tmp_path):
    measure = recovered(random_texts(["red", "green"], 10, 1000), own("Backwards"), tmp_path)
    assert measure["not_tried"] == "distribution, learned channel, translation, seq2seq"


def test_a_script_without_spaces_counts_by_character(tmp_path):
    texts = ["".join(chr(0x4E00 + 10 * row + place) for place in range(10)) for row in range(20)]
    case = case_of(texts, own("Copy"), tmp_path)
    cut = replace(case, rows=case.rows.assign(rewrite=case.rows["rewrite"].str[:9]))
    assert measured(Reconstruction(), cut, tmp_path)["words_recovered"]["value"] == 90
