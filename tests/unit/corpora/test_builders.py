import gzip
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from raw_files import parquet, trustpilot_zip, yelp_files, zipped

from dpsize_lib.config import parse
from dpsize_lib.config.corpora import CorpusSettings
from dpsize_lib.corpora.checks.language import language
from dpsize_lib.corpora.paper import twitter
from dpsize_lib.corpora.paper.builders import build_corpus
from dpsize_lib.corpora.paper.sources import local_files
from dpsize_lib.corpora.parallel import parallel_map
from dpsize_lib.errors import DpsizeError

ENGLISH = "We really love the wonderful weather that we are having this week"
GERMAN = "Heute ist das Wetter wirklich sehr schlecht und wir bleiben zu Hause"


def build(tmp_path, corpus, files, workers=1, **settings):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    settings = parse(CorpusSettings, {"corpus": corpus, **settings})
    return build_corpus(settings, [tmp_path / name for name in files], workers)


AG_CSV = '"3","Oil, ""up""","A social\\network lost \\$5"\n"4","Mars","Rover lands"\n'
AG_TEXTS = ['Oil, "up" A social\\network lost \\$5', "Mars Rover lands"]


@pytest.mark.parametrize(
    "files",
    [
        {"train.csv": AG_CSV},
        {"train.csv.gz": gzip.compress(AG_CSV.encode())},
        {"train.parquet": parquet(text=AG_TEXTS, label=[2, 3])},
        {f"train-{n}.parquet": parquet(text=[AG_TEXTS[n]], label=[2 + n]) for n in (0, 1)},
    ],
)
def test_ag_news_is_the_same_from_each_format(tmp_path, files):
    assert build(tmp_path, "ag_news", files)[0].to_dict("list") == {
        "id": ["1", "2"],
        "text": ['Oil, "up" A social network lost $5', "Mars Rover lands"],
        "label": ["business", "sci_tech"],
    }


def test_malformed_records_are_located_and_fail_the_job_above_the_limit(tmp_path):
    files = {
        "train.csv": AG_CSV.encode() * 8 + b'"9","secret","x"\n\n"1","secret\n"1","\xff","x"\n"1","a","b"\n'
    }
    frame, omissions = build(tmp_path, "ag_news", files, max_malformed=0.15)
    assert len(frame) == 17
    assert omissions.malformed_at == [f"train.csv line {line}" for line in (17, 19, 20)]
    with pytest.raises(DpsizeError, match=r"3 of 20 records .* line 17, train.csv line 19") as error:
        build(tmp_path, "ag_news", files, max_malformed=0.14)
    assert "secret" not in str(error.value)


def glue_tsv(extra):
    rows = [("sentence1", "sentence2", "gold_label"), ('"Stop, he said', "NA", "neutral"), ("a", "b", "-")]
    lines = []
    for premise, hypothesis, label in rows:
        lines.append("\t".join([*"01234567", premise, hypothesis, *["x"] * extra, label]) + "\n")
    return "".join(lines)


@pytest.mark.parametrize(
    "files",
    [
        {"train.tsv": glue_tsv(1)},
        {"MNLI.zip": zipped({"MNLI/dev_matched.tsv": "", "MNLI/train.tsv": glue_tsv(5)})},
        {"t.parquet": parquet(hypothesis=["NA", "b"], premise=['"Stop, he said', "a"], label=[1, -1])},
    ],
)
def test_mnli_keeps_bare_quotes_and_counts_the_unlabelled(tmp_path, files):
    frame, omissions = build(tmp_path, "mnli", files)
    assert frame[["text", "text_pair", "label"]].to_numpy().tolist() == [['"Stop, he said', "NA", "neutral"]]
    assert omissions.dropped == {"unlabelled": 1}


def test_trustpilot_filters_by_gender_and_stars(tmp_path):
    def review(rating, *text):
        return {"rating": rating, "title": None, "text": list(text)}

    users = [
        {
            "gender": "F",
            "reviews": [review("5", "Fast.", "It's \u00e9lite!"), review(4, "Fine"), review(None, "?")],
        },
        {"gender": None, "reviews": [review("5", "a")]},
        {"reviews": [review("1", "b")]},
        "__import__('os').getcwd()",
        "{u'gender': u'M', u'reviews': [{u'rating': 2, u'text': [u'Slow']}, {u'rating': u'1', u'text': []}]}",
    ]
    frame, omissions = build(tmp_path, "trustpilot", {"us.zip": trustpilot_zip(users)}, max_malformed=0.2)
    assert frame.to_numpy().tolist() == [
        ["1.1", "Fast. It's \u00e9lite!", "positive", "F"],
        ["5.1", "Slow", "negative", "M"],
    ]
    reasons = ("stars_in_neither_class", "no_rating", "no_text", "malformed")
    assert omissions.dropped == dict.fromkeys(reasons, 1) | {"gender_unknown": 2}


REVIEWS = [
    {"user_id": user, "stars": float(stars), "text": f"Good.\n\n{user}{stars}"}
    for user, stars in ["c5", "c1", "b4", "b2", "a5", "d3", "d3", "d5"]
]
YELP = yelp_files([*REVIEWS, '{"user_id": "a", "stars": 5, "text": "\\ud83d"}', '{"user_id": "a", "sta'])


