"""When to stop labelling: the accuracy on random images, and the advice that follows from it."""

from collections.abc import Sequence
from typing import Any

from scipy.stats import binomtest

LEVEL = 0.95
FEW_IN_DOUBT = 0.05  # as a share of the images with no label
GOOD_ACCURACY = 0.85
# The curve is level if, judged on enough random images, so many labels have gained less than two points.
ENOUGH_CHECKS, LEVEL_LABELS, LEVEL_GAIN = 30, 60, 0.02


def estimate_of(right: Sequence[bool], labels: int) -> dict[str, Any]:
    """A point of the curve: the share of random images that are `right`, with Wilson's interval."""
    count = int(sum(right))
    low, high = binomtest(count, len(right)).proportion_ci(LEVEL, "wilson")
    return {"labels": labels, "checks": len(right), "accuracy": count / len(right), "low": low, "high": high}


def advice_of(curve: Sequence[dict[str, Any]], doubtful_share: float) -> str:
    """One of "start", "continue", "check" (label more random images), "level" and "stop"."""
    if not curve:
        return "start"
    now = curve[-1]
    if doubtful_share <= FEW_IN_DOUBT and now["low"] >= GOOD_ACCURACY:
        return "stop"
    earlier = [each for each in curve if each["labels"] <= now["labels"] - LEVEL_LABELS]
    if earlier and now["checks"] >= ENOUGH_CHECKS and now["accuracy"] - earlier[-1]["accuracy"] < LEVEL_GAIN:
        return "level"
    return "check" if doubtful_share <= FEW_IN_DOUBT and now["accuracy"] >= GOOD_ACCURACY else "continue"
