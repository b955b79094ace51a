"""The statement beside a released file, for a data protection officer."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from dpsize_lib import __version__
from dpsize_lib.analysis.measures import select
from dpsize_lib.analysis.recommend import DEFAULT_MOST
from dpsize_lib.disk.checksums import digest
from dpsize_lib.formats.table import as_markdown
from dpsize_lib.launch import checkout_commit
from dpsize_lib.mechanisms import Guarantee
from dpsize_lib.mechanisms.guarantee import NOT_STATEMENTS, format_loss
from dpsize_lib.release.checks import Clearance
from dpsize_lib.report import plain_words
from dpsize_lib.report.results import Results
from dpsize_lib.report.tables.attacks import attack_table
from dpsize_lib.report.tables.audit import audit_verdicts
from dpsize_lib.report.tables.lengths import length_table
from dpsize_lib.report.warnings import study_warnings

_LIBRARIES = ("numpy", "torch", "transformers", "sentence-transformers")


class Written(NamedTuple):
    name: str
    sha256: str
    settings: Mapping[str, Any]
    guarantee: Guarantee
    provenance: Mapping[str, Any]
    earlier: Sequence[Mapping[str, Any]]
    """The ledger's notes of other releases."""


def _bullets(sentences: Iterator[str] | Sequence[str]) -> str:
    return "\n".join(f"- {as_markdown(sentence)}" for sentence in sentences)


def _verdict(cleared: Clearance) -> Iterator[str]:
    limits = cleared.limits
    named = {
        "at most {:g} of 100 rewrites matched to their original": limits.max_linked,
        "at most {:g} of 100 words read back": limits.max_recovered,
    }
    named = {words: DEFAULT_MOST if limit is None else limit for words, limit in named.items()} | {
        "the attribute told for at most {:g} of 100 texts": limits.max_attack,
        "the label right for at least {:g} of 100 texts": limits.min_utility,
        "a likeness in meaning of at least {:g}": limits.min_cosine,
    }
    if cleared.overruled:
        yield f"THIS FILE WAS RELEASED AGAINST THE VERDICT: {'; '.join(cleared.overruled)}."
    elif cleared.verdict["tried"]:
        yield "In the study, this variant met all the limits."
    else:
        yield "This variant met the limits that were measured, but linkage or reconstruction was NOT TRIED."
    yield (
        "The limits: "
        f"{'; '.join(words.format(limit) for words, limit in named.items() if limit is not None)}."
    )
    if None in (limits.max_linked, limits.max_recovered):
        yield f"A limit of {DEFAULT_MOST:g} is dpsize's default. It is loose, and no legal standard."
    if limits.max_attack is None and "attribute" in cleared.frame:
        yield "No limit was set on telling the attribute. The result is below."
    yield (
        "The error margins allow for this study's variants and sizes, and not for other studies of the "
        "corpus. If the settings were changed until one passed, the margins are too narrow."
    )


def _guarantee(
    cleared: Clearance, guarantee: Guarantee, earlier: Sequence[Mapping[str, Any]]
) -> Iterator[str]:
    frame, loss = cleared.frame, (guarantee.epsilon_per_document, guarantee.delta)
    most = frame["attribute"].value_counts().max() if "attribute" in frame else math.nan
    if guarantee.claimed:
        yield plain_words.CLAIMED
    yield f"Per document: {plain_words.per_document(*loss, guarantee.notion)}"
    yield f"Per author: {plain_words.per_author(*loss, most)}"
    yield f"In technical terms: {guarantee}"
    if earlier:
        total = loss[0] + sum(float(one["epsilon_per_document"]) for one in earlier)
        files = ", ".join(f"{one['file']} ({one['date']})" for one in earlier)
        together = (
            "there is no bound" if math.isinf(total) else f"one text has an epsilon of {format_loss(total)}"
        )
        if delta := loss[1] + sum(one["delta"] for one in earlier):
            together += f" and a delta of {format_loss(delta)}" * math.isfinite(total)
        yield f"Rows of this corpus were released before, in {files}. For someone who holds all, {together}."


def _outside(cleared: Clearance) -> Iterator[str]:
    kept = ", ".join(f"'{name}'" for name in cleared.kept)
    yield (
        f"These columns are copied unchanged, with no protection: {kept}. All others are left out."
        if kept
        else "No other column is released."
    )
    yield from filter(None, [cleared.kept_tell, cleared.kept_warning])
    if kept:
        yield "The attacks saw the text alone. With these columns, an attacker may do better."
    yield f"The number of rows, {len(cleared.frame):,}, and so whether a text was in the corpus at all."
    yield "Any other release of the same rows. A second one adds its epsilon to this one's."
    yield (
        "This statement, whose figures and checksums come from the originals. Do not publish it with the "
        "file."
    )
    yield NOT_STATEMENTS


