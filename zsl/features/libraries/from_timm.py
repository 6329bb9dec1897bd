"""timm's checkpoints. The features are the input of the classifier's last layer."""

import math
from typing import Any

import timm
from torch import Tensor

from zsl.features.images.preprocessing import Preprocessing
from zsl.features.libraries import Call, ImageModel
from zsl.features.weights import ModelFiles


def image_model(files: ModelFiles) -> ImageModel:
    network = timm.create_model(f"local-dir:{files.folder}", pretrained=True)
    data = timm.data.resolve_model_data_config(network)
    transform, side = timm.data.create_transform(**data), data["input_size"][-1]
    resize, keep_shape = math.floor(side / data["crop_pct"]), data["crop_mode"] != "squash"
    steps = Preprocessing(resize, side, data["mean"], data["std"], keep_shape, data["interpolation"])
    return ImageModel(Call(network, _pooled), lambda image: [transform(image)], steps)


def _pooled(network: Any, pixels: Tensor) -> Tensor:
    return network.forward_head(network.forward_features(pixels), pre_logits=True)
