import gzip

import pandas as pd
import pytest

from dpsize_lib.config.datasets import FileDataset, SubsetDataset
from dpsize_lib.corpora.datasets import from_dataset, from_file, write_dataset
from dpsize_lib.corpora.vader import vader_labels
from dpsize_lib.disk.storage import read_record
from dpsize_lib.errors import DpsizeError

CLEAN = 'body,stars,author\n"Caf\u00e9, ""fine""\nreally",5,007\nNA,1,7\n,5.0,None\n'
EXPECTED = {
    "text": ['Caf\u00e9, "fine"\nreally', "NA", ""],
    "label": ["5", "1", "5"],
    "attribute": ["007", "7", "None"],
    "id": ["0", "1", "2"],
}


STRAY_QUOTES = 'body\tstars\tauthor\n"secret\t5\tx\nfits 27"\t1\ty\n'


def load(tmp_path, content, name="reviews.csv", **settings):
    if content is not None:
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    columns = {"text": "body", "label": "stars", "attribute": "author", "as_typed": ["author"]}
    return from_file(FileDataset(path=tmp_path / name, **(columns | settings)))


def delimited(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"{delimiter} ", ", ")


FORMS = {
    "clean": (CLEAN, {}),
    "byte order mark": (CLEAN.encode("utf-8-sig"), {}),
    "utf-16": (CLEAN.encode("utf-16"), {}),
    "cp1252": (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    "gzip": (gzip.compress(CLEAN.encode()), {"name": "r.csv.gz"}),
    "semicolons": (delimited(";"), {}),
    "tabs": (delimited("\t"), {"name": "r.tsv"}),
    "title and blank rows": (f"Reviews of 2026\n\n{CLEAN},,\n\n", {}),
    "untidy header": (CLEAN.replace("body,stars", " Body ,STARS"), {}),
    "padded title": (f"Reviews,,\n{CLEAN}", {}),
    "joined files": (CLEAN.replace("NA,1", "\ufeffbody,stars,author\nNA,1"), {}),
    "no header": (CLEAN.split("\n", 1)[1], {"columns": ["body", "stars", "author"]}),
}


@pytest.mark.parametrize("form", FORMS)
def test_values_stay_as_typed(tmp_path, form):
    content, settings = FORMS[form]
    frame, dropped = load(tmp_path, content, **settings)
    assert frame.to_dict("list") == EXPECTED
    skipped_rows = {"title and blank rows": 4, "padded title": 1, "joined files": 1}
    assert sum(dropped.values()) == skipped_rows.get(form, 0)


def test_parquet_gives_the_same_dataset(tmp_path):
    columns = {
        "body": [*EXPECTED["text"][:2], None],
        "stars": [5.0, 1.0, 5.0],
        "author": EXPECTED["attribute"],
    }
    pd.DataFrame(columns).to_parquet(tmp_path / "r.parquet")
    assert load(tmp_path, None, "r.parquet")[0].to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (CLEAN, {"text": "bdoy"}, "no column 'bdoy'. Did you mean 'body'"),
        (CLEAN + "secret,one,5,x\n", {}, "Line 6 .* 4 fields"),
        (CLEAN + '"secret,5,x\n', {}, "line 6 .* unclosed quote"),
        (CLEAN + "secret,,x\n", {}, "'stars' is empty at line 6"),
        (CLEAN + "secret,5,7\n", {"id": "author"}, "id at line 6 .* repeats"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "Line 2 .* Set 'encoding'"),
        ("a long and secret first row,5,x\n", {}, "no header"),
        ("body,body,stars,author\na,b,1,x\n", {}, "2 columns named 'body'"),
        ("body,stars,author\n", {}, "no rows"),
        ("", {}, "empty"),
        ("my secret,5,x\n", {}, "no header"),
        ("kind,stars,author\nbody,stars,author\nsecret,5,x\n", {}, "no column 'body'"),
        (STRAY_QUOTES, {"name": "r.tsv"}, "line 2 .* Set 'quoted'"),
        (CLEAN, {"name": "r.parquet"}, "not a readable Parquet"),
        (None, {}, "does not exist"),
    ],
)
def test_faults_are_named_without_quoting_the_corpus(tmp_path, content, settings, message):
    with pytest.raises(DpsizeError, match=message) as error:
        load(tmp_path, content, **settings)
    assert "secret" not in str(error.value)


def test_spaces_after_delimiters_are_layout_only_if_the_header_has_them(tmp_path):
    assert load(tmp_path, 'stars, body, author\n5, "a, b", x\n')[0].iloc[0].tolist() == [
        "a, b",
        "5",
        "x",
        "0",
    ]
    assert load(tmp_path, "stars,body,author\n5, a, x\n")[0].iloc[0].tolist() == [" a", "5", " x", "0"]


