"""The real ESPHome validates the YAML files and generates their sources, and names the cause of a mistake."""

import ast
import base64
import os
import re
import shlex
import shutil
import struct
from dataclasses import replace
from functools import partial

import pytest
from click.testing import CliRunner
from conftest import CHECKOUT
from runtime.damage import with_word

from devices.esphome_runs import INTEGRATION
from spikewake import Model
from spikewake.cli import main
from spikewake.model import FORMAT_VERSION, SHIPPED

SECRETS = f'wifi_ssid: home\nwifi_password: "password"\napi_key: "{base64.b64encode(bytes(range(32))).decode()}"\n'
SOURCE = "- source: components"
S3 = (INTEGRATION / "esp32-s3-inmp441.yaml").read_text()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "secrets.yaml").write_text(SECRETS)
    (tmp_path / "components").symlink_to(INTEGRATION / "components")
    return tmp_path


def with_models(*models):
    return re.sub(r"  models:.*\n(    - .*\n)+", "  models:\n" + "".join(f"    - {x}\n" for x in models), S3)


def refusal(esphome, folder, text):
    (folder / "device.yaml").write_text(text)
    done = esphome(folder, "config", "device.yaml")
    assert done.returncode != 0
    assert "Traceback" not in done.stdout
    return done.stdout


def generate(esphome, folder, text):
    (folder / "device.yaml").write_text(text)
    done = esphome(folder, "compile", "--only-generate", "device.yaml")
    assert done.returncode == 0, done.stdout
    assert "WARNING" not in done.stdout
    [sources] = folder.glob(".esphome/build/*/src")
    return sources


def embedded_models(sources):
    arrays = re.findall(r"static const uint32_t \w+\[\] = \{(.*?)\}", (sources / "main.cpp").read_text())
    return [b"".join(struct.pack("<I", int(number, 16)) for number in array.split(",")) for array in arrays]


@pytest.mark.parametrize("name", ["atom-echo.yaml", "esp32-s3-inmp441.yaml"])
def test_a_device_validates_and_its_sources_are_generated(esphome, folder, name):
    text = (INTEGRATION / name).read_text()
    sources = generate(esphome, folder, text)
    names = re.findall(r"(?m)^    - ([\w-]+)$", text)
    assert len(names) == 3
    assert embedded_models(sources) == [(SHIPPED / f"{name}.model").read_bytes() for name in names]
    assert (sources / "spikewake_runtime/fft.c").read_bytes() == (CHECKOUT / "runtime/fft.c").read_bytes()
    assert "set_micro_wake_word(wake)" in (sources / "main.cpp").read_text()
    assert [path.name for path in (sources / "esphome/components/micro_wake_word").iterdir()] == ["micro_wake_word.h"]


def test_a_name_can_say_its_size_and_the_log_says_what_it_needs(esphome, folder):
    small, large = (Model.load(name).to_bytes() for name in ("jarvis-small", "alexa-large"))
    assert embedded_models(generate(esphome, folder, with_models("jarvis_small", "alexa-large"))) == [small, large]
    said = esphome(folder, "config", "device.yaml").stdout
    assert f"alexa-large needs {round(len(large) / 1000)} kB of flash" in said
    assert "spikewake info jarvis-small" in said


def test_a_file_that_is_made_for_a_computer_gets_a_warning(esphome, folder):
    for size in ("small", "large"):
        Model.from_text("hey marble", size=size).save(folder / f"{size}.model")
    (folder / "device.yaml").write_text(with_models("small.model", "large.model"))
    said = esphome(folder, "config", "device.yaml").stdout
    assert re.findall(r"(\S+) is made for a computer", said) == ["large.model"]


def test_the_add_on_needs_only_the_repositorys_address(esphome, folder, address):
    source = f'- source: {{type: git, url: "{address}", path: integrations/esphome/components}}'
    sources = generate(esphome, folder, with_models("jarvis", "alexa-large").replace(SOURCE, source))
    assert embedded_models(sources) == [Model.load(name).to_bytes() for name in ("jarvis-small", "alexa-large")]


def test_typed_phrases_become_models(with_command, folder):
    entries = (
        """{text: "Hey, Siobhan's", say: hey shivawns, sensitivity: high}""",
        "{text: [kitchen lights on, kitchen lights off], say: {kitchen lights off: [kitchen lights out]}, id: lights}",
    )
    sources = generate(with_command, folder, with_models(*entries))
    phrases = ["kitchen lights on", "kitchen lights off"]
    assert embedded_models(sources) == [
        Model.from_text("Hey, Siobhan's", say="hey shivawns", size="small").to_bytes(),
        Model.from_text(phrases, say={phrases[1]: "kitchen lights out"}, size="small").to_bytes(),
    ]
    main = (sources / "main.cpp").read_text()
    assert re.findall(r'add_word\("(.*?)"', main) == ["hey_siobhan_s", "lights", "lights_1"]
    assert 'set_sensitivity("high")' in main


