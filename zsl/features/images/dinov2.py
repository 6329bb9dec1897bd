"""DINOv2 features."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from zsl.features.images.backbone import BACKBONE_FIELDS, Backbone
from zsl.storage import stored


@stored("dinov2", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class DINOv2(Backbone):
    """The class token of a DINOv2 model, after the last layer norm: 384 numbers for the small one."""

    model: str = "facebook/dinov2-small"

    family = "dinov2"

    def _network(self, files: list[Path]) -> nn.Module:
        from transformers import Dinov2Model
        from transformers.utils import logging

        # Building the model and loading a state dict would be quieter, but releases rename the weights.
        had_bar = logging.is_progress_bar_enabled()
        logging.disable_progress_bar()
        try:
            network, report = Dinov2Model.from_pretrained(
                files[0].parent, use_safetensors=True, output_loading_info=True
            )
        finally:
            if had_bar:
                logging.enable_progress_bar()
        if report["missing_keys"]:
            raise ValueError(f"it has no weights for {min(report['missing_keys'])}.")
        return network.float()

    def _forward(self, network: Any, pixels: Tensor) -> Tensor:
        return network(pixels).pooler_output
