"""Checkpoints of `transformers`: image models, two-tower models and sentence encoders."""

from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from typing import Any

import transformers
from PIL import Image
from torch import Tensor

from zsl.errors import UnsupportedError
from zsl.features.images.preprocessing import from_processor
from zsl.features.libraries import Call, ImageModel, TextModel
from zsl.features.weights import ModelFiles


def network_of(files: ModelFiles) -> Any:
    """The network in float32, less any head for a task. One that would run only in part is refused."""
    kind, version = files.config.get("model_type"), transformers.__version__
    if kind not in transformers.CONFIG_MAPPING or (files.folder / "adapter_config.json").exists():
        raise UnsupportedError(
            f"{files.model!r} is a {kind!r} model, or an adapter of one, that transformers {version} does "
            "not run by itself, and zsl runs no code from a checkpoint. Upgrade transformers, or merge the "
            "adapter into the model."
        )
    saved_as = (files.config.get("architectures") or [""])[0]
    builder = getattr(transformers, saved_as if saved_as.endswith("WithProjection") else "AutoModel")
    with redirect_stderr(StringIO()):  # its progress bar
        network, report = builder.from_pretrained(
            files.folder, trust_remote_code=False, output_loading_info=True
        )
    missing = sorted(report["missing_keys"])
    if any(name.startswith("pooler.") for name in missing):
        network.pooler = None  # a classifier is saved without it, and it would have random weights
    if missing := [name for name in missing if not name.startswith("pooler.") and "mask_token" not in name]:
        raise UnsupportedError(
            f"{files.model!r} has no weights for {missing[0]}, which transformers {version} would make up."
        )
    has_head, own = saved_as not in ("", type(network).__name__), dict(network.named_children())
    for name in sorted(report["unexpected_keys"]):
        part = name.removeprefix(f"{network.base_model_prefix}.").partition(".")[0]
        if (part in own or not has_head) and not name.endswith(("position_ids", "mask_token")):
            raise UnsupportedError(
                f"{files.model!r} has weights that transformers {version} would ignore: {name}."
            )
    return network.float().eval()


def image_model(files: ModelFiles) -> ImageModel:
    network = network_of(files)
    if hasattr(network, "get_text_features"):
        network.text_model = None
    elif network.main_input_name != "pixel_values":
        raise UnsupportedError(f"{files.model!r} is no image model. Choose another backbone.")
    if hasattr(network.config, "mask_ratio"):
        network.config.mask_ratio = 0  # a masked autoencoder would see a random quarter of the image
    if not files.processor():
        return ImageModel(Call(network, partial(_image_features, ["pixel_values"])))
    processor = transformers.AutoImageProcessor.from_pretrained(files.folder, trust_remote_code=False)
    names = list(processor(Image.new("RGB", (64, 64)), return_tensors="pt"))
    return ImageModel(
        Call(network, partial(_image_features, names)),
        lambda image: [batch[0] for batch in processor(image, return_tensors="pt").values()],
        from_processor(processor.to_dict()),
    )


def _image_features(names: list[str], network: Any, *inputs: Tensor) -> Tensor:
    """The embedding, or else the pooled output, or else the class token, or else the mean over the image."""
    run = network.get_image_features if hasattr(network, "get_text_features") else network
    output = run(**dict(zip(names, inputs, strict=True)))
    if isinstance(output, Tensor):
        return output
    for name in "image_embeds", "pooler_output":
        if getattr(output, name, None) is not None:
            return getattr(output, name).flatten(1)
    states = output.last_hidden_state
    if states.dim() == 4:
        return states.mean((2, 3))
    return states[:, 0] if hasattr(getattr(network, "embeddings", None), "cls_token") else states.mean(1)


def tokenizer_of(files: ModelFiles) -> Any:
    files.fetch_tokenizer()
    files.paths("tokenizer_config.json")
    return transformers.AutoTokenizer.from_pretrained(files.folder, trust_remote_code=False)


def text_model(files: ModelFiles) -> TextModel:
    network, tokenizer = network_of(files), tokenizer_of(files)
    network.vision_model = None
    # SigLIP was trained on padding to the full length, and with no mask. CLIP never looks past a text's end.
    is_siglip = network.config.model_type.startswith("siglip")
    masked = not is_siglip and network.config.model_type != "clip"
    length = network.config.text_config.max_position_embeddings
    length = min(length, tokenizer.model_max_length) if masked else length

    def tokenize(texts: list[str]) -> Tensor:
        texts = texts if masked else [text.lower() for text in texts]
        padding = "max_length" if is_siglip else "longest"
        return tokenizer(
            texts, padding=padding, truncation=True, max_length=length, return_tensors="pt"
        ).input_ids

    def encode(network: Any, ids: Tensor) -> Tensor:
        mask = (ids != tokenizer.pad_token_id).long() if masked else None
        output = network.get_text_features(input_ids=ids, attention_mask=mask)
        return output if isinstance(output, Tensor) else output.pooler_output

    embeddings = network.text_model.embeddings if hasattr(network.text_model, "embeddings") else None
    table = getattr(embeddings, "token_embedding", None) or network.text_model.get_input_embeddings()
    return TextModel(Call(network, encode), tokenize, table)
