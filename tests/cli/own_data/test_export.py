"""The exported graph, run by onnxruntime, against the model that it came from."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import zsl
from zsl.features import Concatenated, KernelDescriptors, Pixels
from zsl.features.images.preprocessing import Preprocessing
from zsl.features.images.traceable import View

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def picture(size):
    return Image.fromarray(np.random.default_rng(0).integers(256, size=(9, 9, 3), dtype=np.uint8)).resize(
        size
    )


def opened():
    return onnxruntime.InferenceSession("bundle/model.onnx"), json.loads(
        Path("bundle/classes.json").read_text()
    )


@pytest.mark.parametrize("size", [(1, 1), (32, 32), (33, 70), (301, 200), (3, 100)])
@pytest.mark.parametrize("keep_shape", [True, False])
def test_the_graph_scales_as_the_extractors_do(size, keep_shape):
    from zsl.classification.export.scaling import scaling_graph

    steps = Preprocessing(32, 27 if keep_shape else 32, keep_shape=keep_shape)
    graph = scaling_graph(View(32, 27 if keep_shape else None), "")
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 18)], ir_version=10)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    [pixels] = session.run(None, {"images": np.asarray(picture(size))[None]})
    np.testing.assert_allclose(pixels[0], steps.cropped(picture(size)), atol=2)


@pytest.mark.slow
def test_the_bundle_answers_as_the_model_does(command, folder):
    command("add-class", "run", "yellow lime", "--images", "new/yellow lime 0.png")
    command("export", "run", "--output", "bundle")
    (session, classes), model = opened(), zsl.load("run/model.pt")
    stranger = Image.new("RGB", (2, 2))
    stranger.putpixel((0, 0), (0, 0, 255))
    images = [*map(Image.open, sorted(Path().glob("[np]*/**/*0.png"))), picture((50, 31)), stranger]
    answers = [session.run(["probabilities", "known"], {"image": np.asarray(image)}) for image in images]
    chosen, features = model.classifier("all"), model.extract(images)
    assert classes == chosen.classes_.tolist()
    np.testing.assert_allclose([p for p, _ in answers], chosen.predict_proba(features), atol=0.02)
    assert [known for _, known in answers] == chosen.is_known(features).tolist()
    assert {bool(known) for _, known in answers} == {True, False}
    assert session.get_modelmeta().custom_metadata_map["format_version"] == "1"
    onnx.checker.check_model("bundle/model.onnx")
    assert str(Path(zsl.__file__).parent).encode() not in Path("bundle/model.onnx").read_bytes()

    command("export", "run", "--batch", "--small", "--output", "bundle")
    probabilities, _ = opened()[0].run(None, {"images": np.stack(images[:5])})
    np.testing.assert_allclose(probabilities, [p for p, _ in answers[:5]], atol=1e-4)
    command("predict", "bundle", "new", "--output", "bundle.json")
    command("predict", "run", "new", "--output", "model.json")
    assert best_in("bundle.json") == best_in("model.json")


def best_in(file):
    return [each["classes"][0]["class"] for each in json.loads(Path(file).read_text())["predictions"]]


def test_a_bundle_of_the_first_release_gives_its_answers(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "red", "blue":
        Image.new("RGB", (8, 6), name).save(f"{name}.png")
    bundle = Path(__file__).parents[2] / "saved/bundle1"
    command("predict", str(bundle), "red.png", "blue.png", "--output", "out.json")
    assert best_in("out.json") == ["red", "blue"]


@pytest.mark.slow
def test_a_bundle_is_replaced_whole_or_not_at_all(command, refusal, folder, full_disk):
    bundle = shutil.copytree(Path(__file__).parents[2] / "saved/bundle1", Path("bundle"))
    before = {file.name: file.read_bytes() for file in bundle.iterdir()}
    with full_disk(1000):  # room for the classes, and not for the graph
        refusal(command, "export", "run", "--output", "bundle")
    assert {file.name: file.read_bytes() for file in bundle.iterdir()} == before


def test_another_programs_files_are_kept(command, refusal, folder):
    Path("new/classes.json").write_text("[]")
    assert "--force" in refusal(command, "export", "run", "--output", "new")


@pytest.mark.slow
@pytest.mark.parametrize("file", ["classifier_clsi_mkl.pt", "classifier_cv.pt"])
def test_a_model_exports_from_features(command, tmp_path, monkeypatch, file):
    monkeypatch.chdir(tmp_path)
    path = Path(__file__).parents[2] / "saved/format1" / file
    warned = command("export", str(path), "--from-features", "--among", "new", "--output", "bundle").err
    (session, classes), chosen = opened(), zsl.load(path).classifier("new")
    assert "cannot yet tell" in warned
    assert classes == chosen.classes_.tolist()
    for count in 1, 7:
        features = np.random.default_rng(0).normal(size=(count, chosen.width)).astype(np.float32)
        probabilities, known = session.run(None, {"features": features})
        np.testing.assert_allclose(probabilities, chosen.predict_proba(features), atol=1e-4)
        assert known.tolist() == [True] * count


def test_a_part_that_cannot_be_exported_is_named(command, refusal, folder):
    extractor = Concatenated([Pixels(2), KernelDescriptors()])
    zsl.load("run/model.pt").set_params(image_features=extractor).save("run/model.pt")
    message = refusal(command, "export", "run", "--output", "bundle")
    assert "KernelDescriptors cannot be exported. Add --from-features" in message
    assert not Path("bundle").exists()


def test_the_output_is_a_folder(command, refusal, folder):
    assert "must name a folder" in refusal(command, "export", "run", "--output", "flags.csv")


def test_a_users_own_part_is_named(command, refusal, folder):
    class Histogram:
        pass

    zsl.load("run/model.pt").set_params(image_features=Histogram()).save("run/model.pt")
    assert "Histogram" in refusal(command, "export", "run", "--output", "bundle")
