"""The warnings that travel with a score wherever it appears."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd


class Flag(NamedTuple):
    """A warning: the letter that marks it in a table, and what it means."""

    mark: str
    meaning: str

    @property
    def footnote(self) -> str:
        """The note that explains the mark below a table."""
        return f"({self.mark}) {self.meaning}."


FLAGS = {
    "one_class": Flag("a", "the classifier predicted a single class"),
    "one_class_attacker": Flag("b", "an attacker predicted a single class, so gamma may overstate privacy"),
    "one_class_utility": Flag("c", "a utility model behind this gamma predicted a single class"),
    "undefined": Flag(
        "d",
        "gamma is undefined, as baseline utility is no better than a guess or the baseline attacker scores 0",
    ),
    "unstable": Flag("e", "gamma is unstable, as baseline utility is within two standard errors of a guess"),
    "unbounded": Flag(
        "u", "gamma has no bounded interval, as its baselines vary too much over rows or seeds"
    ),
    "inconsistent": Flag("i", "the printed cell does not follow from the paper's other numbers"),
    "control": Flag("k", "a control, which is left out of the plot and the statistics"),
    "noise": Flag("n", "the rewrites are unreadable, hardly closer to their originals than to other texts"),
    "not_measurable": Flag("m", "privacy is not measurable, as the attacker is at chance on original text"),
    "claimed": Flag("q", "this variant's guarantee is claimed, and not verified by dpsize"),
    "misaligned": Flag("w", "the rewrites from this file look misaligned with their originals"),
    "above_ceiling": Flag("r", "more rewrites were linked than the guarantee allows, so it is refuted"),
    "members_above_ceiling": Flag("s", "more members were told than the guarantee allows, so it is refuted"),
    "some_repeats": Flag("p", "this is the mean of only some repeats, since the others lack it"),
    "no_guarantee": Flag("x", "this variant has no privacy guarantee"),
}
VARIANT_FLAGS = ("control", "noise", "claimed", "misaligned", "no_guarantee")
"""These hold for a whole variant, so its name carries them."""


def join_flags(names: Iterable[str]) -> str:
    """Return the cell of a `flags` column that holds these flags, in the order of `FLAGS`."""
    present = set(names)
    return ";".join(name for name in FLAGS if name in present)


def split_flags(*cells: str) -> list[str]:
    """Return the distinct flags in these cells of a `flags` column."""
    present = set(";".join(cells).split(";"))
    return [name for name in FLAGS if name in present]


def merge_flags(cells: Iterable[str]) -> str:
    """Return one cell that holds the flags of all these cells."""
    return join_flags(split_flags(*cells))


def variant_flags(*cells: str) -> list[str]:
    """Return the distinct flags in these cells that hold for a whole variant."""
    return [name for name in split_flags(*cells) if name in VARIANT_FLAGS]


def has_flag(rows: pd.DataFrame, *names: str) -> pd.Series:
    """Tell for each row whether it has any of these flags."""
    wanted = set(names)
    return rows["flags"].map(lambda cell: not wanted.isdisjoint(cell.split(";"))).astype(bool)
