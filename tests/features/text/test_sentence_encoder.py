import json
import shutil

import numpy as np
import pytest
import torch

import zsl
from zsl.errors import DownloadError, UnreadableFileError, UnsupportedError
from zsl.features.text import sentence_encoder
from zsl.features.text.articles import ArticleReader
from zsl.features.text.sentence_encoder import SentenceEncoder
from zsl.storage.format1 import migrate

pytestmark = pytest.mark.slow  # importing transformers takes seconds

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "red", "blue", "green", "cube", "ball", "ring", "."]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    from safetensors.torch import save_file
    from tokenizers import BertWordPieceTokenizer
    from transformers import BertConfig, BertModel

    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    network = BertModel(BertConfig(vocab_size=len(WORDS), max_position_embeddings=14, **sizes)).eval()
    network.config.to_json_file(folder / "config.json")
    save_file(network.state_dict(), folder / "model.safetensors")
    BertWordPieceTokenizer({word: at for at, word in enumerate(WORDS)}).save(str(folder / "tokenizer.json"))
    return folder, network


def test_it_is_the_mean_token_whatever_else_is_in_the_batch(tiny):
    folder, network = tiny
    found = SentenceEncoder(str(folder)).embed(["a red cube . a blue ball", "Red cube", "Red cube"])
    mean = network(torch.tensor([[2, 5, 8, 3]])).last_hidden_state[0].mean(0).detach()
    torch.testing.assert_close(found[1:], (mean / mean.norm()).expand(2, -1))


def test_the_end_of_a_long_sentence_and_of_a_long_article_counts(tiny):
    encoder = SentenceEncoder(str(tiny[0]))
    assert torch.dist(*encoder.embed(["red " * 45 + end for end in ("cube", "ball")])) > 1e-3
    articles = [("A red cube. " * 300 + end,) for end in ("A blue ball.", "A green ring.")]
    assert torch.dist(*ArticleReader(encoder).fit(articles).read("ab", articles)["embedding"]) > 0


def with_settings(tiny, folder, pooling, prompts=None):
    shutil.copytree(tiny[0], folder)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts or {}))
    return str(folder)


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode_max_tokens": True}, lambda states: states.amax(0)),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode_weightedmean_tokens": True}, lambda states: torch.arange(1.0, 5) @ states),
        ({"pooling_mode": ["cls", "mean"]}, lambda states: torch.cat([states[0], states.mean(0)])),
    ],
)
def test_an_encoder_is_pooled_as_its_own_settings_say(tiny, tmp_path, settings, pool):
    sentences = ["a red cube . a blue ball", "red cube"]
    SentenceEncoder(str(tiny[0])).embed(sentences)  # the same weights, and so the same checksum
    found = SentenceEncoder(with_settings(tiny, tmp_path / "own", settings)).embed(sentences)
    expected = pool(tiny[1](torch.tensor([[2, 5, 8, 3]])).last_hidden_state[0].detach())
    torch.testing.assert_close(found[1], expected / expected.norm())


@pytest.mark.parametrize(
    "prompts",
    [
        {"prompts": {"query": "blue ", "document": "red "}},
        {"prompts": {"query": "red ", "document": ""}, "default_prompt_name": "query"},
    ],
)
def test_an_encoder_gets_its_own_prompt(tiny, tmp_path, prompts):
    own = SentenceEncoder(with_settings(tiny, tmp_path / "own", {}, prompts)).pinned()
    assert torch.equal(own.embed(["cube"]), SentenceEncoder(str(tiny[0])).embed(["red cube"]))


def test_an_encoder_of_format_1_keeps_the_mean_and_no_prompt(tiny, tmp_path):
    folder = with_settings(tiny, tmp_path / "own", {"pooling_mode": "cls"}, {"prompts": {"document": "red "}})
    plain = SentenceEncoder(str(tiny[0])).pinned()
    state = {"model": folder, "checksum": plain.checksum}
    old = SentenceEncoder(**migrate({"kind": "part", "name": "sentence_encoder", "state": state})["state"])
    assert torch.equal(old.embed(["a cube"]), plain.embed(["a cube"]))


def test_an_encoder_with_a_layer_that_would_be_left_out_is_refused(tiny, tmp_path):
    folder = with_settings(tiny, tmp_path / "own", {})
    (tmp_path / "own/2_Dense").mkdir()
    (tmp_path / "own/2_Dense/config.json").write_text("{}")
    with pytest.raises(UnsupportedError):
        SentenceEncoder(folder).embed(["a cube"])


def test_cached_sentences_need_no_network(tiny, monkeypatch):
    encoder = SentenceEncoder(str(tiny[0]))
    first = encoder.embed(["a cube", "a ball"])
    monkeypatch.setattr(sentence_encoder, "_load", None)
    assert torch.equal(encoder.embed(["a ball", "a cube"]), first.flip(0))


def test_a_saved_model_names_its_encoder_and_refuses_another(tiny, tmp_path, monkeypatch):
    shutil.copytree(tiny[0], tmp_path / "mine")
    monkeypatch.chdir(tmp_path)
    texts = {f"{c} {s}": f"A {c} {s}." for c in WORDS[5:8] for s in WORDS[8:11]}
    features, new = np.random.default_rng(0).normal(size=(27, 6)), {"x": "A red ring. A ball."}
    model = zsl.ZeroShotClassifierCV(encoder="mine", repeats=0).fit(
        features, np.repeat(list(texts), 3), texts
    )
    assert "embedding" in model.best_params_["mix"]
    monkeypatch.chdir(tiny[0])
    model.save(tmp_path / "model.pt")
    loaded = zsl.load(tmp_path / "model.pt")
    assert torch.equal(*(each.predict_classifiers(new).coefficients for each in (model, loaded)))

    with (tmp_path / "mine" / "tokenizer.json").open("a") as file:
        file.write(" ")
    with pytest.raises(DownloadError):
        loaded.predict_classifiers(new)
    (tmp_path / "mine" / "model.safetensors").unlink()
    with pytest.raises(UnsupportedError, match=r"has no model\.safetensors"):
        loaded.predict_classifiers(new)


def test_damaged_weights_are_named(tiny, tmp_path):
    shutil.copytree(tiny[0], tmp_path / "cut")
    (tmp_path / "cut" / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(UnreadableFileError):
        SentenceEncoder(str(tmp_path / "cut")).embed(["a cube"])


def test_a_failed_download_offers_a_way_out(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(DownloadError, match="set encoder to None"):
        zsl.ZeroShotClassifierCV().check({"a": "A cube."})


def test_the_real_encoder_finds_appearance_in_other_domains(data_dir):
    sentences = [
        "The saloon has a long, sloping silver body with a black roof.",
        "The cap is convex and bright orange, flecked with pale warts.",
        "Production moved to Detroit after the merger of 1954.",
        "It was first described by Linnaeus, who placed it in Agaricus.",
    ]
    visual = ArticleReader(SentenceEncoder())._sentences([(" ".join(sentences),)])[" ".join(sentences)].visual
    assert visual[:2].min() > visual[2:].max() + 0.05
