"""The attacks on a whole file, against brute force and closed forms."""

import itertools

import numpy as np
import pandas as pd
import pytest
import surveys

from dpsize_lib.attacks.attack import Case
from dpsize_lib.attacks.linkage import Linkage
from dpsize_lib.inspection.attribute import measure_attribute_leak
from dpsize_lib.inspection.linkage import measure_file_linkage, one_to_one
from dpsize_lib.inspection.repeats import count_repeats
from dpsize_lib.inspection.use import covered
from dpsize_lib.metrics.bootstrap import Bootstrap


def linked(originals, rewrites, groups=None, mechanism=None, block=3000):
    """Return the reading of linkage over all texts."""
    rows = pd.DataFrame({"original": originals, "rewrite": rewrites})
    rows["id"] = rows.index.astype(str)
    case = Case(rows)
    vars(case)["mechanism"] = mechanism
    groups = pd.Series(0 if groups is None else groups, rows.index)
    return next(measure_file_linkage(case, Linkage(block=block), groups, Bootstrap(rows["id"])))


def test_scaling_names_nearly_the_pairings_that_summing_over_all_permutations_does():
    rng = np.random.default_rng(0)
    right = np.zeros(3)
    orders = np.array(list(itertools.permutations(range(6))))
    for _ in range(200):
        logs = 1.5 * (rng.normal(size=(6, 6)) + 1.5 * np.eye(6))
        weights = np.exp(logs[range(6), orders].sum(axis=1))
        exact = np.array([np.bincount(column, weights) for column in orders.T])
        right += [(scores.argmax(axis=1) == range(6)).sum() for scores in (logs, one_to_one(logs), exact)]
    alone, scaled, best = right
    assert scaled > 1.05 * alone
    assert scaled > 0.98 * best


def test_matching_one_to_one_links_rewrites_that_tell_nothing_by_themselves():
    originals = surveys.corpus(0, 200)["body"]
    rewrites = originals.where(originals.index % 2 == 0, "nothing")
    assert linked(originals, rewrites, originals.index // 2).value == 100


def test_holding_all_rewrites_beats_the_best_attacker_of_one():
    class Favouring:
        """Like select: an answer is one of four that its text favours."""

        def log_likelihood(self, texts, rewrites):
            pairs = zip(texts, rewrites, strict=True)
            return np.array(
                [0.0 if int(answer) in favoured[int(text[1:])] else -8.0 for text, answer in pairs]
            )

    rng = np.random.default_rng(0)
    favoured = [set(rng.choice(400, 4, replace=False)) for _ in range(400)]
    answers = [rng.choice(list(choices)) for choices in favoured]
    best_of_one = np.mean([1 / sum(answer in choices for choices in favoured) for answer in answers])
    reading = linked(
        [f"t{row}" for row in range(400)], [f"{answer:04}" for answer in answers], None, Favouring()
    )
    assert reading.low > 100 * best_of_one


@pytest.mark.parametrize("column", ["shop", "week"])
def test_linkage_within_kept_groups_reaches_its_closed_form(column):
    rows = surveys.corpus(0, 600)
    mechanism = surveys.Lottery(30)
    rewrites = mechanism.rewrite(rows["text"], np.random.default_rng(0))
    cells = len(rows.assign(rewrite=rewrites)[[column, "rewrite"]].drop_duplicates())
    reading = linked(rows["text"], rewrites, pd.factorize(rows[column])[0], mechanism)
    assert 100 * cells / 600 - 1e-9 <= reading.value < 100 * cells / 600 + 2


def test_a_block_only_bounds_a_large_group_from_above():
    rows = surveys.corpus(0, 600)
    mechanism = surveys.Lottery(30)
    reading = linked(
        rows["text"], mechanism.rewrite(rows["text"], np.random.default_rng(0)), None, mechanism, 50
    )
    assert reading.value == 0
    assert reading.high > 100 * 8 / 50


@pytest.mark.parametrize("filler", ["", " ", "No comment"])
def test_empty_and_repeated_answers_do_not_dilute_linkage(filler):
    texts = [*surveys.corpus(0, 100)["text"], *[filler] * 200]
    assert linked(texts, texts).value == 100


def attribute_readings(rows, groups, predicted):
    """Return the readings of the attack on the attribute, where the first half of the rows trains it."""
    rows = rows.assign(
        id=rows.index.astype(str), part=np.where(rows.index < len(rows) / 2, "train", "validation")
    )
    predictions = rows[["id"]].assign(predicted=predicted)
    return list(measure_attribute_leak(rows, pd.Series(groups), [predictions], Bootstrap(rows["id"])))


def test_text_and_column_together_tell_what_neither_does_alone():
    word, group = np.random.default_rng(0).integers(2, size=(2, 600))
    rows = pd.DataFrame({"original": map(str, range(600)), "attribute": (word ^ group).astype(str)})
    rows["rewrite"] = np.array(["cats", "dogs"])[word]
    assert attribute_readings(rows, 0 * group, word.astype(str))[0].value < 58
    assert attribute_readings(rows, group, word.astype(str))[0].value == 100


def test_a_stored_attacker_gains_from_the_kept_column():
    by_text, group = np.random.default_rng(0).integers(2, size=(2, 600))
    rows = pd.DataFrame(
        {"original": map(str, range(600)), "rewrite": "same", "attribute": (2 * by_text + group).astype(str)}
    )
    leading = [[str(2 * half), str(2 * half + 1), str(2 - 2 * half)] for half in by_text]
    rows = rows.assign(id=rows.index.astype(str), part=np.where(rows.index < 300, "train", "validation"))
    predictions = rows[["id"]].assign(
        predicted=[values[0] for values in leading], leading=leading, leads=[[1, 1, 0]] * 600
    )
    [reading] = measure_attribute_leak(rows, pd.Series(group), [predictions], Bootstrap(rows["id"]))
    assert reading.value == 100


def test_empty_answers_do_not_dilute_the_attack_on_the_attribute():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"attribute": rng.choice(["a", "b"], 3000), "rewrite": "x"})
    rows["original"] = np.where(rng.random(3000) < 0.1, rows.index.astype(str), "")
    everyone, with_text = attribute_readings(
        rows, np.zeros(3000), rows["attribute"].where(rows["original"] != "", "a")
    )
    assert everyone.value < 60
    assert with_text.value == 100