def test_the_log_has_the_pronunciation_and_the_warnings_of_a_phrase(with_command, folder):
    (folder / "device.yaml").write_text(with_models("text: [lights on, lights on please]"))
    said = with_command(folder, "config", "device.yaml").stdout
    assert '"lights on" is said' in said
    assert re.search("WARNING .*lights on please", said)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("text: a", "is too short"),
        ("{text: hey marble, model: alexa}", "more than one of model, text"),
        ("{text: [lights on, lights off], say: lites}", "PHRASE: SPELLING"),
        ("{text: lights on, say: {lights off: lites}}", "'lights off' is not a phrase"),
    ],
)
def test_a_bad_phrase_is_refused(with_command, folder, entry, cause):
    assert cause in refusal(with_command, folder, with_models(entry))


def test_with_no_spikewake_text_gives_the_command_that_saves_a_model(esphome, folder, tones, monkeypatch):
    said = refusal(partial(esphome, PATH=os.defpath), folder, with_models("""text: "no seat's" """))
    monkeypatch.chdir(folder)
    CliRunner(env={"OPENBLAS_NUM_THREADS": None}).invoke(main, shlex.split(re.search("`spikewake (.*?)`", said)[1]))
    typed = Model.from_text("no seat's").to_bytes()
    assert embedded_models(generate(esphome, folder, with_models("model: phrase.model"))) == [typed]


def test_alone_it_leaves_micro_wake_word_as_it_is(esphome, folder):
    text = re.sub(r"  micro_wake_word: .*\n", "", S3).replace(SOURCE, f"- components: [spikewake]\n    {SOURCE[2:]}")
    sources = generate(esphome, folder, text)
    assert "USE_MICRO_WAKE_WORD" not in (sources / "esphome/core/defines.h").read_text()
    assert not (sources / "esphome/components/micro_wake_word").exists()


def test_models_of_an_earlier_release_give_their_words(esphome, folder):
    models = {path: Model.load(path) for path in sorted(CHECKOUT.glob("tests/frozen/**/*.model"))}
    usable = {path: x for path, x in models.items() if x.front_end.microphones == 1 and not x.card.whole_clips}
    entries = [f'{{model: "{path}", id: old{place}}}' for place, path in enumerate(usable)]
    (folder / "device.yaml").write_text(with_models(*entries))
    done = esphome(folder, "compile", "--only-generate", "device.yaml")
    assert done.returncode == 0, done.stdout
    assert "is in format 1" in done.stdout
    [main] = folder.glob(".esphome/build/*/src/main.cpp")
    literals = re.findall(r'add_word\(".*?", (".*?"), "', main.read_text())
    words = [word.title() for model in usable.values() for word in model.card.words]
    assert [ast.literal_eval(f"b{x}").decode() for x in literals] == words


def changed(model, part, **fields):
    return replace(model, **{part: replace(getattr(model, part), **fields)}).to_bytes()


BAD_FILES = {
    "is not a spikewake model": lambda _: b"",
    "is damaged": lambda model: model.to_bytes().replace(b"alexa", b"alexo"),
    "is in a newer format": lambda model: with_word(model.to_bytes(), 4, FORMAT_VERSION + 1),
    "is over 4 MiB": lambda _: bytes(5 << 20),
    "is invalid: its card": lambda model: changed(model, "card", words=[1]),
    "needs 2 microphones": lambda model: changed(model, "front_end", microphones=2),
    "names whole clips": lambda model: changed(model, "card", whole_clips=True),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused(esphome, folder, cause):
    (folder / "my.model").write_bytes(BAD_FILES[cause](Model.load("alexa-small")))
    assert f"my.model {cause}" in refusal(esphome, folder, with_models("my.model"))


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("alexia", "alexia is neither a file nor a shipped model (alexa, "),
        ("{model: alexa, threshold: 1.0}", "must be lower than 1"),
        ("{model: alexa, probability_cutoff: 97%}", "set a sensitivity"),
    ],
)
def test_a_bad_entry_is_refused(esphome, folder, entry, cause):
    assert cause in refusal(esphome, folder, with_models(entry))


def test_two_models_need_two_names(esphome, folder):
    Model.load("jarvis-small").save(folder / "alexa.model")
    assert "two models are named alexa" in refusal(esphome, folder, with_models("alexa", "alexa.model"))


def test_the_microphone_must_run_at_16_khz(esphome, folder):
    assert "requires a 16000 sample rate" in refusal(esphome, folder, S3.replace("16000", "48000"))


def test_a_copy_of_the_folder_alone_is_refused(esphome, folder):
    shutil.copytree(INTEGRATION / "components", folder / "copy")
    assert "needs the whole spikewake repository" in refusal(esphome, folder, S3.replace(SOURCE, "- source: copy"))


def test_a_block_may_be_named_micro_wake_word(esphome, folder):
    text = with_models("jarvis").replace("\nspikewake:", "\nmicro_wake_word:")
    assert embedded_models(generate(esphome, folder, text)) == [Model.load("jarvis-small").to_bytes()]


def test_two_blocks_are_refused(esphome, folder):
    assert "under one of the two" in refusal(esphome, folder, S3 + "micro_wake_word:\n  models: [alexa]\n")
