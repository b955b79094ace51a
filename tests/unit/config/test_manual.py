"""config/README.md against the settings: every key in its own table and under its own type, and no other."""

import re
from typing import get_args, get_origin

import pytest
from checks import ROOT
from pydantic import BaseModel

from dpsize_lib.config.classifiers import LinearSettings, PluginClassifierSettings, TransformerSettings
from dpsize_lib.config.corpora import CorpusSettings
from dpsize_lib.config.datasets import FileDataset, SubsetDataset, TextFormat
from dpsize_lib.mechanisms.catalogue import DECLARATION_BY_STAGE
from dpsize_lib.mechanisms.settings import Budgeted, GenerativeSettings, Splittable
from dpsize_lib.mechanisms.words.word_lists import WordListSettings
from dpsize_lib.study.config import Config

GROUPS = {
    "any with noise": Budgeted,
    "any that writes with a model": GenerativeSettings,
    "any with a model": Splittable,
    "any": object,
}


def nested_models(annotation):
    """Return the settings classes that a field can hold."""
    if get_origin(annotation) is dict:  # a catalogue has a section of its own
        return []
    options = [annotation, *get_args(annotation)]
    return [option for option in options if isinstance(option, type) and issubclass(option, BaseModel)]


def keys_of(*models):
    """Return the keys of these settings classes, with dots for nested settings."""
    keys = set()
    for model in models:
        for key, field in model.model_fields.items():
            nested_keys = keys_of(*nested_models(field.annotation))
            if nested_keys:
                keys.update(f"{key}.{name}" for name in nested_keys)
            else:
                keys.add(key)
    return keys


def rows_of(section):
    """Yield the type and the keys of each row of a section's tables. An empty type repeats the last one."""
    text = re.split(r"\n#+ ", (ROOT / "config/README.md").read_text().split(f"# {section}\n")[1])[0]
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
        owner = ""
        for row in rows:
            if "Type" in header and row[header.index("Type")]:
                owner = row[header.index("Type")]
            yield owner, set(re.findall(r"`([\w.]+)`", row[header.index("Key")]))


def documented(section, name="", model=object):
    """Return the keys that a section lists for all types, for the named type or for its groups."""
    label = "`module:Class`" if name == "plugin" else f"`{name}`"
    return {
        key
        for owner, keys in rows_of(section)
        if not owner or label in owner or issubclass(model, GROUPS.get(owner, ()))
        for key in keys
    }


@pytest.mark.parametrize(
    ("section", "models"),
    [
        ("Study", [Config]),
        ("Datasets", [FileDataset, SubsetDataset, *get_args(get_args(CorpusSettings)[0])]),
        ("Word lists", [WordListSettings]),
    ],
)
def test_each_table_has_its_keys(section, models):
    assert documented(section) == keys_of(*models)


@pytest.mark.parametrize(
    ("section", "name", "model"),
    [
        *(("Mechanisms", name, model) for name, model in DECLARATION_BY_STAGE.items()),
        ("Classifiers", "linear", LinearSettings),
        ("Classifiers", "transformer", TransformerSettings),
        ("Classifiers", "plugin", PluginClassifierSettings),
    ],
)
def test_each_type_has_its_keys(section, name, model):
    """The keys for reading a file stand once, with the datasets."""
    keys = {key for key in keys_of(model) if key.split(".")[-1] not in ("type", *TextFormat.model_fields)}
    assert documented(section, name, model) == keys
