"""What the user docs of a release show keeps working: names, arguments, defaults, flags and overrides.

A release adds to `interface.json`. An entry changes only with its upgrade step in CHANGELOG.md.
A default that is no plain value stands there as `...`.
"""

import argparse
import inspect
import json
import shlex
from importlib import import_module
from pathlib import Path

import hydra
import pytest

from zsl.cli.train import CONFIGS

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text("utf-8"))


@pytest.mark.parametrize("path", RELEASED["python"])
def test_a_public_name_takes_the_same_calls(path):
    owner, _, method = path.partition(":")
    module, _, name = owner.rpartition(".")
    found = getattr(import_module(module), name)
    if not (released := RELEASED["python"][path]) and not method:
        return
    now = dict(inspect.signature(getattr(found, method) if method else found).parameters)
    now.pop("self", None)
    defaults = dict(each.partition("=")[::2] for each in released if each != "*")

    positional = list(defaults)[: released.index("*") if "*" in released else None]
    by_place = [name for name, each in now.items() if each.kind is each.POSITIONAL_OR_KEYWORD]
    assert by_place[: len(positional)] == positional
    for name, default in defaults.items():
        assert default in ("", "...", repr(now[name].default)), name
    required = {name for name, each in now.items() if each.default is each.empty}
    assert required <= {name for name, default in defaults.items() if not default}


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_a_command_takes_the_same_flags(command):
    parser = argparse.ArgumentParser()
    import_module(f"zsl.cli.{command.replace('-', '_')}").add_arguments(parser)
    assert set(RELEASED["flags"][command]) <= {
        flag for action in parser._actions for flag in action.option_strings
    }


@pytest.mark.parametrize("overrides", RELEASED["overrides"])
def test_an_experiment_takes_the_same_overrides(overrides):
    with hydra.initialize_config_dir(str(CONFIGS), version_base="1.3"):
        assert hydra.compose("train", shlex.split(overrides)).task._target_
