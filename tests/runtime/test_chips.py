"""The single-file export on the chips of common boards, with warnings as errors."""

import struct
import subprocess
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_shipped import EXAMPLE, read_mono

from spikewake.model import STEP, Model

from . import chips, signals
from .compiling import RUNTIME, SOURCES
from .random_models import ALL_SEEDS, CASES
from .stepping import each_step
from .test_cortex_m4 import word_filling

THREE = "computer-small", "jarvis-small", "smart-mirror-small"
CHUNKS = 160, 7, 2048, 1001


@pytest.fixture(scope="module")
def built(tool, tmp_path_factory):
    models = [Model.load(name) for name in THREE]
    return cache(lambda chip: chips.firmware(tool, chip, models, tmp_path_factory.mktemp("chip")))


@pytest.fixture(scope="module")
def sound():
    """Speech, and enough hiss to sleep and wake."""
    hiss = signals.as_samples(np.random.default_rng(0).normal(0, 18, 24_000))
    return np.concatenate([read_mono(EXAMPLE), hiss, read_mono(EXAMPLE)])


@pytest.mark.parametrize("chip", ["rv32imac", "Xtensa lx106", "Cortex-M0+"])
def test_any_model_gives_what_it_does_on_this_machine(built, chip, sound):
    """The other tests hold this machine to the reference on the same models."""
    driver = built(chip).link("driver", "-std=c99", f"-I{RUNTIME}", chips.HERE / "bare_driver.c")
    examples = [
        (case.model, case.samples) for case in (make() for make in list(CASES.values())[2 : len(ALL_SEEDS) : 5])
    ]
    examples += [*map(word_filling, range(6)), (Model.load("alexa-small"), sound), (Model.load("multilingual"), sound)]
    for index, (model, samples) in enumerate(examples):
        data, stream = model.to_bytes(), model.stream()
        output = chips.output_on(
            chip, driver, struct.pack("<II", len(data), CHUNKS[index % 4]) + data + samples.tobytes()
        )
        assert_array_equal(np.frombuffer(output[:-40], STEP), np.frombuffer(stream.process(samples), STEP), str(index))
        assert struct.unpack("<5Q", output[-40:]) == (stream.state_size(), *stream.work())


@pytest.mark.parametrize("chip", ["Cortex-M4", "rv32imac", "Xtensa lx106"])
def test_three_words_from_cpp_fit_and_score_as_they_do_alone(built, chip, sound):
    firmware = built(chip)
    firmware.compile("-std=c++11", "-fno-exceptions", "-c", chips.HERE / "several_words.cpp")
    *scores, stack = np.frombuffer(
        chips.output_on(chip, firmware.link("cpp", "several_words.o"), sound.tobytes()), "<i4"
    )
    alone = [each_step(Model.load(name), sound)[1][:, 0] for name in THREE]
    assert_array_equal(np.reshape(scores, (-1, 3)).T, alone)
    flash, statics = firmware.footprint()
    assert 60_000 < flash <= 112_000
    assert 20_000 < statics < statics + stack <= 32_000


def test_ten_typed_phrases_fit_a_cortex_m4_and_score_as_they_do_here(tool, tmp_path, sound):
    rooms = "kitchen", "bedroom", "bathroom", "garden"
    phrases = ["alexa", "hey marble", *(f"{room} lights {state}" for room in rooms for state in ("on", "off"))]
    firmware = chips.firmware(tool, "Cortex-M4", [model := Model.from_text(phrases, size="small")], tmp_path)
    flash, statics = firmware.footprint()
    assert flash <= 320_000 and statics <= 62_000  # the stack has the rest of 64 kB
    driver, data = firmware.link("driver", "-std=c99", f"-I{RUNTIME}", chips.HERE / "bare_driver.c"), model.to_bytes()
    output = chips.output_on("Cortex-M4", driver, struct.pack("<II", len(data), 160) + data + sound.tobytes())
    assert_array_equal(np.frombuffer(output[:-40], STEP), np.frombuffer(model.stream().process(sound), STEP))


@pytest.mark.parametrize("target", ["avr", "msp430"])
def test_an_int_of_16_bits_is_refused(tool, target):
    command = tool("clang"), f"--target={target}", "-ffreestanding", "-fsyntax-only", SOURCES[0]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "needs an int of 32 bits" in done.stderr) == (1, True)
