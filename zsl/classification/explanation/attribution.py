"""Why a new class scores as it does: the words, the seen classes and the training images that weigh most."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from zsl.classification.classifier import scores_of
from zsl.classification.inputs.feature_rows import BLOCK
from zsl.classification.inputs.preparation import unit_length
from zsl.classification.text.descriptions import Parsed
from zsl.errors import DataError, SettingError, UnknownNameError, ZslWarning, listed
from zsl.features.text.tfidf import Tfidf
from zsl.features.text.words import count_words, stem_of, words_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHORTLIST = 40  # words whose effect is measured, since each costs a prediction


class TrainingImage(NamedTuple):
    row: int  # of the features given to `fit`; examples count on from there
    label: Any
    weight: float


@dataclass(frozen=True)
class Explanation:
    """Each list is heaviest first, and holds only what raises the score.

    `words`: how far the score falls when the word is struck from the description, or when the attribute is
    set to the seen classes' mean. `seen_classes`: of those that enter the classifier with a positive weight,
    each one's share of the positive terms. `images`: each one's term βᵢ k(x, xᵢ).
    """

    name: Any
    words: list[tuple[str, float]]
    seen_classes: list[tuple[Any, float]]
    images: list[TrainingImage]
    image_files: Mapping[int, str] = field(default_factory=dict, repr=False)  # by row, where they are known
    by_likeness: bool = False  # it says only what the class resembles, and has no words

    @property
    def title(self) -> str:
        return f"What {self.name} resembles" if self.by_likeness else f"What weighs most for {self.name}"

    def __str__(self) -> str:
        parts = {
            "words": [f"{word} ({weight:.2g})" for word, weight in self.words],
            "seen classes": [f"{name} ({share:.0%})" for name, share in self.seen_classes],
        }
        if self.by_likeness:
            del parts["words"]
        if not self.image_files:
            parts["training images, by their row in the whole set"] = [
                f"{label}, row {row} ({weight:.2g})" for row, label, weight in self.images
            ]
        lines = [f"  {title}: {'; '.join(items) or 'none'}" for title, items in parts.items()]
        if self.image_files:
            lines.append("  training images:")
            lines += [
                f"    {self.image_files.get(row, f'row {row}')} ({label}, {weight:.2g})"
                for row, label, weight in self.images
            ]
        return "\n".join([self.title, *lines])

    def figure(self, training_images: Sequence[Any] | None = None) -> "Figure":
        """A picture. It shows the training images: these, in `fit`'s order, or else `image_files`."""
        from zsl.classification.explanation.figure import draw

        return draw(self, training_images)


def check_request(model: Any, name: Any, top: int) -> None:
    if name not in model.new_descriptions_:
        added = (
            f"Choose among {listed(model.new_descriptions_)}, or add" if model.new_descriptions_ else "Add"
        )
        raise UnknownNameError(f"The model has no new class {str(name)!r}. {added} it from its description.")
    if not isinstance(top, Integral) or top < 1:
        raise SettingError(f"top must be a whole number from 1, not {top!r}.")


@torch.no_grad()
def explain(model: Any, name: Any, features: Any, top: int, folder: Any) -> Explanation:
    """`model` is a `SeenClassMixture`."""
    check_request(model, name, top)
    description = model.new_descriptions_[name]
    weights = model.text_weights({name: description}, strict=True)
    coefficients = model.coefficients(weights)
    row = _mean_kernel_row(model, coefficients, features)
    # The weights sum to zero, so what all seen classes score alike counts for none.
    shares, seen_classifiers = model.as_seen_classes(weights)
    seen_scores = scores_of(seen_classifiers, row)[0]
    seen_scores = seen_scores - seen_scores.mean()
    terms = shares[0].to(seen_scores).relu() * seen_scores

    variants = _variants(model, description, seen_scores, max(top, SHORTLIST))
    falls = torch.zeros(0)
    if variants:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ZslWarning)  # striking out the last known word is no fault
            without = [model.text_weights({name: variant}, strict=False) for variant in variants.values()]
        falls = scores_of(coefficients - model.coefficients(torch.cat(without)), row)[0]
    classes = {at: name for name, at in model._class_list.fit_columns.items()}
    images = [
        TrainingImage(int(model.centre_rows_[at]), classes[model.kept_.labels[at]], term)
        for at, term in _heaviest(coefficients[0, :-1] * row[0], top)
    ]
    return Explanation(
        name,
        [(list(variants)[at], fall) for at, fall in _heaviest(falls, top)],
        [(classes[at], share) for at, share in _heaviest(terms / terms.relu().sum(), top)],
        images,
        files_of(model, images, folder),
    )


