"""What a checkout offers to programs: names, flags, configuration keys, targets and the default study's jobs.

To record a release, run this file with that release first on PYTHONPATH and give it the file to write.
"""

import argparse
import ast
import gzip
import inspect
import json
import re
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from dpsize_lib import cli
from dpsize_lib.config import Config  # at its released path

ROOT = cli.workflow_folder()


def parameters(function):
    """Name, kind and default of each. A default that is no plain value is only known to be there."""
    found = []
    for one in inspect.signature(function).parameters.values():
        plain = isinstance(one.default, str | int | float | tuple | None)
        default = None if one.default is one.empty else repr(one.default) if plain else "..."
        found.append([one.name, one.kind.name, default])
    return found


def _public_names(path):
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in getattr(node, "targets", None) or [node.target]:
                yield from (one.id for one in ast.walk(target) if isinstance(one, ast.Name))


def _members(kind):
    for owner in kind.__mro__:
        if owner.__module__.startswith("dpsize_lib"):
            yield from (name for name in vars(owner) if not name.startswith(("_", "model_")))


def _is_ours(value):
    return getattr(value, "__module__", "").startswith("dpsize_lib")


def names():
    """By module:name or module:Class.member, with the parameters of whatever is called."""
    found = {}
    for path in sorted((ROOT / "dpsize_lib").rglob("*.py")):
        parts = path.relative_to(ROOT).with_suffix("").parts
        module = import_module(".".join(parts).removesuffix(".__init__"))
        defined = [name for name in _public_names(path) if not name.startswith("_")]
        for name in dict.fromkeys([*defined, *vars(module).get("__all__", ())]):
            value, key = getattr(module, name), f"{module.__name__}:{name}"
            is_class = inspect.isclass(value) and _is_ours(value)
            made = is_class and not (
                issubclass(value, Exception | str) or getattr(value, "_is_protocol", False)
            )
            found[key] = parameters(value) if made or inspect.isroutine(inspect.unwrap(value)) else None
            for member in _members(value) if is_class else ():
                held = getattr(value, member)
                found[f"{key}.{member}"] = (
                    parameters(held) if inspect.isfunction(held) or inspect.ismethod(held) else None
                )
    return found


def flags():
    [commands] = (one for one in cli._parser()._actions if isinstance(one, argparse._SubParsersAction))
    return {
        f"{name} {flag}": {"required": action.required, "nargs": action.nargs, "choices": action.choices}
        for name, command in commands.choices.items()
        for action in command._actions
        for flag in action.option_strings or [action.dest]
    }


def config_keys():
    """With their defaults. A mapping's own keys have entries of their own."""
    schema = Config.model_json_schema()
    return {
        f"{name}.{key}": None if "$ref" in field else field.get("default")
        for name, model in {"Config": schema, **schema["$defs"]}.items()
        for key, field in model["properties"].items()
    }


def _snakemake(*arguments, config):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.yaml").write_text(config)
        command = [sys.executable, "-m", "snakemake", f"--snakefile={ROOT / 'Snakefile'}", "--cores=2"]
        return subprocess.check_output(
            [*command, *arguments, "--configfile", "study.yaml"],
            cwd=folder,
            text=True,
            stderr=subprocess.STDOUT,
        )


def targets(config):
    return re.findall(r"^(\w+)(?: \(|$)", _snakemake("--list-target-rules", config=config), re.MULTILINE)


def jobs(config):
    """Each job's command, by its first output."""
    printed = _snakemake("all", "audit", "preview", "fetch", "--dry-run", "--printshellcmds", config=config)
    commands = re.findall(r'"\$DPSIZE_PYTHON".*', printed)
    return dict(sorted((re.search(r"--output (\S+)", command)[1], command) for command in commands))


if __name__ == "__main__":
    demo = (ROOT / "config/config.yaml").read_text()
    record = {"names": names(), "flags": flags(), "config_keys": config_keys()}
    record |= {"demo": demo, "targets": targets(demo), "jobs": jobs(demo)}
    Path(sys.argv[1]).write_bytes(gzip.compress(json.dumps(record, indent=1).encode(), mtime=0))
