"""Storing a graph's weights in 8 bits. They are float32 again once it is loaded, so it runs as before."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

BLOCK = 32  # weights that share a scale; one outlier then coarsens only so many
LEAST_SIZE = 2**14  # smaller tensors are gains, biases and tokens, which weigh little and matter much


def quantise_weights(graph: onnx.GraphProto) -> None:
    """Replace each large float32 initializer by int8 values, and the nodes that restore it."""
    for tensor in list(graph.initializer):
        size = int(np.prod(tensor.dims))
        if tensor.data_type != onnx.TensorProto.FLOAT or size < LEAST_SIZE or size % BLOCK:
            continue
        name, shape, blocks = (
            tensor.name,
            np.array(tensor.dims),
            numpy_helper.to_array(tensor).reshape(-1, BLOCK),
        )
        if not np.isfinite(blocks).all():  # an attention mask
            continue
        scales = np.abs(blocks).max(1, keepdims=True).clip(min=1e-30) / np.float32(127)
        tensor.CopyFrom(numpy_helper.from_array((blocks / scales).round().astype(np.int8), f"{name}/int8"))
        graph.initializer.append(numpy_helper.from_array(scales, f"{name}/scales"))
        graph.initializer.append(numpy_helper.from_array(shape.astype(np.int64), f"{name}/shape"))
        # A runtime folds these when it loads the graph, whereas it would run DequantizeLinear each time.
        restoring = [
            helper.make_node("Cast", [f"{name}/int8"], [f"{name}/float"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}/float", f"{name}/scales"], [f"{name}/blocks"]),
            helper.make_node("Reshape", [f"{name}/blocks", f"{name}/shape"], [name]),
        ]
        for at, node in enumerate(restoring):
            graph.node.insert(at, node)
