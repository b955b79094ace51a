"""Whether some texts are about what a corpus is about, by recall and precision among their embeddings."""

import numpy as np

NEAR_SHARE = 0.05
"""A text is near a real one if it is as close to it as the nearest twentieth of the corpus is."""
_OUTLIERS = 0.05
MOST_TEXTS = 2000
"""More texts than these would hardly change a result."""


def _near_cosines(texts: np.ndarray, corpus: np.ndarray) -> np.ndarray:
    """Return for each text the cosine that its nearest twentieth of the corpus reaches."""
    return np.quantile(texts @ corpus.T, 1 - NEAR_SHARE, axis=1)


def mark_recalled(real: np.ndarray, corpus: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """Mark the real texts that have one of `texts` near them.

    All are unit vectors. `corpus` is a sample of other real texts, which says what counts as near.
    """
    return (real @ texts.T).max(axis=1) >= _near_cosines(real, corpus)


def mark_on_subject(real: np.ndarray, corpus: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """Mark those of `texts` that lie as close to the corpus as all real texts do but a few outliers."""
    return _near_cosines(texts, corpus) >= np.quantile(_near_cosines(real, corpus), _OUTLIERS)
