"""Labels that dpsize computes from the text. A release computes them from the rewrite, or they would leak."""

from typing import Any

import pandas as pd

from dpsize_lib.config.base import Settings
from dpsize_lib.config.corpora import Twitter
from dpsize_lib.config.datasets import KeywordLabel, VaderLabel
from dpsize_lib.corpora.selection import comparable, keyword_labels, plain_labels, plainly_typed


class LabelRule(Settings):
    label: VaderLabel | KeywordLabel
    drop_labels: list[str] | None = None
    label_map: dict[str, str] | None = None

    def labels(self, texts: pd.Series) -> pd.Series:
        """Return each text's label. It is empty for a text that the dataset would have left out."""
        if isinstance(self.label, VaderLabel):
            from dpsize_lib.corpora.vader import vader_labels

            found = vader_labels(plainly_typed(texts).tolist(), self.label.vader)
            labels = pd.Series(found, texts.index, dtype="str")
        else:
            labels = plain_labels(keyword_labels(plainly_typed(texts), self.label.keywords))
        labels = labels.mask(comparable(labels).isin(comparable(pd.Series(self.drop_labels, dtype="str"))))
        if self.label_map is not None:
            sources = comparable(pd.Series(list(self.label_map), dtype="str"))
            labels = comparable(labels).map(dict(zip(sources, self.label_map.values(), strict=True)))
        return labels.fillna("").astype("str")


def label_rule(root: Any) -> LabelRule | None:
    """Return how a dataset computes its label, or None if it reads the label or has none."""
    if isinstance(root, Twitter):
        return LabelRule(label=VaderLabel(vader=root.vader))
    if isinstance(getattr(root, "label", None), VaderLabel | KeywordLabel):
        return LabelRule(label=root.label, drop_labels=root.drop_labels, label_map=root.label_map)
    return None
