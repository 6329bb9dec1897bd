"""The two towers of a checkpoint, against `transformers`' own."""

import io
import json
from string import ascii_lowercase

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.nn.functional import normalize

import zsl
from zsl.cli.main import main
from zsl.errors import DownloadError, UnreadableFileError, UnsupportedError
from zsl.features import SigLIP
from zsl.features.text import tower
from zsl.features.text.tower import TextTower

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*resembles")]

TEXTS = ["a photo of a Blue Jay, a type of bird", "raven", "It's black-and-white/grey. " * 20, "Grünfink 7"]
SIZES = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}


def tiny_siglip(folder):
    import sentencepiece
    from transformers import SiglipConfig, SiglipImageProcessor, SiglipModel, SiglipTokenizer

    pieces, lines = io.BytesIO(), iter([*ascii_lowercase, *(text.lower() for text in TEXTS)])
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=lines, model_writer=pieces, model_type="char", minloglevel=2
    )
    (folder / "spiece.model").write_bytes(pieces.getvalue())
    config = SiglipConfig(text_config=SIZES | {"vocab_size": 60}, vision_config=SIZES | {"image_size": 32})
    images = SiglipImageProcessor(size={"height": 32, "width": 32})
    return SiglipModel(config), SiglipTokenizer(str(folder / "spiece.model")), images


