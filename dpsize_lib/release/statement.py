"""The statement on a released file: a page of conclusions for an officer to sign, and its evidence."""

import json
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dpsize_lib import __version__
from dpsize_lib.config.datasets import BY_TEXT, names_persons
from dpsize_lib.corpora.checks.telling import telling_value
from dpsize_lib.corpora.persons import person_numbers
from dpsize_lib.disk.checksums import digest
from dpsize_lib.formats.table import as_markdown
from dpsize_lib.inspection.columns import combinations
from dpsize_lib.ledger.place import ledger_folder
from dpsize_lib.mechanisms.guarantee import ALL_COVERED, NOBODYS_ROWS, NOT_STATEMENTS
from dpsize_lib.release.markdown import bullet_list, document, text_table
from dpsize_lib.release.released_file import ReleasedFile
from dpsize_lib.report import plain_words
from dpsize_lib.report.context import further_risks, introduction
from dpsize_lib.report.evidence import FileEvidence
from dpsize_lib.report.results import Results
from dpsize_lib.report.tables.attacks import attack_table
from dpsize_lib.report.tables.audit import audit_verdicts
from dpsize_lib.report.tables.lengths import length_table
from dpsize_lib.report.tables.synthesis import synthesis_table
from dpsize_lib.report.warnings import study_warnings
from dpsize_lib.runtime.launch import checkout_commit
from dpsize_lib.verdict.criterion import Answer
from dpsize_lib.verdict.decision import Verdict
from dpsize_lib.verdict.limits import LIMIT_FLAGS, Limits, option
from dpsize_lib.verdict.repeats import describe_repeats
from dpsize_lib.verdict.wording import quote_names

_LIBRARIES = ("numpy", "opendp", "torch", "transformers", "sentence-transformers")
_TO_FILL_IN = ("Purpose", "Recipient", "Terms of use", "Name and role of the signer", "Date", "Signature")


def _describe_limits(limits: Limits) -> str:
    """Say which limits the user has changed, if any."""
    changes = []
    for name, value in limits.set_by_user().items():
        changes.append(f"{option(name)} {value:g} (default: {LIMIT_FLAGS[name].default})")
    if not changes:
        return "The limits are dpsize's defaults."
    return f"These limits were changed from dpsize's defaults: {'; '.join(changes)}."


def _conclusion_section(files: FileEvidence, verdict: Verdict, released: ReleasedFile) -> Iterator[str]:
    """Yield the paragraphs that give the answer, say what the file is, and list its criteria."""
    if verdict.answer == Answer.YES:
        yield "**Yes: this file met all the limits below.**"
    else:
        titles = ", ".join(criterion.title.lower() for criterion in verdict.obstacles)
        yield f"**THIS FILE WAS RELEASED AGAINST THE VERDICT, which is {verdict.answer} ({titles}).**"
    variant = files.study.variants[verdict.variant]
    rows_of = "synthetic rows for" if verdict.evidence.synthetic else "rows of"
    yield as_markdown(
        f"{released.name} holds {released.rows:,} {rows_of} the dataset '{files.dataset}' in random order, "
        f"written on {released.date}. {introduction(variant)} {plain_words.EPSILON}"
    )
    if verdict.evidence.synthetic:
        yield plain_words.measured_on_studys_file(verdict.evidence.synthetic.rows)
    rows = [[criterion.title, criterion.answer.outcome, criterion.sentence] for criterion in verdict.shown]
    yield text_table(["Criterion", "Outcome", "Finding"], rows)
    yield as_markdown(
        f"{_describe_limits(verdict.limits)} They are no legal standard. Brackets hold the cautious end of "
        "the error margin."
    )


def _describe_persons(files: FileEvidence) -> str:
    """Say who counts as one person, and whose epsilon may therefore be larger than stated."""
    person_column = files.study.person_column(files.dataset)
    root = files.study.config.root(files.dataset)
    if person_column and names_persons(root):
        return (
            f"A person is a value of '{getattr(root, person_column)}'. Whoever stands under several has the "
            "sum of their epsilons."
        )
    description = (
        "Each row is taken to be someone else's. Whoever wrote several has that many times the epsilon."
    )
    copies = person_numbers(files.frame, BY_TEXT).duplicated().sum()
    if copies and person_column is None:
        description += f" That includes {copies:,} rows that repeat a long text of another row."
    return description


def _describe_remaining_risk(files: FileEvidence, verdict: Verdict, released: ReleasedFile) -> Iterator[str]:
    """Yield sentences on what the guarantee still allows, and on what it does not cover."""
    loss = verdict.evidence.loss
    if loss:
        yield plain_words.per_person(loss.epsilon, loss.delta)
    yield _describe_persons(files)
    if released.guarantee.claimed:
        yield "The guarantee is claimed by the mechanism's maker, and dpsize has not verified it."
    if released.copied_columns:
        names = quote_names(released.copied_columns)
        yield f"No guarantee covers the columns that are copied unchanged: {names}."
    if released.copied_columns and "attribute" in files.frame:
        giveaway = telling_value(combinations(files.kept.copied), files.frame["attribute"])
        if giveaway:
            yield f"Those columns give the attribute away for some rows: {giveaway}."
    if verdict.evidence.synthetic:
        yield ALL_COVERED
        yield "It does not hide what many people have in common, or what follows from that about one of them."
    else:
        yield "No guarantee hides the number of rows, or whether someone is in the corpus."
    yield "No guarantee covers the choice of this variant, or a filter, which looked at the originals."
    yield "An attacker with other methods or other knowledge may do better than those that were tried."
    yield (
        "The epsilon counts the releases in the ledger, and no file that was handed over in another way. The "
        "attacks saw this file alone."
    )
    yield NOBODYS_ROWS if verdict.evidence.synthetic else NOT_STATEMENTS


