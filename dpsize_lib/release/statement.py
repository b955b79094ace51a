"""The statement on a released file: a page of conclusions for an officer to sign, and its evidence."""

import json
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from dpsize_lib import __version__
from dpsize_lib.config.datasets import BY_TEXT, names_persons
from dpsize_lib.corpora.checks.telling import telling_value
from dpsize_lib.corpora.persons import person_numbers
from dpsize_lib.disk.checksums import digest
from dpsize_lib.formats.table import Table, as_markdown
from dpsize_lib.inspection.columns import combinations
from dpsize_lib.ledger.place import ledger_folder
from dpsize_lib.mechanisms.guarantee import NOT_STATEMENTS
from dpsize_lib.release.record import Written, bullets, document, quoted
from dpsize_lib.report import plain_words
from dpsize_lib.report.context import further_risks, introduction, own_measures
from dpsize_lib.report.evidence import FileEvidence
from dpsize_lib.report.results import Results
from dpsize_lib.report.tables.attacks import attack_table
from dpsize_lib.report.tables.audit import audit_verdicts
from dpsize_lib.report.tables.lengths import length_table
from dpsize_lib.report.warnings import study_warnings
from dpsize_lib.runtime.launch import checkout_commit
from dpsize_lib.verdict.criterion import Answer
from dpsize_lib.verdict.decision import Verdict
from dpsize_lib.verdict.limits import FLAGS, option

_LIBRARIES = ("numpy", "torch", "transformers", "sentence-transformers")
_TO_FILL_IN = ("Purpose", "Recipient", "Terms of use", "Name and role of the signer", "Date", "Signature")


def _conclusion(files: FileEvidence, verdict: Verdict, written: Written) -> Iterator[str]:
    if verdict.answer == Answer.YES:
        yield "**Yes: this file met all the limits below.**"
    else:
        titles = ", ".join(criterion.title.lower() for criterion in verdict.obstacles)
        yield f"**THIS FILE WAS RELEASED AGAINST THE VERDICT, which is {verdict.answer} ({titles}).**"
    yield as_markdown(
        f"{written.name} holds {written.rows:,} rows of the dataset '{files.dataset}' in random "
        "order, written "
        f"on {written.date}. {introduction(files.study.variants[verdict.variant])} {plain_words.EPSILON}"
    )
    rows = [[criterion.title, criterion.answer.outcome, criterion.sentence] for criterion in verdict.shown]
    yield Table("", pd.DataFrame(), ["Criterion", "Outcome", "Finding"], rows, [], text_columns=3).grid()
    changed = [
        f"{option(name)} {value:g} (default: {FLAGS[name].default})"
        for name, value in verdict.limits.given().items()
    ]
    whose = (
        f"These limits were changed from dpsize's defaults: {'; '.join(changed)}."
        if changed
        else "The limits are dpsize's defaults."
    )
    yield as_markdown(
        f"{whose} They are no legal standard. Brackets hold the cautious end of the error margin."
    )


def _person(files: FileEvidence) -> str:
    column, root = files.study.person_column(files.dataset), files.study.config.root(files.dataset)
    if column and names_persons(root):
        return (
            f"A person is a value of '{getattr(root, column)}'. Whoever stands under several has the sum "
            "of their epsilons."
        )
    sentence = (
        "Each row is taken to be someone else's. Whoever wrote several has that many times the epsilon."
    )
    copies = person_numbers(files.frame, BY_TEXT).duplicated().sum()
    if copies and column is None:
        sentence += f" That includes {copies:,} rows that repeat a long text of another row."
    return sentence


def _remaining_risk(files: FileEvidence, verdict: Verdict, written: Written) -> Iterator[str]:
    guarantee, loss = written.guarantee, verdict.evidence.loss
    if loss:
        yield plain_words.per_person(loss.epsilon, loss.delta)
    yield _person(files)
    if guarantee.claimed:
        yield "The guarantee is claimed by the mechanism's maker, and dpsize has not verified it."
    if written.copied_columns:
        yield f"No guarantee covers the columns that are copied unchanged: {quoted(written.copied_columns)}."
    if written.copied_columns and "attribute" in files.frame:
        telling = telling_value(combinations(files.kept.copied), files.frame["attribute"])
        if telling:
            yield f"Those columns give the attribute away for some rows: {telling}."
    yield (
        "No guarantee hides the number of rows, or whether someone is in the corpus. Nor does one cover the "
        "choice of this variant, or a filter, which looked at the originals."
    )
    yield "An attacker with other methods or other knowledge may do better than those that were tried."
    yield (
        "The epsilon counts the releases in the ledger, and no file that was handed over in another way. The "
        "attacks saw this file alone."
    )
    yield NOT_STATEMENTS


