import copy
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torchvision import transforms

import zsl
from zsl import ZslError, storage
from zsl.errors import DownloadError, UnreadableFileError, UnsupportedError
from zsl.features import (
    AlexNetFC6,
    Backbone,
    Concatenated,
    DINOv2,
    Logits,
    Pixels,
    Precomputed,
    ResNet,
    SigLIP,
    block_widths,
)
from zsl.features.images.preprocessing import Preprocessing
from zsl.features.libraries import library_of

IMAGENET = transforms.Compose(
    [
        transforms.Resize(256, transforms.InterpolationMode.BICUBIC),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)


class Touch:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def batch(photos, transform):
    return torch.stack([transform(Image.open(photo)) for photo in photos])


@torch.no_grad()
def assert_alike(features, expected):
    """Closely enough for bfloat16, and far closer than two different photographs are."""
    expected = expected.numpy()
    assert features.dtype == np.float32
    errors = np.linalg.norm(features - expected, axis=1) / np.linalg.norm(expected, axis=1)
    assert errors.max() < (
        0.05 if torch.cuda.is_available() or torch.cpu._is_avx512_bf16_supported() else 1e-4
    )


@torch.no_grad()
def test_resnet_and_logits_agree_with_timm_and_share_one_pass(photos, timm_folder, monkeypatch):
    import timm

    folder, network = timm_folder
    pixels = batch(photos, timm.data.create_transform(**timm.data.resolve_model_data_config(network)))
    assert_alike(ResNet(str(folder)).extract(photos), network.forward_features(pixels).mean((2, 3)))
    torch.testing.assert_close(Logits(str(folder)).network()(pixels), network(pixels))
    monkeypatch.delattr(timm, "create_model")
    assert_alike(Logits(str(folder)).extract(photos), network(pixels))


def scrambled(network):
    """A new network's biases are 0 and its gains 1, which would hide a missing one."""
    torch.manual_seed(0)
    for parameter in network.parameters():
        parameter.add_(0.1 * torch.randn_like(parameter))
    return network.eval()


@pytest.mark.slow
@torch.no_grad()
def test_siglip_agrees_with_transformers(photos, tmp_path):
    from transformers import SiglipConfig, SiglipModel

    tower = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = SiglipConfig(text_config=tower, vision_config=tower | {"image_size": 64})
    (network := scrambled(SiglipModel(config))).save_pretrained(tmp_path / "siglip")
    squash = transforms.Resize((64, 64), transforms.InterpolationMode.BICUBIC)
    pixels = batch(
        photos, transforms.Compose([squash, transforms.ToTensor(), transforms.Normalize(0.5, 0.5)])
    )
    ours, expected = SigLIP(str(tmp_path / "siglip")), network.vision_model(pixels).pooler_output
    torch.testing.assert_close(ours.network()(pixels), expected, atol=1e-4, rtol=1e-4)
    assert_alike(ours.extract(photos), expected)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"image_size": 518}, {"use_swiglu_ffn": True, "qkv_bias": False}])
@torch.no_grad()
def test_dinov2_agrees_with_transformers_and_refuses_missing_weights(settings, photos, tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, **settings)
    (network := scrambled(Dinov2Model(config))).save_pretrained(folder := tmp_path / "dino")
    ours, pixels = DINOv2(str(folder)), batch(photos, IMAGENET)
    torch.testing.assert_close(ours.network()(pixels), network(pixels).pooler_output, atol=1e-4, rtol=1e-4)
    assert_alike(ours.extract(photos), network(pixels).pooler_output)
    weights = load_file(folder / "model.safetensors")
    del weights["layernorm.bias"]
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(UnsupportedError, match=r"layernorm\.bias"):
        DINOv2(str(folder)).extract(photos)


@pytest.mark.slow
@torch.no_grad()
def test_alexnet_gives_fc6_of_torchvision_weights(photos, tmp_path, monkeypatch):
    from torchvision.models import AlexNet_Weights, alexnet

    network, fetched = alexnet().eval(), []

    def download(url, path, hash_prefix):
        fetched.append((url, hash_prefix))
        torch.save(network.state_dict(), path)

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", download)
    features = AlexNetFC6().extract(photos[:2])
    assert features.shape == (2, 4096)
    assert_alike(
        features, network.classifier[1](network.features(batch(photos[:2], IMAGENET)).flatten(1)).relu()
    )
    AlexNetFC6().extract(photos[:2])
    assert fetched == [(AlexNet_Weights.IMAGENET1K_V1.url, "7be5be79")]


