"""Counting n-grams by sorting, against scikit-learn."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from dpsize_lib.classifiers.counting import count_character_ngrams, count_word_ngrams


def assert_same(ours, vectorizer, texts):
    theirs = vectorizer.fit_transform(texts)
    assert ours.spell(np.arange(theirs.shape[1])) == vectorizer.get_feature_names_out().tolist()
    assert ours.matrix.shape == theirs.shape
    assert (ours.matrix != theirs).nnz == 0


def random_words(rng, letters, count):
    return ["".join(rng.choice(letters, rng.integers(1, 9))) for _ in range(count)]


@pytest.mark.parametrize(
    "letters", [["a"], list("ab-\u00e9\U0001f600"), list(map(chr, range(0x4E00, 0x4F00)))]
)
@pytest.mark.parametrize("count", [1, 2, 300])
@pytest.mark.parametrize("ngram_range", [(2, 5), (3, 5)])
def test_character_ngrams(letters, count, ngram_range):
    words = random_words(np.random.default_rng(count), letters, count)
    vectorizer = CountVectorizer(analyzer="char_wb", ngram_range=ngram_range)
    assert_same(count_character_ngrams(words, ngram_range), vectorizer, words)


@pytest.mark.parametrize("vocabulary", [1, 5, 127, 128, 129, 400])
@pytest.mark.parametrize("ngram_range", [(1, 1), (1, 2)])
def test_word_ngrams(vocabulary, ngram_range):
    rng = np.random.default_rng(vocabulary)
    words = [f"w{number}" for number in range(vocabulary)]
    texts = [[], words, *(rng.choice(words, rng.integers(5)).tolist() for _ in range(200)), []]
    vectorizer = CountVectorizer(ngram_range=ngram_range)
    assert_same(count_word_ngrams(texts, ngram_range), vectorizer, list(map(" ".join, texts)))
