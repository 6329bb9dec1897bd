"""The images that classifiers are expanded on: all of them, or Nyström centres when they are many."""

import warnings
from numbers import Integral

import numpy as np
import torch
from torch import Tensor

from zsl.arrays import require_memory
from zsl.data.splits import place_in_class
from zsl.errors import SettingError, ZslWarning

EXACT_UP_TO = 10_000
AUTO_CENTRES = 4_000
AUTO_CENTRES_A_CLASS = 4


def choose_centres(labels: np.ndarray, n_centres: int | str | None, seed: int) -> np.ndarray:
    """Row numbers, ascending. Each class has its share of them, and one at least. None is a silent "auto"."""
    count = _count(n_centres, len(labels), int(labels.max()) + 1)
    if count == len(labels):
        return np.arange(count)
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    share_before = place_in_class(labels[shuffled]) / np.bincount(labels)[labels[shuffled]]
    return np.sort(shuffled[np.argsort(share_before, kind="stable")[:count]])


def _count(n_centres: int | str | None, images: int, classes: int) -> int:
    if n_centres == "all" or (n_centres in ("auto", None) and images <= EXACT_UP_TO):
        return images
    count = min(max(AUTO_CENTRES, AUTO_CENTRES_A_CLASS * classes), images)
    if n_centres is None:
        return count
    if n_centres == "auto":
        message = (
            f"{images:,} images are more than {EXACT_UP_TO:,}, so the classifiers are built on "
            f"{count:,} of them as Nyström centres. All of them train the transfer. "
            "Set n_centres to choose, and to silence this."
        )
        warnings.warn(message, ZslWarning, stacklevel=5)
        return count
    if not isinstance(n_centres, Integral) or n_centres < classes:
        raise SettingError(
            f"n_centres must be 'auto', 'all', or a whole number from {classes} (one a class), "
            f"not {n_centres!r}."
        )
    return min(int(n_centres), images)


def hinge_scale(images: int, centres: int) -> float:
    """The factor on λ₁ that gives Eq. 4 on centres the balance of the exact problem on `like` images.

    Fewer centres need larger coefficients for the same function, which ‖T‖² would punish. And ever more
    images would let the hinge swamp the other terms, which slows L-BFGS and overfits the seen classes.
    """
    like = min(images, max(centres, AUTO_CENTRES))
    return like**2 / (images * centres)


def require_room(centres: int, classes: int, width: int, device: torch.device) -> None:
    """The Gram matrix in float32 and float64, the centres, and L-BFGS's vectors of T's size."""
    needed = 12 * centres**2 + 4 * centres * (width + 40 * classes) + 40 * classes**2
    what = f"A kernel on {centres:,} images of {classes:,} classes"
    require_memory(needed, device, what, f"set n_centres to {min(AUTO_CENTRES, centres // 2)} or fewer")


def content_order(images: Tensor, labels: np.ndarray, seed: int, by_rank: bool = False) -> np.ndarray:
    """The rows in a random order that depends on the features alone, dealt class by class in rounds.

    It goes by a random projection of each image: by its later digits, or `by_rank`, which rounding spares.
    """
    random = np.random.default_rng(seed)
    projections = (
        (images.cpu().double() * torch.from_numpy(random.normal(size=images.shape[1]))).sum(1).numpy()
    )
    if by_rank:
        means = np.bincount(labels, projections) / np.bincount(labels)
        keys = np.empty(len(labels))
        keys[np.lexsort((projections, means[labels]))] = random.random(len(labels))
    else:
        keys = projections * 1000 % 1
    order = np.lexsort((np.bincount(labels, keys)[labels], keys))  # one image may be in two classes
    return order[np.argsort(place_in_class(labels[order]), kind="stable")]
