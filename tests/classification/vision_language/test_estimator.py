import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

import zsl
from zsl.benchmark import vision_language as stage
from zsl.classification.holdout import quietly
from zsl.classification.methods.vision_language import weights
from zsl.classification.methods.vision_language.alone import VisionLanguageAlone
from zsl.classification.methods.vision_language.experts import Experts
from zsl.classification.methods.vision_language.image_space import fit_image_space, unit_blocks
from zsl.errors import DataError, SettingError, UnsupportedError
from zsl.features import SigLIP
from zsl.features.text.tower import TextTower

pytestmark = pytest.mark.filterwarnings("ignore:.*resembles")


def fitted(aviary, x=None, y=None, texts=None, **settings):
    x, y = (given if given is not None else usual for given, usual in zip((x, y), aviary.train, strict=True))
    model = zsl.VisionLanguageClassifier(aviary.tower, **settings).fit(x, y, texts)
    return model.add_classes({name: (texts or {}).get(name) for name in aviary.new})


def harmonic_mean(model, aviary, change=lambda x: x):
    seen, new = (model.score(change(x), y) for x, y in (aviary.test_seen, aviary.test_new))
    return 2 * seen * new / (seen + new)


@pytest.fixture(scope="module")
def rival(aviary):
    return VisionLanguageAlone(aviary.tower, "bird").fit(*aviary.train).add_classes(aviary.new)


def test_with_no_fit_it_is_the_tower(aviary):
    names, (x, _) = aviary.seen + aviary.new, aviary.test_new
    tower = TextTower(aviary.tower)
    texts = sum(
        tower.embed([f"a photo of a {name}{end}" for name in names]) for end in ("", ", a type of bird")
    )
    texts, images = (
        each / each.norm(dim=1, keepdim=True) for each in (texts, torch.tensor(x[:, : aviary.width]))
    )
    told = zsl.VisionLanguageClassifier(aviary.tower, subject="bird").add_classes(names)
    for features in x, x[:, : aviary.width]:
        np.testing.assert_allclose(
            told.predict_proba(features), (20 * images @ texts.T).softmax(1), atol=1e-4
        )


def test_the_subject_is_what_most_names_are(word_tower):
    bird, car, fish, jay, crow = np.eye(16)[:5] * 9
    tower = word_tower({"bird": bird, "car": car, "fish": fish, "jay": bird + jay, "crow": bird + crow})
    for names, subject, expected in (
        (["jay", "crow", "car"], "auto", "bird"),
        (["jay", "fish", "car"], "auto", None),
        (["jay", "crow"], None, None),
    ):
        assert zsl.VisionLanguageClassifier(tower, subject=subject).add_classes(names).subject_ == expected


def test_a_prompt_takes_the_place_of_the_subject(aviary):
    x, tower = aviary.test_new[0], TextTower(aviary.tower)
    texts = normalize(
        sum(tower.embed(list(map(each.format, aviary.new))) for each in ("{} in flight", "a photo of a {}"))
    )
    model = (
        zsl.VisionLanguageClassifier(aviary.tower).add_classes(aviary.new).set_params(prompt="{} in flight")
    )
    expected = (20 * normalize(torch.tensor(x[:, : aviary.width])) @ texts.T).softmax(1)
    np.testing.assert_allclose(model.predict_proba(x), expected, atol=1e-4)


@pytest.mark.parametrize("described", [slice(0), slice(1), slice(None, None, 3), slice(None)])
def test_it_beats_the_tower_with_any_share_of_descriptions(aviary, rival, described):
    model = fitted(aviary, texts=dict(list(aviary.texts.items())[described]))
    assert harmonic_mean(model, aviary) > harmonic_mean(rival, aviary) + 0.05
    assert model.name_trust_ > 0.5
    assert min(weight for side in model.weights_.values() for weight in side.values()) >= -1e-6


