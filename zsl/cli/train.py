"""`zsl train`: compose a config with Hydra, and run its task."""

import os
import re
import shutil
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, InstantiationException, OverrideParseException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from zsl.cli.launch import launch
from zsl.cli.main import faults_as_one_line, show_warnings_plainly
from zsl.cli.targets import with_importable_targets
from zsl.errors import ZslError, ZslWarning

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the configs inside the package; a clone has them beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
SWEEP_CACHE = ".sweep-cache"
_PARTS = "adjust", "head", "image_features", "image_kernel", "solver", "text_features", "text_kernel"
# Hydra's messages, and what they mean here.
_PLAINER = {
    r"Could not override '([\w.]+)'\.\s+To append to your config use.*": (
        r"This experiment has no key \1. For your own data, add +experiment=own or +experiment=hpm_own. "
        r"`zsl train ... --cfg job` lists the keys; an argument that is not among them takes a leading +."
    ),
    r"Interpolation key '(\w+)' not found.*": (
        r"One of the chosen options needs \1, which this experiment lacks. "
        r"Classification and regression options cannot be mixed."
    ),
    r"Error parsing override '(.*)'\s+missing EQUAL.*": r"'\1' is not KEY=VALUE, such as data.images=DIR.",
}


def train(arguments: Sequence[str]) -> None:
    """Run or sweep, as the command line's overrides and flags say."""
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra hands errors on, and `main` reports them
    original, sys.argv = sys.argv, [sys.argv[0], *map(_quoted_if_needed, arguments or ["--help"])]
    try:
        with _config_errors_plainly():
            hydra.main(config_path=str(CONFIGS), config_name="train", version_base="1.3")(job)()
    finally:
        sys.argv = original


def job(config: DictConfig) -> float:
    """One run under Hydra. It returns the selected method's figure, for sweepers."""
    settings = HydraConfig.get()
    in_sweep = settings.mode == RunMode.MULTIRUN
    output_dir = Path(settings.runtime.output_dir)
    sweep_cache = Path(settings.sweep.dir, SWEEP_CACHE) if in_sweep else None
    with warnings.catch_warnings(), ExitStack() as stack:
        show_warnings_plainly()  # a launcher's worker has not been through `main`
        if not in_sweep:  # Hydra would add a line to say which job failed
            stack.enter_context(faults_as_one_line())
            stack.enter_context(_config_errors_plainly())
        _warn_of_unused_groups(config, settings.overrides.task)
        return launch(_resolve(config, settings.runtime.cwd), output_dir, sweep_cache)


def run_experiment(overrides: Sequence[str], output_dir: Path) -> float:
    """`zsl train` with these overrides, for commands that run several experiments."""
    return launch(resolved_config(overrides), output_dir, None)


def resolved_config(overrides: Sequence[str]) -> dict[str, Any]:
    with _config_errors_plainly(), hydra.initialize_config_dir(str(CONFIGS), version_base="1.3"):
        config = hydra.compose("train", [_quoted_if_needed(override) for override in overrides])
        return _resolve(config, str(Path.cwd()))


def _warn_of_unused_groups(config: DictConfig, overrides: Sequence[str]) -> None:
    """A sweep over a group that nothing reads would compare a run with itself."""
    unresolved = OmegaConf.to_yaml(config)
    for group in dict.fromkeys(re.split("[.=]", override.lstrip("+"))[0] for override in overrides):
        if group in _PARTS and "${" + group not in unresolved:
            warnings.warn(f"Nothing in this run uses {group}, so it has no effect.", ZslWarning, stacklevel=2)


def _resolve(config: DictConfig, working_folder: str) -> dict[str, Any]:
    try:
        resolved = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise ZslError(f"{error.full_key} is not set: add {error.full_key}=... to the command.") from error
    return with_importable_targets(resolved, working_folder)


@contextmanager
def _config_errors_plainly() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        # A wrong `_target_` or argument is the user's to mend. Any other fault in there is a bug of ours.
        if isinstance(error, InstantiationException) and not isinstance(
            error.__cause__, ImportError | TypeError
        ):
            raise
        message = str(error).split("Config search path")[0].split("full_key")[0]
        for pattern, plainer in _PLAINER.items():
            message = re.sub(pattern, plainer, message, flags=re.DOTALL)
        raise ZslError(message) from error


class RemoveSweepCache(Callback):
    """Delete the kernels and SVMs that the runs of a sweep shared."""

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        shutil.rmtree(Path(config.hydra.sweep.dir, SWEEP_CACHE), ignore_errors=True)


def _quoted_if_needed(argument: str) -> str:
    """Let a value such as `data.images=Vögel (2024)` through, which Hydra's grammar refuses bare."""
    key, equals, value = argument.partition("=")
    if argument.startswith("-") or not equals:
        return argument
    try:
        OverridesParser.create().parse_overrides([argument])
    except OverrideParseException:
        return f"{key}={QuotedString(value, Quote.single).with_quotes()}"
    return argument
