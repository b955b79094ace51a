"""The columns that a file keeps beside its rewrites, and what is wrong with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from dpsize_lib.config.datasets import BY_TEXT, Dataset, FileDataset
from dpsize_lib.corpora.checks.copies import COMMON_ROWS, KeptColumn
from dpsize_lib.corpora.checks.telling import named_share
from dpsize_lib.corpora.computed_labels import label_rule
from dpsize_lib.corpora.persons import person_numbers
from dpsize_lib.disk.storage import positions
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import matches
from dpsize_lib.study.layout import Study
from dpsize_lib.verdict.evidence import KeptColumns

LABEL = "label"
_GIVES_LABEL = 0.75
"""Columns all but give the label if they take one this far from guessing it to knowing it."""
_NUMBER_OR_DATE = r"[\d\s.,:/+TZ-]{0,35}"


def combinations(columns: pd.DataFrame) -> pd.Series:
    """Return a number for each row's combination of values, in the order of their first rows."""
    if columns.columns.empty:
        return pd.Series(0, columns.index)
    return columns.groupby(list(columns), dropna=False, sort=False).ngroup()


@dataclass(frozen=True)
class Kept:
    """The columns that --keep names: their cells, and what a verdict needs to know about them."""

    copied: pd.DataFrame
    """The columns that are written as they are, in the order of the dataset's rows."""
    facts: KeptColumns
    computes_label: bool
    """Whether the file also gets a label that is computed from each rewrite."""


class _Cells(NamedTuple):
    """Columns in the order of the dataset's rows, and the original texts that they must not hold."""

    columns: dict[str, pd.Series]
    originals: list[str]


def usual_columns(frame: pd.DataFrame, has_computed_label: bool) -> pd.DataFrame:
    """Return what a study takes a file to copy: the label, unless that is computed from the rewrite."""
    return frame.filter([] if has_computed_label else ["label"])


def label_name(study: Study, dataset: str) -> str | None:
    """Return what --keep takes to release the label as it was studied, or None if there is no label."""
    root = study.config.root(dataset)
    if not study.has_label(dataset):
        return None
    if isinstance(root, FileDataset) and isinstance(root.label, str) and not root.label_map:
        return root.label
    return LABEL


def _text_columns(root: Dataset) -> list[str]:
    """Return the columns of a dataset's source that hold its texts. Only a file's settings name any."""
    if not isinstance(root, FileDataset):
        return []
    if root.text_pair:
        return [*root.text_columns, root.text_pair]
    return list(root.text_columns)


def _read_from_source(study: Study, dataset: str, frame: pd.DataFrame, names: Sequence[str]) -> _Cells:
    """Return these columns for the dataset's rows, and all texts of the source, even of rows left out."""
    source = study.sources.read(dataset, names)
    root = study.config.root(dataset)
    assert isinstance(root, FileDataset)
    ids = source.column(root.id) if root.id else pd.Series(range(len(source))).astype("str")
    unique_ids = ids.drop_duplicates(keep=False)  # rows that the dataset leaves out may share an id
    rows = unique_ids.index[positions(frame["id"], unique_ids, f"The source of '{dataset}'")]
    columns = {name: source.column(name).iloc[rows].set_axis(frame.index) for name in names}
    source = study.sources.read(dataset, every_row=True)
    originals: list[str] = []
    for name in _text_columns(root):
        originals.extend(source.column(name))
    return _Cells(columns, originals)


def _is_dataset_column(study: Study, dataset: str, frame: pd.DataFrame, name: str) -> bool:
    """Tell whether a name stands for the dataset's id or attribute, since the source has no such column."""
    if name not in ("attribute", "id") or name not in frame:
        return False
    try:
        study.sources.read(dataset, [name]).column(name)
    except DpsizeError:
        return True
    return False


def _look_up(
    study: Study, dataset: str, frame: pd.DataFrame, names: Sequence[str], label_names: Sequence[str]
) -> _Cells:
    """Return the named columns in their order, from the dataset if it has them, or else from its source."""
    columns = {}
    source_names = []
    for name in names:
        if _is_dataset_column(study, dataset, frame, name):
            columns[name] = frame[name]
        elif name in label_names:
            if label_rule(study.config.root(dataset)) is None:  # a computed label is not copied
                columns[name] = frame[LABEL]
        else:
            source_names.append(name)
    originals = frame["text"].tolist()
    if source_names:
        source = _read_from_source(study, dataset, frame, source_names)
        columns |= source.columns
        originals = list(dict.fromkeys([*originals, *source.originals]))
    return _Cells({name: columns[name] for name in names if name in columns}, originals)


