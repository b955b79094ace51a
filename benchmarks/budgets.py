"""Rewriting with `select` at three budgets, beside rewriting at one."""

from collections.abc import Iterator

from sample_texts import tweets
from studies import fresh_folder, run_study
from timing import Result, sized

ROWS = sized(4000, quick=1000)
MOST_FACTOR = 1.2


def _seconds(budgets: list[int]) -> float:
    """Return the time of a run that only rewrites, once its dataset is built."""
    folder = fresh_folder("budgets")
    tweets(ROWS).to_parquet(folder / "tweets.parquet", index=False)
    dataset = {"path": "tweets.parquet", "text": "tweet", "label": None, "mechanisms": ["select"]}
    config = {"datasets": {"tweets": dataset}, "mechanisms": {"select": {"budgets": budgets}}}
    run_study(folder, config, ["results/study/datasets/tweets.parquet"])
    rewrites = [f"results/study/private/tweets/select-{budget}.parquet" for budget in budgets]
    return run_study(folder, config, rewrites).cost.seconds


def measure() -> Iterator[Result]:
    one = _seconds([5])
    three = _seconds([3, 5, 8])
    detail = f"{three:.0f} s against {one:.0f} s"
    yield Result("select at three budgets", "one budget", one / three, 1 / MOST_FACTOR, detail)
