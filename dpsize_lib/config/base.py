"""Field types that all settings share, and validation errors as sentences."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from dpsize_lib.errors import DpsizeError, suggest

T = TypeVar("T")


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggest(str(key), cls.model_fields)}")
        return data

    def as_json(self) -> dict[str, Any]:
        """Return these settings as a job's specification holds them, without those that are unset."""
        return self.model_dump(mode="json", exclude_none=True)


class ModelSettings(Settings):
    model: str
    """A Hugging Face model name, or a local folder."""
    revision: str | None = None
    """A Hub commit, tag or branch. The commit that was used is recorded either way."""


class Allowance(NamedTuple):
    """What a job asks a cluster for. These leave room to spare, and are no measurements."""

    megabytes: float = 2000
    megabytes_per_thousand_rows: float = 2
    minutes: float = 10
    minutes_per_thousand_rows: float = 0.01


def number_label(value: float) -> str:
    """A budget or size as it appears in file names: 0.5, 1, 1500."""
    return str(int(value)) if value == int(value) else repr(float(value))


def _distinct(values: list[T]) -> list[T]:
    for position, value in enumerate(values):
        if value in values[:position]:
            raise ValueError(f"{value!r} is listed twice")
    return values


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"a number is needed, not {str(value).lower()}")
    return value


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError(f"the lower bound must be below the upper one, which {list(bounds)} is not")
    return bounds


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


# No hyphen, which separates a mechanism's name from its budget.
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_boolean)]
Count = Annotated[int, Field(gt=0), BeforeValidator(_not_boolean)]
Seed = Annotated[int, Field(ge=0, lt=2**32), BeforeValidator(_not_boolean)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Range = Annotated[tuple[float, float], AfterValidator(_ascending)]
Distinct = Annotated[list[T], Field(min_length=1), BeforeValidator(_as_list), AfterValidator(_distinct)]


def _key_path(location: Iterable[str | int], data: Any, missing: bool) -> str:
    """The keys as the user typed them: pydantic's location also holds the tags of unions."""
    parts = list(location)
    keys = []
    for position, part in enumerate(parts):
        if (isinstance(data, dict) and part in data) or (
            isinstance(data, list) and isinstance(part, int) and part < len(data)
        ):
            keys.append(f"[{part}]" if isinstance(data, list) else f".{part}")
            data = data[part]  # type: ignore[index]
        elif missing and position == len(parts) - 1:
            keys.append(f".{part}")
    return "".join(keys).lstrip(".")


def _sentence(error: Any, data: Any) -> str:
    kind = error["type"]
    if kind == "value_error":
        problem = str(error["ctx"]["error"])
    elif kind == "missing":
        problem = "this key is required"
    elif kind == "string_pattern_mismatch":
        problem = f"'{error['input']}' is no valid name; use a letter, then letters, digits or underscores"
    elif kind == "union_tag_not_found":
        problem = "the key 'type' is required"
    elif kind == "union_tag_invalid":
        tag, known = error["ctx"]["tag"], error["ctx"]["expected_tags"].replace("'", "").split(", ")
        key = error["ctx"]["discriminator"].strip("'")
        problem = f"unknown {key} '{tag}'. {suggest(tag, known)}"
    else:
        problem = f"{error['msg'][0].lower()}{error['msg'][1:]} (got {error['input']!r})"
    where = _key_path(error["loc"], data, kind == "missing")
    ending = "" if problem.endswith((".", "?")) else "."
    return f"Invalid configuration{f' at {where}' if where else ''}: {problem}{ending}"


def parse(kind: Any, data: Any) -> Any:
    """Validate `data` as `kind`, or raise a DpsizeError that names each faulty key."""
    try:
        return TypeAdapter(kind).validate_python(data)
    except ValidationError as error:
        raise DpsizeError("\n".join(dict.fromkeys(_sentence(e, data) for e in error.errors()))) from None