def test_alexnet_weights_that_run_code_are_refused(photos, tmp_path):
    torch.save(Touch(tmp_path / "ran"), tmp_path / "weights.pth")
    with pytest.raises(UnsupportedError):
        AlexNetFC6(str(tmp_path / "weights.pth")).extract(photos)
    assert not (tmp_path / "ran").exists()


def test_a_saved_backbone_refuses_other_weights(photos, timm_folder, tmp_path):
    folder, network = timm_folder
    storage.save(ResNet(str(folder)), tmp_path / "model.pt")
    loaded = zsl.load(tmp_path / "model.pt")
    before = loaded.extract(photos[:1])
    save_file({key: 2 * value for key, value in network.state_dict().items()}, folder / "model.safetensors")
    with pytest.raises(DownloadError):
        loaded.extract(photos[:1])
    assert not np.allclose(ResNet(str(folder)).extract(photos[:1]), before)


def test_a_damaged_or_incomplete_model_folder_is_named(photos, timm_folder):
    folder, _ = timm_folder
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UnreadableFileError):
        ResNet(str(folder)).extract(photos)
    (folder / "config.json").unlink()
    with pytest.raises(UnsupportedError, match=r"no config\.json"):
        ResNet(str(folder)).extract(photos)


@pytest.mark.parametrize("seed", range(10))
def test_the_crop_is_torchvisions_to_the_pixel(seed):
    random = np.random.default_rng(seed)
    image = Image.fromarray(random.integers(256, size=(*random.integers(20, 160, 2), 3), dtype=np.uint8))
    scaled = transforms.Resize(37, transforms.InterpolationMode.BICUBIC)(image)
    np.testing.assert_array_equal(Preprocessing(37, 32).cropped(image), transforms.CenterCrop(32)(scaled))


def test_a_large_jpeg_is_decoded_reduced_and_upright_unless_the_model_was_trained_otherwise(
    photos, timm_folder, tmp_path, monkeypatch
):
    exif, sizes, cropped = Image.Exif(), [], Preprocessing.cropped
    exif[0x0112] = 6  # turned on its side
    Image.open(photos[0]).resize((1600, 1200)).save(large := tmp_path / "large.jpg", exif=exif)
    # A first use crops pictures of its own, to check the preprocessing and, on some processors, bfloat16.
    ResNet(str(timm_folder[0])).extract(photos[:1])
    monkeypatch.setattr(Preprocessing, "cropped", lambda *both: sizes.append(both[1].size) or cropped(*both))
    storage.save(ResNet(str(timm_folder[0]), approximate=False), tmp_path / "model.pt")
    plain = zsl.load(tmp_path / "model.pt").extract([large])
    np.testing.assert_allclose(ResNet(str(timm_folder[0])).extract([large]), plain, atol=0.05 * plain.max())
    assert sizes == [(1200, 1600), (600, 800)]


@pytest.mark.parametrize("offset", [0.0, 300.0])
@torch.no_grad()
def test_a_network_that_bfloat16_would_spoil_runs_in_float32(offset, photos, timm_folder, monkeypatch):
    """The offset cancels in exact arithmetic, and takes all of bfloat16's digits."""
    torch.manual_seed(0)
    first, last = torch.nn.Linear(3, 8), torch.nn.LayerNorm(8)
    first.bias += offset
    network = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), first, last)
    monkeypatch.setattr(Backbone, "_network", lambda _: copy.deepcopy(network))
    monkeypatch.setattr("zsl.features.images.backbone.has_bfloat16", lambda device: True)
    ours = Backbone(str(timm_folder[0]), device="cpu", steps=Preprocessing())
    found, expected = torch.from_numpy(ours.extract(photos)), network(batch(photos, IMAGENET))
    assert torch.cosine_similarity(found, expected).min() > 0.998
    assert torch.allclose(found, expected, atol=2e-4) == bool(offset)


def test_the_network_is_kept_between_calls_and_left_out_of_copies(photos, timm_folder, monkeypatch):
    backbone = ResNet(str(timm_folder[0]))
    backbone.extract(photos[:1])
    monkeypatch.delattr(Backbone, "_network")
    assert len(backbone.extract(photos[1:])) == 4
    assert copy.deepcopy(backbone) == backbone and len(pickle.dumps(backbone)) < 1000


