"""The informed attacker: trained on the originals of its texts, and on many fresh rewrites of each."""

from itertools import chain

import numpy as np
import pandas as pd

from dpsize_lib.attacks.attack import Attack, Case, Outcomes
from dpsize_lib.classifiers.fit import leading_classes, rows_at_once
from dpsize_lib.config.base import Allowance, Count, Positive
from dpsize_lib.errors import DpsizeError


class Informed(Attack):
    name = "informed"
    knows = "Original texts with their attributes, and the mechanism."
    needs = ("replay",)
    writes = ("truth", "predicted", "leading", "leads")
    metrics = {"informed": "Informed attacker"}
    infers = True
    learns_from_rewrites = True
    on_original = True
    allowance = Allowance(4000, 8, 20, 0.3)

    c: Positive = 0.45
    """The SVM's C for each text, which its original and its rewrites share."""
    pairs: Count = 400_000
    """Fresh rewrites are added to the attacker's pairs of text and rewrite up to this many."""

    def seconds(self, rows: int) -> float:
        training_texts = min(9 * rows, max(rows, self.pairs))
        return 1 + training_texts / 10_000

    def run(self, case: Case) -> Outcomes:
        """Train on every view of the attacker's texts, and predict the attribute of the validation rows."""
        from dpsize_lib.attacks.methods.many_views import ManyViews

        training = case.own_texts(self.pairs)
        if not training.originals:
            raise DpsizeError(
                "Every training text is a copy of a validation text, so the informed attacker has nothing to "
                "learn from. Raise 'sizes', or leave 'informed' out of 'attacks'."
            )
        codes, classes = pd.factorize(pd.Series(training.attributes), sort=True)
        views = [training.originals, *training.rewrites]
        texts = list(chain.from_iterable(views))
        model = ManyViews(texts, np.tile(codes, len(views)), self.c / len(views))

        scored = case.scored
        scores = model.scores(scored["rewrite"].tolist())
        step = rows_at_once(len(classes))
        predictions = []
        for start in range(0, len(scored), step):
            batch = scored.iloc[start : start + step]
            answers = leading_classes(scores[start : start + step], classes.tolist())
            predictions.append(batch[["id"]].assign(truth=batch["attribute"], **answers))
        return Outcomes(pd.concat(predictions), {"views": len(views)})
