"""The limits that a file must meet, and the flags that change them."""

import math
from dataclasses import asdict, dataclass

from dpsize_lib.errors import DpsizeError

MOST_EPSILON = 10.0
MOST_DELTA_TIMES_PERSONS = 0.1
MOST_LINKED = 10.0
MOST_POINTS_ABOVE_CHANCE = 10.0
LEAST_SHARE_OF_LEAD = 0.5


@dataclass(frozen=True)
class Flag:
    """A limit that the user can set, on the command line or on the page."""

    label: str
    meaning: str
    default: str
    allowed: str
    ranges: tuple[tuple[float, float], ...]


_PERCENT = "a percentage from 0 to 100", ((0, 100),)
FLAGS = {
    "max_epsilon": Flag(
        "Most epsilon",
        "epsilon per person, over all their rows and all releases",
        f"{MOST_EPSILON:g}",
        "a number from 0, or inf",
        ((0, math.inf),),
    ),
    "max_linked": Flag(
        "Most linked, %",
        "rewrites that are linked to their originals, in percent",
        f"{MOST_LINKED:g}",
        *_PERCENT,
    ),
    "max_recovered": Flag(
        "Most read back, %",
        "words that are read back, in percent",
        f"chance + {MOST_POINTS_ABOVE_CHANCE:g}",
        *_PERCENT,
    ),
    "max_attack": Flag(
        "Most attribute, %",
        "the accuracy of the attack on the attribute, in percent",
        f"guess + {MOST_POINTS_ABOVE_CHANCE:g}",
        *_PERCENT,
    ),
    "min_utility": Flag(
        "Least accuracy, %",
        "the accuracy on real text of a model that is trained on the file, in percent",
        "half the lead",
        "a percentage such as 80, and not a share such as 0.8",
        ((0, 0), (math.nextafter(1, 2), 100)),
    ),
    "min_cosine": Flag(
        "Least cosine",
        "the mean cosine between a text and its rewrite",
        "none",
        "a cosine from -1 to 1, such as 0.6",
        ((-1, 1),),
    ),
}


def option(name: str) -> str:
    """Return a limit's name as the command line spells it."""
    return f"--{name.replace('_', '-')}"


@dataclass(frozen=True)
class Limits:
    """The limits that the user has set. None leaves a limit at its default."""

    max_epsilon: float | None = None
    max_linked: float | None = None
    max_recovered: float | None = None
    max_attack: float | None = None
    min_utility: float | None = None
    min_cosine: float | None = None

    def given(self) -> dict[str, float]:
        """Return the limits that differ from the defaults, by name."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def check(self) -> None:
        """Raise an error for a limit that cannot be meant."""
        for name, value in self.given().items():
            if not any(low <= value <= high for low, high in FLAGS[name].ranges):
                raise DpsizeError(f"{option(name)} takes {FLAGS[name].allowed}.")


OPEN_LIMITS = Limits(**dict.fromkeys(FLAGS, math.nan))
"""Every limit is set, to a number that is not known yet. The page fills in what its reader types."""
