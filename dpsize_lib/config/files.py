"""Faults in a configuration file that would be lost once it is read."""

from pathlib import Path

import yaml

from dpsize_lib.errors import DpsizeError

EVALUATION_HEADER = "# dpsize evaluate writes this file. To change the study, copy it without this line.\n"


def require_file(path: Path | str, key: str) -> None:
    if not Path(path).is_file():
        raise DpsizeError(f"The file {path}, named by {key}, does not exist.")


def _check_as_typed(node: yaml.Node, path: Path) -> None:
    """YAML reads 007 as 7 and no as false, which would select other rows than were meant."""
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            for part in (key, value) if key.value not in ("min", "max") else ():
                _check_as_typed(part, path)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_as_typed(item, path)
    elif node.tag.endswith((":int", ":float", ":bool", ":timestamp")):
        read = yaml.safe_load(node.value)
        if not isinstance(read, int | float) or str(read).lower() != node.value.lower():
            raise DpsizeError(
                f"YAML would change the value at line {node.start_mark.line + 1} of {path}. Put it in quotes."
            )


def _check_keys(node: yaml.Node | None, path: Path, parents: tuple[str, ...] = ()) -> None:
    seen = set()
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if str(key.value) in seen:
            raise DpsizeError(
                f"The key '{key.value}' at line {key.start_mark.line + 1} of {path} is given twice."
            )
        seen.add(str(key.value))
        if parents[:-1] == ("datasets",) and key.value in ("keep", "drop", "drop_labels", "label_map"):
            _check_as_typed(value, path)
        _check_keys(value, path, (*parents, str(key.value)))


def check_config_file(path: Path) -> None:
    """YAML lets the later of two equal keys win in silence."""
    require_file(path, "--configfile")
    if path.suffix == ".json":
        return
    try:
        _check_keys(yaml.compose(path.read_bytes()), path)
    except yaml.YAMLError as error:
        raise DpsizeError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if (content := path.read_bytes()).startswith(EVALUATION_HEADER.encode()):
        named, folder = (yaml.safe_load(content) or {}).get("results"), path.resolve().parent
        if named and Path(named).resolve() != folder:
            raise DpsizeError(f"This evaluation was moved from {named}. Set 'results' in {path} to {folder}.")
