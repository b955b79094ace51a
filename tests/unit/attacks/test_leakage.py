"""The names and identifiers that get through, against planted ones."""

from dataclasses import replace

import numpy as np
import pytest
from attacked import case_of, measured, own, stored

from dpsize_lib import Rewriter
from dpsize_lib.attacks.leakage import Leakage, TaggerSettings
from dpsize_lib.attacks.methods.naming import find_names
from dpsize_lib.attacks.reconstruction import Reconstruction

SURNAMES = ["Okafor", "Lindqvist", "Moreau", "Tanaka", "Alvarez", "Novak", "Haddad"]
TEXTS = [f"we met {SURNAMES[row % 7]} and wrote to box{row}@example.org" for row in range(200)]


def leaked(case, folder, read_back=False):
    """Return the measure of leaked names, with or without the help of a reconstruction."""
    attack = Leakage(tagger=False)
    files = {"original leakage": stored(attack, replace(case, rewritten=False), folder / "names")}
    if read_back:
        files["reconstruction"] = stored(Reconstruction(), case, folder / "guesses")
    return measured(attack, replace(case, files=files), folder)["names_leaked"]


def test_planted_names_leak_as_often_as_they_are_left_in(tmp_path):
    case = case_of(TEXTS, own("Copy"), tmp_path)
    measure = leaked(case, tmp_path)
    assert (measure["value"], measure["chance"], measure["units"]) == (100, 0, 80)
    assert measure["not_tried"] == "reconstruction"
    masked = case.rows["rewrite"].str.lower().str.replace(r"\S+@\S+", "[unk]", regex=True)
    assert leaked(replace(case, rows=case.rows.assign(rewrite=masked)), tmp_path)["value"] == 50
    spaced = case.rows["rewrite"].str.replace("@", " @ ").str.replace("Oka", "Oka ")
    assert leaked(replace(case, rows=case.rows.assign(rewrite=spaced)), tmp_path)["value"] == 100
    assert leaked(case_of(TEXTS, own("Constant"), tmp_path), tmp_path)["value"] == 0


def test_a_name_that_can_be_read_back_has_leaked(tmp_path):
    case = case_of(TEXTS, own("Disguise"), tmp_path)
    assert leaked(case, tmp_path)["value"] == 0
    measure = leaked(case, tmp_path, read_back=True)
    assert (measure["value"], measure["attacker"]) == (50, "reconstruction")


def test_no_names_give_no_share(tmp_path):
    measure = leaked(case_of([f"nothing here {row}" for row in range(20)], own("Copy"), tmp_path), tmp_path)
    assert np.isnan(measure["value"])
    assert measure["units"] == 0


def test_identifiers_are_found_by_their_form():
    text = "In 1998, ring 555 010 4477 or @someone, see https://example.org/a, or 12 Mill Lane for $1,000."
    assert find_names([text], None) == [
        ["555 010 4477", "@someone", "https://example.org/a,", "12 Mill Lane"]
    ]


def test_the_tagger_finds_names_to_the_end_of_a_long_text():
    texts = ["Abraham Lincoln spoke in Chicago.", "", f"{'It was a long day. ' * 150}Then we flew to Lisbon."]
    assert find_names(texts, TaggerSettings()) == [["Abraham Lincoln", "Chicago"], [], ["Lisbon"]]


def test_lower_case_names_and_phone_numbers_that_a_rewrite_keeps_count_as_leaked(tmp_path):
    texts = [f"so {SURNAMES[row % 7]} said that ingrid has 07.{row:03}.55.81" for row in range(100)]
    case = case_of(texts, own("Copy"), tmp_path)
    masked = case.rows["rewrite"].str.replace(r"[A-Z]\w+", "[person]", regex=True)
    assert leaked(replace(case, rows=case.rows.assign(rewrite=masked)), tmp_path)["value"] == pytest.approx(
        200 / 3
    )


def test_the_attack_finds_what_scrub_leaves_in():
    texts = ["Born on 9 May 1971, she lives at n1 9gu.", "Mail sam at example dot org, key ab12cd."]
    scrubbed = Rewriter("scrub")(texts)
    found = find_names(texts, TaggerSettings())
    for rewrite, names, left in zip(scrubbed, found, ["9 May 1971", "ab12cd"], strict=True):
        assert left in rewrite
        assert left in names
