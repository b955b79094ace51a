"""Keeping a study to one commit of each Hub model, however the Hub moves on."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from dpsize_lib.config.base import ModelSettings, Settings
from dpsize_lib.neural.hub import cached_commit, current_commit
from dpsize_lib.study.pins import Pins, is_commit, model_key

AnySettings = TypeVar("AnySettings", bound=Settings)


class ModelCommits:
    """Finds the commit of a model the first time that a job needs it, and adds it to the study's pins."""

    def __init__(self, configured: Mapping[str, str], pins: Pins, ask_hub: bool) -> None:
        """Unless `ask_hub` is set, a model that has no pin yet is looked up in the local cache alone."""
        self._configured = configured
        self._pins = pins
        self._look_up = current_commit if ask_hub else cached_commit
        self._not_found: set[str] = set()

    def commit_of(self, settings: ModelSettings) -> str | None:
        """Return the model's commit, or None for a local folder and for a name that cannot be found."""
        if Path(settings.model).is_dir():
            return None
        if is_commit(settings.revision):
            return settings.revision
        key = model_key(settings.model, settings.revision)
        if key in self._configured:
            return self._configured[key]
        if key not in self._pins.model_commits and key not in self._not_found:
            commit = self._look_up(settings.model, settings.revision)
            if commit:
                self._pins.model_commits[key] = commit
            else:
                self._not_found.add(key)  # The job that loads it will say what is wrong.
        return self._pins.model_commits.get(key)

    def pinned(self, settings: AnySettings) -> AnySettings:
        """Return the settings with a commit as the `revision` of each Hub model in them."""
        changes: dict[str, object] = {}
        for name, value in settings:
            if isinstance(value, ModelSettings):
                changes[name] = self.pinned(value)
        if isinstance(settings, ModelSettings):
            changes["revision"] = self.commit_of(settings) or settings.revision
        return settings.model_copy(update=changes)
