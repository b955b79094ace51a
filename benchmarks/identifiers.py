"""How many planted names and identifiers `scrub` replaces, and how many the attack `leakage` finds.

Usage: python benchmarks/identifiers.py. A model wrote the sentences and chose the names, from no list.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from sample_texts import shuffled_speeches

from dpsize_lib.attacks.methods.naming import find_all_spans
from dpsize_lib.mechanisms.text.identifiers import Span
from dpsize_lib.mechanisms.text.names import Tagger, TaggerSettings, find_name_spans

NAMES = [
    "Amara Nwosu", "Tobias Lindgren", "Mei Ling", "Rahul Iyer", "Siobhan", "Dmitri Volkov", "Fatima",
    "Okonkwo", "Grace", "Mark Baker", "Lucia Ferraro", "Kwame", "Hannah", "Yusuf Demir", "Nguyen", "Rose",
    "Bartosz", "Carmen Ruiz", "Ethan", "Hiroshi Sato", "Zanele", "Jack Stone", "Ingrid", "Tremblay",
    "Leilani",
]  # fmt: skip
NAME_SENTENCES = [
    "I spoke to {} about the refund last week.",
    "My neighbour {} keeps parking in front of our gate.",
    "Thanks again for all your help, {}!",
    "Seen by {} on the ward, no change in the dose.",
]
NUMBERS = [
    "212 555 0187",
    "06 39 98 12 34",
    "078 05 1120",
    "4111 1111 1111 1111",
    "198 51 100 23",
    "14 03 1985",
]
SEPARATORS = [" ", "-", ".", "", "/", "_", "\u00a0", "\u2011", "\u2013", " - "]
OTHERS = [
    "j.doe@example.org", "J.DOE@EXAMPLE.ORG", "jdoe at example dot org", "jdoe[at]example.org", "@night_owl",
    "example.org/u/jdoe", "https://example.org/u/jdoe", "SW1A 1AA", "k1a 0b1", "AB123456C", "xk7-p2q9",
    "DE89 3704 0044 0532 0130 00", "2001:db8::8a2e:370:7334", "3 March 1979", "march 3rd, 1979",
    "41 Elm Street", "41 elm street", "five five five zero one eight seven", "+44 20 7946 0958",
    "(212) 555-0187 ext. 12",
]  # fmt: skip
SENTENCE = "They wrote down {} before I left."
PLAIN_SENTENCES = 200


class Planted(NamedTuple):
    """A sentence, and where its name or identifier stands."""

    kind: str
    text: str
    start: int
    end: int


def _plant(kind: str, sentence: str, value: str) -> Planted:
    start = sentence.index("{}")
    return Planted(kind, sentence.replace("{}", value), start, start + len(value))


def planted_set() -> Iterator[Planted]:
    for number, name in enumerate(NAMES):
        for sentence in NAME_SENTENCES[number % 2 :: 2]:
            yield _plant("Names as written", sentence, name)
            yield _plant("Names in lower case", sentence.lower(), name.lower())
            yield _plant("Names in capitals", sentence.upper(), name.upper())
    for digits in NUMBERS:
        for separator in SEPARATORS:
            yield _plant("Numbers, ten separators", SENTENCE, digits.replace(" ", separator))
    for value in OTHERS:
        yield _plant("Other identifiers", SENTENCE, value)


def _is_found(planted: Planted, spans: list[Span]) -> bool:
    """Tell whether the spans cover at least half of what was planted."""
    covered = sum(max(0, min(span.end, planted.end) - max(span.start, planted.start)) for span in spans)
    return 2 * covered >= planted.end - planted.start


def main() -> None:
    """Print the recall by kind, and the share of the words that is marked in sentences without any name."""
    tagger = Tagger(TaggerSettings(), "auto")
    planted = list(planted_set())
    speeches = shuffled_speeches()["text"]
    plain = speeches[~speeches.str[1:].str.contains(r"[A-Z\d]")].head(PLAIN_SENTENCES).tolist()
    table = pd.DataFrame({"kind": [entry.kind for entry in planted]})
    for name, find in {"scrub": find_name_spans, "leakage": find_all_spans}.items():
        table[name] = list(map(_is_found, planted, find([entry.text for entry in planted], tagger)))
        false_alarms = np.sum(list(map(len, find(plain, tagger)))) / len(" ".join(plain).split())
        print(
            f"{name} marks {false_alarms:.2%} of the words of {len(plain)} sentences with no inner capital."
        )
    by_kind = table.groupby("kind", sort=False)
    print((100 * by_kind.mean()).round().assign(planted=by_kind.size()).to_markdown())


if __name__ == "__main__":
    main()
