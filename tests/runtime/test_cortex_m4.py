"""The runtime on an emulated Cortex-M4, where it uses the DSP instructions and has 32-bit pointers."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
from conftest import CHECKOUT
from numpy.testing import assert_array_equal

from spikewake.audio import read_blocks
from spikewake.model import STEP, Model, shipped_models
from spikewake.model.stages import EncoderStage, Readout, Sleep

from . import chips, random_models, reference, signals
from .compiling import BOARD, CORTEX_M4, build_driver, run_on_board
from .random_models import CASES, pick

CHUNKS = 160, 7, 10**6, 1001


@pytest.fixture(scope="module")
def on_board(tool, tmp_path_factory):
    """Returns the board's steps, after checking that its state's size and its count of work are this machine's."""
    folder, qemu = tmp_path_factory.mktemp("board"), tool("qemu-system-arm")
    driver = build_driver(folder, tool("arm-none-eabi-gcc"), "-Os", *CORTEX_M4, *BOARD)

    def on_board(model, samples, chunk=160):
        (folder / "model").write_bytes(model.to_bytes())
        samples.tofile(folder / "samples")
        done = run_on_board(qemu, driver, f"model samples plain {chunk}", folder)
        assert done.returncode == 0, done.stderr
        stream = model.stream()
        stream.process(samples)
        assert [int(figure) for figure in done.stderr.split()] == [stream.state_size(), *stream.work()]
        return np.frombuffer(done.stdout, STEP)

    return on_board


def test_random_models_match_the_reference(on_board):
    for index, (name, make) in enumerate([*list(CASES.items())[:-1:5], list(CASES.items())[-1]]):
        case = make()
        assert_array_equal(on_board(case.model, case.samples, CHUNKS[index % 4]), case.expected, err_msg=name)


def word_filling(seed):
    """Few of the other random models have the shapes that every DSP loop takes."""
    rng = np.random.default_rng(seed)
    front = random_models.front_end(rng)
    is_dense = seed % 6 == 0  # so many spikes that the first layer's sums saturate
    while (front.window | front.hop | front.bands) % 8 or (is_dense and (front.bands, front.hop) != (128, 16)):
        front = random_models.front_end(rng)
    coder = EncoderStage(1, 1, 1, 16) if is_dense else random_models.encoder(rng, front.hop)
    block = front.hop * coder.pool
    samples = signals.with_lulls(rng, signals.medley(rng, front.window + 60 * block), block)
    spikes, layers = reference.encoder(coder, reference.floor(front, reference.spectrum(front, samples))), []
    for filter_taps in 2 + 2 * seed, 24 - 2 * seed:
        layer = random_models.layer(rng, spikes, 1, (4, 12, 16, 20, 80, 132), [1], [filter_taps])
        layers.append(replace(layer, recurrence=None, adaptation=None, reset_to_zero=False))
        spikes = reference.layer(layers[-1], spikes)
    window = pick(rng, 1, 4, 20)
    output = random_models.dense(rng, reference.window_counts(window, spikes), 1)
    readout = Readout(window, None, output)
    trigger = random_models.trigger(rng, reference.readout(readout, spikes))
    model = Model(front, coder, tuple(layers), readout, trigger, random_models.card(1), settle=seed % 3 * 9)
    return replace(model, sleep=Sleep(pick(rng, 1, 3), pick(rng, 0, 2), pick(rng, 200, 1000))), samples


def test_models_that_take_every_dsp_loop_match_the_reference(on_board):
    lively = 0
    for seed in range(12):
        model, samples = word_filling(seed)
        expected = reference.run(model, samples)
        assert_array_equal(on_board(model, samples, CHUNKS[seed % 4]), expected, err_msg=f"seed {seed}")
        lively += len(set(expected["score_q8"])) > 20
    assert lively >= 9


@pytest.mark.parametrize("width", [16, 20, 80])
def test_fifteen_levels_match_the_reference(on_board, width):
    """Layers of 15 levels and whole eights have a loop of their own."""
    rng, (model, samples) = np.random.default_rng(width), word_filling(1)
    front = model.front_end
    spikes = reference.encoder(model.encoder, reference.floor(front, reference.spectrum(front, samples)))
    layer = random_models.layer(rng, spikes, 1, [width], [1], [4])
    gain = random_models.fitted(8.0 * layer.gain_q28, np.int32)
    layer = replace(layer, levels=15, gain_q28=gain, recurrence=None, adaptation=None, reset_to_zero=False)
    spikes = reference.layer(layer, spikes)
    assert set(spikes.flat) == set(range(16))
    top = random_models.layer(rng, spikes, 1, [16], [1], [2])
    output = random_models.dense(rng, reference.layer(top, spikes), 1)
    model = replace(model, layers=(layer, top), readout=Readout(1, None, output))
    expected = reference.run(model, samples)
    assert len(set(expected["score_q8"])) > 20
    assert_array_equal(on_board(model, samples), expected)


def test_shipped_models_match_python_on_real_audio(on_board, sample_corpus):
    folders = "wake/alexa/test", "wake/computer/test", "speech/test/librispeech", "words/zh/test", "noise/test"
    files = [min(path for path in (sample_corpus / folder).rglob("*") if path.is_file()) for folder in folders]
    hiss = signals.as_samples(np.random.default_rng(0).normal(0, 18, 32_000))
    samples = np.concatenate([part for file in files for part in (hiss, *(block[0] for block in read_blocks(file)))])
    fired = 0
    for name in shipped_models():
        model = Model.load(name)
        steps = on_board(model, samples)
        assert_array_equal(steps, np.frombuffer(model.stream().process(samples), STEP), err_msg=name)
        fired += steps["fired"].sum()
    assert fired >= 2


def test_alexa_keeps_to_its_budget(tool, sample_corpus, tmp_path):
    """Instructions are counted, not timed, so the figures are the same in every run."""
    tool("arm-none-eabi-gcc"), tool("qemu-system-arm")
    meter, scenes = (runpy.run_path(str(CHECKOUT / "benchmarks" / f"m4_{name}.py")) for name in ("board", "scenes"))
    model = Model.load("alexa-small")
    board = meter["Board"](model, tmp_path / "m4")
    speech = board.count("spiking", model, sound := scenes["speech"](sample_corpus, 5))
    three = board.count("spiking", model, sound, Model.load("computer-small"), Model.load("jarvis-small"))
    quiet = board.count("spiking", model, scenes["quiet"](120))
    flash, statics = board.footprint()
    assert 40_000 < flash <= 80_000
    assert model.stream().state_size() < statics + max(speech.stack_bytes, quiet.stack_bytes) <= 24_000
    assert 1e6 < speech.per_second <= 2.2e6  # the plain loops would take over 4e6
    assert speech.per_second < three.per_second <= 1.4 * speech.per_second
    assert 0 < quiet.per_second <= 80_000
    assert 3e6 < board.count("spiking", Model.from_text(scenes["TEN_PHRASES"], size="small"), sound).per_second <= 7e6
    tool("qemu-system-riscv32")
    assert 1e6 < chips.firmware(tool, "rv32imac", [model], tmp_path / "rv32").rv32_instructions(sound) <= 5.1e6
