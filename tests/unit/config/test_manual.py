"""config/README.md against the settings: every key in its own table and under its own type, and no other."""

import re
from typing import get_args, get_origin

import pytest
from checks import ROOT
from pydantic import BaseModel

from dpsize_lib.config.classifiers import LinearSettings, PluginClassifierSettings, TransformerSettings
from dpsize_lib.config.corpora import CorpusSettings
from dpsize_lib.config.datasets import FileDataset, SubsetDataset, TextFormat
from dpsize_lib.mechanisms.catalogue import BY_STAGE
from dpsize_lib.mechanisms.settings import Budgeted, GenerativeSettings, Splittable
from dpsize_lib.mechanisms.words.word_lists import WordListSettings
from dpsize_lib.study.config import Config

GROUPS = {
    "any with noise": Budgeted,
    "any that writes with a model": GenerativeSettings,
    "any with a model": Splittable,
    "any": object,
}


def keys_of(*kinds):
    """With dots for mappings of settings."""
    keys = set()
    for kind in kinds:
        for key, field in kind.model_fields.items():
            options = [field.annotation, *get_args(field.annotation)]
            inner = [one for one in options if isinstance(one, type) and issubclass(one, BaseModel)]
            inner *= get_origin(field.annotation) is not dict  # a catalogue has a section of its own
            keys |= {f"{key}.{name}" for name in keys_of(*inner)} or {key}
    return keys


def rows_of(section):
    """The type, which holds until the next one, and the keys of each row of a section's tables."""
    text = re.split(r"\n#+ ", (ROOT / "config/README.md").read_text().split(f"# {section}\n")[1])[0]
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
        owner = ""
        for row in rows:
            owner = row[header.index("Type")] or owner if "Type" in header else ""
            yield owner, set(re.findall(r"`([\w.]+)`", row[header.index("Key")]))


def documented(section, name="", kind=object):
    label = "`module:Class`" if name == "plugin" else f"`{name}`"
    return {
        key
        for owner, keys in rows_of(section)
        if not owner or label in owner or issubclass(kind, GROUPS.get(owner, ()))
        for key in keys
    }


@pytest.mark.parametrize(
    ("section", "kinds"),
    [
        ("Study", [Config]),
        ("Datasets", [FileDataset, SubsetDataset, *get_args(get_args(CorpusSettings)[0])]),
        ("Word lists", [WordListSettings]),
    ],
)
def test_each_table_has_its_keys(section, kinds):
    assert documented(section) == keys_of(*kinds)


@pytest.mark.parametrize(
    ("section", "name", "kind"),
    [
        *(("Mechanisms", name, kind) for name, kind in BY_STAGE.items()),
        ("Classifiers", "linear", LinearSettings),
        ("Classifiers", "transformer", TransformerSettings),
        ("Classifiers", "plugin", PluginClassifierSettings),
    ],
)
def test_each_type_has_its_keys(section, name, kind):
    """The keys for reading a file stand once, with the datasets."""
    own = {key for key in keys_of(kind) if key.split(".")[-1] not in ("type", *TextFormat.model_fields)}
    assert documented(section, name, kind) == own
