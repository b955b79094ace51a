"""The attacks' results for groups of texts by their length, since a long text gives more away."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from dpsize_lib.attacks.attack import Attack, Evidence, Measure

_ENDS = (30, 100, 200)
GROUPS = ("up to 30 words", "31 to 100 words", "101 to 200 words", "over 200 words")
SUFFIX = "_by_length"
HEADINGS = {
    "strongest": "Attribute inferred",
    "reid_1": "Found first",
    "linked": "Linked",
    "words_recovered": "Words read back",
}


def length_groups(rows: pd.DataFrame) -> pd.Series:
    """By id, the group of each original."""
    words = [len(text.split()) for text in rows["text"]]
    return pd.Series(np.array(GROUPS)[np.searchsorted(_ENDS, words)], index=rows["id"].to_numpy())


def _parts(groups: pd.Series, ids: pd.Series) -> dict[str, np.ndarray]:
    found = groups.loc[ids].to_numpy()
    return {name: found == name for name in GROUPS if name in found} if groups.nunique() > 1 else {}


def by_length(attack: type[Attack], evidence: Evidence, groups: pd.Series) -> Iterator[Measure]:
    """Each group's texts are measured alone, in the pool of all texts."""
    rows, record = attack.asked(evidence), {"pool": len(evidence.rows), **evidence.record}
    for name, chosen in _parts(groups, rows["id"]).items():
        for one in attack.measure(replace(evidence, rows=rows[chosen], record=record, predictions=())):
            if one.metric in HEADINGS:
                further = {"group": name, "units": int(chosen.sum()), "flags": []}
                yield Measure(one.metric + SUFFIX, one.estimate, {**one.columns, **further})


def inferred_by_length(evidence: Evidence, groups: pd.Series) -> Iterator[Measure]:
    """By the attacker of the attribute that is the most accurate on all texts."""
    ids = evidence.predictions[0]["id"]
    hits = np.array([rows["predicted"] == rows["truth"] for rows in evidence.predictions])
    for name, chosen in _parts(groups, ids).items():
        guess = 100 * evidence.predictions[0]["truth"][chosen].value_counts(normalize=True).max()
        columns = {"group": name, "units": int(chosen.sum()), "attacker": evidence.predictor, "chance": guess}
        yield Measure(f"strongest{SUFFIX}", evidence.bootstrap.mean(ids[chosen], hits[:, chosen]), columns)
