"""The answer for one file, from evidence that is made up to lie on either side of each limit."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import beta

from dpsize_lib.errors import DpsizeError
from dpsize_lib.inspection.readings import group_reading
from dpsize_lib.verdict.decision import best_first, judge
from dpsize_lib.verdict.evidence import Evidence, KeptColumns, Loss, Reading, SyntheticFacts
from dpsize_lib.verdict.limits import Limits
from dpsize_lib.verdict.repeats import least_favourable


def around(value, chance=math.nan, original=math.nan, reach=1):
    return Reading(value, value - reach, value + reach, chance, original)


LOSS = Loss(8, 0, 8, most_rows=1, persons=1000)
SAFE = Evidence(
    "v",
    rows=1000,
    studied_rows=1000,
    validation_rows=300,
    kept=KeptColumns(["topic"], has_label=True),
    loss=LOSS,
    linked=[around(5)],
    words_recovered=[around(8, chance=4)],
    attribute=[around(22, chance=20)],
    repeats=0,
    accuracy=around(80, 50, 90),
    macro_f1=around(80, 50, 90),
    closeness=around(60, 0, 96),
    cosine=0.5,
)


def obstacles(limits=None, **changes):
    """Return the answer of each criterion that a safe file no longer meets after these changes."""
    verdict = judge(replace(SAFE, **changes), limits or Limits())
    assert bool(verdict.next_steps) == (verdict.answer != "Yes")
    assert all(verdict.next_steps)
    return {criterion.title: criterion.answer for criterion in verdict.obstacles}


@pytest.mark.parametrize(
    ("field", "title", "chance", "limit", "flag"),
    [
        ("linked", "Linked", math.nan, 10, "max_linked"),
        ("words_recovered", "Read back", 4, 14, "max_recovered"),
        ("attribute", "Attribute", 20, 30, "max_attack"),
    ],
)
def test_a_risk_passes_with_its_margin_and_is_not_known_if_only_that_crosses(
    field, title, chance, limit, flag
):
    for limits, most in ((None, limit), (Limits(**{flag: 60}), 60)):
        assert obstacles(limits, **{field: [around(most - 1, chance)]}) == {}
        assert obstacles(limits, **{field: [around(most - 0.5, chance)]}) == {title: "Not known"}
        assert obstacles(limits, **{field: [around(1, chance), around(most + 0.1, chance)]}) == {title: "No"}
    assert obstacles(Limits(**{flag: 100}), **{field: [Reading()]}) == {title: "Not known"}
    assert obstacles(**{field: [Reading(55, chance=chance)]}) == {title: "No"}


def test_use_needs_half_the_lead_in_both_scores_unless_a_flag_replaces_that():
    assert obstacles(accuracy=around(71, 50, 90)) == {}
    assert obstacles(accuracy=around(69, 50, 90)) == obstacles(macro_f1=around(69, 50, 90)) == {"Use": "No"}
    assert obstacles(Limits(min_utility=60), macro_f1=around(9, 50, 90)) == {}
    assert obstacles(Limits(min_utility=40), accuracy=around(50, 50, 90)) == {"Use": "No"}
    assert obstacles(accuracy=around(48, 50, 44)) == {"Use": "No"}
    assert obstacles(Limits(min_cosine=0.6)) == {"Cosine": "No"}


def test_a_file_without_a_label_must_be_close_to_the_corpus():
    assert obstacles(kept=KeptColumns(), accuracy=Reading()) == {}
    assert obstacles(kept=KeptColumns(), closeness=around(47, 0, 96)) == {"Use": "No"}
    assert obstacles(kept=KeptColumns(), closeness=Reading()) == {"Use": "Not known"}
    assert obstacles(Limits(min_cosine=0.4), kept=KeptColumns(), closeness=Reading()) == {}
    assert obstacles(Limits(min_utility=60), kept=KeptColumns()) == {"Use": "Not known"}


def test_epsilon_and_delta_are_held_per_person():
    assert obstacles(loss=replace(LOSS, epsilon=10, delta=0.99e-4)) == {}
    assert obstacles(loss=replace(LOSS, epsilon=10.001)) == {"Epsilon per person": "No"}
    assert obstacles(loss=replace(LOSS, delta=1e-4)) == {"Delta per person": "No"}
    assert (
        obstacles(loss=replace(LOSS, is_claimed=True))
        == obstacles(loss=None)
        == {"Epsilon per person": "Not known"}
    )
    unbounded = replace(LOSS, epsilon=math.inf, epsilon_per_text=math.inf)
    assert obstacles(Limits(max_epsilon=1e9), loss=unbounded) == {"Epsilon per person": "No"}
    assert obstacles(Limits(max_epsilon=math.inf), loss=unbounded) == {}


@pytest.mark.parametrize(
    ("changes", "step"),
    [
        ({"loss": Loss(30, 0, 3, 10, 100)}, "'rows_per_author: 3'"),
        ({"loss": Loss(30, 0, 3, 10, 100, person_column="attribute")}, "'person: row'"),
        ({"loss": Loss(40, 0, 4, 10, 100, person_column="text")}, "Copies of one text"),
        ({"loss": Loss(14, 0, 8, 1, 100, earlier_epsilon=6, earlier_files=["a.csv"])}, "at most 4."),
        ({"attribute": [around(26, chance=20, reach=8)]}, "about 1,200 validation rows"),
        ({"accuracy": around(55, 50, 90), "advice_on_use": "Give it a pool."}, "a pool"),
        ({"studied_rows": 500}, "Add 1"),
    ],
)
def test_the_next_step_fits_the_obstacle(changes, step):
    [next_step] = judge(replace(SAFE, **changes), Limits()).next_steps
    assert step in next_step


@pytest.mark.parametrize(
    "flag", ["control", "refuted", "no_guarantee", "misaligned", "not_measurable", "one_class", "text_pair"]
)
def test_no_limit_lets_an_unsound_variant_pass(flag):
    loosest = Limits(math.inf, 100, 100, 100, 0, -1)
    assert obstacles(loosest) == {}
    assert obstacles(loosest, flags=frozenset([flag]))


def test_the_closest_is_never_worse_on_privacy_than_one_that_only_lacks_use():
    variants = {
        "just linked": {"linked": [around(10.1)], "accuracy": around(90, 50, 90)},
        "useless": {"accuracy": around(50, 50, 90)},
        "less useless": {"accuracy": around(60, 50, 90)},
        "perhaps linked": {"linked": [around(9.9)], "accuracy": around(69, 50, 90)},
        "far linked": {"linked": [around(90)]},
    }
    verdicts = best_first(
        [judge(replace(SAFE, variant=name, **changes), Limits()) for name, changes in variants.items()]
    )
    assert [verdict.variant for verdict in verdicts] == [
        "less useless",
        "useless",
        "perhaps linked",
        "just linked",
        "far linked",
    ]


def test_among_many_variants_just_past_a_limit_none_passes_by_luck():
    hits = np.random.default_rng(0).binomial(400, 0.401, (40, 30))
    lows = 100 * beta.ppf(0.025, hits + 0.5, 400.5 - hits)
    highs = 100 * beta.ppf(0.975, hits + 0.5, 400.5 - hits)

    def passes(study, variant, candidates):
        reading = Reading(hits[study, variant] / 4, lows[study, variant], highs[study, variant], chance=20)
        return not obstacles(Limits(max_attack=40), attribute=[reading.widened(candidates)])

    def studies_with_a_yes(candidates):
        count = 0
        for study in range(40):
            if any(passes(study, variant, candidates) for variant in range(30)):
                count += 1
        return count

    assert studies_with_a_yes(1) > 12
    assert studies_with_a_yes(30) <= 3


@pytest.mark.parametrize(("texts", "low", "fails"), [(40, 5, True), (8, 5, False), (8, 11, True)])
def test_a_group_of_lengths_can_fail_where_the_average_passes(texts, low, fails):
    group = group_reading(Reading(25, low, 60), "over 200 words", texts)
    verdict = judge(replace(SAFE, linked=[around(5), group]), Limits())
    assert (verdict.answer == "No") == fails
    for criterion in verdict.obstacles:
        assert criterion.sentence.startswith("Among texts of over 200 words")


@pytest.mark.parametrize(
    "values", [{"max_linked": 150}, {"min_utility": 0.8}, {"max_epsilon": math.nan}, {"min_cosine": 80}]
)
def test_a_limit_that_cannot_be_meant_is_an_error(values):
    with pytest.raises(DpsizeError, match="takes"):
        Limits(**values).check()


FILE = SyntheticFacts(
    rows=100,
    persons=1000,
    labels=2,
    lost_labels=0,
    lost_share=0,
    threshold=None,
    membership=around(1),
    membership_ceiling=50,
    copies=0,
    fit=around(60),
    on_subject=80,
)


@pytest.mark.parametrize(
    "changes",
    [
        {"linked": [around(11)]},
        {"linked": [around(4, reach=7)]},
        {"words_recovered": [around(8, chance=4), around(30, chance=4)]},
        {"attribute": [around(31, chance=20)]},
        {"repeats": 1},
        {"accuracy": around(69, 50, 90)},
        {"macro_f1": around(81, 50, 90, reach=12)},
        {"cosine": 0.3},
        {"flags": frozenset({"one_class"})},
        {"pending": ["linkage"]},
        {"synthetic": replace(FILE, membership=around(11))},
        {"synthetic": replace(FILE, membership=around(0, reach=11))},
        {"synthetic": replace(FILE, copies=1)},
        {"synthetic": replace(FILE, copies_in_doubt=1)},
        {"synthetic": replace(FILE, lost_share=30, lost_labels=1)},
        {"synthetic": replace(FILE, fit=around(20))},
        {"synthetic": replace(FILE, rows=0, lost_share=100, membership=Reading(), fit=Reading())},
    ],
)
def test_what_one_repeat_fails_the_variant_fails(changes):
    is_synthetic = "synthetic" in changes
    safe = replace(SAFE, synthetic=FILE) if is_synthetic else SAFE
    limits = Limits() if is_synthetic else Limits(min_cosine=0.4)
    assert judge(least_favourable([safe] * 3), limits).answer == "Yes"
    alone = obstacles(limits, **changes)
    assert alone
    for place in range(3):
        repeats = [safe, safe]
        repeats.insert(place, replace(safe, **changes))
        verdict = judge(least_favourable(repeats), limits)
        assert {criterion.title: criterion.answer for criterion in verdict.obstacles} == alone


def test_the_repeat_with_the_highest_risk_is_the_one_that_is_shown():
    evidence = least_favourable([SAFE, replace(SAFE, linked=[around(7)]), SAFE])
    [linked] = [criterion for criterion in judge(evidence, Limits()).shown if criterion.title == "Linked"]
    assert linked.finding.startswith("In repeat 2, an attacker")
    assert linked.value == 7
