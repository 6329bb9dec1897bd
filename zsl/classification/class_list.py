"""The classes that a model holds."""

from dataclasses import dataclass, field
from typing import Any

from zsl.classification.text.descriptions import Parsed
from zsl.errors import ZslError
from zsl.storage import stored


@stored("class_list", "seen", "new", "new_columns")
@dataclass(frozen=True, eq=False)
class ClassList:
    """It never changes, so copies of a model can share one."""

    seen: dict[Any, int] = field(default_factory=dict)  # each one's column of the seen classifier
    new: dict[Any, Parsed] = field(default_factory=dict)  # each added class's description
    new_columns: dict[Any, int] = field(default_factory=dict)  # its column of the new classifier

    def chosen(self, among: str) -> list[Any]:
        if among not in ("new", "seen", "all"):
            raise ZslError(f"among must be 'new', 'seen' or 'all', not {among!r}.")
        names = [*(self.seen if among != "new" else ()), *(self.new if among != "seen" else ())]
        if not names and among == "seen":
            raise ZslError("The model has no seen class. Fit it on labelled images, or choose among all.")
        if not names:
            raise ZslError("The model has no new class yet. Add one with add_classes, or `zsl add-class`.")
        return names
