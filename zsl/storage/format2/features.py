"""How the parts of format 2's features become those of format 3."""

from collections.abc import Callable
from typing import Any


def _backbone(node: dict[str, Any]) -> dict[str, Any]:
    """It was trained with its family's usual preprocessing, whatever its checkpoint said, and keeps that."""
    return node | {"state": node["state"] | {"steps": None, "as_published": False}}


# By the part's name in format 2: a function from its node to the node of format 3.
MIGRATIONS: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = dict.fromkeys(
    ("alexnet_fc6", "clip", "dinov2", "logits", "resnet", "siglip"), _backbone
)