@pytest.mark.parametrize("shown_by", ["column", "text", None])
def test_a_rare_attribute_value_is_not_hidden_by_a_good_guess(shown_by):
    is_rare = np.random.default_rng(0).random(3000) < 0.07
    rows = pd.DataFrame({"original": map(str, range(3000)), "attribute": np.where(is_rare, "yes", "no")})
    rows["rewrite"] = np.where(is_rare & (shown_by == "text"), "ill", "well")
    groups = is_rare.astype(int) if shown_by == "column" else np.zeros(3000, int)
    accuracy, balanced = attribute_readings(rows, groups, "no")
    assert accuracy.high <= accuracy.chance + 10
    assert (balanced.value, balanced.chance) == (100 if shown_by else 50, 50)


def repeats(originals, rewrites, pool=0):
    """Return the count of repeats where each original is by another person."""
    return count_repeats(pd.Series(originals), pd.Series(rewrites), pd.Series(range(len(originals))), pool)


@pytest.mark.parametrize(
    "leak",
    [
        str.upper,
        lambda text: text[:80],
        lambda text: f"{'and so on ' * 20}{text}",
        lambda text: " ".join(reversed(text.split()[1:])),
    ],
)
def test_a_repeat_counts_in_any_row_and_when_edited(leak):
    originals = surveys.corpus(0, 300)["text"].tolist()
    others = surveys.corpus(1, 300)["text"].tolist()
    assert repeats(originals, others) == 0
    assert repeats(originals, [*map(leak, originals[200:203]), *others[3:]]) == 3


def test_a_pool_may_quote_what_the_corpus_quotes_and_may_not_be_an_edited_copy_of_it():
    sources = surveys.corpus(0, 600)["body"].to_numpy()
    unquoted = surveys.corpus(1, 600)["body"].to_numpy()
    quotes = np.random.default_rng(0).choice(sources, 600)
    texts = np.where(
        np.arange(600) % 3 == 0, quotes + " said " + pd.Series(unquoted).str[:7], unquoted
    ).tolist()
    originals = texts[:300]
    pool = texts[300:]
    assert repeats(originals, pool) > 5
    assert repeats(originals, pool, len(pool)) == 0
    assert repeats(originals, [f"{text} indeed" for text in originals], len(pool)) > 200


def test_short_repeats_count_unless_many_people_wrote_them():
    private = [" ".join(text.split()[:3]) for text in surveys.corpus(0, 50)["body"]]
    originals = [*private, *["Thanks!"] * 100]
    assert repeats(originals, ["thanks"] * 150) == 0
    assert repeats(originals, originals[::-1]) == 50


def test_an_export_that_is_doubled_does_not_make_its_repeats_coincidence():
    texts = [" ".join(text.split()[:6]) for text in surveys.corpus(0, 50)["body"]]
    assert repeats(texts * 2, texts * 2) == 50


def test_independent_short_texts_of_the_same_kind_repeat_only_by_coincidence():
    words = np.random.default_rng(0).choice([f"w{number}" for number in range(40)], (2, 600, 2))
    originals, others = ([" ".join(pair) for pair in side] for side in words)
    assert len(set(originals) & set(others)) > 100
    assert repeats(originals, others) == 0
    assert repeats(originals, originals[::-1]) > 200


def test_coverage_has_its_closed_form_for_the_same_source_and_is_nil_for_another():
    vectors = np.random.default_rng(0).normal(size=(3, 1000, 8))
    vectors[:2, :, 0] += 3
    vectors[2, :, 1] += 9
    real, same, other = vectors / np.linalg.norm(vectors, axis=2, keepdims=True)
    assert covered(real, same).mean() == pytest.approx(1 - 2**-5, abs=0.02)
    assert covered(real, other).mean() < 0.05
