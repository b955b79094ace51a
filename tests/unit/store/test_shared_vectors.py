"""The vectors that the jobs of a run share."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dpsize_lib.store import shared_vectors
from dpsize_lib.store.shared_vectors import SharedVectors, remove_shared_vectors


@pytest.fixture
def computed(tmp_path, monkeypatch):
    monkeypatch.setattr(shared_vectors, "_results", tmp_path)
    return []


def vectors_of(numbers, computed, encoder="one", before=lambda: None):
    """Ask as a job of its own would. The vector of a key is its number."""

    def compute(keys):
        before()
        computed.extend(map(int, keys))
        return np.array(keys, np.float32)[:, None]

    return SharedVectors(encoder).get(list(map(str, numbers)), compute)[:, 0].tolist()


def test_each_key_is_computed_once_for_each_encoder(computed, tmp_path):
    assert vectors_of([1, 2, 1], computed) == [1, 2, 1]
    assert vectors_of([3, 2, 1], computed) == [3, 2, 1]
    assert vectors_of([3], computed, encoder="other") == [3]
    assert computed == [1, 2, 3, 3]
    remove_shared_vectors(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_job_does_its_own_part_while_another_is_still_at_the_shared_one(computed):
    first_began, second_began = threading.Event(), threading.Event()

    def wait_for_second():
        first_began.set()
        assert second_began.wait(60)

    with ThreadPoolExecutor() as pool:
        first = pool.submit(vectors_of, [1, 2], computed, before=wait_for_second)
        assert first_began.wait(60)
        assert vectors_of([2, 3], computed, before=second_began.set) == [2, 3]
    assert first.result() == [1, 2]
    assert sorted(computed) == [1, 2, 3]


def test_what_a_failed_job_has_claimed_is_computed_by_the_next(computed):
    with pytest.raises(ZeroDivisionError):
        vectors_of([1, 2], computed, before=lambda: 1 / 0)
    assert vectors_of([2, 3], computed) == [2, 3]


def test_nothing_more_is_stored_beyond_the_limit(computed, monkeypatch):
    monkeypatch.setattr(shared_vectors, "_MOST_VECTORS", 2)
    for numbers in ([1, 2], [2, 3], [2, 3]):
        assert vectors_of(numbers, computed) == numbers
    assert computed == [1, 2, 3, 3]
