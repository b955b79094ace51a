"""The evidence on a variant that was run with several seeds of the noise.

A release is one fresh draw and no mean, so the variant passes only what every repeat passes.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from dpsize_lib.verdict.evidence import Evidence, Reading, SyntheticFacts


def _measured(numbers: Iterable[float]) -> list[float]:
    """Return the numbers that are not NaN, or one NaN if there are none."""
    return [number for number in numbers if not math.isnan(number)] or [math.nan]


def _headline_value(readings: Sequence[Reading]) -> float:
    """Return a key by which a risk that is not measured sorts below all others."""
    if not readings or math.isnan(readings[0].value):
        return -math.inf
    return readings[0].value


def _all_risks(readings_by_repeat: Sequence[Sequence[Reading]]) -> list[Reading]:
    """Return the readings of all repeats, each with its number. The highest headline comes first."""
    numbered = []
    for number, readings in enumerate(readings_by_repeat, 1):
        repeat = f"in repeat {number}"
        abouts = [f"{repeat}, {reading.about}" if reading.about else repeat for reading in readings]
        numbered.append(
            [replace(reading, about=about) for reading, about in zip(readings, abouts, strict=True)]
        )
    numbered.sort(key=_headline_value, reverse=True)
    return [reading for readings in numbered for reading in readings]


def _lowest(readings: Sequence[Reading]) -> Reading:
    """Return the lowest of these readings of use, with the lowest end of any of their intervals."""
    measured = [reading for reading in readings if not math.isnan(reading.value)] or readings
    lowest = min(measured, key=lambda reading: reading.value)
    return replace(lowest, low=min(reading.low for reading in measured))


def _highest(readings: Sequence[Reading]) -> Reading:
    """Return the highest of these readings of a risk, with the highest end of any of their intervals."""
    measured = [reading for reading in readings if not math.isnan(reading.value)] or readings
    highest = max(measured, key=lambda reading: reading.value)
    return replace(highest, high=max(reading.high for reading in measured))


def _worst_facts(repeats: Sequence[SyntheticFacts]) -> SyntheticFacts:
    """Return the facts of the file that lacks most of the corpus, with the worst findings on any file."""
    return replace(
        max(repeats, key=lambda facts: (facts.is_empty, facts.lost_share)),
        membership=_highest([facts.membership for facts in repeats]),
        copies=max(_measured(facts.copies for facts in repeats)),
        copies_in_doubt=max(_measured(facts.copies_in_doubt for facts in repeats)),
        fit=_lowest([facts.fit for facts in repeats]),
        on_subject=min(_measured(facts.on_subject for facts in repeats)),
    )


def least_favourable(repeats: Sequence[Evidence]) -> Evidence:
    """Return evidence that fails whatever any of the repeats fails. They are in the order of their seeds."""
    facts = [repeat.synthetic for repeat in repeats if repeat.synthetic]
    pending = [attack for repeat in repeats for attack in repeat.pending]
    return replace(
        repeats[0],
        linked=_all_risks([repeat.linked for repeat in repeats]),
        words_recovered=_all_risks([repeat.words_recovered for repeat in repeats]),
        attribute=_all_risks([repeat.attribute for repeat in repeats]),
        repeats=max(_measured(repeat.repeats for repeat in repeats)),
        accuracy=_lowest([repeat.accuracy for repeat in repeats]),
        macro_f1=_lowest([repeat.macro_f1 for repeat in repeats]),
        closeness=_lowest([repeat.closeness for repeat in repeats]),
        cosine=min(_measured(repeat.cosine for repeat in repeats)),
        flags=frozenset(flag for repeat in repeats for flag in repeat.flags),
        pending=list(dict.fromkeys(pending)),
        validation_rows=max(repeat.validation_rows for repeat in repeats),
        synthetic=_worst_facts(facts) if facts else None,
        noise_seeds=len(repeats),
    )


def describe_repeats(evidence: Evidence) -> str:
    """Say how the figures of a verdict relate to those of the tables, or nothing if they are the same."""
    if evidence.noise_seeds == 1:
        return ""
    return (
        f"The study repeated {evidence.variant} with {evidence.noise_seeds} seeds of the noise. Tables give "
        "the mean, and the verdict goes by the least favourable repeat. More seeds narrow its margins."
    )
