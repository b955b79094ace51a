"""The attacks' results for groups of texts by their length, since a long text gives more away."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from dpsize_lib.attacks.attack import Attack, Measure, StoredOutcomes

_MOST_WORDS = (30, 100, 200)
GROUPS = ("up to 30 words", "31 to 100 words", "101 to 200 words", "over 200 words")
SUFFIX = "_by_length"
HEADINGS = {
    "strongest": "Attribute inferred",
    "reid_1": "Found first",
    "linked": "Linked",
    "words_recovered": "Words read back",
}
"""The metrics that are also measured by length, with their names in tables."""


def length_groups(rows: pd.DataFrame) -> pd.Series:
    """Return the group of each text, indexed by its id."""
    word_counts = [len(text.split()) for text in rows["text"]]
    groups = np.array(GROUPS)[np.searchsorted(_MOST_WORDS, word_counts)]
    return pd.Series(groups, index=rows["id"].to_numpy())


def _members(groups: pd.Series, ids: pd.Series) -> dict[str, np.ndarray]:
    """Return a mask over the ids for each group among them, or nothing if the dataset has only one group."""
    group_of_row = groups.loc[ids].to_numpy()
    if groups.nunique() <= 1:
        return {}
    return {group: group_of_row == group for group in GROUPS if group in group_of_row}


def by_length(attack: type[Attack], stored: StoredOutcomes, groups: pd.Series) -> Iterator[Measure]:
    """Yield an attack's measures on each group's texts alone, though in the pool of all texts."""
    rows = attack.outcomes_at_size(stored)
    record = {"pool": len(stored.rows), **stored.record}
    for group, is_member in _members(groups, rows["id"]).items():
        group_evidence = replace(stored, rows=rows[is_member], record=record, predictions=())
        for measure in attack.measure(group_evidence):
            if measure.metric in HEADINGS:
                columns = {**measure.columns, "group": group, "units": int(is_member.sum()), "flags": []}
                yield Measure(measure.metric + SUFFIX, measure.estimate, columns)


def inferred_by_length(stored: StoredOutcomes, groups: pd.Series) -> Iterator[Measure]:
    """Yield each group's accuracy under the attacker of the attribute that is most accurate on all texts."""
    ids = stored.predictions[0]["id"]
    truth = stored.predictions[0]["truth"]
    hits = np.array([rows["predicted"] == rows["truth"] for rows in stored.predictions])
    for group, is_member in _members(groups, ids).items():
        accuracy = stored.bootstrap.mean(ids[is_member], hits[:, is_member])
        columns = {
            "group": group,
            "units": int(is_member.sum()),
            "attacker": stored.predictor,
            "chance": 100 * truth[is_member].value_counts(normalize=True).max(),
        }
        yield Measure(f"strongest{SUFFIX}", accuracy, columns)
