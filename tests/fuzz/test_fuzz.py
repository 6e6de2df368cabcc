"""Models with any contents: a short run of the fuzzer, and the same for the reader in Python."""

import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from beeps import beep_model
from runtime.damage import mended, with_word

from runtime import random_models, signals
from spikewake import Detector, Model, ModelError

from . import fuzzing


@pytest.fixture(scope="module")
def models():
    models = fuzzing.small_models(seeds := random_models.ALL_SEEDS[::5])
    assert len(models) > 0.7 * len(seeds), "the random models have grown too large for the fuzzer"
    return models


def test_a_short_seeded_run(missing, models, tmp_path):
    asked = shutil.which("clang") and subprocess.check_output(["clang", "-print-runtime-dir"], text=True).strip()
    if not (asked and any(Path(asked).glob("libclang_rt.fuzzer*"))):
        missing("clang and its libFuzzer are needed")
    inputs = fuzzing.write_inputs(tmp_path / "inputs", models)
    memory = "-rss_limit_mb=0", "-malloc_limit_mb=2048"  # Linux gives a child the peak RSS of this process as its own
    command = fuzzing.command(fuzzing.build(tmp_path), inputs, "-seed=1", "-runs=400", "-print_funcs=0", *memory)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-5000:]
    assert len(list(inputs.iterdir())) > len(models) + 1, "no mutation reached anything new"


def opens(data):
    """A model that opens can also be run and saved."""
    try:
        model = Model.from_bytes(data)
    except ModelError:
        return False
    Detector(model).process(signals.make("rails", np.random.default_rng(0), 3000))
    assert Model.from_bytes(model.to_bytes()).parameters == model.parameters
    return True


def test_python_refuses_or_opens_a_model_with_any_setting(models):
    rng, outcomes = np.random.default_rng(0), []
    for data in models:
        words = np.frombuffer(data, "<i4")
        for index in rng.choice(4 + np.flatnonzero(abs(words[4:].astype(int)) < 10_000), 12):
            value = rng.choice([-(2**31), -1, 0, 1, 2, words[index] + 1, 255, 2**31 - 1])
            outcomes.append(opens(mended(with_word(data, 4 * index, value))))
    assert 0.1 < np.mean(outcomes) < 0.9


def with_card(text):
    data = beep_model().to_bytes()
    return mended(data[: data.index(b'{"words"') - 4] + struct.pack("<i", len(text)) + text + bytes(-len(text) % 4))


def card_with(member):
    return b'{"words":["a"],"languages":["en"],%s}' % member


def test_a_card_needs_only_its_words():
    assert opens(with_card(card_with(b'"figures":{"a":[1.5]}')))


BAD_CARDS = {
    "empty": b"",
    "not an object": b"[]",
    "not UTF-8": card_with(b'"credits":["\xff"]'),
    "no words": b"{}",
    "half a character": card_with(rb'"words":["\ud800"]'),
    "marks that are a number": card_with(b'"trained_on":3'),
    "marks that are not ASCII": card_with('"trained_on":"é"'.encode()),
    "a huge integer": card_with(b'"figures":{"a":%s}' % (b"9" * 5000)),
    "too deep to write": card_with(b'"figures":{"a":%s}' % (b"[" * 700 + b"]" * 700)),
    "too deep to read": b"[" * 100_000,
    "too long once written again": card_with(b'"figures":{"a":[%s0]}' % (b"1e15," * 60_000)),
}


@pytest.mark.parametrize("name", BAD_CARDS)
def test_a_bad_card_is_refused(name):
    assert not opens(with_card(BAD_CARDS[name]))
