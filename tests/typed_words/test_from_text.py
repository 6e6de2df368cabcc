"""`Model.from_text`, on a trunk that hears tones."""

import random
import subprocess
import sys
import warnings

import pytest
from tone_speech import SENSITIVITIES, pause, said

from spikewake import Detector, Model, ModelError, PhraseWarning, TextError
from spikewake.model.search import RIVAL
from spikewake.text import ENGLISH, read_say

pytestmark = [pytest.mark.usefixtures("tones"), pytest.mark.filterwarnings("error")]


def chains(model):
    return [(chain.word, model.readout.spelled(chain.phones), chain.offset_q8) for chain in model.readout.chains]


def test_it_hears_its_phrase_and_no_other_also_from_its_file(heard, tmp_path):
    Model.from_text("No seat!").save(tmp_path / "typed.model")
    model = Model.load(tmp_path / "typed.model")
    assert heard(model, "N OW S IY T") == heard(model, f"N OW{pause(0.5)}S IY T") == ["No seat!"]
    assert heard(model, "T IY S OW N") == heard(model, "N OW") == []


def test_its_card_is_its_own_but_for_the_credits_and_the_sensitivities():
    card = Model.from_text("  no   seat ", ignored="no zeem").card
    assert (card.words, card.languages, card.recipe) == (["no seat"], ["en"], {})
    assert (card.credits, card.sensitivities) == (["Tones, CC0"], SENSITIVITIES)
    assert card.figures.pop("ignored")["no zeem"][0] == "n-oh z-ee-m"
    assert card.figures == {
        "pronunciations": {"no seat": ["n-oh s-ee-t"]},
        "phones": {"no seat": "N OW, S IY T"},
        "guessed": ["zeem"],
        "strengths": {"no seat": 6.2},
    }


def test_each_usual_reading_is_a_chain_and_say_replaces_them():
    assert chains(Model.from_text("tomato")) == [(0, "T AH M EY T OW", 0), (0, "T AH M AA T OW", -128)]
    model = Model.from_text(["tomato", "北京"], say={"tomato": ["t-oh-m-ah-t-oh", "T OW / M IY T"], "北京": "note"})
    assert chains(model) == [(0, "T OW M AA T OW", 0), (0, "T OW, M IY T", 0), (1, "N OW T", 0)]


def test_only_the_likeliest_phrase_fires_and_another_can_soon_follow(heard):
    assert heard(Model.from_text("no team"), "N OW T IY N") == ["no team"]
    model = Model.from_text(["no team", "no teen", "seat"])
    assert heard(model, "N OW T IY N") == ["no teen"]
    assert heard(model, "N OW T IY M . . . S IY T") == ["no team", "seat"]
    assert heard(model, "S IY T . . . S IY T") == ["seat"]


def test_a_word_of_one_phrase_does_not_start_another(heard):
    model, motto = Model.from_text(["see motto", "motto seat"]), "M AA T OW"
    assert heard(model, f"{motto} . . . . . S IY T") == ["motto seat"]
    assert heard(model, f"S IY {motto} . . . . . S IY T") == ["see motto"]
    assert heard(model, f"S IY {motto} {motto} . . S IY T") == ["see motto", "motto seat"]


def test_an_ignored_phrase_gives_no_event(heard):
    model = Model.from_text("no team", ignored=["no teen"])
    assert chains(model)[1] == (RIVAL, "N OW, T IY N", 0)
    assert (heard(model, "N OW T IY N"), heard(model, "N OW T IY M")) == ([], ["no team"])


def test_an_ignored_phrase_leaves_the_reading_that_a_phrase_has():
    model = Model.from_text("x", say="T AH M AA T OW", ignored="tomato")
    assert chains(model) == [(0, "T AH M AA T OW", 0), (RIVAL, "T AH M EY T OW", 0)]


def test_spare_words_are_deaf_until_they_get_phones():
    model = Model.from_text("note", spare=2)
    assert model.card.words == ["note", "spare 1", "spare 2"]
    assert not (stream := model.stream()).detect(said("S IY T"))
    assert stream.set_phones(2, Model.from_text("no seat").card.figures["phones"]["no seat"])
    assert [event[1] for event in stream.detect(said("N OW S IY T"))] == [2]