def _holds_originals(cells: pd.Series, frame: pd.DataFrame, originals: Sequence[str], is_label: bool) -> bool:
    """Tell whether any of a column's cells holds original text, of its own row or of another."""
    column = KeptColumn(is_label)
    texts_by_row = [(text,) for text in frame["text"]]
    column.add(cells, texts_by_row)
    return bool(column.count_originals(originals))


def _is_rare(columns: pd.DataFrame, owners: pd.Series) -> pd.Series:
    """Mark the rows whose combination of values only a few owners have."""
    if columns.columns.empty:
        return pd.Series(False, columns.index)
    return owners.groupby(combinations(columns)).transform("nunique") < COMMON_ROWS


def _may_be_text(copied: pd.DataFrame, name: str, owners: pd.Series) -> bool:
    """Tell whether any rare value of a column is neither a number nor a date."""
    rare_values = copied.loc[_is_rare(copied[[name]], owners), name]
    return not rare_values.str.fullmatch(_NUMBER_OR_DATE).all()


def _column_to_coarsen(copied: pd.DataFrame, owners: pd.Series) -> str:
    """Return the column with the most values, preferably one that may hold text, or "" if there is none."""
    return max(
        copied, key=lambda name: (_may_be_text(copied, name, owners), copied[name].nunique()), default=""
    )


def _lead_on_label(copied: pd.DataFrame, frame: pd.DataFrame) -> float:
    """Return how far the columns take one from guessing the label, which is 0, to knowing it, which is 1."""
    if copied.columns.empty or LABEL not in frame:
        return 0.0
    with_columns, by_guess = named_share(combinations(copied), frame[LABEL])
    return (with_columns - by_guess) / (1 - by_guess)


def _columns_giving_label(copied: pd.DataFrame, frame: pd.DataFrame) -> list[str]:
    """Return the columns that all but give the label, alone or else together."""
    giving_alone = [name for name in copied if _lead_on_label(copied[[name]], frame) >= _GIVES_LABEL]
    if giving_alone:
        return giving_alone
    if _lead_on_label(copied, frame) >= _GIVES_LABEL:
        return list(copied)
    return []


def kept_columns(study: Study, dataset: str, frame: pd.DataFrame, keep: Sequence[str]) -> Kept:
    """Look up the columns that --keep names, and examine them. 'label' is the label as it was studied."""
    root = study.config.root(dataset)
    names = list(dict.fromkeys(keep))
    label_is_computed = label_rule(root) is not None
    label_names = []
    if LABEL in frame:
        label_names = [name for name in names if name in (LABEL, label_name(study, dataset))]
    columns, originals = _look_up(study, dataset, frame, names, label_names)
    copied = pd.DataFrame(columns, frame.index)

    with_originals = []
    for name in copied:
        is_text_column = matches(_text_columns(root), name)
        if is_text_column or _holds_originals(copied[name], frame, originals, is_label=name in label_names):
            with_originals.append(name)

    counts_persons = "person" in frame and not frame["person"].equals(frame.get("attribute"))
    owners = person_numbers(frame, "person" if counts_persons else BY_TEXT)
    rare_rows = int(_is_rare(copied, owners).sum())
    to_coarsen = _column_to_coarsen(copied, owners)

    has_label = bool(label_names)
    if not has_label and not label_is_computed:
        has_label = _lead_on_label(copied, frame) == 1
    with_computed_label = []
    if label_is_computed and not rare_rows:
        with_computed_label = _columns_giving_label(copied, frame)

    facts = KeptColumns(
        names,
        has_label=has_label,
        with_originals=with_originals,
        rare_rows=rare_rows,
        to_coarsen=to_coarsen,
        to_coarsen_may_be_text=to_coarsen != "" and _may_be_text(copied, to_coarsen, owners),
        counted="persons" if counts_persons else "rows",
        with_computed_label=with_computed_label,
    )
    return Kept(copied, facts, computes_label=label_is_computed and bool(label_names))
