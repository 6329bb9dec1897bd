"""Running a network in bfloat16, where the hardware has it and the features hardly move."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from zsl.features.images.codebooks import dead_leaves

# On synthetic pictures. It leaves room for photographs to move four times as far, to 0.998.
LEAST_COSINE = 0.9995


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def for_inference(network: nn.Module, device: torch.device, half: bool) -> Callable[..., Tensor]:
    """The network as a function on `device` that gives float32. The network itself is changed."""
    for layer in network.modules():
        if half and type(layer) in (nn.Linear, nn.Conv2d):  # autocast would, for every batch
            layer.bfloat16()
        if isinstance(layer, nn.Conv2d):
            layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    network.to(device)

    def run(*inputs: Tensor) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=half):
            return network(*inputs).float()

    return run


def tolerates_bfloat16(
    network: nn.Module, prepare: Callable[[Image.Image], Sequence[np.ndarray]], device: torch.device
) -> bool:
    """Whether the features of a few synthetic pictures keep their direction. The network is changed."""
    prepared = [prepare(Image.fromarray(pixels)) for pixels in dead_leaves(4).byte().numpy()]
    inputs = [torch.from_numpy(np.stack(each)).to(device) for each in zip(*prepared, strict=True)]
    exact = for_inference(network, device, half=False)(*inputs)
    try:
        rounded = for_inference(network, device, half=True)(*inputs)
    except RuntimeError:  # it has an operation that takes no bfloat16
        return False
    return bool(torch.cosine_similarity(exact, rounded).min() >= LEAST_COSINE)