@pytest.mark.parametrize("text", ["no seat", ["team", "no seat"]])
def test_its_edges_are_the_phrases(text):
    [found] = Detector(Model.from_text(text)).process(said(f"M AA M{pause(0.4)}N OW . . S IY T"))
    assert (found.start, found.end) == (pytest.approx(1.2, abs=0.06), pytest.approx(1.85, abs=0.12))


@pytest.mark.parametrize(
    ("text", "ignored", "warning"),
    [
        ("cup", (), None),
        ("cut", (), '"cut" is short or common'),
        (["note", "note seat"], (), '"note" is the start of "note seat"'),
        ("note", "notes", '"note" is the start of "notes"'),
        (["no seat", "know seat"], (), "can sound the same"),
    ],
)
def test_a_phrase_that_will_not_work_well_gets_one_warning(text, ignored, warning, monkeypatch):
    monkeypatch.setattr("spikewake.model.typed.WEAK", 3 if warning else 0.75)
    monkeypatch.setattr("spikewake.model.typed.USELESS", 0.75)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        Model.from_text(text, ignored=ignored)
    assert [(x.category, x.filename, warning in str(x.message)) for x in caught] == [
        (PhraseWarning, __file__, True)
    ] * bool(warning)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("no", {}, "too short or too common"),
        ("cup", {}, "too short or too common"),
        ("北京", {}, "train"),
        ([], {}, "no phrase"),
        (" ", {}, "1 to 100 characters"),
        ("note\x1b", {}, "1 to 100 characters"),
        ("note " * 100_000, {}, "1 to 100 characters"),
        ("9999 9999 9999 9999", {}, "sounds, and the most is 64"),
        (["note"] * 257, {}, "the most is 256"),
        (None, {}, "must be a string or a list"),
        (b"note", {}, "must be a string or a list"),
        ("note", {"ignored": ["seat"] * 129}, "the most is 128"),
        ("no seat", {"ignored": "know seat"}, 'sounds the same as "no seat"'),
        ("note", {"say": ["note"] * 9}, "the most is 8"),
        ("note", {"say": {"seat": "note"}}, "not one of the phrases"),
        (["note", "seat"], {"say": "note"}, "must be a dict"),
        ("note", {"takes": [3]}, "must be a path"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_work_is_refused(text, options, message, monkeypatch):
    monkeypatch.setattr("spikewake.model.typed.USELESS", 1)
    with pytest.raises(TextError, match=message):
        Model.from_text(text, **options)


@pytest.mark.parametrize("spare", [-1, 129, 1.5])
def test_too_many_spare_words_are_refused(spare):
    with pytest.raises(ModelError, match="room for 0 to 128"):
        Model.from_text("note", spare=spare)


def test_the_runtime_takes_a_model_at_all_the_limits_and_its_card_spells_each_chain():
    warnings.simplefilter("ignore", PhraseWarning)
    rng = random.Random(0)

    def spelling():
        return " / ".join(
            "OW " + " ".join(rng.choices(ENGLISH, k=rng.randrange(2, 7))) for _ in range(rng.randint(1, 3))
        )

    say = {f"phrase {number}": [spelling() for _ in range(8)] for number in range(256)}
    model = Model.from_bytes(Model.from_text(list(say), say=say, ignored=[f"note {n}" for n in range(128)]).to_bytes())
    shown = [read_say(way)[0] for ways in model.card.figures["pronunciations"].values() for way in ways]
    assert shown == [read_say(way)[0] for ways in say.values() for way in ways]
    assert shown == [model.readout.named(chain.phones) for chain in model.readout.chains if chain.word != RIVAL]
    assert Model.from_text([], spare=128).stream().set_phones(127, "N OW T")


def test_the_shipped_trunk_needs_only_the_base_install():
    program = "import spikewake, sys; spikewake.Model.from_text('hey zorblax marble').stream(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout.split()
    assert "spikewake.model.typed" in loaded
    assert not {"torch", "pydantic", "scipy", "av"} & set(loaded)
