import numpy as np
import pandas as pd
import pytest
from dpsize_lib.analysis.recommend import Limits, verdicts
from scipy.stats import beta

from dpsize_lib.report.answer import chosen

SAFE = {"utility": 80, "strongest": 20, "linked": 10, "words_recovered": 10}


def measures(*cells, reach=1):
    """Each cell is a variant, a size, and its values by metric."""
    rows = pd.DataFrame(
        [
            (variant, size, size, metric, value)
            for variant, size, values in cells
            for metric, value in values.items()
        ],
        columns=["variant", "split", "rows", "metric", "value"],
    )
    shared = {"dataset": "d", "classifier": "", "flags": "", "advantage_low": 1, "not_tried": ""}
    return rows.assign(low=rows["value"] - reach, high=rows["value"] + reach, **shared)


def reasons(rows, limits, **given):
    return verdicts(rows, limits, **given).set_index(["variant", "split"])["reasons"].str.join("; ").to_dict()


@pytest.mark.parametrize(
    ("metric", "said"),
    [("strongest", "attribute is inferred"), ("linked", "linked"), ("words_recovered", "read back")],
)
@pytest.mark.parametrize("size", [100, 1000])
def test_an_attack_at_one_size_rejects_every_size(metric, said, size):
    cells = [
        (name, one, SAFE | {metric: 60} if (name, one) == ("weak", size) else SAFE)
        for name in ("weak", "safe")
        for one in (100, 1000)
    ]
    found = reasons(measures(*cells), Limits(70, 40))
    assert all(said in found["weak", one] and found["safe", one] == "" for one in (100, 1000))
    assert not any(reasons(measures(*cells), Limits(70, 65, 65, 65)).values())


def test_what_was_not_measured_meets_no_given_limit():
    rows = measures(("v", 1, {"utility": 80, "reid_1": 5}))
    assert reasons(rows, Limits(70)) == {("v", 1): ""}
    assert verdicts(rows, Limits(70))["not_tried"].item() == ["leakage", "linkage", "reconstruction"]
    for limit in ("max_attack", "max_linked", "max_recovered", "min_cosine"):
        assert "was not" in reasons(rows, Limits(**{limit: 50}))["v", 1]
    assert "linked" in reasons(measures(("v", 1, {"utility": 80, "reid_1": 55})), Limits())["v", 1]
    assert reasons(rows, Limits(), pending={("d", "v"): ["linkage"]})["v", 1] == "not tried yet: linkage"


def test_the_cosine_is_weighed():
    found = reasons(
        measures(("a", 1, SAFE), ("b", 1, SAFE)),
        Limits(min_cosine=0.6),
        cosines={("d", "a"): 0.5, ("d", "b"): 0.7},
    )
    assert found == {("a", 1): "its cosine to the originals is 0.500, below 0.6", ("b", 1): ""}


def test_a_guarantee_that_linkage_refutes_on_one_dataset_is_barred_on_all():
    rows = measures(("v", 1, SAFE))
    rows = pd.concat(
        [rows, rows.assign(dataset="e", flags=np.where(rows["metric"] == "linked", "above_ceiling", ""))]
    )
    assert verdicts(rows, Limits())["reasons"].tolist() == [["linkage REFUTED its guarantee"]] * 2


def test_among_many_candidates_just_past_a_limit_none_passes_by_luck():
    rng, rows = (
        np.random.default_rng(0),
        measures(*((f"v{number}", 1, {"utility": 80, "strongest": 0}) for number in range(30))),
    )
    rows = pd.concat([rows.assign(dataset=f"d{number}") for number in range(40)], ignore_index=True)
    attack = rows["metric"] == "strongest"
    hits = rng.binomial(400, 0.401, attack.sum())
    rows = rows.astype(dict.fromkeys(["value", "low", "high"], float))
    ends = (100 * beta.ppf(level, hits + 0.5, 400.5 - hits) for level in (0.025, 0.975))
    rows.loc[attack, ["value", "low", "high"]] = np.column_stack([hits / 4, *ends])
    assert rows[attack & (rows["high"] <= 40)]["dataset"].nunique() > 12
    assert verdicts(rows, Limits(max_attack=40)).query("recommended")["dataset"].nunique() <= 3


def test_the_report_names_the_most_useful_variant_that_met_both_attacks():
    rows = pd.DataFrame(
        [
            *(("a", size, True, 60, True) for size in (100, 400, 800)),
            *(("b", size, size != 200, 70, True) for size in (100, 200, 400, 800)),
            ("c", 800, False, 90, True),
            ("d", 800, True, 80, False),
        ],
        columns=["variant", "rows", "recommended", "utility_low", "tried"],
    ).assign(barred="", cosine=0.5, shortfall=1.0)

    def named(some):
        kind, row, size = chosen(some)
        return kind, row["variant"], size

    assert named(rows) == ("yes", "b", 400)
    assert named(rows.tail(2)) == ("untried", "d", 0)
    assert named(rows.query("variant == 'c' or rows < 400")) == ("only", "b", 100)
    assert named(rows.query("variant == 'c'")) == ("no", "c", 0)


@pytest.mark.parametrize(("texts", "low", "rejected"), [(40, 45, True), (8, 45, False), (8, 55, True)])
def test_a_group_of_lengths_can_fail_where_the_average_passes(texts, low, rejected):
    rows = measures(("v", 1, SAFE | {"linked_by_length": 65})).assign(group="", units=1000)
    rows.loc[rows["metric"] == "linked_by_length", ["group", "units", "low"]] = "over 200 words", texts, low
    said = (
        "among texts of over 200 words, 65.0% of the rewrites are linked to their originals, and the limit "
        "is 50%"
    )
    assert reasons(rows, Limits())["v", 1] == said * rejected
    assert reasons(rows, Limits(max_linked=70))["v", 1] == ""
