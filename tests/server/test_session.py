import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import zsl
from tests.server.conftest import colour_of, labels_in, paint
from zsl.benchmark.synthetic import SyntheticClasses
from zsl.cli.main import main
from zsl.errors import DataError, OutputError, UnknownNameError
from zsl.server.labelling.journal import SKIPPED, Journal
from zsl.server.labelling.session import Answer
from zsl.server.labelling.simulation import accuracy_on_the_rest, label_truly, session_on
from zsl.server.labelling.stopping import advice_of, estimate_of


def answer_screen(session, view="next"):
    cards = session.screen(view)["cards"]
    answers = [Answer(card["image"], colour_of(card["file"])) for card in cards]
    session.answer(answers, view, screen=[card["image"] for card in cards])
    return {card["file"]: colour_of(card["file"]) for card in cards}


def answers_of(session):
    pairs = zip(session.pile.names, session.store.answers, strict=True)
    return {name: answer for name, answer in pairs if answer is not None}


def files_of(screen):
    return [card["file"] for card in screen["cards"]]


def test_labels_survive_a_kill_a_torn_line_a_move_and_more_photographs(sitting, model, pile):
    with sitting() as session:
        given = answer_screen(session)
        session.store.save()
        given |= answer_screen(session)
    assert (len(given), len(labels_in(model, pile))) == (24, 12)
    with session.journal.path.open("a") as file:
        file.write('\n{"answers": [{"ima')
    moved = pile.rename(pile.with_name("moved"))
    paint(moved, range(25, 30))
    renamed = (moved / (last := list(given)[-1])).rename(moved / f"{colour_of(last)} renamed.png")
    given[renamed.name] = given.pop(last)
    with sitting(moved) as session:
        assert answers_of(session) == given
        given |= answer_screen(session)
    with sitting(moved) as session:
        session.store.save()
    assert labels_in(model, moved) == given
    assert len(given) == 36


def test_a_label_waits_for_its_image_to_be_read(sitting, model, pile):
    with sitting() as session:
        given = answer_screen(session) | answer_screen(session)
    with sitting(read=5) as session:
        assert session.screen()["waiting"]
        session.store.save()
    with sitting() as session:
        assert answers_of(session) == given


def test_other_commands_meanwhile_lose_nothing_and_are_not_undone(sitting, model, pile):
    with sitting() as session:
        given = answer_screen(session)
        session.store.save()
        corrected = next(iter(given))
        given |= answer_screen(session)  # in the journal alone
        zsl.load(model).add_classes(["teal"]).add_examples([pile / corrected], ["teal"]).save(model)
        main(["rename-class", str(model), "red", "crimson"])
        session.store.save()
        assert [each["name"] for each in session.status()["classes"]] == ["crimson", "lime", "blue", "teal"]
        expected = {file: label.replace("red", "crimson") for file, label in given.items()}
        assert labels_in(model, pile) == expected | {corrected: "teal"}
        with pytest.raises(UnknownNameError):
            session.answer([Answer(0, "red")])
        session.undo(), session.undo()
        assert answers_of(session) == {corrected: "teal"}


def test_a_second_tabs_guess_does_not_replace_a_correction(sitting):
    with sitting() as session:
        first, second = session.screen(), session.screen()
        assert files_of(first) == files_of(second)
        one, other = (card["image"] for card in first["cards"][:2])
        session.answer([Answer(one, "blue")])
        assert session.answer([Answer(each, "red", accepted=True) for each in (one, other)])["saved"] == 1
        assert session.store.answers[[one, other]].tolist() == ["blue", "red"]


def test_two_files_with_the_same_pixels_are_one_image(sitting, pile):
    (pile / "red twin.png").write_bytes((pile / "red 0.png").read_bytes() + b"another comment")
    with sitting() as session:
        one, twin = map(session.pile.names.index, ["red 0.png", "red twin.png"])
        session.answer([Answer(one, "red")])
        assert session.answer([Answer(twin, "blue", accepted=True)])["saved"] == 0
        session.answer([Answer(twin, "lime")])
        assert [card["answer"] for card in session.screen("labelled")["cards"]] == ["lime", "lime"]
        session.undo()
        assert set(answers_of(session).values()) == {"red"}


def test_an_answer_during_a_save_neither_waits_nor_is_lost(sitting, model, pile, monkeypatch):
    with sitting() as session, ThreadPoolExecutor(1) as page, monkeypatch.context() as patch:
        session.answer([Answer(0, "red")])

        def save(*arguments, save=zsl.storage.save):
            save(*arguments)
            page.submit(session.answer, [Answer(0, "blue")]).result(timeout=60)

        patch.setattr(zsl.storage, "save", save)
        session.store.save()
        assert not session.store.is_saved
    with sitting() as session:
        assert list(answers_of(session).values()) == ["blue"]


def test_undo_steps_back_also_in_a_later_sitting(sitting, model, pile):
    with sitting() as session:
        first, second = answer_screen(session), answer_screen(session)
        session.answer([Answer(session.pile.names.index(next(iter(first))), SKIPPED)])
        session.edit_class("green", old="lime")
    first = {file: label.replace("lime", "green") for file, label in first.items()}
    with sitting() as session:
        session.undo()
        assert files_of(session.undo()) == files_of(session.screen()) == list(second)
        session.store.save()
        assert labels_in(model, pile) == first
        session.undo()
        with pytest.raises(DataError):
            session.undo()


