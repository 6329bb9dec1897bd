"""From an image to the pixels that a network takes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import interpolate

# Scaling up the whole of a long, thin strip could take gigabytes, for pixels that are cut off.
MOST_ASPECT = 8
FILTERS = {Image.Resampling.BILINEAR: "bilinear", Image.Resampling.BICUBIC: "bicubic"}


class Preprocessing(NamedTuple):
    """Scale the shorter side to `resize`, cut out the central `crop` pixels, and standardise the colours.

    Without `keep_shape`, both sides are scaled to `resize`. As in timm and open_clip, Pillow scales the image
    and the crop's margin is rounded. With `like_transformers`, torch scales it and it is rounded down.
    """

    resize: int = 256
    crop: int = 224
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)
    keep_shape: bool = True
    filter: str = "bicubic"
    like_transformers: bool = False

    def cropped(self, image: Image.Image) -> np.ndarray:
        """The pixels of an RGB image that the network takes: (crop, crop, 3), in uint8."""
        if self.like_transformers:
            return self.cropped_tensor(as_tensor(image)).numpy()
        if (kept := self._kept(*image.size)) != image.size:
            image = image.crop(self._centre(image.size, kept))
        scaled = image.resize(self._scaled(*kept), Image.Resampling[self.filter.upper()])
        return np.asarray(scaled.crop(self._centre(scaled.size, (self.crop, self.crop))))

    def cropped_tensor(self, pixels: Tensor) -> Tensor:
        """(3 or 4, height, width) -> (crop, crop, 3), in uint8, on any device."""
        size = pixels.shape[2], pixels.shape[1]
        left, top, right, bottom = self._centre(size, kept := self._kept(*size))
        pixels, scaled = pixels[None, :, top:bottom, left:right], self._scaled(*kept)
        if pixels.is_cpu:
            pixels = interpolate(pixels, scaled[::-1], mode=self.filter, antialias=True)
        else:  # only the CPU scales bytes
            pixels = interpolate(pixels.float(), scaled[::-1], mode=self.filter, antialias=True)
            pixels = pixels.round_().clamp_(0, 255).byte()
        left, top, right, bottom = self._centre(scaled, (self.crop, self.crop))
        return pixels[0, :3, top:bottom, left:right].permute(1, 2, 0)

    def agrees_with(self, transform: Callable[[Image.Image], Sequence[Tensor]]) -> bool:
        """Whether a library's `transform` gives these pixels, but for rounding, on noise of two shapes."""
        if self.filter not in FILTERS.values() or self.crop > self.resize:
            return False
        for size in (301, 407), (452, 333):
            image = Image.fromarray(np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8))
            ours, theirs = Standardise(self)(torch.tensor(self.cropped(image))[None])[0], transform(image)
            if len(theirs) != 1 or theirs[0].shape != ours.shape:
                return False
            if (ours - theirs[0]).abs().mean() * min(self.std) * 255 > 0.5:
                return False
        return True

    def margin(self, side: int) -> int:
        """The pixels left of the crop, in a square of that side."""
        return self._centre((side, side), (self.crop, self.crop))[0]

    def _kept(self, width: int, height: int) -> tuple[int, int]:
        most = MOST_ASPECT * min(width, height) if self.keep_shape else max(width, height)
        return min(width, most), min(height, most)

    def _scaled(self, width: int, height: int) -> tuple[int, int]:
        if not self.keep_shape:
            return self.resize, self.resize
        return self.resize * width // min(width, height), self.resize * height // min(width, height)

    def _centre(self, whole: tuple[int, int], part: tuple[int, int]) -> tuple[int, int, int, int]:
        to_whole: Callable[[float], int] = int if self.like_transformers else round
        left, top = to_whole((whole[0] - part[0]) / 2), to_whole((whole[1] - part[1]) / 2)
        return left, top, left + part[0], top + part[1]


class Standardise(nn.Module):
    """(n, side, side, 3) from 0 to 255 -> (n, 3, side, side), with the channels last in memory."""

    scale: Tensor
    shift: Tensor

    def __init__(self, steps: Preprocessing) -> None:
        super().__init__()
        # Repeated along a row of pixels, since broadcasting over three channels is not vectorised.
        mean, std = (torch.tensor([*values] * steps.crop).float() for values in (steps.mean, steps.std))
        self.register_buffer("scale", 1 / (255 * std))
        self.register_buffer("shift", -mean / std)

    def forward(self, crops: Tensor) -> Tensor:
        rows = torch.addcmul(self.shift, crops.flatten(2).float(), self.scale)
        return rows.unflatten(2, (-1, 3)).permute(0, 3, 1, 2)


def as_tensor(image: Image.Image) -> Tensor:
    """An RGB image as (4, height, width) in uint8, laid out as Pillow has it: the last channel is padding.

    `np.array(image)` copies three times and holds the interpreter's lock, for which all workers would queue.
    """
    image.load()
    pixels = np.empty((image.height, image.width, 4), np.uint8)
    Image.frombuffer("RGBX", image.size, pixels, "raw", "RGBX", 0, 1).im.paste(image.im, (0, 0, *image.size))
    return torch.from_numpy(pixels).permute(2, 0, 1)


def from_processor(settings: Mapping[str, Any]) -> Preprocessing | None:
    """The usual meaning of the settings of `transformers`' image processors, if they have all its keys."""
    try:
        size = dict(settings["size"])
        keep_shape = bool(size.get("shortest_edge"))
        resize = crop = size["shortest_edge"] if keep_shape else _side(size)
        if settings.get("crop_pct") and keep_shape:  # ConvNeXt's, which ResNets share
            resize, keep_shape = (int(crop / settings["crop_pct"]), True) if crop < 384 else (crop, False)
        elif settings.get("do_center_crop") or keep_shape:
            crop = _side(dict(settings["crop_size"]))
        mean, std = np.zeros(3), np.ones(3)
        if settings["do_normalize"]:
            mean, std = mean + settings["image_mean"], std * settings["image_std"]
        filter = FILTERS[settings["resample"]]
    except (KeyError, TypeError, ValueError):
        return None
    return Preprocessing(resize, crop, tuple(mean.tolist()), tuple(std.tolist()), keep_shape, filter, True)


def plainly_described(settings: Mapping[str, Any]) -> Preprocessing | None:
    """The steps of SigLIP's and DINOv2's processors, where their settings leave no doubt."""
    crops = {"SiglipImageProcessor": False, "BitImageProcessor": True}.get(
        str(settings.get("image_processor_type")).removesuffix("Fast")
    )
    switched_on = {name for name, value in settings.items() if name.startswith("do_") and value}
    expected = {"do_resize", "do_rescale", "do_normalize", *["do_center_crop"] * bool(crops)}
    if (
        crops is None
        or switched_on - {"do_convert_rgb"} != expected
        or settings.get("rescale_factor") != 1 / 255
    ):
        return None
    steps = from_processor(settings)
    plain = steps and steps.keep_shape == crops and steps.crop <= steps.resize and "crop_pct" not in settings
    return steps if plain and not settings["size"].get("longest_edge") else None


def _side(size: Mapping[str, int]) -> int:
    (side,) = {size["height"], size["width"]}
    return side
