"""The linkage attack and its ceiling, against mechanisms whose results are known."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from attacked import built_in, case_of, measured, own

from dpsize_lib.attacks.linkage import Linkage
from dpsize_lib.attacks.methods import matching
from dpsize_lib.attacks.methods.scorers import Lineup
from dpsize_lib.corpora.duplicates import first_copies
from dpsize_lib.disk.storage import vector_column, write_frame
from dpsize_lib.errors import DpsizeError
from dpsize_lib.metrics.linking import ceiling, credit, exceeds, rivals
from dpsize_lib.stages.privatize import replay_dataset


@pytest.fixture(scope="module")
def texts(sotu):
    """Return about 400 distinct texts."""
    sample = sotu["text"].sample(400, random_state=0).tolist()
    return [sample[row] for row in np.unique(first_copies(sample))]


def linked(texts, variant, folder, replays=0, **options):
    """Return the measure of linkage against this variant of the texts."""
    return measured(Linkage(), case_of(texts, variant, folder, replays), folder, **options)["linked"]


def test_no_noise_links_all_and_copies_count_once(texts, tmp_path):
    measure = linked([*texts, *(text.upper() for text in texts[:50])], own("Copy"), tmp_path)
    assert (measure["value"], measure["units"], measure["flags"]) == (100, len(texts), [])
    assert measure["chance"] == pytest.approx(100 / len(texts))
    assert measure["not_tried"] == "embedding, replay, likelihood"


@pytest.mark.parametrize("rows", [30, 200, None])
def test_a_constant_output_gives_chance_at_every_size(texts, tmp_path, rows):
    measure = linked(texts, own("Constant"), tmp_path, replays=1, sample_rows=rows)
    assert measure["value"] == pytest.approx(100 / (rows or len(texts)))


def test_a_disguise_is_seen_through_by_replay_alone(sotu, tmp_path):
    all_words = sotu["text"].str.lower().str.findall("[a-z]{4,}").explode().dropna()
    words = all_words.drop_duplicates().to_numpy()[:1200]
    texts = [" ".join(row) for row in words.reshape(-1, 4)]
    assert linked(texts, own("Disguise"), tmp_path)["value"] < 3
    measure = linked(texts, own("Disguise"), tmp_path, replays=1)
    assert (measure["value"], measure["attacker"]) == (100, "replay")


def test_randomised_response_meets_its_ceiling_and_is_not_refuted(tmp_path):
    variant = own("RandomisedResponse", 7.0, count=1500)
    texts = [f"item {n}" for n in range(1500)]
    case = case_of(texts, variant, tmp_path)
    measures = measured(Linkage(), case, tmp_path)
    limit = 100 * math.exp(7) / (math.exp(7) + 1499)
    assert measures["linked_ceiling"]["value"] == pytest.approx(limit)
    assert measures["linked"]["value"] == pytest.approx(
        100 * (case.rows["original"] == case.rows["rewrite"]).mean(), abs=0.1
    )
    assert measures["linked"]["low"] < limit < measures["linked"]["high"]
    assert measures["linked"]["flags"] == []
    halved = replace(case, variant=own("RandomisedResponse", 6.0, count=1500))
    assert measured(Linkage(), halved, tmp_path)["linked"]["flags"] == ["above_ceiling"]


def test_the_ceiling_and_its_test():
    assert (ceiling(0, 0, 50), ceiling(math.inf, 0, 50), ceiling(5000, 0, 50)) == (1 / 50, 1, 1)
    assert ceiling(1, 0.01, 11) == pytest.approx((math.e + 0.1) / (math.e + 10))
    shares = np.random.default_rng(0).binomial(300, 0.02, 4000) / 300
    assert 0 < np.mean([exceeds(share, 300, 0.02, 0.05) for share in shares]) < 0.05


def test_a_smaller_pool_is_told_from_the_largest():
    rng = np.random.default_rng(0)
    for _ in range(200):
        scores = rng.integers(6, size=40)
        places = rng.permutation(40)
        answer = rng.integers(40)
        stored = rivals(scores, answer, places, 40)
        for pool in range(places[answer] + 1, 41):
            inside = scores[places < pool]
            expected = (scores[answer] == inside.max()) / (inside == inside.max()).sum()
            assert credit(stored, places[answer], pool) == expected
    stored = rivals(np.zeros(1000), 500, np.arange(1000), 1000)
    assert credit(stored, 500, 700) == pytest.approx(1 / 700)


def test_the_likelihood_tells_apart_texts_of_one_shape(sotu, tmp_path):
    words = sotu["text"].str.findall(" ([a-z]{5,})").explode().value_counts().index[:400].to_numpy()
    texts = [" ".join(row) for row in np.random.default_rng(0).choice(words, (60, 3))]
    case = case_of(texts, built_in("diffractor", 0.2), tmp_path)
    table = case.mechanism.log_likelihood(np.tile(texts, 60), np.repeat(case.rows["rewrite"].to_numpy(), 60))
    measure = measured(Linkage(), case, tmp_path)["linked"]
    assert measure["attacker"] == "likelihood"
    assert measure["value"] == pytest.approx(
        100 * (table.reshape(60, 60).argmax(axis=1) == np.arange(60)).mean()
    )


def test_embeddings_are_joined_by_id(texts, tmp_path):
    case = case_of(texts, own("Constant"), tmp_path)
    vectors = np.eye(len(texts), dtype=np.float32)
    files = {}
    for name, step in ("embeddings", 1), ("original embeddings", -1):
        files[name] = tmp_path / name
        write_frame(
            pa.table({"id": case.rows["id"][::step], "vector": vector_column(vectors[::step])}),
            files[name],
            {},
        )
    measure = measured(Linkage(), replace(case, files=files), tmp_path)["linked"]
    assert (measure["value"], measure["attacker"]) == (100, "embedding")


def test_the_attacker_sees_the_same_whatever_the_ids_and_the_order(texts, tmp_path, monkeypatch):
    seen = []
    match = matching.match

    def watched_match(lineup, rescoring):
        seen.append(lineup)
        return match(lineup, rescoring)

    monkeypatch.setattr(matching, "match", watched_match)
    case = case_of(texts, built_in("diffractor", 1), tmp_path)
    other = case.rows.sample(frac=1, random_state=1).assign(id=case.rows["id"].to_numpy())
    for rows in (case.rows, other):
        Linkage().run(replace(case, rows=rows))
    assert seen[0] == seen[1]


@pytest.mark.parametrize("answer", [[0.0], [math.nan] * 4, ["a"] * 4])
def test_a_faulty_likelihood_is_an_error(answer):
    lineup = Lineup(["a", "b"], ["a", "b"])
    rescoring = matching.Rescoring(lambda texts, rewrites: answer, shortlist=2, share=1)
    with pytest.raises(DpsizeError, match="one number for each pair"):
        list(matching.match(lineup, rescoring))


def test_a_plug_ins_likelihood_covers_the_pool_or_says_that_it_does_not(tmp_path):
    case = case_of(map(str, range(300)), own("Scattered"), tmp_path)
    whole = measured(Linkage(), case, tmp_path)["linked"]
    short = measured(Linkage(shortlist=3), case, tmp_path)["linked"]
    assert (whole["value"], whole["not_tried"]) == (100, "embedding, replay")
    assert short["not_tried"].endswith("likelihood beyond 3 candidates")


@pytest.mark.parametrize("rows", [3000, 6000])
def test_texts_with_many_copies_are_asked_for_no_more_often(tmp_path, rows):
    numbers = np.random.default_rng(0).permutation([*range(3000), *np.repeat(range(100), 30)])
    case = case_of([f"item {number}" for number in numbers], own("Copy"), tmp_path)
    common = case.rows.assign(rewrite=case.rows["rewrite"].where(numbers < 100, ""))
    measure = measured(Linkage(queries=300), replace(case, rows=common), tmp_path, rows)["linked"]
    assert measure["low"] < 100 * 100 / len(set(numbers[:rows])) < measure["high"] < 10


def test_a_replay_does_not_meet_the_rows_in_their_order(tmp_path):
    case = case_of(map(str, range(200)), own("SeedsItself"), tmp_path)
    write_frame(case.rows.rename(columns={"original": "text"}), tmp_path / "d", {})
    settings = {**case.variant, "dataset": "d", "variant": "v", "replays": 1}
    (tmp_path / "work").mkdir()
    replay_dataset(tmp_path / "d", settings, "cpu", tmp_path / "work", tmp_path / "replay")
    replayed = replace(case, files={"replay": tmp_path / "replay"})
    assert measured(Linkage(), replayed, tmp_path)["linked"]["value"] < 3