def test_the_views(sitting, pile):
    paint(pile, range(2), ["white"])
    (pile / "broken.png").write_bytes(b"no image")
    shutil.copy(pile / "red 0.png", pile / "red copy.png")
    with sitting() as session:
        names = session.pile.names
        usable = [at for at, name in enumerate(names) if session.pile.usable[at] and "white" not in name]
        session.answer([Answer(at, colour_of(names[at])) for at in usable[:45]])
        wrong, skipped = (at for at in [at for at in usable if "red" in names[at]][:2])
        none = Answer(names.index("white 0.png"), zsl.NONE_OF_THESE)
        session.answer([Answer(skipped, SKIPPED), none, Answer(wrong, "blue")])

        assert files_of(session.screen("skipped")) == [names[skipped]]
        assert files_of(session.screen("labelled"))[:2] == [names[wrong], "white 0.png"]
        assert "white 1.png" in files_of(session.screen("unknown"))
        [card] = session.screen("errors")["cards"]
        assert (card["image"], card["answer"], card["guesses"][0]["name"]) == (wrong, "blue", "red")
        session.answer([Answer(wrong, "blue", accepted=True, shown="blue")])
        assert session.screen("errors")["cards"] == []

        cards = [card for page in range(3) for card in session.screen("class", "lime", page)["cards"]]
        assert {colour_of(card["file"]) for card in cards} == {"lime"}
        sureness = [card["guesses"][0]["probability"] for card in cards if card["answer"] is None]
        assert len(sureness) > 2
        assert sureness == pytest.approx(sorted(sureness), abs=1e-5)
        status = session.status()
        assert [status[key] for key in ("total", "unreadable", "labelled", "open")] == [79, 1, 45, 31]
        assert "broken.png" in status["first_unreadable"][0]


def test_a_pile_beyond_the_sample_is_scored_and_asked_for_whole(sitting, monkeypatch):
    for module in "store", "scores", "session":
        monkeypatch.setattr(f"zsl.server.labelling.{module}.SAMPLE", 20)
    with sitting() as session:
        answer_screen(session)
        session.learn()
        assert session.store.model.unlabelled_count_ == 20
        session.scores.update(session.scores.stale())
        assert sum(each["labelled"] + each["guessed"] for each in session.status()["classes"]) > 65
        assert sum(len(answer_screen(session)) for _ in range(6)) == 75 - 12


def test_a_pile_can_be_labelled_to_its_end(sitting, tmp_path):
    paint(tmp_path / "few", range(5))
    with sitting(tmp_path / "few") as session:
        assert [len(answer_screen(session)) for _ in range(3)] == [12, 3, 0]
        assert session.status()["advice"] == "done"


def test_only_random_images_count_and_new_photographs_get_their_share(sitting, pile):
    with sitting() as session:
        answer_screen(session), answer_screen(session, "random")
        assert [point["checks"] for point in session.screen()["status"]["curve"]] == [3, 15]
    paint(pile, range(25, 100))
    with sitting() as session:
        assert session.screen()["status"]["curve"] == []


def test_the_interval_holds_the_accuracy_on_the_rest(tmp_path):
    features, labels = SyntheticClasses(6, 16, 12, noise=3).images(300)
    features += np.random.default_rng(0).normal(0, 2.5, features.shape).astype(np.float32)
    held, truths = 0, []
    for seed in range(10):
        path = tmp_path / f"{seed}.pt"
        zsl.VisionLanguageClassifier(None).add_classes(np.unique(labels).tolist()).save(path)
        with session_on(path, features, seed) as (session, rows):
            label_truly(session, labels[rows], 24)
            cards = session.screen("random")["cards"]
            session.answer([Answer(card["image"], labels[rows[card["image"]]]) for card in cards])
            said = session.screen()["status"]["curve"][-1]
            truths.append(accuracy_on_the_rest(session, labels[rows]))
            held += said["low"] <= truths[-1] <= said["high"]
    assert np.mean(truths) < 0.8  # so an estimate in which a label votes for itself would miss
    assert held >= 8


@pytest.mark.parametrize(
    ("points", "doubt", "advice"),
    [
        ([], 0, "start"),
        ([(6, 6, 24)], 0.3, "continue"),
        ([(6, 6, 24)], 0.01, "check"),
        ([(30, 30, 48)], 0.01, "stop"),
        ([(14, 20, 80), (25, 36, 144)], 0.3, "level"),
        ([(10, 20, 80), (25, 36, 144)], 0.3, "continue"),
    ],
)
def test_the_advice(points, doubt, advice):
    curve = [estimate_of(np.arange(checks) < right, labels) for right, checks, labels in points]
    assert advice_of(curve, doubt) == advice


def test_one_server_at_a_time(sitting, model):
    with sitting(), pytest.raises(OutputError):
        Journal(model)


def test_a_users_file_is_not_taken_for_the_log(model):
    model.with_name("model.labels.jsonl").write_text('{"image": "a.jpg", "label": "red"}')
    with pytest.raises(OutputError, match=r"model\.labels\.jsonl"):
        Journal(model)


def test_a_label_that_cannot_be_written_is_not_taken(sitting):
    with sitting() as session:
        session.journal.path.mkdir()
        with pytest.raises(OutputError):
            session.answer([Answer(0, "red")])
        assert answers_of(session) == {}