TINY = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}


def checkpoint_of(kind):
    """A small network, its processor, and its features as its library gives them."""
    import transformers as t

    def pooled(network, inputs):
        return network(**inputs).pooler_output.flatten(1)

    def embedded(network, inputs):
        return network.vision_model(*inputs.values()).pooler_output

    dino = t.BitImageProcessor(size={"shortest_edge": 37}, crop_size=32)
    towers = {"text_config": TINY | {"vocab_size": 9}, "vision_config": TINY | {"image_size": 32}}
    match kind:
        case "dinov2":
            return t.Dinov2Model(t.Dinov2Config(**TINY)), dino, pooled
        case "registers":
            return t.Dinov2WithRegistersModel(t.Dinov2WithRegistersConfig(**TINY)), dino, pooled
        case "bilinear siglip" | "sharded":
            processor = t.SiglipImageProcessor(
                size={"height": 32, "width": 32}, resample=2, image_mean=[0.3] * 3
            )
            return t.SiglipModel(t.SiglipConfig(**towers)), processor, embedded
        case "resnet":
            config = t.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
            return t.ResNetModel(config), t.ConvNextImageProcessor(size={"shortest_edge": 32}), pooled
        case "classifier":  # saved without a pooler
            network = t.ViTForImageClassification(t.ViTConfig(**TINY, image_size=32))
            processor = t.ViTImageProcessor(size={"height": 32, "width": 32})
            return network, processor, lambda network, inputs: network.vit(**inputs).last_hidden_state[:, 0]
        case "naflex":  # patches and a mask, which only its own processor makes
            config = t.Siglip2Config(
                text_config=towers["text_config"], vision_config=TINY | {"num_patches": 16}
            )
            return t.Siglip2Model(config), t.Siglip2ImageProcessor(max_num_patches=16), embedded


def saved(kind, folder):
    network, processor, features = checkpoint_of(kind)
    with torch.no_grad():
        scrambled(network).save_pretrained(folder, max_shard_size="20KB" if kind == "sharded" else "1GB")
    processor.save_pretrained(folder)
    return lambda photos: features(
        network, processor(list(map(Image.open, photos)), return_tensors="pt")
    ).detach()


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", ["dinov2", "registers", "bilinear siglip", "sharded", "resnet", "classifier", "naflex"]
)
def test_any_checkpoint_gives_its_own_librarys_features_and_is_saved(kind, photos, tmp_path):
    expected = saved(kind, folder := tmp_path / "net")(photos)
    backbone = DINOv2(str(folder)) if kind == "registers" else Backbone(str(folder))
    assert_alike(backbone.extract(photos), expected)
    storage.save(backbone, tmp_path / "model.pt")
    assert_alike(zsl.load(tmp_path / "model.pt").extract(list(map(Image.open, photos))), expected)
    if kind == "naflex":
        with pytest.raises(UnsupportedError, match="--from-features"):
            backbone.traceable()
    else:
        crops = torch.tensor(
            np.stack([backbone.preprocessing().cropped(Image.open(each)) for each in photos])
        )
        assert_alike(backbone.traceable().features([crops]).numpy(), expected)


@pytest.mark.slow
def test_what_would_run_only_in_part_or_needs_its_own_code_is_unsupported(photos, tmp_path):
    saved("dinov2", folder := tmp_path / "net")
    weights = load_file(folder / "model.safetensors") | {"embeddings.register_tokens": torch.ones(1, 4, 16)}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(UnsupportedError, match="register_tokens"):
        DINOv2(str(folder)).extract(photos)
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(UnsupportedError, match="runs no code"):
        DINOv2(str(folder)).extract(photos)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "setting",
    [
        {"_attn_implementation_internal": "someone/kernel"},
        {"vision_config": {"attn_implementation": "someone/kernel"}},
        {"attn_implementation": {"text_config": "sdpa", "vision_config": "someone/kernel"}},
        {"model_args": {"trust_remote_code": True}},
        {"quantization_config": {"quant_method": "mxfp4"}},
        {"transformers_weights": "other.safetensors"},
    ],
)
def test_a_config_that_names_code_or_other_weights_is_unsupported(setting, timm_folder):
    config = json.loads((file := timm_folder[0] / "config.json").read_text())
    plain = {"attn_implementation": "sdpa", "quantization_config": None, "trust_remote_code": False}
    file.write_text(json.dumps(config | plain))
    assert library_of(Backbone(str(file.parent)).files()).__name__.endswith("timm")
    file.write_text(json.dumps(config | setting))
    with pytest.raises(UnsupportedError, match="runs no code"):
        Backbone(str(file.parent)).network()


