import io
from copy import copy

import numpy as np
import pytest
import torch
from PIL import Image

from zsl import ZslError
from zsl.classification.classifier import standardised
from zsl.cli.main import main

NAME = 2  # the third unseen class, a blue ring


@pytest.mark.parametrize("own_images", [False, True])
def test_it_finds_what_makes_the_class(model, toys, own_images):
    name = list(toys.new)[NAME]
    found = model.explain(
        name, toys.test_unseen[0][toys.test_unseen[1] == name] if own_images else None, top=4
    )
    assert {word for word, _ in found.words[:2]} == {"blue", "ring"}
    related = [label for label, _ in found.seen_classes] + [found.images[0].label]
    assert all("blue" in toys.texts[label] or "ring" in toys.texts[label] for label in related)
    assert all(toys.train[1][image.row] == image.label for image in found.images)
    assert "blue (" in str(found)


def test_a_words_weight_is_the_fall_in_the_score_without_it(model, toys):
    name, image = list(toys.new)[NAME], toys.test_unseen[0][80]
    with_it, without = (
        model.predict_classifiers({name: text}).decision_function(image[None]).item()
        for text in (toys.new[name], toys.new[name].replace("blue", ""))
    )
    assert dict(model.explain(name, image).words)["blue"] == pytest.approx(with_it - without, abs=1e-4)


def test_the_seen_classes_terms_add_up_to_the_classifier(plain):
    shares, seen = plain.as_seen_classes(plain.text_weights(plain.new_descriptions_, strict=True))
    summed = standardised(shares @ seen, plain.centre_gram())
    torch.testing.assert_close(summed, plain.new_classifier_.coefficients, atol=1e-3, rtol=0)


def test_attributes_are_named(toys, quick):
    name = list(toys.new)[NAME]
    model = quick(repeats=0).fit(*toys.train, toys.attributes).add_classes({name: toys.attributes[name]})
    model.attribute_names_ = [
        "red",
        "green",
        "blue",
        "yellow",
        "black",
        "cube",
        "ball",
        "ring",
        "cone",
        "star",
    ]
    assert {word for word, _ in model.explain(name).words[:2]} == {"blue", "ring"}


def test_the_picture_shows_the_training_images_and_keeps_names_as_text(tuned):
    found = copy(tuned).add_classes({r"$\odd{$": "A green ball."}).explain(r"$\odd{$", top=3)
    figure = found.figure([Image.new("RGB", (8, 8), (row, 0, 0)) for row in range(200)])
    figure.savefig(io.BytesIO())
    shown = [axes.images[0].get_array()[0, 0, 0] for axes in figure.axes if axes.images]
    assert shown == [image.row for image in found.images]


def test_bad_requests(tuned, toys):
    name = next(iter(toys.new))
    for arguments, message in (
        ((tuned.classes_[0],), "no new class"),
        ((name, np.ones((1, 3))), "3 columns"),
        ((name, np.ones((0, 24))), "no image"),
        ((name, None, 0), "top must be"),
    ):
        with pytest.raises(ZslError, match=message):
            tuned.explain(*arguments)


def test_the_command(tuned, toys, tmp_path, capsys):
    tuned.save(tmp_path / "model.pt")
    np.save(tmp_path / "x.npy", toys.test_unseen[0][80:120])
    name = list(toys.new)[NAME]
    main(
        [
            "explain",
            str(tmp_path),
            name.upper(),
            str(tmp_path / "x.npy"),
            "--picture",
            str(tmp_path / "why.png"),
        ]
    )
    assert capsys.readouterr().out.strip() == str(tuned.explain(name, toys.test_unseen[0][80:120]))
    assert Image.open(tmp_path / "why.png").width > 500
    with pytest.raises(SystemExit, match="no new class 'nothing'"):
        main(["explain", str(tmp_path), "nothing"])
