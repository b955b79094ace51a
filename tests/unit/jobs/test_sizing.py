"""What jobs ask a scheduler for."""

from dpsize_lib.config import parse
from dpsize_lib.jobs.sizing import Sizing
from dpsize_lib.study.config import Config


def sizing(tmp_path, **settings):
    return Sizing(parse(Config, {"results": tmp_path, "datasets": {"d": {"corpus": "ag_news"}}, **settings}))


def test_requests_grow_with_rows_and_attempts_up_to_the_limit(tmp_path):
    asked = sizing(tmp_path, max_runtime=600)
    for measure in (asked.memory, asked.minutes):
        assert (
            measure("transformer", 1000, 1)
            < measure("transformer", 100_000, 1)
            < measure("transformer", 100_000, 2)
        )
    assert asked.minutes("transformer", 100_000, 4) == 600


def test_a_rewrite_that_has_begun_keeps_its_split(tmp_path):
    def parts(rows_per_job):
        return sizing(tmp_path, rows_per_job=rows_per_job).parts("d", str(tmp_path / "v.parquet"))

    assert (len(parts(50_000)), parts(None), parts(120_000)) == (3, [], [])
    (tmp_path / "v.parquet").touch()
    assert parts(50_000) == []
    (tmp_path / "v.parts/.2-of-5.parquet.work").mkdir(parents=True)
    assert len(parts(None)) == len(parts(50_000)) == 5
