"""open_clip's checkpoints, such as BioCLIP."""

from typing import Any

from zsl.errors import MissingDependencyError
from zsl.features.images.preprocessing import Preprocessing
from zsl.features.libraries import Call, ImageModel, TextModel
from zsl.features.weights import ModelFiles

try:
    import open_clip
except ImportError as error:
    raise MissingDependencyError("An open_clip checkpoint", "open-clip") from error


def image_model(files: ModelFiles) -> ImageModel:
    network, transform = _both_towers(files)
    settings = open_clip.get_model_preprocess_cfg(network)
    side = settings["size"] if isinstance(settings["size"], int) else settings["size"][0]
    keep_shape = settings["resize_mode"] != "squash"
    steps = Preprocessing(
        side, side, settings["mean"], settings["std"], keep_shape, settings["interpolation"]
    )
    for name in "text", "transformer", "token_embedding":
        setattr(network, name, None)
    encode = Call(network, lambda network, pixels: network.encode_image(pixels))
    return ImageModel(encode, lambda image: [transform(image)], steps)


def text_model(files: ModelFiles) -> TextModel:
    network, _ = _both_towers(files)
    if files.config["model_cfg"]["text_cfg"].get("hf_tokenizer_name"):
        from zsl.features.libraries.from_transformers import tokenizer_of

        tokenizer_of(files)  # it refuses one that needs the checkpoint's code
    tokenizer = open_clip.get_tokenizer(f"local-dir:{files.folder}")
    tower = getattr(network, "text", network)
    embedding = getattr(tower, "token_embedding", None) or tower.transformer.get_input_embeddings()
    network.visual = None
    return TextModel(Call(network, lambda network, ids: network.encode_text(ids)), tokenizer, embedding)


def _both_towers(files: ModelFiles) -> tuple[Any, Any]:
    if name := files.config["model_cfg"]["text_cfg"].get("hf_model_name"):
        from transformers import AutoConfig

        AutoConfig.from_pretrained(name, trust_remote_code=False)  # open_clip would offer to run its code
    return open_clip.create_model_from_pretrained(f"local-dir:{files.folder}")