def files_of(model: Any, images: Sequence[TrainingImage], folder: Any) -> dict[int, str]:
    """By row, the files of those images that have one."""
    by_row = dict(zip(model._images.rows.tolist(), model._images.files, strict=True))
    files = model.locate([by_row[image.row] for image in images], folder)
    return {image.row: file for image, file in zip(images, files, strict=True) if file is not None}


def given_positions(model: Any, features: Any) -> Tensor:
    positions = model._read_images(features)[1]
    if not len(positions):
        raise DataError("There is no image to explain. Give one or more, or None.")
    return positions


def _mean_kernel_row(model: Any, coefficients: Tensor, features: Any) -> Tensor:
    """(1, M). A score is linear in it, so it stands for all of the images."""
    if features is None:
        scores = scores_of(coefficients, model.centre_gram()).T
        return normalize((scores - scores.mean()).relu().square(), p=1) @ model.centre_gram()
    seen, positions = model.seen_classifier_, given_positions(model, features)
    sums = [seen.image_kernel(unit_length(block), seen.centres).sum(0) for block in positions.split(BLOCK)]
    return torch.stack(sums).sum(0, keepdim=True).to(coefficients) / len(positions)


def _variants(model: Any, description: Parsed, seen_scores: Tensor, most: int) -> dict[str, Parsed]:
    """The description without each word, or attribute, that goes most with high-scoring seen classes."""
    seen: list[Any] = list(model.kept_.descriptions.values())
    if isinstance(description, Tensor):
        vectors = torch.stack(seen).cpu()
        own, mean = description.cpu(), vectors.mean(0)
        promise = (own - mean) * (seen_scores.cpu().float() @ vectors)
        names = model.attribute_names_ or [f"attribute {at}" for at in range(len(own))]
        return {
            names[at]: torch.where(torch.arange(len(own)) == at, mean, own)
            for at, _ in _heaviest(promise, most)
        }
    # A short description's every word counts, even "a".
    short = sum(len(count_words(text)) for text in description) <= SHORTLIST // 4
    tfidf: Any = Tfidf(drop_stop_words=not short, min_word_length=1 if short else 2).fit(seen)
    promise = tfidf.transform([description])[0] * (seen_scores.cpu().float() @ tfidf.transform(seen))
    spellings: dict[str, list[str]] = {}
    counts = count_words("\n".join(description), False, 1)
    for word in sorted(counts, key=lambda word: -counts[word]):
        spellings.setdefault(stem_of(word), []).append(word)
    shortlist = [spellings[tfidf.vocabulary_[at]] for at, _ in _heaviest(promise, most)]
    return {
        words[0]: tuple(_without(text, words) for text in description)
        for words in shortlist
        if short or not words[0].isdigit()
    }


def _without(text: str, words: list[str]) -> str:
    """Sentences that lack the words stay as they are, so that their embeddings are at hand."""

    def strike(run: re.Match[str]) -> str:
        found = words_of(run[0])
        return (
            run[0] if set(words).isdisjoint(found) else " ".join(word for word in found if word not in words)
        )

    return re.sub(r"[^\s!-/:-@\[-`{-~。！？।؟]+", strike, text)


def _heaviest(values: Tensor, top: int) -> list[tuple[int, float]]:
    numbers = values.cpu().numpy()
    return [
        (int(at), float(numbers[at])) for at in np.argsort(-numbers, kind="stable")[:top] if numbers[at] > 0
    ]
