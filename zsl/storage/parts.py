"""What each built-in part stores, under names that outlive its attributes and its module."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple, TypeVar

from zsl import __version__
from zsl.errors import ModelFileError
from zsl.storage.homes import HOMES

Part = TypeVar("Part", bound=type)


class Declaration(NamedTuple):
    name: str
    cls: type
    attributes: dict[str, str]  # by the name of the field that each is stored as


_BY_NAME: dict[str, Declaration] = {}
_BY_CLASS: dict[type, Declaration] = {}


def stored(name: str, /, *attributes: str, **renamed: str) -> Callable[[Part], Part]:
    """Declare that a class is saved as the part `name`, with these attributes and no others.

    An attribute's field has its name, less the underscores at its ends. `field="attribute"` pairs any two, so
    an attribute can be renamed. The part's name and its fields never change. List the part in `HOMES` too.

    The class may define `for_saving()`, which returns the object to store in its place, and
    `after_loading()`, which sets up what is not stored.
    """
    fields = {attribute.strip("_"): attribute for attribute in attributes} | renamed
    assert len(fields) == len(attributes) + len(renamed), f"two attributes of {name} share a field"

    def declare(cls: Part) -> Part:
        _BY_NAME[name] = _BY_CLASS[cls] = Declaration(name, cls, fields)
        return cls

    return declare


def declaration_of(cls: type) -> Declaration | None:
    """None for a user's own class, a subclass of ours included."""
    return _BY_CLASS.get(cls)


def declaration_named(name: str) -> Declaration:
    if name in HOMES:
        import_module(HOMES[name])
    if name not in _BY_NAME:
        raise ModelFileError(f"zsl {__version__} has no part named {name!r}. Upgrade zsl.")
    return _BY_NAME[name]
