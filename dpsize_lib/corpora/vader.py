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
def _load_analyzer() -> _Analyzer:
    return _Analyzer()


def _label_text(threshold: float, text: str) -> str:
    score = _load_analyzer().polarity_scores(text[:READ_CHARACTERS])["compound"]
    if score >= threshold:
        return "positive"
    if score <= -threshold:
        return "negative"
    return "neutral"


def vader_labels(texts: Collection[str], threshold: float, workers: int = 1) -> list[str]:
    """Label each text as positive, negative, or neutral if its score is within the threshold of zero."""
    labels = parallel_map(partial(_label_text, threshold), texts, workers)
    return list(Progress(len(texts), "texts labelled").track(labels))
