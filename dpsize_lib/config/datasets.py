"""Settings of the datasets."""

import codecs
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, Self

from pydantic import BeforeValidator, Discriminator, Field, PrivateAttr, Tag, field_validator, model_validator

from dpsize_lib.config.base import Count, Distinct, Name, Settings, UserPath
from dpsize_lib.disk.globs import source_files

_BUNDLED_DATA = Path(__file__).parents[1] / "data"
BUNDLED_PUBLIC_TEXT = _BUNDLED_DATA / "public_text.csv.gz"
BUNDLED_POOL = _BUNDLED_DATA / "pool.csv.gz"
EACH_ROW = "row"
"""As `person`, it says that each row is someone else's."""
BY_TEXT = "text"
"""Where nothing says whose the rows are, each is a person, but copies of a long text are the same one."""
MajorityGuess = Literal["majority_share", "majority_f1", "none"]


def _spell_boolean(value: Any) -> Any:
    """Return true and false as text, since YAML has read them as booleans."""
    return str(value).lower() if type(value) is bool else value


Value = Annotated[str, BeforeValidator(_spell_boolean)]
"""A cell's content as a configuration gives it."""


class VaderLabel(Settings):
    vader: Annotated[float, Field(gt=0, lt=1)]
    """Compound scores from this value up are positive, from its negative down negative."""


class KeywordLabel(Settings):
    keywords: Annotated[dict[Value, Distinct[Annotated[Value, Field(pattern=r"\S")]]], Field(min_length=2)]
    """The words of each class. A text that has words of no class, or of several, is left out."""


def _label_tag(value: Any) -> str:
    """Return which of its forms the setting `label` has."""
    if value is False:
        return "<none>"
    if isinstance(value, KeywordLabel) or (isinstance(value, dict) and "keywords" in value):
        return "<keywords>"
    if isinstance(value, dict | VaderLabel):
        return "<vader>"
    return "<column>"


def _null_as_false(value: Any) -> Any:
    """Turn None into False. Jobs' settings leave out what is None, and the default would then come back."""
    return False if value is None else value


def _text_tag(value: Any) -> str:
    """Return which of its forms the setting `text` has."""
    return "<columns>" if isinstance(value, list) else "<column>"


class Bounds(Settings):
    min: float | None = None
    max: float | None = None


def _condition_tag(value: Any) -> str:
    """Return which of its forms a condition of `keep` or `drop` has."""
    return "<bounds>" if isinstance(value, dict | Bounds) else "<values>"


Condition = Annotated[
    Annotated[Distinct[Value], Tag("<values>")] | Annotated[Bounds, Tag("<bounds>")],
    Discriminator(_condition_tag),
]


class HubDataset(Settings):
    name: str
    """A data set on the Hugging Face Hub, as owner/name."""
    config: str | None = None
    """Which of its configurations, if it has several."""
    split: str = "train"
    """Or several, as in train+test. The column `split` names each row's."""
    files: str | None = None
    """A glob of the repository's files, in place of `split`."""
    revision: str = "main"

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_files_or_config(self) -> Self:
        if self.files and self.config:
            raise ValueError("give 'files' or 'config', not both")
        return self

    @property
    def source(self) -> dict[str, Any]:
        """What to download, in the form that `corpora.download` takes."""
        source = {"repository": self.name, "revision": self.revision}
        if self.files:
            source["files"] = self.files
        else:
            source["split"] = self.split
        if self.config:
            source["config"] = self.config
        return source


class TextFormat(Settings):
    """How a file is read."""

    encoding: str | None = None
    """If unset, it is detected."""
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """If unset, whichever of comma, tab, semicolon and bar reveals the named columns."""
    quoted: bool | None = None
    """Whether double quotes enclose fields. If unset they do, but a doubtful case is an error."""
    escape: Literal["backslash"] | None = None
    """For a file that writes a quote inside a field with a backslash before it."""
    columns: Distinct[str] | None = None
    """Column names for a file that has no header."""
    header_line: Count | None = None
    """The header's line, or row in a workbook. If unset, it is looked for in the first 20."""
    sheet: str | None = None
    """Of a workbook. If unset, the visible one that has the named columns."""
    hidden_rows: Literal["skip", "read"] | None = None
    """Whether the rows that a workbook hides or filters out are read. If unset, they are not."""
    skip_lines: list[Count] | None = None
    """The lines, or rows of a workbook, that are no records. If unset, a doubtful one is an error."""
    _reads_every_row: bool = PrivateAttr(default=False)

    def with_every_row(self) -> Self:
        """Return a copy that skips and doubts no row, for a check that must see whatever a file holds."""
        copy = self.model_copy()
        copy._reads_every_row = True
        return copy

    @property
    def reads_every_row(self) -> bool:
        return self._reads_every_row

    @field_validator("encoding")
    @classmethod
    def _normalize_encoding(cls, name: str | None) -> str | None:
        if not name:
            return name
        try:
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"'{name}' is no known encoding") from None


