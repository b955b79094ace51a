import os
import tempfile

import pandas as pd
import pytest
import raw_files
import tiny_models

from dpsize_lib.config.datasets import FileDataset

# No test reads or writes the user's own ledger.
_USER_DATA = tempfile.TemporaryDirectory()
os.environ["XDG_DATA_HOME"] = _USER_DATA.name
LONGEST = {"conclusions", "docs", "kills", "paper", "release", "workflow"}


def pytest_collection_modifyitems(items):
    """The longest files first and the unit tests last, so that the workers end together."""
    items.sort(
        key=lambda item: (item.path.stem.removeprefix("test_") not in LONGEST, "unit" in item.path.parts)
    )


@pytest.fixture(scope="session")
def sotu():
    return pd.read_csv(FileDataset(bundled="sotu").file)


@pytest.fixture(scope="session")
def models(tmp_path_factory, sotu):
    """Folders of real architectures with small random weights, so that tests need no download."""
    return tiny_models.build(tmp_path_factory.mktemp("models"), sotu["text"])


@pytest.fixture
def server():
    with raw_files.serve() as running:
        yield running
