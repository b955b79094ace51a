"""Sentiment labels from nltk's VADER, which is the one the paper uses."""

from collections.abc import Collection
from functools import cache, partial
from importlib.resources import files

from nltk.sentiment.vader import SentimentIntensityAnalyzer, VaderConstants

from dpsize_lib.corpora.parallel import parallel_map
from dpsize_lib.limits import READ_CHARACTERS
from dpsize_lib.runtime.progress import Progress


class _Analyzer(SentimentIntensityAnalyzer):
    """nltk's rules with the lexicon of the vaderSentiment package, so that nothing is downloaded."""

    def __init__(self) -> None:
        self.lexicon_file = files("vaderSentiment").joinpath("vader_lexicon.txt").read_text("utf-8").strip()
        self.lexicon = self.make_lex_dict()
        self.constants = VaderConstants()


@cache
def _analyzer() -> _Analyzer:
    return _Analyzer()


def _label(threshold: float, text: str) -> str:
    score = _analyzer().polarity_scores(text[:READ_CHARACTERS])["compound"]
    return "positive" if score >= threshold else "negative" if score <= -threshold else "neutral"


def vader_labels(texts: Collection[str], threshold: float, workers: int = 1) -> list[str]:
    labels = parallel_map(partial(_label, threshold), texts, workers)
    return list(Progress(len(texts), "texts labelled").track(labels))