def test_pickled_weights_are_read_but_their_code_is_not_run(photos, timm_folder, tmp_path):
    folder, network = timm_folder
    expected = Backbone(str(folder)).extract(photos)
    (folder / "model.safetensors").unlink()
    torch.save(network.state_dict(), folder / "pytorch_model.bin")
    np.testing.assert_array_equal(Backbone(str(folder)).extract(photos), expected)
    torch.save(Touch(tmp_path / "ran"), folder / "pytorch_model.bin")
    with pytest.raises(UnsupportedError):
        Backbone(str(folder)).extract(photos)
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_model_that_needs_more_than_an_image_is_unsupported(photos, tmp_path):
    import transformers as t

    t.VideoMAEModel(t.VideoMAEConfig(**TINY, image_size=32)).save_pretrained(tmp_path / "video")
    t.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(tmp_path / "video")
    with pytest.raises(UnsupportedError):
        Backbone(str(tmp_path / "video")).extract(photos)


@pytest.mark.slow
def test_a_saved_model_keeps_the_preprocessing_that_it_was_trained_with(photos, tmp_path):
    expected = saved("bilinear siglip", folder := tmp_path / "net")(photos)
    storage.save(SigLIP(str(folder)), tmp_path / "model.pt")
    (folder / "preprocessor_config.json").rename(tmp_path / "processor.json")
    assert_alike(zsl.load(tmp_path / "model.pt").extract(photos), expected)

    usual = SigLIP(str(folder)).extract(photos)  # as format 2 had it, whatever the checkpoint said
    (tmp_path / "processor.json").rename(folder / "preprocessor_config.json")
    content = torch.load(tmp_path / "model.pt") | {"format_version": 2}
    del content["model"]["state"]["steps"], content["model"]["state"]["as_published"]
    torch.save(content, tmp_path / "old.pt")
    np.testing.assert_array_equal(zsl.load(tmp_path / "old.pt").extract(photos), usual)
    assert not np.allclose(usual, expected, atol=0.01)


@pytest.mark.gpu
def test_a_gpu_gives_the_features_of_the_cpu(photos, timm_folder, empty_cache):
    on_gpu = ResNet(str(timm_folder[0]), device="cuda").extract(photos)
    shutil.rmtree(empty_cache)
    assert_alike(on_gpu, torch.from_numpy(ResNet(str(timm_folder[0]), device="cpu").extract(photos)))


def test_pixels_are_grey_levels_in_reading_order():
    image = Image.fromarray(np.array([[0, 255], [51, 102]], dtype=np.uint8))
    np.testing.assert_allclose(Pixels(2).extract([image]), [[0, 1, 0.2, 0.4]])


def test_concatenated_parts_have_unit_length_and_known_widths(photos):
    both = Concatenated([Pixels(2), Pixels(3, colour=True)])
    assert block_widths(both) == [4, 27]
    assert block_widths(Precomputed()) is None
    for block, part in zip(np.split(both.extract(photos), [4], axis=1), both.parts, strict=True):
        alone = part.extract(photos)
        np.testing.assert_allclose(block, alone / np.linalg.norm(alone, axis=1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Pixels(0),
        lambda: DINOv2(batch_size=0),
        lambda: Concatenated([]),
        lambda: Concatenated([Precomputed()]),
        lambda: Precomputed().extract([Image.new("RGB", (1, 1))]),
    ],
)
def test_what_cannot_work_is_refused(make):
    with pytest.raises(ZslError):
        make()


@pytest.mark.slow
def test_dinov2_reproduces_the_stored_bird_features(data_dir):
    with np.load(data_dir / "birds/features/dinov2-small.npz") as stored:
        files, expected = stored["files"][::2000], stored["features"][::2000].astype(np.float32)
    features = DINOv2().extract([data_dir / "birds/images" / file for file in files])
    assert torch.cosine_similarity(torch.from_numpy(features), torch.from_numpy(expected)).min() > 0.998