def test_it_learns_to_pass_over_names_that_say_nothing(aviary):
    codes = {name: f"q{chr(97 + at)}z" for at, name in enumerate(aviary.texts)}
    texts, (x, y) = {codes[name]: text for name, text in aviary.texts.items()}, aviary.train
    model = zsl.VisionLanguageClassifier(aviary.tower).fit(x, [codes[name] for name in y], texts)
    new = model.predict_classifiers({codes[name]: texts[codes[name]] for name in aviary.new})
    assert model.name_trust_ < 0.3
    assert np.mean(new.predict(aviary.test_new[0]) == [codes[name] for name in aviary.test_new[1]]) > 0.85


@pytest.mark.parametrize(("classes", "each"), [(2, 1), (2, 10), (3, 2), (15, 1)])
def test_the_fewest_classes_and_images_will_do(aviary, classes, each):
    rows = [10 * at + image for at in range(classes) for image in range(each)]
    model = fitted(aviary, aviary.train[0][rows], aviary.train[1][rows], aviary.texts)
    x, y = (part[: 20 * classes] for part in aviary.test_seen)
    assert min(model.score(x, y), model.score(*aviary.test_new)) > 0.4


@pytest.mark.parametrize("others", ["none", "one", "zeros", "noise"])
def test_other_features_may_be_anything(aviary, rival, others):
    def change(x):
        noise = np.random.default_rng(len(x)).normal(size=(len(x), 100))
        rest = {"none": noise[:, :0], "one": noise[:, :1], "zeros": 0 * noise, "noise": noise}[others]
        return np.hstack([x[:, : aviary.width], rest])

    with quietly():
        model = fitted(aviary, change(aviary.train[0]))
    assert harmonic_mean(model, aviary, change) > harmonic_mean(rival, aviary)


def test_order_numbering_and_the_scale_of_each_block_change_nothing(aviary):
    random, (x, y) = np.random.default_rng(1), aviary.train
    numbers = 10 + random.permutation(len(aviary.texts))
    names = {
        name: f"{at:03}.{name.title().replace(' ', '_')}"
        for at, name in zip(numbers, aviary.texts, strict=True)
    }
    texts, rows = {names[name]: text for name, text in aviary.texts.items()}, random.permutation(len(y))
    scale = np.where(np.arange(x.shape[1]) < aviary.width, 0.01, 300)
    model = zsl.VisionLanguageClassifier(aviary.tower).fit(
        scale * x[rows], [names[name] for name in y[rows]], texts
    )
    model.add_classes({names[name]: aviary.texts[name] for name in aviary.new[::-1]})
    expected, test = fitted(aviary, texts=aviary.texts).classifier("all"), aviary.test_new[0]
    found = model.classifier([names[name] for name in expected.classes_]).predict_proba(scale * test)
    np.testing.assert_allclose(found, expected.predict_proba(test), atol=2e-3)


def test_a_classifier_is_the_weighted_sum_of_its_experts(aviary):
    torch.manual_seed(0)
    x, labels = torch.from_numpy(aviary.train[0]), torch.arange(15).repeat_interleave(10)
    images = unit_blocks(x, aviary.width)
    halves = [(labels[:77], images[:77]), (labels[77:], images[77:])]
    space, means = fit_image_space(halves, labels.bincount(), [aviary.width, 16])
    within = torch.cov((images - means[labels])[:, -16:].T, correction=0)
    whitener = space.whiteners[1]
    torch.testing.assert_close(
        (whitener @ whitener.T).inverse(), within + 0.7 * within.diagonal().mean() * torch.eye(16)
    )
    experts, some = (
        Experts.of(space, torch.randn(15, 4, aviary.width), space(means), torch.ones(2)),
        torch.rand(10),
    )
    scores = experts.classifier(np.arange(15), some, None).scores(x)
    torch.testing.assert_close(scores, experts(images) @ some[:-1] + some[-1])


def test_the_weights_are_learned_on_a_sample_of_many_classes(aviary, rival, monkeypatch):
    monkeypatch.setattr(weights, "MOST_CLASSES", 10)
    monkeypatch.setattr(weights, "IMAGES_A_CLASS", 6)
    assert harmonic_mean(fitted(aviary, texts=aviary.texts), aviary) > harmonic_mean(rival, aviary)


