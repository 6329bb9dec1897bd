"""A classifier as one ONNX graph, which runs with nothing of ours."""
