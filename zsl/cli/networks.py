"""Telling a saved model's pretrained networks which device to use, and where their files are now."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from zsl.errors import SettingError, ZslError, listed
from zsl.features.weights import Pretrained
from zsl.storage.parts import declaration_of


def place_networks(model: object, folders: Sequence[Path], device: str) -> None:
    """Change a model that has just been loaded. Each folder goes to the networks with its checksum."""
    networks: list[Any] = [part for part in _parts_of(model) if isinstance(part, Pretrained)]
    for folder in folders:
        if not folder.exists():
            raise SettingError(f"There is no folder at {folder}: check --backbone.")
        if not (moved := [network for network in networks if _is_in(network, folder)]):
            names = listed(dict.fromkeys(network.model for network in networks)) or "none"
            raise SettingError(
                f"{folder} does not hold the weights of one of the model's networks ({names})."
            )
        for network in moved:
            vars(network)["model"] = str(folder.resolve())
    for network in networks:
        if hasattr(network, "device"):
            vars(network)["device"] = device


def _parts_of(value: Any) -> Iterator[Any]:
    """The stored parts within `value`, at any depth."""
    if declared := declaration_of(type(value)):
        yield value
        value = [getattr(value, attribute, None) for attribute in declared.attributes.values()]
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts_of(item)


def _is_in(network: Any, folder: Path) -> bool:
    try:
        return replace(network, model=str(folder.resolve()), checksum=None).verified() == network.checksum
    except ZslError:  # it lacks a file that this kind of network has
        return False
