"""Every name, argument, default, flag and config key of a release works in every later one.

`interface_1.json` was written by the first release. Never edit it: a later release adds a file of its own.
"""

import argparse
import inspect
import json
import re
from importlib import import_module
from pathlib import Path

import pytest
import yaml

RELEASED = json.loads(Path(__file__).with_name("interface_1.json").read_text("utf-8"))
CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.mark.parametrize("path", RELEASED["python"])
def test_a_public_name_takes_the_same_calls(path):
    module, _, name = path.rpartition(".")
    found = getattr(import_module(module), name)
    for method, released in RELEASED["python"][path].items():
        signature = inspect.signature(found if method == "()" else getattr(found, method))
        now = {key: each for key, each in signature.parameters.items() if key != "self"}
        for place, (argument, kind, default) in enumerate(released):
            assert kind == "KEYWORD_ONLY" or list(now)[place] == argument, (method, argument)
            assert kind == "KEYWORD_ONLY" or now[argument].kind.name == kind, (method, argument)
            assert default in (None, repr(now[argument].default)), (method, argument)
        added = set(now) - {argument for argument, _, _ in released}
        assert all(now[argument].default is not inspect.Parameter.empty for argument in added), method


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_a_command_has_the_same_flags_and_defaults(command):
    parser = argparse.ArgumentParser()
    import_module(f"zsl.cli.{command.replace('-', '_')}").add_arguments(parser)
    now = {flag: str(action.default) for action in parser._actions for flag in action.option_strings}
    assert RELEASED["flags"][command].items() <= now.items()


def flat(settings, prefix=""):
    for key, value in settings.items():
        yield from (
            flat(value, f"{prefix}{key}.") if value and isinstance(value, dict) else [(prefix + key, value)]
        )


def test_every_config_has_the_same_keys_and_defaults():
    for name, released in RELEASED["configs"].items():
        text = re.sub(r"\$\{oc.select:stored_features,(.*?)\}", r"\1", (CONFIGS / name).read_text("utf-8"))
        now = dict(flat(yaml.safe_load(text)))
        assert {key: now.get(key, "gone") for key in released} == released, name
