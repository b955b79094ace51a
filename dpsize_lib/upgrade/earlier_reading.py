"""A dataset that an earlier version read may hold hidden rows, joined rows, or placeholders as people."""

from pathlib import Path

from dpsize_lib.config.datasets import FileDataset
from dpsize_lib.corpora.datasets import COLUMNS, READING_VERSION, from_file
from dpsize_lib.disk.storage import read_frame, read_record
from dpsize_lib.errors import DpsizeError
from dpsize_lib.study.layout import Study


def require_rightly_read(study: Study, dataset: str) -> None:
    """Stop if the source gives other rows today than an earlier version stored. A deleted one cannot tell."""
    name = study.config.root_name(dataset)
    root = study.config.root(name)
    stored = Path(study.dataset_file(name))
    if not isinstance(root, FileDataset) or study.sources.is_deleted(name):
        return
    if read_record(stored).get("reading") == READING_VERSION:
        return
    frame, _ = from_file(root, files=study.sources.downloaded(name))
    if frame.filter(COLUMNS).to_numpy().tolist() != read_frame(stored).filter(COLUMNS).to_numpy().tolist():
        raise DpsizeError(
            f"An earlier version of dpsize misread the source of '{name}', for instance by reading hidden "
            f"rows or placeholders. Delete {stored} and run the study again. Nothing was released."
        )
