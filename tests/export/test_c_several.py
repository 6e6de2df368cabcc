"""An export of several models, and a model that firmware loads beside them."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from beeps import beep_model
from runtime.compiling import RUNTIME, STRICT, output_of
from runtime.random_models import FIELD_SEEDS, case
from runtime.typed import low_then_high, typed_beeps

from spikewake import _runtime
from spikewake.audio.wav import wav_bytes
from spikewake.errors import SpikewakeError
from spikewake.export.c import c_files, model_sources, runtime_sources
from spikewake.export.folder import write_folder
from spikewake.model import Card, Model

from .test_c import ODD_WORDS

STATED = {"high": {"per_hour": 2.5, "offset_q8": -99_999}, "low": {"offset_q8": 77.0}}
DECOYS = {"words": ["no"], "a": [{"sensitivities": {"low": {"offset_q8": 1}}}, '"}],\\']}


@pytest.fixture(scope="module")
def exported():
    stating = replace(beep_model(), card=Card(["beep"], ["en"], sensitivities=STATED))
    return [Model.load("computer-small"), Model.load("commands"), stating, Model.load("jarvis-small")]


@pytest.fixture(scope="module")
def firmware(tool, exported, tmp_path_factory):
    folder = tmp_path_factory.mktemp("firmware")
    write_folder(
        folder, {name: text.encode() for name, text in (runtime_sources() | model_sources(exported)).items()}, False
    )
    sources = Path(__file__).with_name("firmware.c"), "spikewake.c", "wake_model.c"
    output_of(tool("gcc"), *STRICT, "-I.", "-I", RUNTIME, *sources, "-o", "firmware", cwd=folder)

    def run(partition):
        (folder / "partition").write_bytes(partition)
        return subprocess.run([folder / "firmware", folder / "partition"], capture_output=True, check=False)

    return run


def loadable():
    alexa = Model.load("alexa-small")
    yield alexa
    for word in [*ODD_WORDS, "\x01\x1f\t"]:
        yield replace(alexa, card=Card([word], ["en"], recipe=DECOYS, sensitivities=STATED))


def test_c_reads_the_words_and_sensitivities_that_python_does(firmware, exported):
    for model in loadable():
        models, expected = [*exported, model], []
        for each in models:
            thresholds = [str(level.threshold_q8) for level in each.sensitivities.values()]
            expected += [item for word in each.card.words for item in (word, *thresholds)]
        done = firmware(model.to_bytes() + b"\xff" * 5000)
        size = _runtime.together(*(each.stream() for each in models)).state_size()
        assert (done.returncode, done.stdout.decode().split("\0")) == (0, [str(size), *expected])


def test_a_damaged_or_foreign_partition_gives_its_status(firmware):
    data = beep_model().to_bytes()
    flipped = data[:99] + bytes([data[99] ^ 1]) + data[100:]
    for partition, status, text in [
        (b"", 1, "is not a"),
        (b"\xff" * 4096, 1, "is not a"),
        (b"\x1c\0\0\0TFL3" + bytes(4096), 1, "is not a"),
        (data[:4] + b"\x63" + data[5:], 2, "has a newer"),
        (data[:-4], 3, "is damaged"),
        (data[:200] + b"\xff" * len(data), 3, "is damaged"),
        (data[:8] + bytes(4) + data[12:], 3, "is damaged"),
        (flipped, 3, "is damaged"),
    ]:
        done = firmware(partition)
        assert (done.returncode, done.stdout.decode().startswith(text)) == (10 + status, True)


def model_bytes(*names):
    header = model_sources([Model.load(name, "small") for name in names])["wake_model.h"]
    return int(header.split("WAKE_MODEL_BYTES ")[1].split()[0])


def test_a_trunk_is_stored_once():
    head = len(Model.load("jarvis-small").layers[-1].pack())
    assert head < model_bytes("alexa", "jarvis") - model_bytes("alexa") < head + 1000


def test_typed_models_store_their_tables_once_and_hear_from_one_file(tool, tmp_path):
    models = [typed_beeps("LOW"), typed_beeps("HIGH LOW", "LOW, HIGH")]
    files = c_files(models, single=True)
    stored = int(files["wake_model.h"].split(b"WAKE_MODEL_BYTES ")[1].split()[0])
    shared = len(models[0].layers[0].pack()) + len(models[0].front_end.pack()) + len(models[0].readout.pack_tables())
    assert stored <= sum(len(model.to_bytes()) for model in models) - shared
    write_folder(tmp_path, files | {"listen.c": c_files(models)["example/listen.c"]}, force=False)
    (tmp_path / "sound.wav").write_bytes(wav_bytes(low_then_high(0.5)[None]))
    output_of(tool("gcc"), *STRICT, "listen.c", "wake_model.c", "-o", "listen", cwd=tmp_path)
    lines = output_of(tmp_path / "listen", tmp_path / "sound.wav").decode().splitlines()
    assert [line.split("s  ")[1] for line in lines] == ["low", "low, high"]


def test_a_single_file_export_is_one_source_and_one_header(exported):
    files = c_files(exported, "hey", single=True)
    assert sorted(files) == ["CREDITS.txt", "LICENSE", "hey_model.c", "hey_model.h"]
    assert set(files["CREDITS.txt"].decode().splitlines()) == {x for model in exported for x in model.card.credits}


@pytest.mark.parametrize("target", ["x86_64-none-elf", "aarch64-none-elf", "riscv32", "thumbv7em-none-eabi", "wasm32"])
def test_clang_has_no_warning_for_a_single_file(tool, target, tmp_path):
    write_folder(tmp_path, c_files(beep_model(), single=True), force=False)
    output_of(
        tool("clang"), f"--target={target}", "-ffreestanding", *STRICT, "-fsyntax-only", tmp_path / "wake_model.c"
    )


def test_unlike_microphones_are_refused():
    stereo = next(case(seed).model for seed in FIELD_SEEDS if case(seed).model.front_end.microphones == 2)
    with pytest.raises(SpikewakeError, match="microphones"):
        c_files([beep_model(), stereo])
