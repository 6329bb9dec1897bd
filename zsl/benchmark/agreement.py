"""Published backbones beside their own libraries in float32, on photographs that need scaling."""

from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from PIL import Image
from torch import Tensor

from zsl.benchmark.measure import Measurement, measure, require_agreement
from zsl.benchmark.pictures import CAMERA, WEB, write_photographs, write_tiny_dinov2
from zsl.features import Backbone

MODELS = (
    *("google/siglip-base-patch16-224", "google/siglip2-base-patch16-224", "facebook/dinov2-small"),
    *("facebook/dinov2-base", "facebook/dinov2-with-registers-small", "microsoft/resnet-50"),
    *("timm/resnet50.a1_in1k", "timm/vit_small_patch16_224.augreg_in21k_ft_in1k"),
)
LEAST_COSINE, LEAST_REDUCED = 0.998, 0.99


def run(quick: bool) -> list[Measurement]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        web = write_photographs(folder / "web", 2 if quick else 8, WEB)
        large = write_photographs(folder / "large", 2, (5, 5) if quick else CAMERA)
        models = [write_tiny_dinov2(folder / "tiny")] if quick else MODELS
        return [_compared(Backbone(model), web, large) for model in models]


def _compared(backbone: Backbone, web: list[Path], large: list[Path]) -> Measurement:
    opened = [BytesIO(file.read_bytes()) for file in web + large]  # which are never cached
    backbone.verified()  # the download is not timed
    name = f"{Path(backbone.model).name}, loading and {len(opened)} photographs"
    row, ours = measure(name, partial(backbone.extract, opened))
    cosines = torch.cosine_similarity(torch.from_numpy(ours), _by_its_library(backbone, web + large))
    whole, reduced = (float(each.min()) for each in cosines.split([len(web), len(large)]))
    require_agreement(f"the directions of {backbone.model}'s features", 1 - whole, 1 - LEAST_COSINE)
    require_agreement(f"{backbone.model}'s features from reduced decoding", 1 - reduced, 1 - LEAST_REDUCED)
    return replace(row, note=f"the least cosine is {whole:.4f}, and {reduced:.4f} with reduced decoding")


@torch.inference_mode()
def _by_its_library(backbone: Backbone, files: list[Path]) -> Tensor:
    folder, images = backbone.files().folder, [Image.open(file).convert("RGB") for file in files]
    if backbone.files().library == "timm":
        import timm

        network = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
        return network(torch.stack(list(map(transform, images))))

    from transformers import AutoImageProcessor, AutoModel

    network, inputs = AutoModel.from_pretrained(folder), AutoImageProcessor.from_pretrained(folder)
    output = getattr(network, "vision_model", network)(**inputs(images, return_tensors="pt"))
    return output.pooler_output.flatten(1)
