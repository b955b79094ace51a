"""The answer of `dpsize recommend`, in words or as JSON."""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from dpsize_lib.analysis.curves import Curve
from dpsize_lib.analysis.measures import select
from dpsize_lib.report.answer import DatasetAnswer, criterion_lines
from dpsize_lib.report.context import not_tried, own_measures
from dpsize_lib.report.tables.conclusions import rows_needed
from dpsize_lib.verdict.criterion import Answer, Criterion
from dpsize_lib.verdict.decision import Verdict
from dpsize_lib.verdict.evidence import Reading
from dpsize_lib.verdict.use import USE


def _rows_for_use(answer: DatasetAnswer) -> Iterator[str]:
    """Say at what size the learning curve reaches the limit on use, if that limit is missed."""
    verdict = answer.best
    if verdict.limits.min_utility and USE in (criterion.title for criterion in verdict.obstacles):
        utility = select(own_measures(answer.results, answer.dataset, verdict.variant), "utility")
        if utility.empty:
            return
        curve = Curve.fit(utility, answer.results.study.config.analysis.backtest_error)
        needed = curve.rows_for(verdict.limits.min_utility)
        if needed["status"] == "extrapolated":
            yield f"  Tested on rewrites, it would reach that utility at about {rows_needed(needed)} rows."


def verdict_lines(answer: DatasetAnswer, config_files: Sequence[str]) -> Iterator[str]:
    """Yield a dataset's answer, and then the verdict on each of its other variants."""
    yield from answer.lines(config_files)
    yield from _rows_for_use(answer)
    yield f"  Guarantee: {answer.results.statement(answer.dataset, answer.best.variant)}"
    yield from (f"  {sentence}" for sentence in answer.further_risks(answer.best))
    for verdict in answer.verdicts[1:]:
        yield f"\n{verdict.variant}: {verdict.answer}."
        yield from criterion_lines(verdict)


def _number(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _criterion(criterion: Criterion) -> dict[str, Any]:
    numbers = {name: _number(getattr(criterion, name)) for name in ("value", "bound", "limit")}
    return {"title": criterion.title, "answer": criterion.answer, **numbers, "sentence": criterion.sentence}


def _entry(answer: DatasetAnswer, verdict: Verdict) -> dict[str, Any]:
    evidence, own = verdict.evidence, own_measures(answer.results, answer.dataset, verdict.variant)
    largest = own[own["rows"] == own["rows"].max()]
    entry = {
        "dataset": answer.dataset,
        "variant": verdict.variant,
        "split": float(largest["split"].iloc[0]),
        "rows": int(largest["rows"].iloc[0]),
    }
    readings = {
        "utility": [evidence.accuracy],
        "attack": evidence.attribute,
        "linked": evidence.linked,
        "words_recovered": evidence.words_recovered,
    }
    for name, found in readings.items():
        first = found[0] if found else Reading()
        entry |= {
            name: _number(first.value),
            f"{name}_low": _number(first.low),
            f"{name}_high": _number(first.high),
        }
    entry |= {
        "linked_ceiling": _number(select(largest, "linked_ceiling")["value"].max()),
        "cosine": _number(evidence.cosine),
        "guarantee": answer.results.statement(answer.dataset, verdict.variant),
        "not_tried": not_tried(own),
        "answer": verdict.answer,
        "criteria": list(map(_criterion, verdict.shown)),
    }
    if verdict.answer != Answer.YES:
        entry |= {"reasons": [one.sentence for one in verdict.obstacles], "next_steps": verdict.next_steps}
    return entry


def verdict_json(answers: Sequence[DatasetAnswer], unfinished: Collection[str]) -> str:
    """Return an entry for each variant. A number that is missing or has no bound is null."""
    entries = [_entry(answer, verdict) for answer in answers for verdict in answer.verdicts]
    sides = {
        "recommended": [entry for entry in entries if entry["answer"] == Answer.YES],
        "rejected": [entry for entry in entries if entry["answer"] != Answer.YES],
    }
    return json.dumps(sides | {"unfinished": list(unfinished)}, indent=2)
