import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torchvision import transforms

import zsl
from zsl import ZslError, storage
from zsl.features import (
    AlexNetFC6,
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

IMAGENET = transforms.Compose(
    [
        transforms.Resize(256, transforms.InterpolationMode.BICUBIC),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)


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
    with pytest.raises(ZslError, match=r"layernorm\.bias"):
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
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save(Touch(), tmp_path / "weights.pth")
    with pytest.raises(ZslError, match="not a state dict"):
        AlexNetFC6(str(tmp_path / "weights.pth")).extract(photos)
    assert not (tmp_path / "ran").exists()


def test_a_saved_backbone_refuses_other_weights(photos, timm_folder, tmp_path):
    folder, network = timm_folder
    storage.save(ResNet(str(folder)), tmp_path / "model.pt")
    loaded = zsl.load(tmp_path / "model.pt")
    before = loaded.extract(photos[:1])
    save_file({key: 2 * value for key, value in network.state_dict().items()}, folder / "model.safetensors")
    with pytest.raises(ZslError, match="not those that the model was trained with"):
        loaded.extract(photos[:1])
    assert not np.allclose(ResNet(str(folder)).extract(photos[:1]), before)


def test_a_damaged_or_incomplete_model_folder_is_named(photos, timm_folder):
    folder, _ = timm_folder
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ZslError, match="damaged"):
        ResNet(str(folder)).extract(photos)
    (folder / "config.json").unlink()
    with pytest.raises(ZslError, match=r"no config\.json"):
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
    monkeypatch.setattr(Preprocessing, "cropped", lambda *both: sizes.append(both[1].size) or cropped(*both))
    storage.save(ResNet(str(timm_folder[0]), approximate=False), tmp_path / "model.pt")
    plain = zsl.load(tmp_path / "model.pt").extract([large])
    np.testing.assert_allclose(ResNet(str(timm_folder[0])).extract([large]), plain, atol=0.05 * plain.max())
    assert sizes == [(1200, 1600), (150, 200)]


def test_the_network_is_kept_between_calls_and_left_out_of_copies(photos, timm_folder, monkeypatch):
    backbone = ResNet(str(timm_folder[0]))
    backbone.extract(photos[:1])
    monkeypatch.delattr(ResNet, "_network")
    assert len(backbone.extract(photos[1:])) == 4
    assert copy.deepcopy(backbone) == backbone and len(pickle.dumps(backbone)) < 1000


def test_a_saved_backbone_asks_the_hub_for_its_own_revision(timm_folder, tmp_path, monkeypatch):
    snapshot, asked = tmp_path / "snapshots" / ("ab" * 20), []
    snapshot.parent.mkdir()
    timm_folder[0].rename(snapshot)
    monkeypatch.setattr(
        "zsl.features.images.backbone.model_files",
        lambda model, names, revision: asked.append(revision) or [snapshot / name for name in names],
    )
    storage.save(ResNet("someone/resnet"), tmp_path / "model.pt")
    zsl.load(tmp_path / "model.pt").preprocessing()
    assert asked == [None, "ab" * 20]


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


@pytest.mark.gpu
def test_a_gpu_gives_the_features_of_the_cpu(photos, timm_folder):
    on_cpu, on_gpu = (ResNet(str(timm_folder[0]), device=d).extract(photos) for d in ("cpu", "cuda"))
    assert_alike(on_gpu, torch.from_numpy(on_cpu))