def tiny_clip(folder):
    from transformers import CLIPConfig, CLIPImageProcessor, CLIPModel, CLIPTokenizer

    tokens = [*ascii_lowercase, *(f"{letter}</w>" for letter in ascii_lowercase)]
    tokens += ["<|startoftext|>", "?", "<|endoftext|>"]
    (folder / "vocab.json").write_text(json.dumps({token: at for at, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    text = SIZES | {"vocab_size": 55, "bos_token_id": 52, "eos_token_id": 54}
    vision = SIZES | {"image_size": 32, "patch_size": 8}
    config = CLIPConfig(text_config=text, vision_config=vision, projection_dim=12)
    images = CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    return CLIPModel(config), CLIPTokenizer.from_pretrained(folder, unk_token="?"), images


@pytest.fixture(params=[tiny_siglip, tiny_clip])
def checkpoint(request, tmp_path, monkeypatch):
    """A folder as `save_pretrained` leaves it, with random weights, and what was saved there."""
    monkeypatch.setenv("ZSL_CACHE_DIR", str(tmp_path / "cache"))
    torch.manual_seed(0)
    (folder := tmp_path / "model").mkdir()
    parts = request.param(folder)
    for part in parts:
        part.save_pretrained(folder)
    return folder, *parts


@pytest.fixture
def photos():
    random = np.random.default_rng(0)
    small = (Image.fromarray(random.integers(256, size=(4, 4, 3), dtype=np.uint8)) for _ in range(3))
    return [image.resize(size) for image, size in zip(small, [(64, 64), (96, 64), (64, 128)], strict=True)]


@torch.no_grad()
def assert_agrees(name, network, tokenizer, processor, photos, least):
    padding = "max_length" if network.config.model_type == "siglip" else True
    length = network.config.text_config.max_position_embeddings
    ids = tokenizer(TEXTS, padding=padding, truncation=True, max_length=length, return_tensors="pt").input_ids
    theirs = network.eval()(input_ids=ids, **processor(photos, return_tensors="pt"))
    width = theirs.text_embeds.shape[1]
    images = torch.from_numpy(TextTower(str(name)).backbone().extract(photos))
    for ours, expected in (
        (TextTower(str(name)).embed(TEXTS), theirs.text_embeds),
        (images, theirs.image_embeds),
    ):
        cosines = normalize(ours) @ expected.T
        assert cosines.diagonal().min() > least and cosines.argmax(1).tolist() == list(range(len(ours)))
    assert TextTower(str(name)).checkpoint()[1:3] == (width, pytest.approx(network.logit_scale.exp().item()))


def test_a_checkpoint_of_either_kind_agrees_with_transformers(checkpoint, photos):
    assert_agrees(*checkpoint, photos, least=0.999)


def test_the_default_model_agrees_with_transformers(data_dir):
    from transformers import AutoModel, AutoProcessor

    paths = [next(folder.iterdir()) for folder in sorted((data_dir / "birds" / "images").iterdir())[::70]]
    photos = [Image.open(path).convert("RGB").crop((0, 20, 224, 200)) for path in paths]
    network, both = (each.from_pretrained(SigLIP.model) for each in (AutoModel, AutoProcessor))
    assert_agrees(SigLIP.model, network, both.tokenizer, both.image_processor, photos, least=0.998)


def test_a_saved_model_reads_images_from_any_working_folder(checkpoint, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = zsl.VisionLanguageClassifier("model", subject=None)
    x = model.extractor().parts[0].extract(photos)
    model.fit(x, ["jay", "crow", "wren"]).add_classes(["raven"]).save("model.pt")
    monkeypatch.chdir(tmp_path.parent)
    loaded = zsl.load(tmp_path / "model.pt").add_classes(["robin"])
    expected = model.add_classes(["robin"]).predict_proba(x)
    np.testing.assert_allclose(loaded.predict_proba(loaded.extract(photos)), expected, atol=1e-5)


def test_gradients_reach_the_token_embeddings(checkpoint):
    network = TextTower(str(checkpoint[0])).network()
    ids, other = network.tokenize(["a jay", "b jay"]).split(1)
    embeddings = network.token_embedding(ids)
    embeddings[:, network.first_word :] = network.token_embedding(other)[:, network.first_word :]
    found = network(ids, embeddings.requires_grad_())
    torch.testing.assert_close(found, network(other))
    assert not torch.allclose(found, network(ids))
    found[0, 0].backward()
    assert embeddings.grad[0, network.first_word].abs().sum() > 0


@torch.no_grad()
def test_an_open_clip_checkpoint_agrees_with_open_clip(photos, tmp_path):
    open_clip = pytest.importorskip("open_clip")
    vision = {"image_size": 32, "layers": 1, "width": 16, "head_width": 8, "patch_size": 8}
    sizes = {"embed_dim": 12, "vision_cfg": vision, "text_cfg": {"width": 16, "heads": 2, "layers": 1}}
    config = {"model_cfg": sizes, "preprocess_cfg": {"mean": [0.5] * 3, "std": [0.4] * 3}}
    (tmp_path / "open_clip_config.json").write_text(json.dumps(config))
    torch.save(open_clip.CLIP(**sizes).state_dict(), tmp_path / "open_clip_pytorch_model.bin")
    network, transform = open_clip.create_model_from_pretrained(f"local-dir:{tmp_path}")
    ours = TextTower(str(tmp_path))
    images = network.encode_image(torch.stack(list(map(transform, photos))))
    assert torch.cosine_similarity(torch.from_numpy(ours.backbone().extract(photos)), images).min() > 0.999
    texts = network.encode_text(open_clip.tokenize(TEXTS))
    assert torch.cosine_similarity(ours.embed(TEXTS), texts).min() > 0.999
    assert ours.checkpoint() == ("open_clip", 12, pytest.approx(1 / 0.07), None)
    assert ours.backbone().traceable().views[0].crop == 32


def test_each_text_is_embedded_once(checkpoint, monkeypatch):
    first = TextTower(str(checkpoint[0])).embed(TEXTS)
    monkeypatch.setattr(tower, "_load", None)
    torch.testing.assert_close(TextTower(str(checkpoint[0])).embed(TEXTS[::-1]), first.flip(0))


@pytest.mark.gpu
def test_it_embeds_on_a_gpu(checkpoint, tmp_path):
    on_gpu = TextTower(str(checkpoint[0])).embed(TEXTS, "cuda")
    on_cpu = TextTower(str(checkpoint[0])).embed([text.upper() for text in TEXTS], "cpu")
    assert (on_gpu * on_cpu).sum(1).min() > 0.999


def test_other_or_missing_files_are_named(checkpoint):
    folder = checkpoint[0]
    pinned, weights = TextTower(str(folder)).pinned(), load_file(folder / "model.safetensors")
    del weights["text_model.final_layer_norm.bias"]
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(DownloadError):
        pinned.embed(TEXTS)
    with pytest.raises(UnsupportedError, match=r"final_layer_norm\.bias"):
        TextTower(str(folder)).embed(TEXTS)
    checkpoint[1].save_pretrained(folder)
    (folder / "tokenizer_config.json").unlink()
    with pytest.raises(UnreadableFileError, match=r"has no tokenizer_config\.json"):
        TextTower(str(folder)).embed(TEXTS)
    (folder / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(UnsupportedError):
        TextTower(str(folder)).checkpoint()


@pytest.mark.parametrize("checkpoint", [tiny_clip], indirect=True)
def test_the_comparison_prints_a_row_for_each_backbone(checkpoint, timm_folder, tmp_path, capsys):
    for name, channel in ("red", 0), ("blue", 2):
        (tmp_path / "set" / name).mkdir(parents=True)
        for number in range(6):
            colour = tuple((200 + 5 * number) * (at == channel) for at in range(3))
            Image.new("RGB", (40, 40), colour).save(tmp_path / "set" / name / f"{number}.png")
    options = [f"--backbone={checkpoint[0]}+{other}" for other in ("none", timm_folder[0])]
    main(["backbones", str(tmp_path / "set"), *options, "--prompt", "a {}", "--draws", "1"])
    alone, both = (line.split() for line in capsys.readouterr().out.splitlines()[2:])
    assert both[1:3] == ["+", "resnet"] and both[-4] == "100.0"
    assert float(both[-1]) > float(alone[-1])
