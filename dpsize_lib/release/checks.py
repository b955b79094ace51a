"""What may be released: which variants, and which columns beside the text."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from dpsize_lib.analysis.recommend import Limits, at_largest_size
from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.corpora.copies import Copies
from dpsize_lib.corpora.download import downloaded_files
from dpsize_lib.corpora.shards import Shards
from dpsize_lib.corpora.telling import named_share, telling_value
from dpsize_lib.disk.storage import positions, read_frame
from dpsize_lib.errors import DpsizeError, suggest
from dpsize_lib.formats.header import matches
from dpsize_lib.report.answer import in_words
from dpsize_lib.report.plain_words import of_100
from dpsize_lib.report.results import Results
from dpsize_lib.study.jobs import Study

_TELLING = 0.9


@dataclass(frozen=True)
class Clearance:
    frame: pd.DataFrame
    """The dataset."""
    text_name: str
    kept: dict[str, pd.Series]
    verdict: Any
    """The variant's row of the verdicts, in words."""
    limits: Limits
    overruled: list[str]
    kept_tell: str | None
    """What the kept columns tell about the attribute."""
    kept_warning: str | None

    @property
    def names(self) -> list[str]:
        return [self.text_name, *self.kept]


def _together(columns: dict[str, pd.Series]) -> pd.Series:
    """A number for each combination of values."""
    return pd.DataFrame(columns).groupby(list(columns), dropna=False).ngroup()


def _verdict(results: Results, dataset: str, name: str, limits: Limits, attacker: str) -> Any:
    """At the largest size."""
    variants = {one.name: one for one in results.study.variants_of([dataset])}
    if not (variant := variants.get(name)):
        raise DpsizeError(f"Dataset '{dataset}' has no variant '{name}'. {suggest(name, variants)}")
    if variant.settings.control:
        raise DpsizeError(f"{name} is a control, which a study only compares with. It is never released.")
    if not variant.settings.can_rewrite:
        raise DpsizeError(f"{name} was rewritten elsewhere, so dpsize cannot rewrite it with fresh noise.")
    if results.is_refuted(name):
        raise DpsizeError(
            f"The guarantee of {name} was refuted, so it is never released. The report says how."
        )
    rows = results.verdicts(limits, attacker)
    if (rows := rows[(rows["dataset"] == dataset) & (rows["variant"] == name)]).empty:
        raise DpsizeError(f"{name} has not been studied with its present settings. 'dpsize run' does that.")
    return at_largest_size(in_words(results, rows), name)


def _source_columns(
    study: Study, dataset: str, frame: pd.DataFrame, names: Sequence[str]
) -> dict[str, pd.Series]:
    root, settings = study.config.root_name(dataset), study.config.root(dataset)
    if not isinstance(settings, FileDataset):
        raise DpsizeError(f"Of the built corpus '{root}', only 'label', 'attribute' and 'id' can be kept.")
    if texts := [name for name in names if matches([*settings.text_columns, settings.text_pair or ""], name)]:
        raise DpsizeError(f"The column '{texts[0]}' holds original text, which is never released.")
    files = downloaded_files(Path(study.download_receipt(root))) if settings.huggingface else ()
    source = Shards.of(settings, files, further=names)
    ids = source.column(settings.id) if settings.id else pd.Series(range(len(source))).astype("str")
    rows = ids.drop_duplicates(keep=False)  # rows that the dataset leaves out may share an id
    found = rows.index[positions(frame["id"], rows, f"The source of '{root}'")]
    return {name: source.column(name).iloc[found].reset_index(drop=True) for name in names}


def _kept(study: Study, dataset: str, frame: pd.DataFrame, keep: Sequence[str]) -> dict[str, pd.Series]:
    """Columns of the source. If it lacks 'label', 'attribute' or 'id', that is the dataset's own."""
    found = {}
    for name in (name for name in keep if name in ("label", "attribute", "id") and name in frame):
        found[name] = frame[name]
        with suppress(DpsizeError):
            found |= _source_columns(study, dataset, frame, [name])
    if others := [name for name in dict.fromkeys(keep) if name not in found]:
        found |= _source_columns(study, dataset, frame, others)
    (copies := Copies()).add(
        frame["text"].tolist(), [(name, cells.tolist()) for name, cells in found.items()]
    )
    for name in copies.columns():
        raise DpsizeError(f"The column '{name}' holds original text, which is never released.")
    return {name: found[name] for name in keep}


def _giveaways(frame: pd.DataFrame, kept: dict[str, pd.Series]) -> list[str]:
    """Of the kept columns, one by one and then together."""

    def fault(names: list[str]) -> str:
        values = _together({name: kept[name] for name in names})
        if values.nunique() >= _TELLING * len(values):
            return "would single out nearly every row"
        if "attribute" not in frame:
            return ""
        named, guess = named_share(values, frame["attribute"])
        return "would give the attribute away" * bool(named - guess >= _TELLING * (1 - guess))

    found = [f"the column '{name}' {said}" for name in kept if (said := fault([name]))]
    if not found and len(kept) > 1 and (said := fault(list(kept))):
        return [f"the kept columns together {said}"]
    return found


def _told(frame: pd.DataFrame, kept: dict[str, pd.Series]) -> tuple[str | None, str | None]:
    """What the kept columns tell about the attribute, and a warning if one value gives it away."""
    if not kept or "attribute" not in frame:
        return None, None
    values = _together(kept)
    named, guess = named_share(values, frame["attribute"])
    worst = telling_value(values, frame["attribute"])
    return (
        f"The kept columns alone tell the attribute for up to {of_100(100 * named)} rows, where a guess "
        f"gets {100 * guess:.0f}.",
        f"The kept columns give the attribute away for some rows: {worst}." if worst else None,
    )


def clear(
    results: Results,
    dataset: str,
    variant: str,
    keep: Sequence[str],
    insisted: bool,
    limits: Limits,
    attacker: str,
) -> Clearance:
    """Raises unless the release is allowed."""
    study, verdict = results.study, _verdict(results, dataset, variant, limits, attacker)
    frame = read_frame(Path(study.dataset_file(dataset)))
    text = getattr(study.config.root(dataset), "text", None)
    kept = _kept(study, dataset, frame, keep)
    objections = [*verdict["reasons"], *_giveaways(frame, kept)]
    if objections and not insisted:
        raise DpsizeError(
            f"{variant} is not released: {'; '.join(objections)}. A release is judged at the largest size, "
            f"{verdict['rows']:,} training rows. Try another variant or fewer kept columns. To release it "
            "all the same, give --despite-verdict, and the statement will say so."
        )
    name = text if isinstance(text, str) else "text"
    return Clearance(
        frame, "rewrite" if name in kept else name, kept, verdict, limits, objections, *_told(frame, kept)
    )
