"""What `--backbone` means."""

from zsl.errors import SettingError
from zsl.features.images.backbone import DEFAULT_DINOV2, DEFAULT_SIGLIP, Backbone
from zsl.features.images.base import ImageFeatures
from zsl.features.images.concatenated import Concatenated
from zsl.features.images.named import DINOv2, SigLIP
from zsl.features.locations import located
from zsl.features.text.tower import has_text_tower

# The networks for a model that reads text, and for one that does not.
PRESETS = {
    "default": ([DEFAULT_SIGLIP, DEFAULT_DINOV2], [DEFAULT_DINOV2]),
    "fast": ([DEFAULT_SIGLIP], [DEFAULT_DINOV2]),
    "accurate": (["google/siglip2-base-patch16-224", "facebook/dinov2-base"], ["facebook/dinov2-base"]),
}
_CLASSES = {DEFAULT_SIGLIP: SigLIP, DEFAULT_DINOV2: DINOv2}


def choose_backbone(
    option: str | None, reads_text: bool, device: str = "auto"
) -> tuple[str | None, ImageFeatures]:
    """The vision-language checkpoint, if the model `reads_text`, and the extractor that goes with it.

    `option` is None, `"fast"`, `"accurate"`, a name or a folder, or several of those joined by `+`. For a
    model that reads text, a single name takes the place of the default of its own kind, and the other stays
    unless the name is followed by `+none`.
    """
    if (preset := "default" if option is None else option.strip().lower()) in PRESETS:
        names = PRESETS[preset][0 if reads_text else 1]
    else:
        typed = [str(option)] if located(str(option)).exists() else str(option).split("+")
        names = [name.strip() for name in typed if name.strip().lower() != "none"]
        if not (names and all(names)):
            raise SettingError(f"--backbone takes fast, accurate, or names joined by +, not {option!r}.")
        if reads_text:
            names = _text_reader_first(names, [DEFAULT_DINOV2] if len(typed) == 1 else [])
    parts = [_CLASSES.get(name, Backbone)(name, device=device) for name in names]
    return names[0] if reads_text else None, parts[0] if len(parts) == 1 else Concatenated(parts)


def _text_reader_first(names: list[str], beside: list[str]) -> list[str]:
    first = next((name for name in names if has_text_tower(Backbone(name).files())), None)
    if first is None:
        return [DEFAULT_SIGLIP, *names]
    return [first, *(name for name in names if name != first), *beside]
