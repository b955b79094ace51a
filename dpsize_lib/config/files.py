"""Faults in a configuration file that would be lost once it is read."""

from pathlib import Path

import yaml

from dpsize_lib.errors import DpsizeError

EVALUATION_HEADER = "# dpsize evaluate writes this file. To change the study, copy it without this line.\n"


_SELECTING_KEYS = ("keep", "drop", "drop_labels", "label_map")
_CONVERTED_TAGS = (":int", ":float", ":bool", ":timestamp")


def require_file(path: Path | str, key: str) -> None:
    """Stop unless the file that a key of the configuration names is there."""
    if not Path(path).is_file():
        raise DpsizeError(f"The file {path}, named by {key}, does not exist.")


def _check_as_typed(node: yaml.Node, path: Path) -> None:
    """Stop at a value that YAML would change. It reads 007 as 7, which selects other rows than were meant."""
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            if key.value not in ("min", "max"):
                _check_as_typed(key, path)
                _check_as_typed(value, path)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_as_typed(item, path)
    elif node.tag.endswith(_CONVERTED_TAGS):
        converted = yaml.safe_load(node.value)
        if not isinstance(converted, int | float) or str(converted).lower() != node.value.lower():
            raise DpsizeError(
                f"YAML would change the value at line {node.start_mark.line + 1} of {path}. Put it in quotes."
            )


def _check_keys(node: yaml.Node | None, path: Path, parents: tuple[str, ...] = ()) -> None:
    """Stop at a key that is given twice, since YAML would let the later one win in silence."""
    if not isinstance(node, yaml.MappingNode):
        return
    is_dataset = parents[:-1] == ("datasets",)
    seen_keys = set()
    for key, value in node.value:
        name = str(key.value)
        if name in seen_keys:
            raise DpsizeError(f"The key '{name}' at line {key.start_mark.line + 1} of {path} is given twice.")
        seen_keys.add(name)
        if is_dataset and name in _SELECTING_KEYS:
            _check_as_typed(value, path)
        _check_keys(value, path, (*parents, name))


def _check_evaluation_is_in_place(content: bytes, path: Path) -> None:
    """Stop if an evaluation's configuration names another folder than the one that it lies in."""
    named_folder = (yaml.safe_load(content) or {}).get("results")
    folder = path.resolve().parent
    if named_folder and Path(named_folder).resolve() != folder:
        raise DpsizeError(
            f"This evaluation was moved from {named_folder}. Set 'results' in {path} to {folder}."
        )


def check_config_file(path: Path) -> None:
    """Stop if the file is missing, or if reading it would lose or change something."""
    require_file(path, "--configfile")
    if path.suffix == ".json":
        return
    content = path.read_bytes()
    try:
        _check_keys(yaml.compose(content), path)
    except yaml.YAMLError as error:
        raise DpsizeError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if content.startswith(EVALUATION_HEADER.encode()):
        _check_evaluation_is_in_place(content, path)
