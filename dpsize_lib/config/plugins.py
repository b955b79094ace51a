"""What the settings of a user's own mechanism and classifier share."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar

from pydantic import Discriminator, Field, field_validator

from dpsize_lib.config.base import ModelSettings, Settings
from dpsize_lib.errors import suggest
from dpsize_lib.plugins import installed

PLUGIN = "<plugin>"


class Plugin(Settings):
    """The settings of a class that the user wrote."""

    group: ClassVar[str]
    built_in: ClassVar[Sequence[str]]

    type: str
    """A class as module:Class, or the name of an entry point."""
    options: dict[str, Any] = Field(default={})
    """Keyword arguments of the class."""
    gpu: bool = False
    """Whether its jobs get a GPU and several threads."""

    @field_validator("type")
    @classmethod
    def _findable(cls, name: str) -> str:
        if ":" in name and not re.fullmatch(r"\w+(\.\w+)*(?<!\.py):\w+(\.\w+)*", name):
            raise ValueError(f"'{name}' is not module:Class, as in my_file:MyClass for my_file.py")
        if ":" not in name and name not in installed(cls.group):
            hint = suggest(name, [*cls.built_in, *installed(cls.group)])
            raise ValueError(f"unknown type '{name}' (a class of your own is module:Class). {hint}")
        return name

    @field_validator("options")
    @classmethod
    def _unchanged_by_json(cls, options: dict[str, Any]) -> dict[str, Any]:
        """Refuse an option that JSON would change on its way to a job, since that could change epsilon."""
        for key, value in options.items():
            with suppress(TypeError, ValueError):
                if json.loads(json.dumps(value, allow_nan=False)) == value:
                    continue
            raise ValueError(
                f"'{key}' must be made of text, finite numbers, lists and mappings with text keys"
            )
        return options


def by_type(plugin: type[Plugin]) -> Discriminator:
    """Return what tells pydantic a built-in type from a user's own class."""

    def tag(value: Any) -> str:
        name = value.get("type") if isinstance(value, dict) else getattr(value, "type", None)
        return str(name) if name in plugin.built_in else PLUGIN

    return Discriminator(tag)


def stage_of(settings: Any) -> str:
    """Return the stage of a mechanism's or classifier's jobs. All users' classes share one."""
    return "plugin" if isinstance(settings, Plugin) else settings.type


def runs_model(settings: object) -> bool:
    """Tell whether a mechanism or a classifier runs a neural model, and so gets a GPU and several threads."""
    return isinstance(settings, ModelSettings) or (isinstance(settings, Plugin) and settings.gpu)
