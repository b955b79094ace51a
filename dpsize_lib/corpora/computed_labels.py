"""Labels that dpsize computes from the text. A release computes them from the rewrite, or they would leak."""

import pandas as pd

from dpsize_lib.config.base import Settings
from dpsize_lib.config.corpora import CorpusDataset, Twitter
from dpsize_lib.config.datasets import FileDataset, KeywordLabel, VaderLabel
from dpsize_lib.corpora.selection import (
    comparable,
    keyword_labels,
    look_up_labels,
    plain_labels,
    sentiment_labels,
)


class LabelRule(Settings):
    """The settings by which a dataset computes its label from a text."""

    label: VaderLabel | KeywordLabel
    drop_labels: list[str] | None = None
    label_map: dict[str, str] | None = None

    def labels(self, texts: pd.Series) -> pd.Series:
        """Return each text's label. It is empty for a text that the dataset would have left out."""
        if isinstance(self.label, VaderLabel):
            labels = sentiment_labels(texts, self.label.vader)
        else:
            labels = plain_labels(keyword_labels(texts, self.label.keywords))
        dropped_labels = comparable(pd.Series(self.drop_labels, dtype="str"))
        labels = labels.mask(comparable(labels).isin(dropped_labels))
        if self.label_map is not None:
            labels = look_up_labels(labels, self.label_map)
        return labels.fillna("").astype("str")


def label_rule(root: FileDataset | CorpusDataset) -> LabelRule | None:
    """Return how a dataset computes its label, or None if it reads the label or has none."""
    if isinstance(root, Twitter):
        return LabelRule(label=VaderLabel(vader=root.vader))
    if isinstance(root, FileDataset) and isinstance(root.label, VaderLabel | KeywordLabel):
        return LabelRule(label=root.label, drop_labels=root.drop_labels, label_map=root.label_map)
    return None
