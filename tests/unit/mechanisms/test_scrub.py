"""Scrubbing names and identifiers, with the default tagger."""

import pytest

from dpsize_lib import Rewriter
from dpsize_lib.errors import DpsizeError


def test_names_and_identifiers_become_their_category_and_all_else_stays():
    texts = {
        "Then Abraham Lincoln  flew to Chicago.": "Then [person]  flew to [place].",
        "Write to ab@example.org, or call 555 123 4567 today": "Write to [email], or call [number] today",
        "we asked olga petrova in boston": "we asked [person] in [place]",
        "WE ASKED OLGA PETROVA TO STAY": "WE ASKED [person] TO STAY",
        "ring 212\u2011555\u20110187 or +33 6.39.98.12.34": "ring [number] or [number]",
        "from 198.51.100.23 on 14.03.1985": "from [number] on [number]",
        "it cost $1,250,000 in 1998. 20 came": "it cost $1,250,000 in 1998. 20 came",
        "nothing to hide": "nothing to hide",
        "": "",
    }
    rewriter = Rewriter("scrub")
    assert rewriter(texts) == list(texts.values())
    assert str(rewriter.guarantee).startswith("No privacy guarantee.")


def test_an_epsilon_is_refused():
    with pytest.raises(DpsizeError, match="has no guarantee, and takes no epsilon"):
        Rewriter("scrub", 1)