class PublicText(TextFormat):
    path: UserPath | None = None
    """A file of public text. Unset, the bundled speeches are used."""
    text: str = "text"
    """Its column."""

    @property
    def file(self) -> Path:
        """The user's file, or else the bundled one."""
        return self.path or BUNDLED_PUBLIC_TEXT


class Pool(PublicText):
    path: UserPath | None = None
    """A file of public text. Unset, the bundled pool of many fields is used."""

    @property
    def file(self) -> Path:
        return self.path or BUNDLED_POOL


class Dataset(Settings):
    """What every dataset has. None of it changes the dataset's rows."""

    mechanisms: Distinct[Name] = Field(default=["diffractor"])
    """Names from the `mechanisms` catalogue."""
    majority_guess: MajorityGuess | None = None
    """Overrides the study's `majority_guess`."""
    neighbors: bool = True
    """Whether to measure neighbour ranks, by which unreadable rewrites are noticed."""

    def content(self) -> dict[str, Any]:
        """Return the settings that decide the rows."""
        content = self.model_dump(mode="json", exclude=set(Dataset.model_fields), exclude_none=True)
        if content.get("person") == EACH_ROW:
            del content["person"]
        return content


class RootDataset(Protocol):
    """A dataset that is no subset: a user's file, or one of the paper's corpora."""

    @property
    def attribute(self) -> object: ...

    @property
    def person(self) -> str | None: ...


def person_column(root: RootDataset) -> str | None:
    """Return the built dataset's column that tells persons apart, or None if each row is someone else's.

    That is 'person', 'attribute' or `BY_TEXT`, and not the name that the column has in the user's file.
    """
    if root.person is None:
        return "attribute" if root.attribute else BY_TEXT
    if root.person == EACH_ROW:
        return None
    return "person"


def source_person_column(root: RootDataset) -> Any:
    """Return the name of the persons' column in the source, for a dataset that `names_persons`."""
    return root.person or root.attribute


def names_persons(root: RootDataset) -> bool:
    """Tell whether a column of the dataset says whose each row is."""
    return person_column(root) not in (None, BY_TEXT)


class GivenSplit(Settings):
    column: str
    value: Distinct[Value]
    """The rows that have this value, or one of these, are the validation rows."""