def test_examples_count_with_no_fit(aviary):
    model, (x, y) = zsl.VisionLanguageClassifier(aviary.tower).add_classes(aviary.seen), aviary.test_seen
    before = model.score(x, y)
    assert model.add_examples(*aviary.train).score(x, y) > before + 0.05


def test_a_name_alone_leaves_the_description_that_a_class_has(aviary):
    model = zsl.VisionLanguageClassifier(aviary.tower).add_classes({"red jay": "It is red."})
    model.add_classes(["red jay", "blue jay"])
    assert model.new_descriptions_ == {"red jay": ("It is red.",), "blue jay": ()}


def test_an_image_like_no_other_is_known_once_its_name_is_added(aviary):
    rose = TextTower(aviary.tower).embed(["rose"]).numpy()
    x, model = np.hstack([rose, -aviary.train[0][:1, aviary.width :]]), fitted(aviary)
    known = [
        edit().classifier("all").is_known(x).item()
        for edit in (
            lambda: model,
            lambda: model.add_classes(["rose"]),
            lambda: model.remove_classes(["rose"]),
        )
    ]
    assert known == [False, True, False]


def test_a_saved_model_predicts_with_no_tower(aviary, tmp_path, monkeypatch):
    x = aviary.test_new[0]
    models = fitted(aviary), zsl.VisionLanguageClassifier(aviary.tower, image_features=zsl.features.Pixels())
    for at, model in enumerate(models):
        model.add_classes(aviary.new).save(tmp_path / f"{at}.pt")
    monkeypatch.setattr(TextTower, "files", None)
    monkeypatch.setattr(TextTower, "embed", None)
    for at, model in enumerate(models):
        np.testing.assert_array_equal(
            zsl.load(tmp_path / f"{at}.pt").predict_proba(x), model.predict_proba(x)
        )


@pytest.mark.slow
def test_predicting_imports_nothing_that_only_fitting_needs(aviary, tmp_path):
    fitted(aviary, texts=aviary.texts).save(tmp_path / "model.pt")
    script = "import sys, numpy, zsl; zsl.load(sys.argv[1]).predict(numpy.ones((1, 48))); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "model.pt"], text=True
    ).split()
    assert not {"transformers", "gensim", "pytorch_lightning", "hydra"} & set(modules)


def test_the_extractor_follows_the_features_trained_on(aviary):
    assert isinstance(fitted(aviary, aviary.train[0][:, : aviary.width]).extractor(), SigLIP)
    with pytest.raises(UnsupportedError, match="image_features"):
        fitted(aviary).extract(["photo.jpg"])


@pytest.mark.gpu
def test_a_fit_on_a_gpu_answers_alike(aviary):
    on_gpu, on_cpu = (fitted(aviary, texts=aviary.texts, device=device) for device in ("cuda", "cpu"))
    assert on_gpu.seen_classifier_.device.type == "cuda"
    x = aviary.test_new[0]
    np.testing.assert_allclose(on_gpu.predict_proba(x), on_cpu.predict_proba(x), atol=1e-2)


@pytest.mark.parametrize(
    ("use", "error", "fact"),
    [
        (lambda m, x, y: m.add_classes(["jay"]).predict(x[:, :20]), DataError, "20 .* 32"),
        (lambda m, x, y: m.fit(x, y).predict(x[:, :32]), DataError, "32 .* 48"),
        (lambda m, x, y: m.add_classes({"jay": [1.0, 2.0]}), DataError, "'jay'"),
        (lambda m, x, y: m.set_params(subject=3).fit(x, y), SettingError, "subject"),
        (lambda m, x, y: m.set_params(prompt="a bird").add_classes(["jay"]), SettingError, "{}"),
        (lambda m, x, y: m.fit(x, y).suggest(x, n=-1), SettingError, "-1"),
        (lambda m, x, y: m.predict(x), DataError, "add_classes"),
    ],
)
def test_bad_input_is_named(aviary, use, error, fact):
    with pytest.raises(error, match=fact):
        use(zsl.VisionLanguageClassifier(aviary.tower), *aviary.train)


@pytest.mark.slow
def test_the_benchmark_stage():
    assert [row.note.endswith("the row above") for row in stage.run(quick=True)] == [False, True] * 2
