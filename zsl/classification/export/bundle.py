"""Tracing a classifier, with its extractor, and writing `model.onnx` and `classes.json`."""

import json
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from zsl import __version__
from zsl.classification.export.scaling import scaling_graph
from zsl.errors import ZslError
from zsl.features.images.traceable import Traceable, traceable_of
from zsl.files import atomic_write

FORMAT_VERSION = 1
OPSET = 18  # the first whose Resize smooths as it shrinks
OUTPUTS = ["probabilities", "known"]


class _FromFeatures(nn.Module):
    def __init__(self, chosen: Any, keep: float) -> None:
        super().__init__()
        self.chosen, self.keep = chosen, keep

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        probabilities = self.chosen.scores(features).float().softmax(1)
        if self.chosen.can_tell_unknown:
            return probabilities, self.chosen.known(features, self.keep)
        return probabilities, torch.ones_like(probabilities[:, 0], dtype=torch.bool)


class _FromViews(nn.Module):
    def __init__(self, extractor: Traceable, rest: _FromFeatures) -> None:
        super().__init__()
        self.features, self.rest = extractor.features, rest

    def forward(self, *views: Tensor) -> tuple[Tensor, Tensor]:
        probabilities, known = self.rest(self.features(views))
        return probabilities[0], known[0]


def write_bundle(folder: Path, chosen: Any, extractor: object | None, width: int, keep: float) -> None:
    """The graph takes `image` with an extractor, and else `features` of this `width`. All is on the CPU."""
    rest = _FromFeatures(chosen, keep)
    model = _from_features(rest, width) if extractor is None else _from_image(rest, traceable_of(extractor))
    for node in model.graph.node:  # they quote the source, with this machine's paths
        node.ClearField("metadata_props")
    known = f"keeps {keep:g}" if chosen.can_tell_unknown else "always true"
    about = {"format_version": str(FORMAT_VERSION), "zsl_version": __version__, "known": known}
    onnx.helper.set_model_props(model, about)
    with atomic_write(folder / "classes.json") as classes, atomic_write(folder / "model.onnx") as graph:
        names = json.dumps(chosen.classes_.tolist(), indent=2, ensure_ascii=False)
        classes.write_text(names + "\n", "utf-8", "backslashreplace")
        graph.write_bytes(model.SerializeToString())


def _from_features(rest: _FromFeatures, width: int) -> onnx.ModelProto:
    return _traced(rest, [torch.ones(3, width)], ["features"], ({0: "images"},))


def _from_image(rest: _FromFeatures, extractor: Traceable) -> onnx.ModelProto:
    scalings = [scaling_graph(view, f"view{at}/") for at, view in enumerate(extractor.views)]
    examples = [torch.full((1, view.side, view.side, 3), 128.0) for view in extractor.views]
    model = _traced(_FromViews(extractor, rest), examples, [each.output[0].name for each in scalings], None)
    graph = model.graph
    graph.ClearField("input")
    graph.input.extend(scalings[0].input)
    for at, node in enumerate(node for scaling in scalings for node in scaling.node):
        graph.node.insert(at, node)
    graph.initializer.extend(value for scaling in scalings for value in scaling.initializer)
    return model


def _traced(module: nn.Module, examples: Sequence[Tensor], names: list[str], free: Any) -> onnx.ModelProto:
    """`free` names the axes of each input whose size may vary."""
    with torch.no_grad(), _quietly():
        program: Any = torch.onnx.export(
            module.eval(),
            tuple(examples),
            input_names=names,
            output_names=OUTPUTS,
            dynamic_shapes=free,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    size = sum(value.const_value.nbytes for value in program.model.graph.initializers.values())
    if size > onnx.checker.MAXIMUM_PROTOBUF:
        raise ZslError(
            f"The weights take {size / 1e9:.1f} GB, and one ONNX file holds 2. "
            "Fit with a smaller --backbone, or add --from-features."
        )
    return program.model_proto


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter's notes are about its own workings."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)
