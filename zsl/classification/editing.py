"""Giving a model evidence, and taking it back."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
from torch import Tensor

from zsl.arrays import resolve_device
from zsl.classification.class_list import ClassList
from zsl.classification.inputs.feature_rows import FeatureRows, as_features
from zsl.classification.inputs.held_images import HeldImages
from zsl.classification.inputs.training_set import distinct_images, encode_labels
from zsl.classification.look_alikes import warn_of_look_alikes
from zsl.classification.state import ModelState
from zsl.classification.text.descriptions import parse_descriptions
from zsl.data.names import near_pairs
from zsl.errors import DataError, DataWarning, NearNameWarning, UnsupportedError, listed
from zsl.features.images.base import Images, as_sequence

Model = TypeVar("Model", bound="EditableModel")
Files: TypeAlias = Sequence[str | os.PathLike[str] | None] | None


class EditableModel(ModelState):
    """An edit returns the model, and one that is refused changes nothing."""

    def fit(
        self: Model,
        features: Any,
        labels: Any,
        descriptions: Mapping[Any, Any] | None = None,
        *,
        files: Files = None,
    ) -> Model:
        """Start afresh from labelled images, whose classes become the seen ones.

        Args:
            features: one row an image. A memory map is streamed.
            labels: one an image. Of an image's copies, the last one's label counts.
            descriptions: a text, texts or a vector for each label. Those of other classes are ignored. A
                method that reads names needs none.
            files: the path of each row's image, for `explain` and `label_errors`.
        """
        fitted = copy(self)
        fitted._drop_fit()
        fitted._class_list, fitted._images, fitted.attribute_names_ = ClassList(), None, []
        features, files = as_features(features, fitted.extract, files)
        given = FeatureRows(features, resolve_device(self.device))
        names = fitted._spelt_labels(labels, len(given))
        rows, names = distinct_images(given, names)
        fitted._start(given, rows, names, descriptions)
        fitted._images = replace(fitted._held, files=[files[row] for row in fitted._held.rows])
        fitted._learned = fitted._posterior = fitted._added_with = None
        self._warn_of_dropped(fitted)
        return self._become(fitted)

    def add_classes(self: Model, descriptions: Mapping[Any, Any] | Sequence[str]) -> Model:
        """Add classes by their descriptions, or by names where the method reads them.

        A class that was added before gets the new description. It warns of one that resembles a seen class.
        """
        self._require_ready()
        added = parse_descriptions(descriptions, self.reads_names)
        if not self.reads_names and (trained := [name for name in added if name in self._class_list.seen]):
            raise DataError(
                f"The model was trained on images of {listed(trained)}, so only `fit` takes a description "
                "of it. Give a new class a new name."
            )
        self._edit(self._class_list.with_descriptions(added), self._images)
        self._warn_of_added([name for name in self._text_only() if name in added])
        return self

    def add_examples(self: Model, features: Any, labels: Any, *, files: Files = None) -> Model:
        """Learn from more labelled images, of added, seen or wholly new classes.

        An image that the model holds gets the new label. The label `zsl.NONE_OF_THESE` says that an image is
        of no class. An added class stays "new". `files` is as for `fit`.
        """
        images, positions, files = self._read_images(features, files)
        if not len(positions):
            raise DataError("There are no examples to add. Give one image or more.")
        names = self._spelt_labels([labels] if isinstance(labels, str) else labels, len(positions))
        images = images.with_labels(positions, names, files)
        if self._images is not None and images.labels == self._images.labels:
            self._images = images
            return self
        earlier = self._class_list.names
        self._edit(self._class_list, images)
        new = sorted(map(str, set(self._class_list.names) - set(earlier)))
        for name, other in near_pairs(new, map(str, earlier)):
            message = f"{name!r} is a new class. If it is {other!r}, join them with merge_classes."
            warnings.warn(message, NearNameWarning, stacklevel=2)
        return self

    def add_unlabelled(self: Model, features: Any) -> Model:
        """Learn from images with no labels. The classes need not be equally common there, nor all present."""
        images, positions, _ = self._read_images(features)
        if len(positions) and (images := images.with_unlabelled(positions)) is not self._images:
            self._edit(self._class_list, images)
        return self

    def remove_examples(self: Model, features: Any) -> Model:
        """Take back these images' labels, whether they came through `fit` or `add_examples`.

        Nothing of such an image stays in the model, unless `add_unlabelled` was given it too.
        """
        images, positions, _ = self._read_images(features)
        places = images.find(positions)
        if missing := int((places < 0).sum()):
            message = f"The model holds no label for {missing:,} of these {len(places):,} images."
            warnings.warn(message, DataWarning, stacklevel=2)
        return self._edit(self._class_list, images.without_labels(places)) if (places >= 0).any() else self

    def remove_unlabelled(self: Model, features: Any = None) -> Model:
        """Take back these images of `add_unlabelled`, or by default all of them."""
        if (images := self._images) is None:
            return self
        positions = images.unlabelled if features is None else self._read_images(features)[1]
        return self._edit(self._class_list, images.without_unlabelled(positions))

    def remove_classes(self: Model, names: Iterable[Any]) -> Model:
        """Take out classes with their labelled images, and fit again whatever had learned from them."""
        self._require_ready()
        gone, images = set(self._class_list.find([names] if isinstance(names, str) else names)), self._images
        if len(gone) == len(self._class_list.names):
            raise DataError("That would leave the model with no class. Add another first.")
        if images is not None:
            images = images.without_labels(np.flatnonzero([label in gone for label in images.labels]))
        return self._edit(self._class_list.without(gone), images)

    def merge_classes(self: Model, old: Any, into: Any) -> Model:
        """Give the labelled images of `old` the label `into`, and take `old` out."""
        self._require_ready()
        (old, into), images = self._class_list.find([old, into]), self._images
        if old == into:
            raise DataError(f"{str(old)!r} cannot be merged into itself. Name two classes.")
        if images is not None:
            moved = np.array([label == old for label in images.labels], bool)
            labels = [into if label == old else label for label in images.labels]
            images = replace(images, labels=labels, is_example=images.is_example | moved)
        return self._edit(self._class_list.without([old]), images)

    def rename_class(self: Model, old: Any, new: Any) -> Model:
        """Change a name and no answer, except that a method that reads names reads an added one again."""
        self._require_ready()
        (old,), images = self._class_list.find([old]), self._images
        if images is not None:
            images = replace(images, labels=[new if label == old else label for label in images.labels])
        held = self._class_list.renamed(old, new)
        if self.reads_names and new in held.new:
            return self._edit(replace(held, new_columns={}), images)
        held.warn_of_second_spellings(self._class_list)
        self._class_list, self._images = held, images
        return self

    def labelled_rows(self, features: Any) -> np.ndarray:
        """Each image's row among the labelled ones, as in `label_errors`, or −1 if it has no label."""
        images, positions, _ = self._read_images(features)
        return images.find(positions)

    def labels_of(self, features: Any) -> list[Any]:
        """The label that the model holds for each image, or None."""
        return [None if row < 0 else self._held.labels[row] for row in self.labelled_rows(features)]

    def extract(self, images: Images) -> np.ndarray:
        """The features of image files or PIL images, by the extractor in `image_features`."""
        if self.image_features is None:
            raise UnsupportedError(
                "This model has no image_features, so it cannot read images. Give it features."
            )
        return self.image_features.extract(as_sequence(images))

    def _read_images(self, features: Any, files: Files = None) -> tuple[HeldImages, Tensor, list[str | None]]:
        """The images that the model holds, which may be none; these ones' positions; and their files."""
        self._require_ready()
        features, paths = as_features(features, self.extract, files)
        if getattr(features, "ndim", 2) == 1:
            features, paths = (
                np.asarray(features.cpu() if isinstance(features, Tensor) else features)[None],
                paths[:1],
            )
        images = self._images or self._no_images(features)
        if not len(paths):
            return images, images.positions[:0], []
        rows = FeatureRows(features, images.positions.device, images.width, images.preparation)
        rows.warn_of_another_scale()
        return images, rows.all_positions(), paths

    def _no_images(self, features: Any) -> HeldImages:
        """An empty set of images like these, for a method that needs no fit."""
        raise NotImplementedError

    def _spelt_labels(self, labels: Any, count: int) -> list[Any]:
        classes, codes = encode_labels(labels, count)
        spelt = self._class_list.spellings(classes.tolist())
        return [spelt[code] for code in codes.tolist()]

    def _warn_of_added(self, names: list[Any]) -> None:
        if names and self._class_list.seen and self._method_places_new_classes():
            self._update_method()
            held = self._class_list
            new = {name: held.new_columns[name] for name in names}
            warn_of_look_alikes(self, self.new_classifier_, new, held.fit_columns)

    def _warn_of_dropped(self, fitted: ModelState) -> None:
        """Warn of what this model holds that `fitted` was not given."""
        added, trained = list(self._class_list.new), fitted._class_list
        lost = [
            name
            for name, spelt in zip(added, trained.spellings(added), strict=True)
            if spelt not in trained.seen
        ]
        dropped = [
            *([f"the added classes {listed(lost)}"] if lost else []),
            *([f"the examples of {listed(self.example_counts_)}"] if self.example_counts_ else []),
            *([f"{self.unlabelled_count_:,} unlabelled images"] if self.unlabelled_count_ else []),
        ]
        if dropped:
            message = (
                f"A fit starts afresh, and has dropped {' and '.join(dropped)}. Add again what it lacks."
            )
            warnings.warn(message, DataWarning, stacklevel=3)
