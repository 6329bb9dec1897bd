"""CLIP's image embedding."""

import json
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from zsl.errors import ZslError
from zsl.features.images.backbone import BACKBONE_FIELDS, Backbone
from zsl.features.images.preprocessing import Preprocessing
from zsl.features.text.tower import pretrained
from zsl.storage import stored

MEAN, DEVIATION = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)


@stored("clip", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class CLIP(Backbone):
    """The projected image embedding of a CLIP model, not scaled to unit length."""

    family = "clip"

    def preprocessing(self) -> Preprocessing:
        config = self._files()[0]
        try:
            side = json.loads(config.read_bytes())["vision_config"].get("image_size", 224)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ZslError(f"{self.model!r} is damaged, or is no CLIP model: see {config}.") from error
        return Preprocessing(side, side, MEAN, DEVIATION)

    def _network(self, files: list[Path]) -> nn.Module:
        both = pretrained(files[0].parent)
        return _Network(both.vision_model, both.visual_projection).float()


class _Network(nn.Module):
    def __init__(self, tower: nn.Module, projection: nn.Module) -> None:
        super().__init__()
        self.tower, self.projection = tower, projection

    def forward(self, pixels: Tensor) -> Tensor:
        return self.projection(self.tower(pixel_values=pixels).pooler_output)
