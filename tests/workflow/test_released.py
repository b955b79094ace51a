"""All that commit 8575fe4 offered is still there. `offered.py` recorded it, and the record never changes."""

import gzip
import json
import pkgutil
import re

import offered
from checks import ROOT

RELEASED = json.loads(gzip.decompress((ROOT / "tests/stored/offered_8575fe4.json.gz").read_bytes()))
_GATHERING = r"results/demo/(scores/|tables/measures\.csv|fetched\.json)"
_RAISED = r'("stage": "(?:score|report)", "stage_version"|"audit_version"): \d+'


def takes_the_same_calls(before, now):
    """Each old parameter keeps its place, kind and default, and each new one may be left out."""
    places = [[name for name, kind, _ in side if kind.startswith("POSITIONAL")] for side in (before, now)]
    known = {name: (kind, default) for name, kind, default in now}
    kept = all(
        name in known and known[name][0] == kind and default in (None, known[name][1])
        for name, kind, default in before
    )
    old = {name for name, _, _ in before}
    optional = all(default or kind.startswith("VAR") for name, kind, default in now if name not in old)
    return kept and optional and places[1][: len(places[0])] == places[0]


def test_the_comparison_of_parameters_notices_a_break():
    def same(now):
        return takes_the_same_calls(offered.parameters(lambda a, b=1: 0), offered.parameters(now))

    assert same(lambda a=0, b=1, c=2: 0)
    assert not any(map(same, [lambda a: 0, lambda a, b=2: 0, lambda a, c=0, b=1: 0, lambda a, b=1, *, c: 0]))


def test_every_name_is_at_its_path_and_takes_its_arguments():
    found = {name: pkgutil.resolve_name(name) for name in RELEASED["names"]}
    changed = [
        name
        for name, before in RELEASED["names"].items()
        if before is not None and not takes_the_same_calls(before, offered.parameters(found[name]))
    ]
    assert changed == []


def test_every_flag_is_taken_and_no_new_one_is_required():
    now = offered.flags()
    for flag, before in RELEASED["flags"].items():
        assert now[flag]["nargs"] == before["nargs"], flag
        assert set(before["choices"] or ()) <= set(now[flag]["choices"] or before["choices"] or ()), flag
    commands = {flag.split()[0] for flag in RELEASED["flags"]}
    required = [flag for flag, one in now.items() if one["required"] and flag.split()[0] in commands]
    assert all(RELEASED["flags"][flag]["required"] for flag in required)


def test_every_configuration_key_keeps_its_default():
    now = offered.config_keys()
    assert {key: now[key] for key in RELEASED["config_keys"]} == RELEASED["config_keys"]


def test_every_target_is_there():
    assert set(RELEASED["targets"]) <= set(offered.targets(RELEASED["demo"]))


def test_every_job_of_the_default_study_keeps_its_command_and_settings():
    """But for those that gather the attacks, and the versions of the cheap stages, which may be raised."""
    now = offered.jobs(RELEASED["demo"])
    kept = [output for output in RELEASED["jobs"] if not re.match(_GATHERING, output)]
    before, after = (
        {output: re.sub(_RAISED, r"\1", jobs[output]) for output in kept} for jobs in (RELEASED["jobs"], now)
    )
    assert set(RELEASED["jobs"]) <= set(now)
    assert len(kept) == len(RELEASED["jobs"]) - 4
    assert after == before
