"""The limits that a file must meet, and the flags that change them."""

import math
from dataclasses import asdict, dataclass

from dpsize_lib.errors import DpsizeError

MOST_EPSILON = 10.0
MOST_DELTA_TIMES_PERSONS = 0.1
MOST_LINKED = 10.0
MOST_POINTS_ABOVE_CHANCE = 10.0
LEAST_SHARE_OF_LEAD = 0.5
MOST_MEMBERSHIP = 10.0
MOST_ROWS_OF_LOST_LABELS = 20.0
LEAST_FIT = 25.0


@dataclass(frozen=True)
class LimitFlag:
    """A limit that the user can set, on the command line or on the page."""

    label: str
    """The name of its field on the page."""
    meaning: str
    default: str
    """The default in words, since some defaults depend on the dataset."""
    allowed: str
    """The values that it takes, in words."""
    ranges: tuple[tuple[float, float], ...]
    """The values that it takes, as closed intervals."""

    def allows(self, value: float) -> bool:
        return any(low <= value <= high for low, high in self.ranges)


def _percentage_flag(label: str, meaning: str, default: str) -> LimitFlag:
    return LimitFlag(label, meaning, default, allowed="a percentage from 0 to 100", ranges=((0, 100),))


LIMIT_FLAGS = {
    "max_epsilon": LimitFlag(
        label="Most epsilon",
        meaning="epsilon per person, over all their rows and all releases",
        default=f"{MOST_EPSILON:g}",
        allowed="a number from 0, or inf",
        ranges=((0, math.inf),),
    ),
    "max_linked": _percentage_flag(
        label="Most linked, %",
        meaning="rewrites that are linked to their originals, in percent",
        default=f"{MOST_LINKED:g}",
    ),
    "max_recovered": _percentage_flag(
        label="Most read back, %",
        meaning="words that are read back, in percent",
        default=f"chance + {MOST_POINTS_ABOVE_CHANCE:g}",
    ),
    "max_attack": _percentage_flag(
        label="Most attribute, %",
        meaning="the accuracy of the attack on the attribute, in percent",
        default=f"guess + {MOST_POINTS_ABOVE_CHANCE:g}",
    ),
    "max_membership": _percentage_flag(
        label="Most membership",
        meaning="the advantage, in points, of an attacker who tells the rows behind a synthetic file",
        default=f"{MOST_MEMBERSHIP:g}",
    ),
    "min_fit": _percentage_flag(
        label="Least fit, %",
        meaning="real texts that have a synthetic one near them, in percent",
        default=f"{LEAST_FIT:g}",
    ),
    "min_utility": LimitFlag(
        label="Least accuracy, %",
        meaning="the accuracy on real text of a model that is trained on the file, in percent",
        default="half the lead",
        allowed="a percentage such as 80, and not a share such as 0.8",
        ranges=((0, 0), (math.nextafter(1, 2), 100)),
    ),
    "min_cosine": LimitFlag(
        label="Least cosine",
        meaning="the mean cosine between a text and its rewrite",
        default="none",
        allowed="a cosine from -1 to 1, such as 0.6",
        ranges=((-1, 1),),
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
    max_membership: float | None = None
    min_fit: float | None = None

    def set_by_user(self) -> dict[str, float]:
        """Return the limits that the user has set, by name."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def check(self) -> None:
        """Raise an error for a limit that cannot be meant."""
        for name, value in self.set_by_user().items():
            flag = LIMIT_FLAGS[name]
            if not flag.allows(value):
                raise DpsizeError(f"{option(name)} takes {flag.allowed}.")


OPEN_LIMITS = Limits(**dict.fromkeys(LIMIT_FLAGS, math.nan))
"""Every limit is set, to a number that is not known yet. The page fills in what its reader types."""
