"""How the parts of format 2's classifiers become those of format 3."""

from collections.abc import Callable
from typing import Any

# By the part's name in format 2: a function from its node to the node of format 3.
MIGRATIONS: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = {}