def test_a_word_among_numeric_labels_gets_a_warning(tmp_path, caplog):
    load(tmp_path, CLEAN + "a,five,x\n")
    assert "1 are not, the first at line 6" in caplog.text


def test_quotes_can_be_ordinary_characters(tmp_path):
    assert load(tmp_path, STRAY_QUOTES, "r.tsv", quoted=False)[0]["text"].tolist() == ['"secret', 'fits 27"']


def test_incomplete_rows_can_be_dropped_and_are_counted(tmp_path):
    frame, dropped = load(tmp_path, CLEAN + "a,,x\nb,1,y\n", incomplete_rows="drop")
    assert frame["id"].tolist() == ["0", "1", "2", "4"]
    assert dropped["incomplete"] == 1


def test_vader_is_nltks_and_follows_the_threshold():
    # nltk scores "no problem" -0.60, where the vaderSentiment package gives +0.31.
    texts = ["no problem", "This is good.", "A table."]
    assert vader_labels(texts, 0.05) == ["negative", "positive", "neutral"]
    assert vader_labels(texts, 0.5) == ["negative", "neutral", "neutral"]


def test_a_subset_keeps_the_most_frequent_attributes_and_their_ids():
    parent = pd.DataFrame({"id": list("01234567"), "attribute": list("ccbbaddd")})
    subset, dropped = from_dataset(parent, SubsetDataset(subset_of="p", top_attributes=2), 42)
    assert subset["id"].tolist() == list("23567")
    assert dropped == {"outside_subset": 3}
    fewer, _ = from_dataset(parent, SubsetDataset(subset_of="p", top_attributes=2, rows=3), 42)
    assert len(fewer) == 3
    assert set(fewer["id"]) < set(subset["id"])


def test_a_balanced_subset_draws_equally_or_refuses():
    parent = pd.DataFrame({"label": list("aaaaaaabbb")})
    subset, _ = from_dataset(parent, SubsetDataset(subset_of="p", rows=6, balance_labels=True), 42)
    assert subset["label"].tolist() == list("aaabbb")
    with pytest.raises(DpsizeError, match="allows 6"):
        from_dataset(parent, SubsetDataset(subset_of="p", rows=7, balance_labels=True), 42)


def test_the_summary_describes_the_rows(tmp_path):
    frame = pd.DataFrame({"id": ["0", "1"], "text": ["We can't stop.", ""], "label": ["a", "b"]})
    write_dataset(frame, {}, {"dataset": "d"}, tmp_path / "d.parquet")
    summary = read_record(tmp_path / "d.parquet")["summary"]
    assert (summary["avg_words"], summary["empty_texts"], summary["privacy_labels"]) == (2.5, 1, None)
    with pytest.raises(DpsizeError, match="needs two classes"):
        write_dataset(frame.assign(label="a"), {}, {"dataset": "d"}, tmp_path / "d.parquet")


def test_the_bundled_corpus_is_balanced_and_clean(sotu):
    assert sotu["president"].value_counts().tolist() == [1000] * 10
    assert sotu["text"].is_unique
    assert not sotu["text"].str.contains(r"\[|\(applause", case=False).any()


def test_the_cap_keeps_so_many_rows_of_each_author_whatever_they_say(tmp_path):
    rows = pd.DataFrame({"who": [*"a" * 30, *"b" * 5, *"c" * 2], "label": range(37)})

    def kept(text):
        rows.assign(text=text).to_csv(tmp_path / "d.csv")
        return from_file(FileDataset(path=tmp_path / "d.csv", attribute="who", rows_per_author=4))

    frame, dropped = kept("x")
    assert frame["attribute"].value_counts().to_dict() == {"a": 4, "b": 4, "c": 2}
    assert dropped["beyond_rows_per_author"] == 27
    assert frame.index.tolist() == kept([f"text {-row}" for row in range(37)])[0].index.tolist()
    capped = SubsetDataset(subset_of="d", rows_per_author=1)
    subset, _ = from_dataset(frame, capped, 0)
    assert from_dataset(frame.iloc[4:], capped, 0)[0].equals(subset.iloc[1:])
    assert subset["attribute"].tolist() == ["a", "b", "c"]


def test_keywords_label_the_texts_that_have_words_of_one_class(tmp_path):
    texts = ["TAX!", "a taxi", "war and tax", "The Cold-War", "no health care", "care for health"]
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "d.csv")
    keywords = {"money": ["tax"], "other": ["war", "health care"]}
    frame, dropped = from_file(FileDataset(path=tmp_path / "d.csv", label={"keywords": keywords}))
    assert frame["label"].to_dict() == {0: "money", 3: "other", 4: "other"}
    assert dropped["keywords_of_no_single_class"] == 3