def _pooled(own: pd.DataFrame, texts: int) -> Iterator[str]:
    for row in select(own, "pooled").dropna(subset="value").nlargest(1, "value").itertuples():
        yield (
            f"An attacker who knows that {texts} texts share their attribute told it in "
            f"{plain_words.of_100(row.value)} cases."
        )


def _audit(results: Results, variant: str) -> Iterator[str]:
    audits = results.audits
    if audits is None or variant not in set(audits["variant"]):
        yield "No audit was run. 'dpsize run audit' tries to refute the guarantee."
    else:
        yield from audit_verdicts(audits[audits["variant"] == variant], with_power=True)
        yield "An audit can refute a guarantee, and never prove one."


def _record(results: Results, dataset: str, written: Written) -> Iterator[str]:
    study, settings, commit = results.study, written.settings, checkout_commit()
    yield f"dpsize {__version__}{f' at commit {commit}' * bool(commit)}, with " + ", ".join(
        f"{name} {version(name)}" for name in _LIBRARIES
    )
    yield f"Settings of the mechanism: {json.dumps(settings['mechanism'], ensure_ascii=False)}"
    sources = study.source_files(study.config.root_name(dataset))
    yield f"SHA-256 of {written.name}: {written.sha256}"
    files = [
        *sources * (len(sources) == 1),
        *study.variants[settings["variant"]].settings.all_reads().values(),
    ]
    yield from (f"SHA-256 of {path.name}: {digest(path)}" for path in files if path.is_file())
    yield f"SHA-256 of the study's dataset: {digest(Path(study.dataset_file(dataset)))}"


def statement(results: Results, cleared: Clearance, written: Written) -> str:
    settings, made = written.settings, written.provenance
    row, measures = cleared.verdict, results.measures
    dataset, variant = row["dataset"], row["variant"]
    studied = results.study.variants[variant]
    own = measures[(measures["dataset"] == dataset) & (measures["variant"] == variant)]
    contents = [
        f"{written.name} holds {len(cleared.frame):,} rows of the dataset '{dataset}' in random order, "
        f"written on {datetime.now(UTC):%Y-%m-%d}.",
        f"Its column '{cleared.text_name}' was rewritten by the mechanism {settings['mechanism']['type']}, "
        f"as the variant {variant}. The noise was fresh, and no seed is stored.",
        *[f"{made.get('truncated', 0):,} texts were too long, and only their start was rewritten."]
        * bool(made.get("truncated")),
        *filter(None, [studied.settings.model_copy(update={"budgets": [studied.budget]}).caution()]),
    ]
    others = [name for name in results.measures["dataset"].unique() if name != dataset]
    warnings = [
        one for one in study_warnings(results) if one.replace(":", ",").partition(",")[0] not in others
    ]
    tables = [table.markdown().strip() for table in (attack_table(own), length_table(own)) if table.rows]
    sections = {
        "What is released": [_bullets(contents)],
        "Verdict": [_bullets(_verdict(cleared))],
        "The guarantee": [
            "Epsilon measures how much a rewrite can reveal, whatever an attacker knows. Smaller is safer.",
            _bullets(_guarantee(cleared, written.guarantee, written.earlier)),
        ],
        "What is outside the guarantee": [_bullets(_outside(cleared))],
        "What stays useful": [
            as_markdown(plain_words.roles(results.study.config.root(dataset))),
            _bullets([one for one in row["useful"] if one not in contents]),
        ],
        "The attacks that were tried": [
            "They ran on the study's rewrites, which have the same settings and other noise. An attack that "
            "was not tried may do better.",
            _bullets([*row["exposed"], *_pooled(own, results.study.config.analysis.pool_texts)]),
            *tables,
        ],
        "The audit": [_bullets(_audit(results, variant))],
        "Warnings of the study": [_bullets(warnings or ["None."])],
        "Versions and checksums": [_bullets(_record(results, dataset, written))],
    }
    parts = (part for title, some in sections.items() for part in (f"## {title}", *some) if part)
    return "\n\n".join([f"# Privacy statement for {as_markdown(written.name)}", *parts]) + "\n"
