"""The answer of `dpsize recommend`, in words or as JSON."""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from dpsize_lib.analysis.curves import Curve
from dpsize_lib.analysis.selection import at_largest_size, select
from dpsize_lib.report.answer import DatasetAnswer, criterion_lines
from dpsize_lib.report.context import not_tried
from dpsize_lib.report.tables.conclusions import describe_rows_needed
from dpsize_lib.verdict.criterion import Answer, Criterion
from dpsize_lib.verdict.decision import Verdict
from dpsize_lib.verdict.evidence import Reading
from dpsize_lib.verdict.use import USE


def _rows_for_use(answer: DatasetAnswer) -> Iterator[str]:
    """Say at what size the learning curve reaches the limit on use, if that limit is missed."""
    verdict = answer.best
    misses_use = any(criterion.title == USE for criterion in verdict.obstacles)
    if not verdict.limits.min_utility or not misses_use:
        return
    utility = select(answer.results.measures_of(answer.dataset, verdict.variant), "utility")
    if utility.empty:
        return
    curve = Curve.fit(utility, answer.results.study.config.analysis.backtest_error)
    needed = curve.rows_for(verdict.limits.min_utility)
    if needed.status == "extrapolated":
        rows = describe_rows_needed(needed)
        yield f"  Tested on rewrites, it would reach that utility at about {rows} rows."


def verdict_lines(answer: DatasetAnswer, config_files: Sequence[str]) -> Iterator[str]:
    """Yield a dataset's answer, and then the verdict on each of its other variants."""
    yield from answer.lines(config_files)
    yield from _rows_for_use(answer)
    yield f"  Guarantee: {answer.results.statement(answer.dataset, answer.best.variant)}"
    for sentence in answer.further_risks(answer.best):
        yield f"  {sentence}"
    for verdict in answer.verdicts[1:]:
        yield f"\n{verdict.variant}: {verdict.answer}."
        yield from criterion_lines(verdict)


def _json_number(value: float) -> float | None:
    """Return the number, or None if it is NaN or infinite, for which JSON has no notation."""
    return value if math.isfinite(value) else None


def _criterion_entry(criterion: Criterion) -> dict[str, Any]:
    return {
        "title": criterion.title,
        "answer": criterion.answer,
        "value": _json_number(criterion.value),
        "bound": _json_number(criterion.bound),
        "limit": _json_number(criterion.limit),
        "sentence": criterion.sentence,
    }


def _headline_fields(name: str, readings: Sequence[Reading]) -> dict[str, float | None]:
    """Return the first reading as the fields `name`, `name_low` and `name_high`."""
    headline = readings[0] if readings else Reading()
    return {
        name: _json_number(headline.value),
        f"{name}_low": _json_number(headline.low),
        f"{name}_high": _json_number(headline.high),
    }


def _variant_entry(answer: DatasetAnswer, verdict: Verdict) -> dict[str, Any]:
    """Return a variant's figures and criteria and, unless it passes, what stands against it."""
    evidence = verdict.evidence
    measures = answer.results.measures_of(answer.dataset, verdict.variant)
    largest = at_largest_size(measures)
    entry: dict[str, Any] = {
        "dataset": answer.dataset,
        "variant": verdict.variant,
        "split": float(largest["split"].iloc[0]),
        "rows": int(largest["rows"].iloc[0]),
        **_headline_fields("utility", [evidence.accuracy]),
        **_headline_fields("attack", evidence.attribute),
        **_headline_fields("linked", evidence.linked),
        **_headline_fields("words_recovered", evidence.words_recovered),
        "linked_ceiling": _json_number(select(largest, "linked_ceiling")["value"].max()),
        "cosine": _json_number(evidence.cosine),
        "guarantee": answer.results.statement(answer.dataset, verdict.variant),
        "not_tried": not_tried(answer.results, answer.dataset, verdict.variant),
        "answer": verdict.answer,
        "criteria": [_criterion_entry(criterion) for criterion in verdict.shown],
    }
    if evidence.synthetic:
        entry |= _headline_fields("membership", [evidence.synthetic.membership])
        entry |= _headline_fields("corpus_fit", [evidence.synthetic.fit])
    if verdict.answer != Answer.YES:
        entry["reasons"] = [criterion.sentence for criterion in verdict.obstacles]
        entry["next_steps"] = verdict.next_steps
    return entry


def verdict_json(answers: Sequence[DatasetAnswer], unfinished: Collection[str]) -> str:
    """Return JSON with an entry for each variant. A number that is missing or has no bound is null."""
    recommended = []
    rejected = []
    for answer in answers:
        for verdict in answer.verdicts:
            entry = _variant_entry(answer, verdict)
            if verdict.answer == Answer.YES:
                recommended.append(entry)
            else:
                rejected.append(entry)
    document = {"recommended": recommended, "rejected": rejected, "unfinished": list(unfinished)}
    return json.dumps(document, indent=2)
