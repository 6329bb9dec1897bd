"""`zsl train`: compose a config with Hydra, and run its task."""

import os
import re
import shutil
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatch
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

from zsl.cli.cluster import place_from_launcher
from zsl.cli.compare import compare_sweep
from zsl.cli.launch import launch
from zsl.cli.main import faults_as_one_line, show_warnings_plainly
from zsl.cli.targets import make_importable
from zsl.errors import SettingError, ZslError, ZslWarning
from zsl.experiments.settings import changed_settings, read_config

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the configs inside the package; a clone has them beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
SWEEP_CACHE = ".sweep-cache"
_TIME = "????-??-??_??-??-??"  # as the default output_dir ends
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
    arguments = ["force=true" if each == "--force" else each for each in arguments]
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


def run_experiment(overrides: Sequence[str], output_dir: Path, resume: bool = False) -> float:
    """`zsl train` with these overrides. With `resume`, a run there that has the same settings goes on."""
    config = resolved_config(overrides)
    config["resume"] |= resume and has_settings(output_dir, config)
    return launch(config, output_dir, None)


def has_settings(folder: Path, config: dict[str, Any]) -> bool:
    earlier = read_config(folder)
    return earlier is not None and not changed_settings(earlier, config)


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
        resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise SettingError(
            f"{error.full_key} is not set: add {error.full_key}=... to the command."
        ) from error
    make_importable(resolved, working_folder)
    return resolved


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
        raise SettingError(message) from error


class EndOfSweep(Callback):
    """Delete the kernels and SVMs that the runs of a sweep shared, and print and write their table."""

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        folder = Path(config.hydra.sweep.dir)
        shutil.rmtree(folder / SWEEP_CACHE, ignore_errors=True)
        # Hydra writes this file as a sweep starts. Older results in the folder are another sweep's.
        start = (folder / "multirun.yaml").stat().st_mtime_ns
        reports = sorted(file for file in folder.rglob("metrics.json") if file.stat().st_mtime_ns >= start)
        place = place_from_launcher()
        try:
            if reports and (place is None or place.rank == 0):
                compare_sweep(folder, reports, config.force)
        except ZslError as error:  # the runs themselves are whole
            warnings.warn(f"The sweep's table is not written. {error}", ZslWarning, stacklevel=2)


def _folder_to_use(output_dir: object, resume: bool) -> str:
    """A folder that is named by the time is always new, so `resume` goes on in the latest one beside it."""
    folder = Path(str(output_dir))
    if not resume or folder.exists() or not fnmatch(folder.name, _TIME):
        return str(output_dir)
    runs = [
        each for each in folder.parent.glob(_TIME) if read_config(each) or (each / "multirun.yaml").exists()
    ]
    return str(max(runs, default=folder))


OmegaConf.register_new_resolver("folder_to_use", _folder_to_use, replace=True)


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