def _decision_section() -> Iterator[str]:
    """Yield the paragraphs that the officer fills in and signs."""
    yield "I have read the conclusion and accept the remaining risk for this purpose and recipient."
    yield text_table(["To fill in", "By the signer"], [[name, " "] for name in _TO_FILL_IN])
    yield (
        "Keep this statement private, since its figures come from the originals. The recipient gets "
        "the data sheet."
    )


def _describe_method(files: FileEvidence, verdict: Verdict, provenance: Mapping[str, Any]) -> Iterator[str]:
    """Yield sentences on how the file was written, and on how the study's figures relate to it."""
    roles = plain_words.roles(files.study.config.root(files.dataset))
    if roles:
        yield roles
    if verdict.evidence.synthetic:
        yield (
            "The attacks and the models ran on the study's file, which was made of the training rows with "
            "other noise."
        )
        yield (
            "All rows were measured once, with secret noise. Any further file that is written from that "
            "summary adds nothing to anyone's epsilon."
        )
    else:
        yield (
            "The attacks and the models ran on the study's rewrites, which have the same settings and other "
            "noise. The released rewrites were then checked to repeat the originals no more than those."
        )
        yield "Each text was rewritten by itself, with secret noise from a cryptographic generator."
    if repeats := describe_repeats(verdict.evidence):
        yield repeats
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


def _describe_criteria(verdict: Verdict) -> list[str]:
    """Return a line for each criterion, leaving out those that repeat an earlier line."""
    lines = [criterion.line for criterion in verdict.criteria]
    return list(dict.fromkeys(lines))


def _describe_audit(results: Results, variant: str) -> Iterator[str]:
    """Yield sentences on what the variant's audit showed, or that there was none."""
    audits = results.audits
    if audits is None or variant not in set(audits["variant"]):
        yield "No audit was run. 'dpsize run audit' tries to refute the guarantee."
    else:
        yield from audit_verdicts(audits[audits["variant"] == variant], with_power=True)
        yield "An audit can refute a guarantee, and never prove one."


def _attacks_section(results: Results, dataset: str, variant: str) -> Iterator[str]:
    """Yield the paragraphs and tables on the attacks that saw the texts with no kept column."""
    yield bullet_list(further_risks(results, dataset, variant))
    measures = results.measures_of(dataset, variant)
    if results.study.is_synthetic(variant):
        tables = [synthesis_table(measures)]
    else:
        tables = [attack_table(measures), length_table(measures)]
    for table in tables:
        if table.rows:
            yield table.markdown().strip()


def _describe_warnings(results: Results, dataset: str) -> list[str]:
    """Return those of the study's warnings that do not begin with the name of another dataset."""
    other_datasets = set(results.datasets) - {dataset}
    warnings = []
    for warning in study_warnings(results):
        subject = warning.replace(":", ",").partition(",")[0]
        if subject not in other_datasets:
            warnings.append(warning)
    return warnings or ["None."]


def _describe_versions() -> str:
    """Name the versions of dpsize and of the libraries that shape a rewrite."""
    program = f"dpsize {__version__}"
    commit = checkout_commit()
    if commit:
        program += f" at commit {commit}"
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    return f"{program}, with {libraries}"


def _describe_provenance(files: FileEvidence, released: ReleasedFile) -> Iterator[str]:
    """Yield lines with the versions, the settings, and the checksums of the file and of its inputs."""
    study = files.study
    yield _describe_versions()
    yield f"Settings of the mechanism: {json.dumps(released.settings['mechanism'], ensure_ascii=False)}"
    yield f"Ledger: {ledger_folder(study.config)}"
    yield f"SHA-256 of {released.name}: {released.sha256}"
    variant = study.variants[released.settings["variant"]]
    inputs = list(variant.settings.all_reads().values())
    sources = study.sources.files(study.config.root_name(files.dataset))
    if len(sources) == 1:
        inputs.insert(0, sources[0])
    for path in inputs:
        if path.is_file():
            yield f"SHA-256 of {path.name}: {digest(path)}"
    yield f"SHA-256 of the study's dataset: {digest(Path(study.dataset_file(files.dataset)))}"


def statement(
    files: FileEvidence, verdict: Verdict, released: ReleasedFile, provenance: Mapping[str, Any]
) -> str:
    """Return the statement as Markdown. `provenance` is what the mechanism recorded as it rewrote."""
    results = files.results
    guarantee_and_audit = [str(released.guarantee), *_describe_audit(results, verdict.variant)]
    sections: dict[str, Iterable[str]] = {
        "Conclusion": _conclusion_section(files, verdict, released),
        "Remaining risk": [bullet_list(_describe_remaining_risk(files, verdict, released))],
        "Decision": _decision_section(),
        "Evidence: method": [bullet_list(_describe_method(files, verdict, provenance))],
        "Evidence: every criterion": [bullet_list(_describe_criteria(verdict))],
        "Evidence: guarantee and audit": [bullet_list(guarantee_and_audit)],
        "Evidence: attacks on the text alone": _attacks_section(results, files.dataset, verdict.variant),
        "Evidence: warnings of the study": [bullet_list(_describe_warnings(results, files.dataset))],
        "Evidence: versions and checksums": [bullet_list(_describe_provenance(files, released))],
    }
    return document(f"Privacy statement for {released.name}", sections)