class FileDataset(Dataset, TextFormat):
    path: UserPath | None = None
    """A CSV, TSV, JSON Lines, JSON, Parquet, Excel, Stata or SPSS file, a glob, or a folder."""
    from_path: Distinct[str] | None = None
    """Column names for the folders above each file, outermost first."""
    lines: Annotated[dict[str, UserPath], Field(min_length=1)] | None = None
    """In place of `path`, a file for each column, with one value on each line."""
    huggingface: HubDataset | None = None
    """A data set on the Hub, in place of `path`."""
    bundled: Literal["sotu"] | None = None
    """A corpus that comes with dpsize, in place of `path`."""
    text: Annotated[
        Annotated[str, Tag("<column>")] | Annotated[Distinct[str], Tag("<columns>")],
        Discriminator(_text_tag),
    ] = "text"
    """The column to rewrite, or several to join."""
    separator: str = " "
    """What joins them."""
    label: Annotated[
        Annotated[str, Tag("<column>")]
        | Annotated[VaderLabel, Tag("<vader>")]
        | Annotated[KeywordLabel, Tag("<keywords>")]
        | Annotated[Literal[False], Tag("<none>")],
        Discriminator(_label_tag),
        BeforeValidator(_null_as_false),
    ] = "label"
    """The column with the utility label, or {vader: threshold}, or {keywords: {class: words}}, or null."""
    attribute: str | None = None
    """The column that the attacker infers. Without it only utility is measured."""
    person: str | None = None
    """The column that says whose each row is, or 'row' if each is someone else's. Unset, the attribute."""
    text_pair: str | None = None
    """A second text that classifiers see and that is never rewritten."""
    id: str | None = None
    """A column of unique identifiers. Rows are numbered from 0 if unset."""
    incomplete_rows: Literal["error", "drop"] = "error"
    """What to do about rows whose label, attribute, person or id is empty, a placeholder or a rounded id."""
    as_typed: Distinct[str] | None = None
    """The columns in which no value is a placeholder such as NA, a rounded id or garbled text."""
    keep: dict[str, Condition] | None = None
    """Keep only the rows that meet all of these: per column a value, a list of values, or {min, max}."""
    drop: dict[str, Condition] | None = None
    """Leave out the rows that meet any of these."""
    drop_labels: Distinct[Value] | None = None
    """Leave out the rows with these labels."""
    label_map: dict[Value, Value] | None = None
    """The class of each remaining label."""
    top_attributes: Annotated[Count, Field(gt=1)] | None = None
    """Keep the rows of this many most frequent attribute values."""
    rows_per_author: Count | None = None
    """Last, keep at most this many rows of each person, chosen by a hash of their ids."""
    validation: GivenSplit | None = None
    """The corpus's own split, in place of the study's."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        sources = [self.path, self.lines, self.bundled, self.huggingface]
        if sum(source is not None for source in sources) != 1:
            raise ValueError(
                "give exactly one of 'path', 'lines', 'huggingface', 'bundled', 'corpus' and 'subset_of'"
            )
        if self.from_path and not self.path:
            raise ValueError("'from_path' needs a 'path'")
        if self.label is False and (self.drop_labels or self.label_map):
            raise ValueError("'drop_labels' and 'label_map' need a 'label'")
        text_columns = [column.strip().casefold() for column in self.text_columns]
        for role, column in self.roles.items():
            if role != "text" and column.strip().casefold() in text_columns:
                raise ValueError(f"'{role}' names the same column as 'text', which would expose the text")
        read_columns = [column.strip().casefold() for column in self.needed]
        if any(column.strip().casefold() not in read_columns for column in self.as_typed or ()):
            raise ValueError("'as_typed' names a column that no other key does")
        if self.top_attributes and not self.attribute:
            raise ValueError("'top_attributes' needs an 'attribute'")
        if self.rows_per_author and not names_persons(self):
            raise ValueError("'rows_per_author' needs an 'attribute', or a column as 'person'")
        if self.separator != " " and len(text_columns) == 1:
            raise ValueError("'separator' needs a list of columns as 'text'")
        return self

    @property
    def text_columns(self) -> list[str]:
        """The columns that make up the text, as a list even if there is one."""
        return [self.text] if isinstance(self.text, str) else self.text

    @property
    def roles(self) -> dict[str, str]:
        """The file's column for each column of the dataset that is read from a single one."""
        roles = {role: getattr(self, role) for role in ("id", "text", "label", "attribute", "text_pair")}
        if self.person != EACH_ROW:
            roles["person"] = self.person
        return {role: column for role, column in roles.items() if isinstance(column, str)}

    @property
    def needed(self) -> list[str]:
        """All columns that are read."""
        columns = [*self.text_columns, *self.roles.values()]
        if self.keep:
            columns.extend(self.keep)
        if self.drop:
            columns.extend(self.drop)
        if self.validation:
            columns.append(self.validation.column)
        return list(dict.fromkeys(columns))

    @property
    def personal_filters(self) -> dict[str, dict[str, list[str]]]:
        """The listed values that may name people: all under `drop`, and the ids and authors under `keep`."""
        personal_columns = {
            name.strip().casefold() for name in (self.id, self.attribute, self.person) if name
        }
        filters: dict[str, dict[str, list[str]]] = {}
        for key, conditions in self.filters.items():
            for column, condition in conditions.items():
                may_name_people = key == "drop" or column.strip().casefold() in personal_columns
                if may_name_people and isinstance(condition, list):
                    filters.setdefault(key, {})[column] = condition
        return filters

    @property
    def filters(self) -> dict[str, dict[str, Condition]]:
        """The conditions under `keep` and under `drop`, by column."""
        return {"keep": self.keep or {}, "drop": self.drop or {}}

    def with_filters(self, filters: Mapping[str, Mapping[str, list[str]]]) -> Self:
        """Return a copy in which these lists replace those of the same columns under `keep` and `drop`."""
        return self.model_copy(update={key: getattr(self, key) | columns for key, columns in filters.items()})

    def withheld(self) -> Self:
        """Return a copy with a count in place of each list of `personal_filters`."""
        counts = {}
        for key, columns in self.personal_filters.items():
            counts[key] = {column: [f"{len(values)} withheld"] for column, values in columns.items()}
        return self.with_filters(counts)

    @property
    def file(self) -> Path:
        """The dataset's `path`, or else the file of its bundled corpus."""
        return self.path or _BUNDLED_DATA / f"{self.bundled}.csv.gz"

    @property
    def files(self) -> list[Path]:
        """All files that are read. Those of a data set on the Hub are unknown until it is downloaded."""
        if self.lines:
            return list(self.lines.values())
        if self.huggingface:
            return []
        return source_files(self.file)


class SubsetDataset(Dataset):
    subset_of: Name
    top_attributes: Annotated[Count, Field(gt=1)] | None = None
    """Keep the rows of this many most frequent attribute values; ties go to the one that sorts first."""
    rows_per_author: Count | None = None
    """Then keep at most this many rows of each person, chosen by a hash of their ids."""
    rows: Count | None = None
    """Then keep this many rows, drawn with `sample_seed`."""
    balance_labels: bool = False
    """Draw `rows` equally from each label."""

    @model_validator(mode="after")
    def _check_selection(self) -> Self:
        if not (self.top_attributes or self.rows_per_author or self.rows):
            raise ValueError("a subset needs 'top_attributes', 'rows_per_author' or 'rows'")
        if self.balance_labels and self.rows is None:
            raise ValueError("'balance_labels' needs 'rows'")
        return self
