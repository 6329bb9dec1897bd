"""The classes that a model holds, and the edits to that list."""

import difflib
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from zsl.classification.inputs.held_images import NONE_OF_THESE, HeldImages
from zsl.classification.text.descriptions import Parsed
from zsl.data.names import name_key
from zsl.errors import DataError, DataWarning, SettingError, UnknownNameError, listed
from zsl.storage import stored


@stored("class_list", "seen", "new", "implied", "read_as", "fit_columns", "new_columns")
@dataclass(frozen=True, eq=False)
class ClassList:
    """Tables by class name. An edit returns another list, so copies of a model can share one."""

    seen: dict[Any, Parsed] = field(default_factory=dict)  # the descriptions, or (), of `fit`'s classes
    new: dict[Any, Parsed] = field(default_factory=dict)  # and of the added ones
    implied: dict[Any, None] = field(default_factory=dict)  # added classes that only a label has named
    read_as: dict[Any, Any] = field(default_factory=dict)  # a renamed seen class's name in `fit`
    fit_columns: dict[Any, int] = field(default_factory=dict)  # of the method's seen classifier
    new_columns: dict[Any, int] = field(default_factory=dict)  # of its classifier of described classes

    @property
    def names(self) -> list[Any]:
        return [*self.seen, *self.new]

    @property
    def descriptions(self) -> dict[Any, Parsed]:
        return self.seen | self.new

    def chosen(self, among: str | Iterable[Any]) -> list[Any]:
        if not isinstance(among, str) and isinstance(among, Iterable):
            if names := list(dict.fromkeys(self.find(among))):
                return names
            raise SettingError("The list of classes to choose among is empty. Name one or more.")
        if among not in ("new", "seen", "all"):
            raise SettingError(f"among must be 'new', 'seen', 'all' or a list of classes, not {among!r}.")
        names = [*(self.seen if among != "new" else ()), *(self.new if among != "seen" else ())]
        if not names and among == "seen":
            raise DataError("The model has no seen class. Fit it on labelled images, or choose among all.")
        if not names:
            raise DataError("The model has no new class yet. Add one with add_classes, or `zsl add-class`.")
        return names

    def spellings(self, names: Iterable[Any]) -> list[Any]:
        """Each name as the model spells it, whatever its case and spacing. An unknown one stays as it is."""
        known = [*self.names, NONE_OF_THESE]
        exact, by_key = {name: name for name in known}, {name_key(name): name for name in known}
        return [exact[name] if name in exact else by_key.get(name_key(name), name) for name in names]

    def find(self, names: Iterable[Any]) -> list[Any]:
        """As `spellings`, but an unknown name is an error."""
        found = self.spellings(names)
        for name in found:
            if name not in self.seen and name not in self.new:
                by_key = {name_key(held): held for held in self.names}
                nearest = [by_key[key] for key in difflib.get_close_matches(name_key(name), by_key, cutoff=0)]
                advice = f" The nearest: {listed(nearest)}." if nearest else ""
                raise UnknownNameError(f"The model has no class {str(name)!r}.{advice}")
        return found

    def with_descriptions(self, described: Mapping[Any, Parsed]) -> "ClassList":
        """A name alone leaves the description that its class has."""
        _refuse_reserved(described)
        held = self.descriptions
        given = {name: each for name, each in described.items() if len(each) or name not in held}
        return replace(
            self,
            seen=self.seen | {name: each for name, each in given.items() if name in self.seen},
            new=self.new | {name: each for name, each in given.items() if name not in self.seen},
            implied=_without(self.implied, described),
            new_columns=_without(self.new_columns, given),
        )

    def matching(self, images: HeldImages) -> "ClassList":
        """The list that goes with these labelled images.

        An unknown label becomes an added class, and so does a seen class that has lost its training images.
        With no description, such a class lasts only as long as it has an image.
        """
        trained = {
            label for label, example in zip(images.labels, images.is_example, strict=True) if not example
        }
        lost = {name: each for name, each in self.seen.items() if name not in trained}
        unknown = dict.fromkeys(_without(images.counts, self.descriptions), ())
        implied = self.implied | dict.fromkeys([*unknown, *(name for name in lost if not len(lost[name]))])
        grown = replace(
            self,
            seen=_without(self.seen, lost),
            new=self.new | lost | unknown,
            implied=implied,
            read_as=_without(self.read_as, lost),
            fit_columns=_without(self.fit_columns, lost),
        )
        return grown.without(_without(implied, images.counts))

    def without(self, names: Iterable[Any]) -> "ClassList":
        gone = set(names)
        return ClassList(*(_without(table, gone) for table in self._tables()))

    def renamed(self, old: Any, new: Any) -> "ClassList":
        if not str(new).strip():
            raise DataError("The new name is empty. Give the class a name.")
        _refuse_reserved([new])
        (taken,) = self.spellings([new])
        if taken != old and taken in self.names:
            raise DataError(
                f"The model already has a class {str(taken)!r}. Remove it, or choose another name."
            )
        held = replace(self, read_as={old: old} | self.read_as) if old in self.seen else self
        return ClassList(
            *(
                {new if name == old else name: each for name, each in table.items()}
                for table in held._tables()
            )
        )

    def warn_of_second_spellings(self, earlier: "ClassList") -> None:
        """Warn of each class that `earlier` lacks, if its name is spelt in another way too."""
        had = set(earlier.names)
        first = {name_key(name): name for name in self.names if name in had}
        for name in (name for name in self.names if name not in had):
            if (other := first.setdefault(name_key(name), name)) != name:
                message = (
                    f"{str(name)!r} and {str(other)!r} are two classes, though they differ only in case or "
                    "spacing. If they are one, take the first out with remove_classes."
                )
                warnings.warn(message, DataWarning, stacklevel=4)

    def _tables(self) -> list[dict[Any, Any]]:
        return [getattr(self, each.name) for each in fields(self)]


def _without(table: Mapping[Any, Any], names: Any) -> dict[Any, Any]:
    return {name: each for name, each in table.items() if name not in names}


def _refuse_reserved(names: Iterable[Any]) -> None:
    if NONE_OF_THESE in map(name_key, names):
        raise DataError(f"{NONE_OF_THESE!r} is a label for images of no class. Give the class another name.")
