"""The classes that a model holds, and the edits to that list."""

import difflib
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from zsl.classification.text.descriptions import Parsed
from zsl.data.names import name_key
from zsl.errors import ZslError, ZslWarning, listed
from zsl.storage import stored


@stored("class_list", "seen", "new", "new_columns", "examples")
@dataclass(frozen=True, eq=False)
class ClassList:
    """An edit returns another list, so copies of a model can share one."""

    seen: dict[Any, int] = field(default_factory=dict)  # each one's column of the seen classifier
    new: dict[Any, Parsed] = field(default_factory=dict)  # each added class's description, or ()
    new_columns: dict[Any, int] = field(default_factory=dict)  # of the new classifier, for those that it has
    examples: dict[Any, Tensor] = field(default_factory=dict)  # as `Preparation.positions` gives them

    @property
    def names(self) -> list[Any]:
        return [*self.seen, *self.new]

    def chosen(self, among: str | Iterable[Any]) -> list[Any]:
        if not isinstance(among, str) and isinstance(among, Iterable):
            if names := list(dict.fromkeys(self.find(among))):
                return names
            raise ZslError("The list of classes to choose among is empty. Name one or more.")
        if among not in ("new", "seen", "all"):
            raise ZslError(f"among must be 'new', 'seen', 'all' or a list of classes, not {among!r}.")
        names = [*(self.seen if among != "new" else ()), *(self.new if among != "seen" else ())]
        if not names and among == "seen":
            raise ZslError("The model has no seen class. Fit it on labelled images, or choose among all.")
        if not names:
            raise ZslError("The model has no new class yet. Add one with add_classes, or `zsl add-class`.")
        return names

    def spellings(self, names: Iterable[Any]) -> list[Any]:
        """As the model spells each, whatever the case and spacing. One that it lacks stays as it is."""
        exact, by_key = {name: name for name in self.names}, {name_key(name): name for name in self.names}
        return [exact[name] if name in exact else by_key.get(name_key(name), name) for name in names]

    def find(self, names: Iterable[Any]) -> list[Any]:
        """Likewise, but one that it lacks is an error."""
        found = self.spellings(names)
        for name in found:
            if name not in self.seen and name not in self.new:
                by_key = {name_key(held): held for held in self.names}
                nearest = [by_key[key] for key in difflib.get_close_matches(name_key(name), by_key, cutoff=0)]
                advice = f" The nearest: {listed(nearest)}." if nearest else ""
                raise ZslError(f"The model has no class {str(name)!r}.{advice}")
        return found

    def with_descriptions(self, described: Mapping[Any, Parsed]) -> "ClassList":
        """A name alone leaves the description that its class has."""
        given = {name: each for name, each in described.items() if len(each) or name not in self.new}
        return replace(self, new=self.new | given)

    def with_examples(self, names: Iterable[Any], rows: Iterable[Tensor]) -> "ClassList":
        """A class that the model lacks is new, with no description."""
        examples = dict(self.examples)
        for name, more in zip(self.spellings(names), rows, strict=True):
            examples[name] = torch.cat([examples[name], more]) if name in examples else more
        lacking = {name: () for name in examples if name not in self.seen and name not in self.new}
        return replace(self, new=self.new | lacking, examples=examples)

    def without(self, names: Iterable[Any]) -> "ClassList":
        gone = set(self.find(names))
        return ClassList(
            *({name: value for name, value in each.items() if name not in gone} for each in self._tables())
        )

    def renamed(self, old: Any, new: Any) -> "ClassList":
        (old,), (taken,) = self.find([old]), self.spellings([new])
        if not str(new).strip():
            raise ZslError("The new name is empty. Give the class a name.")
        if taken != old and taken in self.names:
            raise ZslError(
                f"The model already has a class {str(taken)!r}. Remove it, or choose another name."
            )
        return ClassList(
            *(
                {new if name == old else name: value for name, value in each.items()}
                for each in self._tables()
            )
        )

    def warn_of_second_spellings(self, earlier: "ClassList") -> None:
        """Of each class that `earlier` lacks, if its name is spelt in another way too."""
        had = set(earlier.names)
        first = {name_key(name): name for name in self.names if name in had}
        for name in (name for name in self.names if name not in had):
            if (other := first.setdefault(name_key(name), name)) != name:
                message = (
                    f"{str(name)!r} and {str(other)!r} are two classes, though they differ only in case or "
                    "spacing. If they are one, take the first out with remove_classes."
                )
                warnings.warn(message, ZslWarning, stacklevel=4)

    def warn_of_dropped(self, seen: Mapping[Any, int]) -> None:
        """Of what was added to this list, when a fit on the classes `seen` replaces it."""
        trained = set(map(name_key, seen))
        lost = {
            "added classes": [name for name in self.new if name_key(name) not in trained],
            "examples of": list(self.examples),
        }
        if what := " and ".join(f"the {kind} {listed(names)}" for kind, names in lost.items() if names):
            message = f"A fit starts afresh, and has dropped {what}. Add again what it was not given."
            warnings.warn(message, ZslWarning, stacklevel=4)

    def _tables(self) -> list[dict[Any, Any]]:
        return [self.seen, self.new, self.new_columns, self.examples]
