"""`--text` and its companions in each command, on a trunk that hears tones."""

import json
from pathlib import Path

import pytest
from beeps import beep_model, encode
from tone_speech import pause, said

from spikewake import LiveDetector, Model
from spikewake.export.web import web_files

pytestmark = pytest.mark.usefixtures("tones")


@pytest.fixture
def detect(run):
    def detect(phones, *options):
        Path("speech.wav").write_bytes(encode(said(phones)))
        result = run("detect", "--json", *options, "speech.wav")
        assert result.exit_code == 0, result.output
        return [(found["word"], found["model"]) for found in map(json.loads, result.stdout.splitlines())]

    return detect


def test_it_shows_the_pronunciations_and_warnings_on_stderr_and_loads_no_alexa(run, monkeypatch):
    monkeypatch.setattr("spikewake.model.typed.WEAK", 3)
    Path("speech.wav").write_bytes(encode(said("M")))
    result = run("detect", "--text", "cut", "--text", "no zeem", "--not", "seat", "speech.wav")
    assert (result.exit_code, result.stdout) == (0, "")
    lines = result.stderr.splitlines()
    assert lines[0] == '"cut" is said k-uh-t'
    assert lines[2] == '"seat" is ignored, and said s-ee-t'
    assert lines[3].startswith("The dictionary lacks zeem.")
    assert lines[4].startswith('Warning: "cut" is short or common')
    assert lines[5:] == ['Did not hear "cut" or "no zeem" in speech.wav.']


def test_say_and_takes_belong_to_the_text_before_them(run):
    Path("takes").mkdir()
    for name in "123":
        Path(f"takes/{name}.wav").write_bytes(encode(said("N AA S IY T")))
    options = "--text=a", "--say=team", "--say=tone", "--text=no seat", "--takes=takes", "--text=b", "--say=mean"
    assert json.loads(run("info", "--json", *options).stdout)["figures"]["phones"] == {
        "a": "T IY M | T OW N",
        "no seat": "N OW, S IY T | N AA, S IY T",
        "b": "M IY N",
    }


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--model beep.model --text seat", ["seat", "beep"]),
        ("--text seat --threshold low --model beep.model", ["beep"]),
        ("--model beep.model --threshold 0.9999999 --text seat", ["seat"]),
        ("--text seat --text team --word seat=low", []),
    ],
)
def test_the_phrases_are_one_model_among_the_others(detect, options, words):
    models = {"seat": "typed", "beep": "beep.model"}
    assert detect(f"S IY T{pause(1)}OW OW OW", *options.split()) == [(word, models[word]) for word in words]


def test_after_makes_the_other_words_commands(detect):
    speech = f"S IY T{pause(1.5)}OW OW OW{pause(1)}S IY T{pause(2)}T IY M"
    options = "--model=beep.model", "--text=seat", "--text=team", "--after=beep"
    assert [word for word, _ in detect(speech, *options)] == ["beep", "seat", "team"]
    assert [word for word, _ in detect(speech, *options, "--within=2")] == ["beep", "seat"]


def test_listen_takes_the_same_options(run, monkeypatch):
    samples = said(f"S IY T{pause(1.5)}N OW T{pause(1)}S IY T")
    monkeypatch.setattr(
        "spikewake.live.live_detector.LiveDetector", lambda *x, **named: LiveDetector(*x, **named, audio=[samples])
    )
    result = run("listen", "--json", "--text=note", "--text=seat", "--after=note")
    assert [json.loads(line)["word"] for line in result.stdout.splitlines()] == ["note", "seat"]


def test_info_saves_a_model_that_tells_how_it_is_said(run, detect):
    made = run("info", "--text=no seat", "--out=seat.model")
    assert '"no seat" is said n-oh s-ee-t\n' in made.stdout == run("info", "seat.model").stdout
    assert detect("N OW S IY T", "--model=seat.model") == [("no seat", "seat.model")]


@pytest.mark.parametrize("figures", [{"pronunciations": 3}, {"pronunciations": {"a": [1]}}, {"guessed": 3}])
def test_info_survives_any_figures(run, figures):
    (model := beep_model()).card.figures.update(figures)
    model.save("odd.model")
    assert run("info", "odd.model").exit_code == 0


def test_export_c_numbers_the_spare_words(run):
    result = run("export", "c", "beep.model", '--text=no "seat"', "--spare=2", "--out=wake")
    assert "sw_set_phones can give words 2 to 3 up to 64 phones" in result.stdout
    assert "kB of flash" in result.stdout
    assert '"no \\042seat\\042",\n    "spare 1",' in Path("wake/wake_model.c").read_text()
    assert "word 0 up to 32 phones" in run("export", "c", "--spare=1", "--out=empty").stdout


def test_export_web_holds_the_typed_model(run):
    assert run("export", "web", "--text=no seat", "--out=site").exit_code == 0
    expected = web_files({"typed": Model.from_text("no seat")}, None)
    assert Path("site/index.html").read_bytes() == expected["index.html"]


def test_evaluate_measures_a_typed_phrase(run):
    Path("take.wav").write_bytes(encode(said("N OW S IY T")))
    Path("other.wav").write_bytes(encode(said("M AA M . T IY M . " * 5)))
    result = run("evaluate", "--json", "--text=no seat", "--positives=take.wav", "--negatives=other.wav")
    assert [json.loads(result.stdout)[key] for key in ("model", "word")] == ["typed", "no seat"]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("detect - --say note", 2, "need --text"),
        ("detect - --say note --text seat --text team", 2, "put each --say after"),
        ("detect - --text seat --threshold low --text team", 2, "share a --threshold"),
        ("detect - --text seat --model typed", 2, "rename the file"),
        ("detect - --text no", 1, "too short"),
        ("detect - --text seat --within 3", 2, "needs --after"),
        ("detect - --text seat --after seat", 1, "no other word"),
        ("detect - --text seat --after team", 1, "no model has"),
        ("detect - --text seat --text team --after team --within nan", 1, "up to 60 seconds"),
        ("detect - --model alexa-small --model alexa --text seat --after alexa", 1, "several models have it"),
        ("info alexa --text seat", 2, "one model"),
        ("info --list --text seat", 2, "--list takes no"),
        ("evaluate . --model alexa --text seat", 2, "one model"),
        ("export c --out x", 2, "give a MODEL or --text"),
        ("export c --out x --spare 200", 1, "0 to 128 spare words"),
        ("export web --out x", 2, "give a MODEL or --text"),
    ],
)
def test_a_mistake_is_named(run, arguments, code, message):
    result = run(*arguments.split())
    assert (result.exit_code, message in result.stderr) == (code, True), result.stderr
