"""Made-up classes, of which any number of images can be drawn."""

import numpy as np


class SyntheticClasses:
    """Each class has a few traits, which its description names, and a look of its own, which it does not."""

    def __init__(
        self, classes: int = 200, width: int = 384, traits: int = 60, noise: float = 1.0, seed: int = 0
    ) -> None:
        random = np.random.default_rng(seed)
        has = random.random((classes, traits)).argsort(1) < max(traits // 8, 2)
        # Like a backbone's features, these vary far more in some directions than in others.
        self.spread = np.arange(1, width + 1, dtype=np.float32) ** -0.5
        told = has @ random.standard_normal((traits, width)) / np.sqrt(has.sum(1, keepdims=True))
        self.means = ((told + noise * random.standard_normal((classes, width))) * self.spread).astype(
            np.float32
        )
        self.noise = noise
        self.names = np.array([f"class {number:04d}" for number in range(classes)])
        self.descriptions = {
            str(name): " ".join(f"trait{trait}" for trait in np.flatnonzero(row))
            for name, row in zip(self.names, has, strict=True)
        }
        self.seen, self.unseen = np.split(np.arange(classes), [classes - classes // 5])

    def new_descriptions(self) -> dict[str, str]:
        return {name: self.descriptions[name] for name in self.names[self.unseen].tolist()}

    def images(self, count: int, unseen: bool = False, seed: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Features and labels, with the classes in turn."""
        classes = np.resize(self.unseen if unseen else self.seen, count)
        noise = np.random.default_rng([seed, unseen]).standard_normal(
            (count, len(self.spread)), dtype=np.float32
        )
        noise *= self.noise * self.spread
        noise += self.means[classes]
        return noise, self.names[classes]
