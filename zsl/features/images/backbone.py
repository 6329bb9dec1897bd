"""Image features from any pretrained network."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

from zsl.arrays import resolve_device
from zsl.errors import DownloadError, UnsupportedError, ZslError, ZslWarning
from zsl.features.cache import remembered
from zsl.features.images.extraction import Extractor, Plan
from zsl.features.images.precision import for_inference, has_bfloat16, tolerates_bfloat16
from zsl.features.images.preprocessing import Preprocessing, Standardise, plainly_described
from zsl.features.images.reading import Stage, check_batch_size
from zsl.features.images.towers import plain_tower
from zsl.features.images.traceable import Traceable, View
from zsl.features.libraries import ImageModel, library_of, loading
from zsl.features.locations import is_local
from zsl.features.weights import ModelFiles, Pretrained
from zsl.storage import stored

BACKBONE_FIELDS = "model", "checksum", "batch_size", "revision", "approximate", "steps", "as_published"
DEFAULT_SIGLIP, DEFAULT_DINOV2 = "google/siglip-base-patch16-224", "facebook/dinov2-small"
CLIP_COLOURS = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
Self = TypeVar("Self", bound="Backbone")


@stored("backbone", *BACKBONE_FIELDS)
@dataclass(frozen=True)
class Backbone(Pretrained, Extractor):
    """The features of any image model that `transformers`, `timm` or `open_clip` loads.

    The checkpoint's own preprocessing is used, and none of its code is run. The features are a two-tower
    model's image embedding, and otherwise the pooled output that a classifier's last layer would get.

    Args:
        model: a name on the Hugging Face hub, a name of timm's, or a folder.
        checksum: the SHA-256 of the config and the weights. With it, other weights are refused.
        batch_size: by default 4 on a CPU and 128 on a GPU. It is halved whenever memory runs out.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`.
        revision: the commit, tag or branch on the hub. No other is ever used in its place.
        approximate: allow two shortcuts that move the features slightly: decoding a large JPEG at a reduced
            size, and decoding JPEGs on a GPU.

    Example:
        >>> Backbone("timm/resnet18.a1_in1k").extract(["jay.jpg", "crow.jpg"]).shape  # doctest: +SKIP
        (2, 512)
    """

    model: str
    checksum: str | None = None
    batch_size: int | None = None
    device: str = "auto"
    revision: str | None = None
    approximate: bool = True
    # A saved model holds its preprocessing. One of format 1 or 2 keeps its family's usual one.
    steps: Sequence[Any] | None = field(default=None, kw_only=True, repr=False, compare=False)
    as_published: bool = field(default=True, kw_only=True, repr=False)

    family: ClassVar[str | None] = None

    def __post_init__(self) -> None:
        check_batch_size(self.batch_size)

    def plan(self) -> Plan:
        """The stage of this network, which is not loaded until an image is missing from the cache."""
        device, checksum, steps = resolve_device(self.device), self.verified(), self.preprocessing()
        prepare: Callable[[Image.Image], Sequence[np.ndarray]]
        if steps is None:
            settings = self.files().processor()
            transform = self._kept((checksum, settings), lambda: self._image_model().transform)
            prepare = partial(_arrays, transform)
        else:
            settings, prepare = steps._asdict(), lambda image: [steps.cropped(image)]

        def tried() -> bool:
            return tolerates_bfloat16(self._from_pixels(steps), prepare, device)

        # The defaults need no trial, and a model of format 2 was trained without one.
        known = self.model in (DEFAULT_SIGLIP, DEFAULT_DINOV2) or not self.as_published
        question = "bfloat16", checksum, settings, device.type
        half = has_bfloat16(device) and (known or self._remembered(question, tried))

        def compute(*inputs: Tensor) -> Tensor:
            key = checksum, steps, device
            return self._kept(key, lambda: for_inference(self._from_pixels(steps), device, half))(*inputs)

        stage = Stage(
            settings=repr((checksum, settings, half, self.as_published)),
            prepare=prepare,
            compute=compute,
            device=device,
            # A CPU is fastest on batches whose activations stay in its caches.
            batch_size=self.batch_size or (4 if device.type == "cpu" else 128),
            # Scaling down by two or more afterwards hides how the decoder scaled.
            least_side=2 * steps.resize if steps and self.approximate else None,
            shares_decoding=self.as_published,
            crop_tensor=steps.cropped_tensor if steps and steps.like_transformers else None,
        )
        return Plan([stage])

    def network(self) -> nn.Module:
        """A new copy in float32 on the CPU, from standardised pixels to features."""
        self.verified()
        with loading(self.model):
            return self._network().float().eval().requires_grad_(False)

    def preprocessing(self) -> Preprocessing | None:
        """The checkpoint's own. It is None where only its library can do it, which is then left to."""
        if self.steps is not None:
            return _as_steps(self.steps)
        files = self.files()
        if not self.as_published:
            return _usual_preprocessing(self.family, files.config)
        settings = {}
        if files.library == "transformers":
            try:
                settings = files.processor()
            except DownloadError:  # the usual steps are right for these two
                if files.model not in (DEFAULT_SIGLIP, DEFAULT_DINOV2):
                    raise
            if not settings:
                return _usual_preprocessing(files.config.get("model_type", self.family), files.config)
            if steps := plainly_described(settings):
                return steps
        found = self._remembered(("preprocessing", self.verified(), settings), self._probed_preprocessing)
        return _as_steps(found) if found else None

    def traceable(self) -> Traceable:
        """What `zsl export` puts in its graph."""
        if (steps := self.preprocessing()) is None:
            raise UnsupportedError(
                f"{self.model!r} prepares an image in a way that the exported graph cannot follow. "
                "Add --from-features for a graph that starts after it."
            )
        # The graph squashes the image or crops it, so a crop after squashing is cut here.
        crop, filter = steps.crop if steps.keep_shape else None, steps.filter.removeprefix("bi")
        view = View(steps.resize, crop, filter, steps.like_transformers)
        start, standardise, network = steps.margin(view.side), Standardise(steps), self.network()
        kept = slice(start, start + steps.crop)
        return Traceable([view], lambda views: network(standardise(views[0][:, kept, kept]).contiguous()))

    def files(self) -> ModelFiles:
        if "/" not in str(self.model) and not is_local(self.model):
            import timm

            with suppress(RuntimeError):  # it has no such weights
                if getattr(known := timm.get_pretrained_cfg(self.model), "hf_hub_id", None):
                    return ModelFiles.of(known.hf_hub_id, self.revision)
        return super().files()

    def for_saving(self: Self) -> Self:
        saved = super().for_saving()
        with suppress(ZslError):  # a loaded model is saved again without the files
            return saved._with(steps=self.preprocessing())
        return saved

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles leave the loaded network behind."""
        return {name: value for name, value in vars(self).items() if name != "_loaded"}

    def _kept(self, key: object, make: Callable[[], Any]) -> Any:
        loaded = vars(self).setdefault("_loaded", {})
        if repr(key) not in loaded:
            with torch.inference_mode(False):
                loaded[repr(key)] = make()
        return loaded[repr(key)]

    def _remembered(self, question: object, answer: Callable[[], Any]) -> Any:
        """In the cache, and here too, in case the cache cannot be written."""
        return self._kept(question, lambda: remembered(question, answer))

    def _from_pixels(self, steps: Preprocessing | None) -> nn.Module:
        return self.network() if steps is None else nn.Sequential(Standardise(steps), self.network())

    def _network(self) -> nn.Module:
        """Our own tower where it matches the checkpoint exactly, and otherwise its library's."""
        files, steps = self.files(), self.preprocessing()
        kind = files.config.get("model_type") if self.as_published else self.family
        plain = files.layout[1] == "model.safetensors" and not (files.folder / "adapter_config.json").exists()
        if kind in ("dinov2", "siglip") and plain and steps is not None:
            with suppress(KeyError):
                tower, whole = plain_tower(kind, files.config, load_file(files.weights()[0]), steps.crop)
                if not whole and not self.as_published:
                    message = (
                        f"This model was trained on only a part of {self.model!r}. Fit it again to use all."
                    )
                    warnings.warn(message, ZslWarning, stacklevel=2)
                if whole or not self.as_published:
                    return tower
        return self._image_model().network

    def _image_model(self) -> ImageModel:
        with loading(self.model), torch.no_grad():
            found: ImageModel = library_of(self.files()).image_model(self.files())
            if found.transform is not None:  # a model that needs more than an image is refused here
                found.network.eval()(*(each[None] for each in found.transform(Image.new("RGB", (64, 64)))))
            return found

    def _probed_preprocessing(self) -> Preprocessing | None:
        _, transform, steps = self._image_model()
        assert transform is not None
        if steps is not None and steps.agrees_with(transform):
            return steps
        wide, tall = (transform(Image.new("RGB", size)) for size in ((300, 200), (200, 300)))
        if wide[0].shape != tall[0].shape:
            raise UnsupportedError(f"{self.model!r} takes images at no fixed size. Choose another backbone.")
        return None


def _arrays(transform: Callable[[Image.Image], Sequence[Tensor]], image: Image.Image) -> list[np.ndarray]:
    return [tensor.numpy() for tensor in transform(image)]


def _as_steps(values: Sequence[Any]) -> Preprocessing:
    return Preprocessing._make(tuple(value) if isinstance(value, list) else value for value in values)


def _usual_preprocessing(family: str | None, config: dict[str, Any]) -> Preprocessing:
    """For a checkpoint that does not say."""
    side = config.get("vision_config", {}).get("image_size", 224)
    if family in ("dinov2", "dinov2_with_registers"):
        return Preprocessing()
    if family == "siglip":
        return Preprocessing(side, side, (0.5, 0.5, 0.5), (0.5, 0.5, 0.5), keep_shape=False)
    if family == "clip":
        return Preprocessing(side, side, *CLIP_COLOURS)
    if family == "timm":
        data = config["pretrained_cfg"] | config
        side = data["input_size"][-1]
        return _as_steps(Preprocessing(int(side / data["crop_pct"]), side, data["mean"], data["std"]))
    raise UnsupportedError(
        f"A {family!r} model needs a preprocessor_config.json, to say how it takes images. "
        "Save its image processor in its folder, or choose an image model."
    )
