"""The columns that a file keeps beside its rewrites, and what is wrong with them."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from dpsize_lib.config.datasets import BY_TEXT, FileDataset
from dpsize_lib.corpora.checks.copies import COMMON_ROWS, KeptColumn
from dpsize_lib.corpora.checks.telling import named_share
from dpsize_lib.corpora.computed_labels import label_rule
from dpsize_lib.corpora.persons import person_numbers
from dpsize_lib.disk.storage import positions
from dpsize_lib.errors import DpsizeError
from dpsize_lib.formats.header import matches
from dpsize_lib.study.jobs import Study
from dpsize_lib.verdict.evidence import KeptColumns

LABEL = "label"
_GIVES_LABEL = 0.75
_NUMBER_OR_DATE = r"[\d\s.,:/+TZ-]{0,35}"


def combinations(columns: pd.DataFrame) -> pd.Series:
    """Return a number for each row's combination of values, in the order of their first rows."""
    if columns.columns.empty:
        return pd.Series(0, columns.index)
    return columns.groupby(list(columns), dropna=False, sort=False).ngroup()


@dataclass(frozen=True)
class Kept:
    copied: pd.DataFrame
    """The columns that are written as they are, in the order of the dataset's rows."""
    facts: KeptColumns
    computes_label: bool
    """Whether the file also gets a label that is computed from each rewrite."""


def label_name(study: Study, dataset: str) -> str | None:
    """Return what --keep takes to release the label as it was studied."""
    root = study.config.root(dataset)
    if not study.has_label(dataset):
        return None
    if isinstance(root, FileDataset) and isinstance(root.label, str) and not root.label_map:
        return root.label
    return LABEL


def _from_source(
    study: Study, dataset: str, frame: pd.DataFrame, names: Sequence[str]
) -> tuple[dict[str, pd.Series], list[str]]:
    """Return these columns for the dataset's rows, and all texts of the source, even of rows left out."""
    source, root = study.read_source(dataset, names), study.config.root(dataset)
    assert isinstance(root, FileDataset)
    ids = source.column(root.id) if root.id else pd.Series(range(len(source))).astype("str")
    unique = ids.drop_duplicates(keep=False)  # rows that the dataset leaves out may share an id
    rows = unique.index[positions(frame["id"], unique, f"The source of '{dataset}'")]
    columns = {name: source.column(name).iloc[rows].set_axis(frame.index) for name in names}
    text_columns = [*root.text_columns, *filter(None, [root.text_pair])]
    return columns, [text for name in text_columns for text in source.column(name)]


def _holds_originals(cells: pd.Series, frame: pd.DataFrame, originals: Sequence[str], is_label: bool) -> bool:
    column = KeptColumn(is_label)
    column.add(cells, zip(frame["text"]))
    return bool(column.count_originals(originals))


def _is_rare(columns: pd.DataFrame, owners: pd.Series) -> pd.Series:
    if columns.columns.empty:
        return pd.Series(False, columns.index)
    return owners.groupby(combinations(columns)).transform("nunique") < COMMON_ROWS


def _to_coarsen(copied: pd.DataFrame, owners: pd.Series) -> tuple[str, bool]:
    """Return the column that most needs coarsening, and whether its rare values may be text."""

    def may_be_text(name: str) -> bool:
        rare_values = copied.loc[_is_rare(copied[[name]], owners), name]
        return not rare_values.str.fullmatch(_NUMBER_OR_DATE).all()

    name = max(copied, key=lambda name: (may_be_text(name), copied[name].nunique()), default="")
    return name, bool(name) and may_be_text(name)


def _lead_on_label(copied: pd.DataFrame, frame: pd.DataFrame) -> float:
    """Return how far the columns take one from guessing the label, which is 0, to knowing it, which is 1."""
    if copied.columns.empty or LABEL not in frame:
        return 0.0
    named, guess = named_share(combinations(copied), frame[LABEL])
    return (named - guess) / (1 - guess)


def _with_computed_label(copied: pd.DataFrame, frame: pd.DataFrame) -> list[str]:
    """Return the columns that all but give the label, alone or else together."""
    alone = [name for name in copied if _lead_on_label(copied[[name]], frame) >= _GIVES_LABEL]
    return alone or (list(copied) if _lead_on_label(copied, frame) >= _GIVES_LABEL else [])


def _is_own_column(study: Study, dataset: str, frame: pd.DataFrame, name: str) -> bool:
    """Tell whether a name stands for the dataset's id or attribute, since the source has no such column."""
    if name not in ("attribute", "id") or name not in frame:
        return False
    try:
        study.read_source(dataset, [name]).column(name)
    except DpsizeError:
        return True
    return False


def kept_columns(study: Study, dataset: str, frame: pd.DataFrame, keep: Sequence[str]) -> Kept:
    """Look up the columns that --keep names. 'label' is the label as it was studied."""
    root, names = study.config.root(dataset), list(dict.fromkeys(keep))
    is_computed = label_rule(root) is not None
    labels = [name for name in names if LABEL in frame and name in (LABEL, label_name(study, dataset))]
    columns = {} if is_computed else dict.fromkeys(labels, frame.get(LABEL))
    columns |= {name: frame[name] for name in names if _is_own_column(study, dataset, frame, name)}
    originals = frame["text"].tolist()
    if others := [name for name in names if name not in columns and name not in labels]:
        found, source_texts = _from_source(study, dataset, frame, others)
        columns |= found
        originals = list(dict.fromkeys([*originals, *source_texts]))
    copied = pd.DataFrame({name: columns[name] for name in names if name in columns}, frame.index)

    texts = [*getattr(root, "text_columns", ()), *filter(None, [getattr(root, "text_pair", None)])]
    counts_persons = "person" in frame and not frame["person"].equals(frame.get("attribute"))
    owners = person_numbers(frame, "person" if counts_persons else BY_TEXT)
    rare_rows = int(_is_rare(copied, owners).sum())
    to_coarsen, may_be_text = _to_coarsen(copied, owners)
    facts = KeptColumns(
        names,
        has_label=bool(labels) or (not is_computed and _lead_on_label(copied, frame) == 1),
        with_originals=[
            name
            for name in copied
            if matches(texts, name) or _holds_originals(copied[name], frame, originals, name in labels)
        ],
        rare_rows=rare_rows,
        to_coarsen=to_coarsen,
        to_coarsen_may_be_text=may_be_text,
        counted="persons" if counts_persons else "rows",
        with_computed_label=_with_computed_label(copied, frame) if is_computed and not rare_rows else [],
    )
    return Kept(copied, facts, computes_label=is_computed and bool(labels))
