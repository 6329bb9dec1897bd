"""Finding out what the classes are all a type of."""

from torch import Tensor

from zsl.classification.methods.vision_language.prompts import photo_of
from zsl.features.text.tower import TextTower

SUBJECTS = (
    *("bird", "fish", "insect", "butterfly", "spider", "reptile", "frog", "mammal", "dog", "cat", "horse"),
    *("seashell", "flower", "tree", "leaf", "plant", "mushroom", "fruit", "vegetable", "seed", "food"),
    *("drink", "car", "aircraft", "boat", "train", "motorcycle", "clothing", "shoe", "jewellery"),
    *("furniture", "tool", "machine part", "electronic device", "musical instrument", "toy", "coin"),
    *("building", "room", "landscape", "mineral", "texture", "painting", "road sign", "sport", "person"),
)
LEAST_SHARE = 0.5


def find_subject(tower: TextTower, classes: Tensor, device: str) -> str | None:
    """The subject nearest to most of the `classes`, (n, e): their mean images or their names' embeddings."""
    subjects = tower.embed([photo_of(subject) for subject in SUBJECTS], device).to(classes)
    votes = (classes @ subjects.T).argmax(1).cpu().bincount()
    return SUBJECTS[int(votes.argmax())] if votes.max() > LEAST_SHARE * len(classes) else None
