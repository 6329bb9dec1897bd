"""Tracing a classifier, with its extractor, and writing `model.onnx` and `classes.json`."""

import json
import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from zsl import __version__
from zsl.classification.export.quantisation import quantise_weights
from zsl.classification.export.scaling import batch_of_one_graph, scaling_graph
from zsl.errors import UnsupportedError
from zsl.features.images.traceable import Traceable, traceable_of
from zsl.files import atomic_folder, naming_write_faults

FORMAT_VERSION = 1
OPSET = 18  # the first whose Resize smooths as it shrinks
OUTPUTS = ["probabilities", "known"]
GRAPH, CLASSES, WEIGHTS = "model.onnx", "classes.json", "model.onnx.data"
MOST_BYTES_IN_GRAPH = 1_900_000_000  # a protobuf holds 2 GiB; larger weights go into WEIGHTS


def write_bundle(
    folder: Path,
    chosen: Any,
    extractor: object | None,
    width: int,
    keep: float,
    *,
    batch: bool = False,
    small: bool = False,
) -> None:
    """Replace the bundle in `folder` whole, or not at all. Everything must be on the CPU.

    Args:
        chosen: what a model's `classifier(among)` returns.
        extractor: with one the graph takes an `image`, and with None `features` of this `width`.
        keep: the share of the classes' own images that count as known.
        batch: take `images`, several of one size.
        small: store the extractor's weights in 8 bits.
    """
    if extractor is None:
        model = _scorer(chosen, width, keep, batch=True)
    else:
        model = _from_pixels(chosen, traceable_of(extractor), keep, batch, small)
    for node in model.graph.node:  # they quote the source, with this machine's paths
        node.ClearField("metadata_props")
    known = f"keeps {keep:g}" if chosen.can_tell_unknown else "always true"
    about = {"format_version": str(FORMAT_VERSION), "zsl_version": __version__, "known": known}
    onnx.helper.set_model_props(model, about)
    apart = sum(len(tensor.raw_data) for tensor in model.graph.initializer) > MOST_BYTES_IN_GRAPH
    with naming_write_faults(folder), atomic_folder(folder) as staged:
        names = json.dumps(chosen.classes_.tolist(), indent=2, ensure_ascii=False)
        (staged / CLASSES).write_text(names + "\n", "utf-8", "backslashreplace")
        onnx.save(model, staged / GRAPH, save_as_external_data=apart, location=WEIGHTS)
    if not apart:
        (folder / WEIGHTS).unlink(missing_ok=True)


def _scorer(chosen: Any, width: int, keep: float, batch: bool) -> onnx.ModelProto:
    def answer(features: Tensor) -> tuple[Tensor, ...]:
        probabilities, known = chosen.answer(features, keep)
        return (probabilities.float(), known) if batch else (probabilities[0].float(), known[0])

    return _traced(answer, {"features": (width,)}, OUTPUTS, batch)


def _from_pixels(chosen: Any, extractor: Traceable, keep: float, batch: bool, small: bool) -> onnx.ModelProto:
    scalings = [scaling_graph(view, f"view{at}/") for at, view in enumerate(extractor.views)]
    shapes = {f"view{at}/pixels": (view.side, view.side, 3) for at, view in enumerate(extractor.views)}
    model = _traced(lambda *views: extractor.features(views), shapes, ["features"], batch)
    graph = model.graph
    if small:
        quantise_weights(graph)
    with torch.no_grad():
        width = extractor.features([torch.zeros(1, *shape) for shape in shapes.values()]).shape[1]
    scorer = _scorer(chosen, width, keep, batch).graph
    onnx.compose.add_prefix_graph(scorer, "scorer/", rename_inputs=False, rename_outputs=False, inplace=True)

    before = scalings if batch else [batch_of_one_graph(), *scalings]
    for at, node in enumerate(node for part in before for node in part.node):
        graph.node.insert(at, node)
    graph.node.extend(scorer.node)
    graph.initializer.extend(tensor for part in (*before, scorer) for tensor in part.initializer)
    del graph.input[:], graph.output[:]
    graph.input.extend(before[0].input)
    graph.output.extend(scorer.output)
    return model


class _Function(nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, inputs: Sequence[Tensor]) -> Any:
        return self.function(*inputs)


def _traced(
    function: Callable[..., Any], shapes: Mapping[str, tuple[int, ...]], outputs: list[str], batch: bool
) -> onnx.ModelProto:
    """`shapes` has each input's name and its shape for one image. Without `batch`, the first axis is 1."""
    examples = [torch.ones(3 if batch else 1, *shape) for shape in shapes.values()]
    try:
        with torch.no_grad(), _quietly():
            program: Any = torch.onnx.export(
                _Function(function).eval(),
                (examples,),
                input_names=list(shapes),
                output_names=outputs,
                dynamic_shapes=([{0: "n"} for _ in examples],) if batch else None,
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        advice = " Add --from-features for a graph that starts after it." * (outputs != OUTPUTS)
        raise UnsupportedError(f"A part of this model has no form in ONNX ({cause}).{advice}") from error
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
