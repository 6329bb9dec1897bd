"""The image features that go with a text tower."""

from zsl.errors import ZslError
from zsl.features import CLIP, DINOv2, SigLIP
from zsl.features.images.base import ImageFeatures
from zsl.features.images.concatenated import Concatenated
from zsl.features.text.tower import TextTower

DINOV2_WIDTH = 384


def default_extractor(tower: TextTower, width: int | None, device: str) -> ImageFeatures:
    """The same checkpoint's image embedding and then, unless `width` has no room for it, DINOv2-small."""
    checkpoint = tower.checkpoint()
    others = DINOV2_WIDTH if width is None else width - checkpoint.width
    if others not in (0, DINOV2_WIDTH):
        raise ZslError(
            f"The model was trained on {others} further features of your own, so it cannot read images. "
            "Give it features, or set image_features to their extractor."
        )
    backbone = SigLIP if checkpoint.kind == "siglip" else CLIP
    first = backbone(tower.model, tower.checksum, device=device, revision=tower.revision)
    return Concatenated([first, DINOv2(device=device)]) if others else first