@pytest.mark.parametrize("name", YELP)
def test_yelp_keeps_the_top_users_from_each_form_of_the_download(tmp_path, name):
    frame, omissions = build(tmp_path, "yelp", {name: YELP[name]}, top_users=2, max_malformed=0.2)
    assert frame.to_numpy().tolist() == [
        ["4", "Good.\n\nb2", "negative", "b"],
        ["8", "Good.\n\nd5", "positive", "d"],
    ]
    assert omissions.dropped == {"malformed": 2, "author_outside_top": 3, "stars_in_neither_class": 3}


def test_yelps_star_rule_is_a_setting(tmp_path):
    name = next(iter(YELP))
    files = {name: YELP[name]}
    frame, _ = build(tmp_path, "yelp", files, top_users=2, positive_stars=[3, 4], max_malformed=1)
    assert frame["label"].tolist() == ["positive", "negative", "positive", "positive"]


@pytest.mark.parametrize("name", ["yelp_dataset.tar", "Yelp-JSON.zip"])
def test_a_cut_archive_is_an_error(tmp_path, name):
    with pytest.raises(DpsizeError, match="damaged or incomplete"):
        build(tmp_path, "yelp", {name: YELP[name][:-80]}, top_users=2, max_malformed=1)


def test_language_detection_survives_odd_posts():
    posts = [
        ENGLISH,
        f"\x00\x85{ENGLISH}",
        GERMAN,
        "\N{PARTY POPPER}" * 3,
        "",
        "https://t.co/the-weather @someone",
    ]
    assert list(map(language, posts)) == ["en", "en", "de", None, None, None]


def random_tweets(seed, users=30):
    rng = np.random.default_rng(seed)
    rows = []
    for user, share in enumerate(rng.uniform(0.3, 0.9, users)):
        for number in range(rng.integers(1, 14)):
            text = rng.choice([ENGLISH, GERMAN, "!!"], p=[share, 0.9 - share, 0.1])
            rows.append((f"{user:03}", f"{text} #{user}-{number}"))
    frame = pd.DataFrame(rows, columns=["user", "tweet"]).sample(frac=1, random_state=seed, ignore_index=True)
    return frame, {"train-0.parquet": frame[:70].to_parquet(), "train-1.parquet": frame[70:].to_parquet()}


@pytest.mark.parametrize("seed", range(8))
def test_twitter_equals_checking_every_tweet(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(twitter, "WINDOW", 40)
    tweets, files = random_tweets(seed)
    cap = (3, 6, 9, 20)[seed % 4]
    english = tweets[tweets["tweet"].map(language) == "en"].groupby("user").head(cap)
    counts = Counter(english["user"])
    expected = english[english["user"].isin(sorted(counts, key=lambda user: (-counts[user], user))[:6])]

    frame, omissions = build(tmp_path, "twitter", files, top_users=6, tweets_per_user=cap)
    assert frame[["attribute", "text"]].to_numpy().tolist() == expected.to_numpy().tolist()
    assert frame["id"].astype(int).tolist() == (expected.index + 1).tolist()
    assert len(frame) + omissions.dropped.total() == len(tweets)
    assert set(frame["label"]) <= {"positive", "neutral", "negative"}


def test_no_tweet_is_checked_whose_author_cannot_make_the_cut(tmp_path, monkeypatch):
    checked = Counter()

    def counting(text):
        checked[text[-1]] += 1
        return language(text)

    monkeypatch.setattr(twitter, "language", counting)
    # b falls one short, so c gets a chance and loses it at once. d takes the place, leaving e and f none.
    posts = {"a": "EEEEEE", "b": "EGEE", "c": "GEEE", "d": "EEEE", "e": "EEEEE", "f": "EEE"}
    texts = {"E": ENGLISH, "G": GERMAN}
    rows = [(user, f"{texts[letter]} {user}") for user in posts for letter in posts[user]]
    files = {"t.parquet": pd.DataFrame([*rows, ("f", None)], columns=["user", "tweet"]).to_parquet()}
    frame, omissions = build(tmp_path, "twitter", files, top_users=2, tweets_per_user=4, max_malformed=0.1)
    assert set(frame["attribute"]) == {"a", "d"}
    assert checked == {"a": 4, "b": 4, "c": 1, "d": 4}
    assert omissions.malformed_at == ["t.parquet row 27"]


def test_twitter_gives_the_same_rows_with_two_workers(tmp_path):
    _, files = random_tweets(0, users=120)
    frame, omissions = build(tmp_path, "twitter", files, workers=1, top_users=60, tweets_per_user=5)
    parallel_frame, parallel_omissions = build(
        tmp_path, "twitter", files, workers=2, top_users=60, tweets_per_user=5
    )
    assert frame.equals(parallel_frame)
    assert omissions == parallel_omissions


def test_parallel_map_keeps_order_and_does_not_read_far_ahead():
    source = iter(range(0, -1000, -1))
    results = parallel_map(abs, source, workers=2, chunk=5)
    assert [next(results) for _ in range(100)] == list(range(100))
    assert next(source) >= -160


def test_a_local_folder_gives_its_training_shards(tmp_path):
    for name in (
        "mnli/train-1.parquet",
        "mnli/train-0.parquet",
        "mnli/test-0.parquet",
        "rte/train-0.parquet",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in local_files(tmp_path / "mnli", "k")] == [
        "train-0.parquet",
        "train-1.parquet",
    ]
    with pytest.raises(DpsizeError, match="one set of Parquet shards"):
        local_files(tmp_path, "k")
