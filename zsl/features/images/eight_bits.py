"""Linear layers in 8-bit integers, for a CPU that multiplies those quickly and lacks bfloat16."""

import torch
from torch import Tensor, nn

from zsl.features.images.transformer import Block

# Networks differ in what they lose, and DINOv2 loses too much. These checksums are of those known to hold.
MEASURED = {"37696a1133d31b38ba38505b2852a14b09c04f6d1824b705da9d7b5e919857c6"}  # the default SigLIP
TINY = 1e-12  # the step of a row of zeros


def has_eight_bits(device: torch.device) -> bool:
    return device.type == "cpu" and torch.cpu._is_vnni_supported() and bool(torch.backends.mkldnn.enabled)


def use_eight_bits(network: nn.Module) -> None:
    """In each of its transformer blocks, but for the first MLP, which would make most of the error."""
    blocks = [module for module in network.modules() if isinstance(module, Block)]
    for part in [block.attention for block in blocks] + [block.mlp for block in blocks[1:]]:
        for name, layer in part.named_children():
            if isinstance(layer, nn.Linear):
                setattr(part, name, EightBitLinear(layer))
            elif isinstance(layer, nn.GELU):  # the tanh form is slower, and differs by less than a step
                setattr(part, name, nn.GELU())


class EightBitLinear(nn.Module):
    """Each token and each row of the weights has its own step, so no image depends on its batch."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        steps = layer.weight.abs().amax(1).clamp_min(TINY) / 127
        rounded = (layer.weight / steps[:, None]).round_()
        self.weight, self.weight_steps = rounded.to(torch.int8).T, steps
        self.sums_and_bias = torch.stack([rounded.sum(1) * steps, layer.bias])

    def forward(self, tokens: Tensor) -> Tensor:
        rows = tokens.flatten(0, -2)
        low, high = rows.amin(1, keepdim=True).clamp_(max=0), rows.amax(1, keepdim=True).clamp_(min=0)
        steps = (high - low).clamp_(min=TINY) / 252
        # Whole steps keep zero exact. Most activations are near it, and would all err alike.
        middles = ((high + low) / (2 * steps)).round_()
        integers = (rows * steps.reciprocal()).sub_(middles).round_().to(torch.int8)
        products = torch._int_mm(integers, self.weight)
        # In place, since a new tensor of this size costs as much as the product.
        result = products.view(torch.float32).copy_(products).mul_(self.weight_steps)
        offsets = torch.cat([middles * steps, torch.ones_like(steps)], dim=1)
        return result.mul_(steps).addmm_(offsets, self.sums_and_bias).unflatten(0, tokens.shape[:-1])