def _signing() -> Iterator[str]:
    yield "I have read the conclusion and accept the remaining risk for this purpose and recipient."
    rows = [[name, " "] for name in _TO_FILL_IN]
    yield Table("", pd.DataFrame(), ["To fill in", "By the signer"], rows, [], text_columns=2).grid()
    yield (
        "Keep this statement private, since its figures come from the originals. The recipient gets "
        "the data sheet."
    )


def _method(files: FileEvidence, verdict: Verdict, provenance: Mapping[str, Any]) -> Iterator[str]:
    yield plain_words.roles(files.study.config.root(files.dataset))
    yield (
        "The attacks and the models ran on the study's rewrites, which have the same settings and "
        "other noise. "
        "The released rewrites were then checked to repeat the originals no more than those."
    )
    yield "Each text was rewritten by itself, with secret noise from a cryptographic generator."
    if provenance.get("truncated"):
        yield f"{provenance['truncated']:,} texts were too long, and only their start was rewritten."
    variant = files.study.variants[verdict.variant]
    caution = variant.settings.for_budget(variant.budget).caution()
    if caution and not variant.settings.substitute():
        yield caution
    yield (
        "The error margins allow for this study's variants, and not for other studies of the corpus. If the "
        "settings were changed until one passed, the margins are too narrow."
    )


def _audit(results: Results, variant: str) -> Iterator[str]:
    audits = results.audits
    if audits is None or variant not in set(audits["variant"]):
        yield "No audit was run. 'dpsize run audit' tries to refute the guarantee."
    else:
        yield from audit_verdicts(audits[audits["variant"] == variant], with_power=True)
        yield "An audit can refute a guarantee, and never prove one."


def _warnings(results: Results, dataset: str) -> list[str]:
    """Return those of the study's warnings that do not begin with the name of another dataset."""
    others = [name for name in results.measures["dataset"].unique() if name != dataset]
    return [one for one in study_warnings(results) if one.replace(":", ",").partition(",")[0] not in others]


def _record(files: FileEvidence, written: Written) -> Iterator[str]:
    study, settings, commit = files.study, written.settings, checkout_commit()
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    yield f"dpsize {__version__}{f' at commit {commit}' if commit else ''}, with {libraries}"
    yield f"Settings of the mechanism: {json.dumps(settings['mechanism'], ensure_ascii=False)}"
    yield f"Ledger: {ledger_folder(study.config)}"
    yield f"SHA-256 of {written.name}: {written.sha256}"
    inputs = list(study.variants[settings["variant"]].settings.all_reads().values())
    sources = study.source_files(study.config.root_name(files.dataset))
    if len(sources) == 1:
        inputs.insert(0, sources[0])
    yield from (f"SHA-256 of {path.name}: {digest(path)}" for path in inputs if path.is_file())
    yield f"SHA-256 of the study's dataset: {digest(Path(study.dataset_file(files.dataset)))}"


def statement(files: FileEvidence, verdict: Verdict, written: Written, provenance: Mapping[str, Any]) -> str:
    """Return the statement as Markdown. `provenance` is what the mechanism recorded as it rewrote."""
    results, dataset, variant = files.results, files.dataset, verdict.variant
    own = own_measures(results, dataset, variant)
    tables = [table.markdown().strip() for table in (attack_table(own), length_table(own)) if table.rows]
    findings = (criterion.line for criterion in verdict.criteria)
    sections = {
        "Conclusion": _conclusion(files, verdict, written),
        "Remaining risk": [bullets(_remaining_risk(files, verdict, written))],
        "Decision": _signing(),
        "Evidence: method": [bullets(filter(None, _method(files, verdict, provenance)))],
        "Evidence: every criterion": [bullets(dict.fromkeys(findings))],
        "Evidence: guarantee and audit": [bullets([str(written.guarantee), *_audit(results, variant)])],
        "Evidence: attacks on the text alone": [bullets(further_risks(results, dataset, variant)), *tables],
        "Evidence: warnings of the study": [bullets(_warnings(results, dataset) or ["None."])],
        "Evidence: versions and checksums": [bullets(_record(files, written))],
    }
    return document(f"Privacy statement for {written.name}", sections)
