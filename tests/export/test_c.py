"""`spikewake export c`: the folder builds alone, and hears what Python hears."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import CHECKOUT
from runtime.compiling import STRICT, output_of, run_on_board
from runtime.random_models import FIELD_SEEDS, case

from spikewake import Detector
from spikewake.audio import read_blocks
from spikewake.audio.wav import wav_bytes
from spikewake.cli import main
from spikewake.export.c import c_files
from spikewake.export.folder import write_folder
from spikewake.model import Card, Model, shipped_models

EXAMPLE = CHECKOUT / "examples" / "alexa.wav"
ODD_WORDS = ["北京", "خيارات", '*/ "a" \\', "what??/", "é1", "a\nb", "%s @name @{x} ${y}", "\u202e\U0001f600"]


def export(*arguments):
    runner = CliRunner(env={"OPENBLAS_NUM_THREADS": None}, catch_exceptions=False)
    return runner.invoke(main, ["export", "c", *map(str, arguments)])


@pytest.fixture(scope="module")
def build(tool):
    def build(folder, *options):
        tool("make")
        output_of(tool("cmake"), "-B", "build", *options, cwd=folder)
        output_of("cmake", "--build", "build", cwd=folder)
        return folder / "build" / "listen"

    return build


@pytest.fixture(scope="module")
def listen(build, tmp_path_factory):
    """The example, as built for this machine."""
    folder = tmp_path_factory.mktemp("export") / "a folder"
    assert export("alexa", "--out", folder).exit_code == 0
    return build(folder, "-DCMAKE_BUILD_TYPE=Debug", f"-DCMAKE_C_FLAGS={' '.join(STRICT)}")


@pytest.fixture(scope="module")
def heard():
    detector = Detector("alexa-small")
    [detection] = [found for block in read_blocks(EXAMPLE) for found in detector.process(block[0])]
    return detection


def assert_hears(output, detection):
    seconds, unit, word = output.decode().split()
    assert (float(seconds), unit, word) == (pytest.approx(detection.time, abs=0.006), "s", "alexa")


def test_the_example_hears_a_word_at_the_very_end(listen):
    [whole] = output_of(listen, EXAMPLE).decode().splitlines()
    unheard = round(2 * 16000 * (float(whole.split()[0]) - 0.05))
    cut = EXAMPLE.read_bytes()[:unheard]
    assert subprocess.check_output([listen, "-"], input=cut).decode().split()[2:] == ["alexa"]


def test_the_example_hears_a_file_or_a_pipe(listen, heard):
    assert_hears(output_of(listen, EXAMPLE), heard)
    assert_hears(subprocess.check_output([listen, "-"], input=EXAMPLE.read_bytes()), heard)


@pytest.mark.parametrize("sound", [b"", b"not a sound at all", wav_bytes(np.zeros((2, 9), np.int16))])
def test_the_example_refuses_other_sound(listen, sound):
    done = subprocess.run([listen, "-"], input=sound, capture_output=True, check=False)
    assert (done.returncode, b"1 channel(s) of 16 bits at 16 kHz" in done.stderr) == (1, True)


def test_the_example_hears_on_a_cortex_m4(build, tool, heard, tmp_path):
    folder = tmp_path / "a folder"
    write_folder(folder, c_files(Model.load("alexa-small")), force=False)
    shutil.copy(EXAMPLE, folder)
    tool("arm-none-eabi-gcc")
    program = build(folder, "--toolchain", "cortex-m4/toolchain.cmake", "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON")
    assert_hears(run_on_board(tool("qemu-system-arm"), program.relative_to(folder), "alexa.wav", folder).stdout, heard)


def test_two_microphones_and_any_words(listen, tool, tmp_path):
    examples = (case(seed) for seed in FIELD_SEEDS)
    example = next(one for one in examples if one.model.front_end.microphones == 2 and one.expected["fired"].any())
    count = len(example.model.card.words)
    words = [f"{index} {' '.join(ODD_WORDS)}" for index in range(count)]
    write_folder(tmp_path, c_files(replace(example.model, card=Card(words, ['"'] * count))), force=False)
    (tmp_path / "sound.wav").write_bytes(wav_bytes(example.samples.reshape(-1, 2).T))
    sources = "example/listen.c", "wake_model.c", listen.with_name("libspikewake.a")
    output_of(tool("gcc"), *STRICT, "-I.", "-Iruntime", *sources, "-o", "listen", cwd=tmp_path)
    fired = example.expected[example.expected["fired"] > 0]
    lines = [f"{step['clock'] / 16000:.2f} s  {words[step['word']]}\n" for step in fired]
    assert output_of(tmp_path / "listen", tmp_path / "sound.wav").decode() == "".join(lines)


def test_every_shipped_model_fits_its_memory_exactly_in_one_cpp_program(listen, tool, tmp_path):
    names = {name.replace("-", "_"): name for name in shipped_models()}
    program = "".join(f'#include "{name}_model.h"\nstatic {name}_memory {name};\n' for name in names) + "int main() {\n"
    for name, source in names.items():
        write_folder(tmp_path, c_files(Model.load(source), name), force=True)
        program += f"if (!{name}_start(&{name}) || sw_state_size(&{name}.model) != sizeof {name}.state) return 1;\n"
    (tmp_path / "main.cpp").write_text(program + "}\n")
    output_of(tool("gcc"), *STRICT, "-Iruntime", "-c", *tmp_path.glob("*_model.c"), cwd=tmp_path)
    objects = *tmp_path.glob("*.o"), listen.with_name("libspikewake.a")
    output_of(tool("g++"), "-std=c++11", *STRICT[1:], "-Iruntime", "main.cpp", *objects, "-o", "main", cwd=tmp_path)
    output_of(tmp_path / "main")


def test_the_folder_keeps_the_credits_and_the_licence():
    model = Model.load("alexa-small")
    files = c_files(model)
    assert files["CREDITS.txt"].decode().splitlines() == model.card.credits != []
    assert files["LICENSE"] == (CHECKOUT / "LICENSE").read_bytes()


@pytest.mark.parametrize("name", ["", "2x", "a-b", "../a", "sw", "sw_x", "é", "a\n", "a" * 41])
def test_a_name_that_c_cannot_take_is_refused(name, tmp_path):
    result = export("alexa", "--out", tmp_path / "out", "--name", name)
    assert (result.exit_code, "must be a-z" in result.stderr, list(tmp_path.iterdir())) == (1, True, [])


def test_files_are_replaced_only_with_force(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert export("alexa", "--out", tmp_path).exit_code == 1
    assert (tmp_path / "README.md").read_text() == "mine"
    assert export("alexa", "--out", tmp_path, "--force").exit_code == 0
    assert "wake_start" in (tmp_path / "README.md").read_text()


def test_a_bare_name_is_the_small_model_and_the_large_one_s_needs_are_said(tmp_path):
    def exported(name, *arguments):
        said = export(*arguments, "--out", tmp_path / name).stdout
        return (tmp_path / name / "wake_model.c").read_bytes(), re.findall(r"[\d,]+ kB", said)

    small, large = exported("small", "alexa-small"), exported("large", "alexa-large")
    assert exported("bare", "alexa") == (small[0], small[1] + large[1])
    assert exported("sized", "alexa", "--size", "large") == large != small
    assert large[1][1] == f"{round(Model.load('alexa').stream().state_size() / 1000):,} kB"
