"""The runtime as a C program: under the sanitisers, with clang, and on 64-bit Arm."""

import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spikewake.model import STEP

from . import signals
from .compiling import build_driver, output_of
from .damage import mended, with_word
from .random_models import CASES, FIELD_SEEDS, SEEDS, case

SANITISE = "-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
INVALID = 14  # the driver's exit code for SW_INVALID


@pytest.fixture(scope="module")
def sanitised(tool, tmp_path_factory):
    return [build_driver(tmp_path_factory.mktemp("sanitised"), tool("gcc"), *SANITISE)]


@pytest.fixture(scope="module")
def clang(tool, tmp_path_factory):
    return [build_driver(tmp_path_factory.mktemp("clang"), tool("clang"), "-O3")]


@pytest.fixture(scope="module")
def aarch64(tool, tmp_path_factory):
    emulator, compiler = tool("qemu-aarch64"), tool("aarch64-linux-gnu-gcc")
    return [emulator, build_driver(tmp_path_factory.mktemp("aarch64"), compiler, "-O3", "-static")]


def write_inputs(folder, model_bytes, samples):
    (folder / "model").write_bytes(model_bytes)
    samples.tofile(folder / "samples")
    return folder / "model", folder / "samples"


@pytest.mark.parametrize("build", ["sanitised", "clang", "aarch64"])
@pytest.mark.parametrize("path", ["plain", "vector"])
def test_matches_the_reference(build, path, request, tmp_path):
    if path == "vector" and build != "aarch64" and not case(0).model.stream().use_vectors(True):
        request.getfixturevalue("missing")("this processor has no vector path")
    command = request.getfixturevalue(build)
    for index, (name, make) in enumerate(CASES.items()):
        example = make()
        inputs = write_inputs(tmp_path, example.model.to_bytes(), example.samples)
        records = output_of(*command, *inputs, path, str((7, 160, 1001, 10**6)[index % 4]))
        assert_array_equal(np.frombuffer(records, STEP), example.expected, err_msg=name)


@pytest.mark.parametrize("staged", [False, True])
def test_a_model_with_any_contents_is_refused_or_runs_cleanly(sanitised, tmp_path, staged):
    rng = np.random.default_rng(0)
    models = [case(seed).model for seed in [*SEEDS, *FIELD_SEEDS]]
    data = min((model.to_bytes() for model in models if bool(model.listener) == staged), key=len)
    samples, outcomes = signals.medley(rng, 3000), set()
    words = np.frombuffer(data, "<i4")
    fields = [index for index in range(4, len(words)) if 0 <= words[index] <= 4096]
    for trial in range(150):
        spoiled = data if trial % 10 else data[: rng.integers(16, len(data))]
        for index in rng.choice(fields), rng.integers(4, len(words)):
            value = rng.choice([-(2**31), -1, 0, 1, 2, 16, 255, 2048, 2**31 - 1])
            spoiled = with_word(spoiled, 4 * index, value)
        inputs = write_inputs(tmp_path, mended(spoiled), samples)
        done = subprocess.run([*sanitised, *inputs, "plain", "500"], capture_output=True, check=False)
        assert done.returncode in (0, INVALID), done.stderr.decode()
        outcomes.add(done.returncode)
    assert outcomes == {0, INVALID}
