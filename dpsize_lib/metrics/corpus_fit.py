"""Whether some texts are about what a corpus is about, by recall and precision among their embeddings."""

import numpy as np

NEAR_SHARE = 0.05
"""A text is near a real one if it is as close to it as the nearest twentieth of the corpus is."""
MOST_TEXTS = 2000
"""More texts than these would hardly change a result."""


def nearness(real: np.ndarray, corpus: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """Return for each real text and each of `texts` whether the second is near the first.

    All are unit vectors. `corpus` is a sample of other real texts, which says what counts as near.
    """
    least_cosines = np.quantile(real @ corpus.T, 1 - NEAR_SHARE, axis=1, keepdims=True)
    return real @ texts.T >= least_cosines
