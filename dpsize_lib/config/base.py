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
    # The base of every part of a configuration. A docstring here would stand in the schema of each of them.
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
        if isinstance(data, dict):
            for key in data:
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
    """A Hub commit, tag or branch. A study keeps to the commit that this stood for when it began."""


class Allowance(NamedTuple):
    """What a job asks a cluster for. These leave room to spare, and are no measurements."""

    megabytes: float = 2000
    megabytes_per_thousand_rows: float = 2
    minutes: float = 10
    minutes_per_thousand_rows: float = 0.01


def number_label(value: float) -> str:
    """Return a budget or size as it appears in file names: 0.5, 1, 1500."""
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


def _holds(container: Any, part: str | int) -> bool:
    if isinstance(container, list):
        return isinstance(part, int) and part < len(container)
    return isinstance(container, dict) and part in container


def _key_path(location: Iterable[str | int], data: Any, is_missing: bool) -> str:
    """Return the keys as the user typed them. Pydantic's location also holds the tags of unions."""
    parts = list(location)
    keys = []
    for position, part in enumerate(parts):
        if _holds(data, part):
            keys.append(f"[{part}]" if isinstance(data, list) else f".{part}")
            data = data[part]
        elif is_missing and position == len(parts) - 1:
            keys.append(f".{part}")
    return "".join(keys).lstrip(".")


def _problem(error: Any) -> str:
    """Return what is wrong, in our words where pydantic's would puzzle a user."""
    match error["type"]:
        case "value_error":
            return str(error["ctx"]["error"])
        case "missing":
            return "this key is required"
        case "string_pattern_mismatch":
            return f"'{error['input']}' is no valid name; use a letter, then letters, digits or underscores"
        case "union_tag_not_found":
            return "the key 'type' is required"
        case "union_tag_invalid":
            tag = error["ctx"]["tag"]
            known_tags = error["ctx"]["expected_tags"].replace("'", "").split(", ")
            key = error["ctx"]["discriminator"].strip("'")
            return f"unknown {key} '{tag}'. {suggest(tag, known_tags)}"
    return f"{error['msg'][0].lower()}{error['msg'][1:]} (got {error['input']!r})"


def _sentence(error: Any, data: Any) -> str:
    """Return one of pydantic's errors as a sentence that names the key."""
    problem = _problem(error)
    keys = _key_path(error["loc"], data, error["type"] == "missing")
    place = f" at {keys}" if keys else ""
    ending = "" if problem.endswith((".", "?")) else "."
    return f"Invalid configuration{place}: {problem}{ending}"


def parse(model: Any, data: Any) -> Any:
    """Validate `data` as `model`, or raise a DpsizeError that names each faulty key."""
    try:
        return TypeAdapter(model).validate_python(data)
    except ValidationError as error:
        sentences = dict.fromkeys(_sentence(fault, data) for fault in error.errors())
        raise DpsizeError("\n".join(sentences)) from None
