"""The informed attacker: trained on the originals of its texts, and on many fresh rewrites of each."""

import numpy as np
import pandas as pd

from dpsize_lib.attacks.attack import Attack, Case, Outcomes
from dpsize_lib.classifiers.fit import leading_classes
from dpsize_lib.config.base import Allowance, Count, Positive
from dpsize_lib.errors import DpsizeError

_ROWS_AT_ONCE = 20_000


class Informed(Attack):
    name = "informed"
    knows = "Original texts with their attributes, and the mechanism."
    needs = ("replay",)
    writes = ("truth", "predicted", "leading", "leads")
    metrics = {"informed": "Informed attacker"}
    infers = learns_from_rewrites = on_original = True
    allowance = Allowance(4000, 8, 20, 0.3)

    c: Positive = 0.45
    """The SVM's C for each text, which its original and its rewrites share."""
    pairs: Count = 400_000
    """Fresh rewrites are added to the attacker's pairs of text and rewrite up to this many."""

    def seconds(self, rows: int) -> float:
        return 1 + min(9 * rows, max(rows, self.pairs)) / 10_000

    def run(self, case: Case) -> Outcomes:
        from dpsize_lib.attacks.methods.many_views import ManyViews

        own, scored = case.own_texts(self.pairs), case.scored
        if not own.originals:
            raise DpsizeError(
                "Every training text is a copy of a validation text, so the informed attacker has nothing to "
                "learn from. Raise 'sizes', or leave 'informed' out of 'attacks'."
            )
        codes, classes = pd.factorize(pd.Series(own.attributes), sort=True)
        views = [own.originals, *own.rewrites]
        model = ManyViews(
            [text for view in views for text in view], np.tile(codes, len(views)), self.c / len(views)
        )
        predictions = []
        for start in range(0, len(scored), _ROWS_AT_ONCE):
            part = scored.iloc[start : start + _ROWS_AT_ONCE]
            answers = leading_classes(model.scores(part["rewrite"].tolist()), classes.tolist())
            predictions.append(part[["id"]].assign(truth=part["attribute"], **answers))
        return Outcomes(pd.concat(predictions), {"views": len(views)})
