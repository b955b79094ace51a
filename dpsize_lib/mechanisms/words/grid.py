"""Distances between word vectors, in whole numbers."""

import numpy as np

_STEPS_TO_LARGEST_COORDINATE = 4096
_PAIRS_AT_ONCE = 10_000


class Grid:
    """Vectors rounded to whole numbers of a small step, so that their distances have no rounding error.

    The methods take words by their numbers. They round a distance up, which keeps the triangle inequality.
    """

    def __init__(self, vectors: np.ndarray) -> None:
        self.step = float(np.abs(vectors).max()) / _STEPS_TO_LARGEST_COORDINATE
        """The length of one step, in the unit of the vectors."""
        points = np.rint(vectors / self.step)
        squared_lengths = np.square(points).sum(axis=1)
        ones = np.ones(len(points))
        # One product of these gives |x|^2 - 2 x.y + |y|^2, in whole numbers far below 2**53.
        self._left = np.column_stack([-2 * points, squared_lengths, ones])
        self._right = np.column_stack([points, ones, squared_lengths])
        two_longest = np.sqrt(np.sort(squared_lengths)[-2:])
        self.max_steps = int(np.ceil(two_longest.sum())) + 1
        """No two words are more steps apart than this."""

    def squared_steps_to_all(self, numbers: np.ndarray) -> np.ndarray:
        """Return a row for each of these words, with its squared distance in steps to every word."""
        return self._left[numbers] @ self._right.T

    def steps_to_all(self, numbers: np.ndarray) -> np.ndarray:
        """Return a row for each of these words, with its distance in steps to every word."""
        distances = self.squared_steps_to_all(numbers)
        np.sqrt(distances, out=distances)
        np.ceil(distances, out=distances)
        return distances.astype(np.intp)

    def steps_between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the distance in steps between first[i] and second[i], for each i."""
        squares = np.empty(len(first))
        for start in range(0, len(first), _PAIRS_AT_ONCE):
            batch = slice(start, start + _PAIRS_AT_ONCE)
            squares[batch] = np.einsum("ij,ij->i", self._left[first[batch]], self._right[second[batch]])
        return np.ceil(np.sqrt(squares)).astype(np.intp)
