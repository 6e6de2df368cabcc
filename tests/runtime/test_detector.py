"""`sw_detector`: several channels, and a word's edges."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from beeps import beep_model, beeps
from conftest import CHECKOUT

from spikewake import Detector, Model
from spikewake.audio import read_blocks

from .compiling import BOARD, CORTEX_M4, RUNTIME, SOURCES, STRICT, output_of, run_on_board
from .detector_reference import detections
from .random_models import CASES

DRIVER = Path(__file__).with_name("detector_driver.c")
WITH_EDGES, WITH_ECHOES = 1, 2
[EXAMPLE] = np.hstack([*read_blocks(CHECKOUT / "examples/alexa.wav")])


def twice(output):
    rows = [tuple(map(int, line.split())) for line in output.splitlines()]
    assert rows[: len(rows) // 2] == rows[len(rows) // 2 :], "a reset left something behind"
    return rows[: len(rows) // 2]


def arguments(folder, models, sound, options, chunk):
    sound.tofile(folder / "sound")
    for number, model in enumerate(models):
        model.save(folder / str(number))
    return [*map(str, (sound.shape[1], options, chunk, "sound", *range(len(models))))]


@pytest.fixture(scope="module")
def driver(tool, tmp_path_factory):
    program, flags = tmp_path_factory.mktemp("detector") / "driver", "-fsanitize=address,undefined"
    output_of(
        tool("gcc"), *STRICT, flags, "-fno-sanitize-recover", "-O1", "-I", RUNTIME, DRIVER, *SOURCES, "-o", program
    )
    return program


@pytest.fixture
def detect(driver, tmp_path):
    def detect(models, sound, options=WITH_EDGES | WITH_ECHOES, chunk=333):
        return twice(output_of(driver, *arguments(tmp_path, models, sound, options, chunk), cwd=tmp_path))

    return detect


def with_other_channels(sound, rng):
    """Three channels: itself, a later and fainter copy, and the same in noise."""
    noisy = (sound + rng.normal(0, 200, len(sound))).clip(-32768, 32767)
    return np.stack([np.roll(sound, rng.integers(1, 3000)) // 2, sound, noisy.astype(np.int16)], 1)


@pytest.mark.parametrize("name", ["sleeping", "strided", "field", "branches", "settling", "typed"])
def test_every_stored_kind_of_model_follows_the_specification(name, detect):
    model, rng = Model.load(CHECKOUT / f"tests/frozen/{name}.model"), np.random.default_rng(0)
    sound = with_other_channels(np.hstack([*read_blocks(CHECKOUT / f"tests/frozen/{name}.wav")])[0], rng)
    assert detect([model], sound) == [*detections(model, sound)] != []


def test_random_models_follow_the_specification(detect):
    counts = []
    for seed, make in enumerate([*CASES.values()][1::8]):
        case, rng = make(), np.random.default_rng(seed)
        sound = with_other_channels(case.samples.ravel()[:6000], rng)[:, : 1 + seed % 3].copy()
        expected = [*detections(case.model, sound)]
        assert detect([case.model], sound, chunk=int(rng.choice([1, 160, 10**6]))) == expected, seed
        counts.append(len(expected))
    assert np.count_nonzero(counts) >= 5


def test_the_options_and_several_models(detect):
    low, high = beep_model(), beep_model("bip", 2000, hop=128)
    sound = np.stack([beeps([0.7, 3], 4), beeps([0.5], 4) + beeps([1.5], 4, hertz=2000)], 1)
    alone = [*detections(low, sound), *((t, 1, *rest) for t, _, *rest in detections(high, sound))]
    assert (everything := detect([low, high], sound)) == sorted(alone)
    assert [row[1:4] for row in everything] == [(0, 1, 0), (0, 0, 1), (1, 1, 0), (0, 0, 0)]
    assert detect([low, high], sound, 0) == [(*row[:4], row[0], row[0]) for row in everything if not row[3]]


@pytest.mark.parametrize("channels", [0, 65])
def test_too_few_or_many_channels_have_no_size(channels, driver, tmp_path):
    command = [driver, str(channels), *arguments(tmp_path, [beep_model()], beeps([], 1)[:, None], 0, 160)[1:]]
    assert subprocess.run(command, cwd=tmp_path, check=False).returncode == 3


def test_a_cortex_m4_gives_what_python_does(tool, tmp_path):
    output_of(
        tool("arm-none-eabi-gcc"),
        *STRICT,
        "-Os",
        *CORTEX_M4,
        *BOARD,
        "-I",
        RUNTIME,
        DRIVER,
        *SOURCES,
        "-o",
        tmp_path / "m4",
    )
    sound, model = with_other_channels(EXAMPLE, np.random.default_rng(0)), Model.load("alexa-small")
    done = run_on_board(
        tool("qemu-system-arm"), "m4", " ".join(arguments(tmp_path, [model], sound, WITH_EDGES, 160)), tmp_path
    )
    [(clock, *_, start, end)], [found] = twice(done.stdout), Detector(model, channels=3).process(sound)
    assert (clock / 16000, start / 16000, end / 16000) == (found.time, found.start, found.end)
