"""The time that a run has left."""

from dpsize_lib.commands.steps import Tally, Task


def test_the_time_left_follows_like_jobs_and_a_running_jobs_own_log(tmp_path):
    tasks = {
        number: Task("train_model", ("small" if number < 3 else "large",), 1, None) for number in range(6)
    }
    tally = Tally(tasks | {6: Task("embed_texts", (), 2, tmp_path / "log")}, cores=2)
    for number, seconds in ((0, 10), (3, 100)):
        tally.start(number, 0)
        assert tally.finish(number, seconds) is None
    assert tally.line(100) == "2 of 7 jobs; 2 min or more left"
    tally.start(6, 100)
    (tmp_path / "log").write_text("1 of 9 texts, 2:00:00 left\n5 of 9 texts, 1:00:30 left\n")
    assert tally.left(100) == (3630 + (2 * 10 + 2 * 100) / 2, True)
    assert tally.line(100).startswith("Embeddings 0/1, 2 of 7 jobs; about 62 min")
    assert tally.finish(6, 200) == "Embeddings"
