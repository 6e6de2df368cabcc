"""`spikewake export c --for`: each example, on stand-ins for its platform's calls, hears what Python hears."""

import configparser
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from runtime.compiling import output_of

from spikewake import Detector
from spikewake.cli import main
from spikewake.cli.export.c import TOOLCHAINS
from spikewake.export.toolchains import TEMPLATES

MODELS = "computer", "alexa"
PLATFORMS = Path(__file__).with_name("platforms")
I2S_GAIN = 8
EXAMPLES = {  # each with whether it reads 32-bit samples
    "arduino/examples/Esp32Inmp441/Esp32Inmp441.ino": True,
    "arduino/examples/Nano33BleSense/Nano33BleSense.ino": False,
    "esp-idf/examples/microphone/main/main.c": True,
    "pico/main.c": True,
    "zephyr/samples/microphone/src/main.c": False,
}


def export(*arguments):
    runner = CliRunner(env={"OPENBLAS_NUM_THREADS": None}, catch_exceptions=False)
    return runner.invoke(main, ["export", "c", *map(str, arguments)])


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    for toolchain in TOOLCHAINS:
        assert export(*MODELS, "--for", toolchain, "--name", "door", "--out", folder / toolchain).exit_code == 0
    return folder


@pytest.fixture(scope="module")
def library(tool, packages):
    output_of(tool("gcc"), "-c", "pico/src/door_model.c", cwd=packages)
    return packages / "door_model.o"


@pytest.mark.parametrize(("path", "is_i2s"), EXAMPLES.items())
def test_an_example_hears(tool, packages, library, example, tmp_path, path, is_i2s):
    source, toolchain = packages / path, path.split("/")[0]
    for header in set(re.findall(r'#include [<"](.+)[>"]', source.read_text())) - {"stdio.h", "door_model.h"}:
        (tmp_path / header).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / header).touch()
    compiler = (tool("g++"), "-xc++") if toolchain == "arduino" else (tool("gcc"),)
    includes = "-include", PLATFORMS / f"{toolchain}.h", "-I.", "-I", packages / toolchain / "src"
    output_of(*compiler, "-Werror", *includes, source, "-xnone", library, "-o", "example", cwd=tmp_path)

    loud = np.concatenate([example, 8 * example.astype(np.int64), example])  # the gain must clip, and not wrap
    clipped = np.clip(loud, -32768, 32767).astype(np.int16)
    played = (loud.astype(np.int64) * (65536 // I2S_GAIN)).astype("<i4") if is_i2s else clipped
    done = subprocess.run(tmp_path / "example", input=played.tobytes(), capture_output=True, check=True, timeout=60)
    assert (
        done.stdout.decode().split()
        == [found.word for found in Detector(MODELS, size="small").process(clipped)]
        == ["alexa"] * 3
    )


def test_every_package_holds_the_single_file_export(packages, tmp_path):
    assert export(*MODELS, "--single-file", "--name", "door", "--out", tmp_path).exit_code == 0
    for toolchain in TOOLCHAINS:
        for path in "src/door_model.c", "src/door_model.h", "LICENSE", "CREDITS.txt":
            assert (packages / toolchain / path).read_bytes() == (tmp_path / Path(path).name).read_bytes()


def test_the_build_files_name_what_is_there(packages):
    lists = list(packages.rglob("CMakeLists.txt"))
    named = [file.parent / path for file in lists for path in re.findall(r"\w[\w/]*\.c\b", file.read_text())]
    assert len(named) == 6
    assert [path for path in named if not path.is_file()] == []
    symbol = re.match(r"config (\w+)", (packages / "zephyr/Kconfig").read_text())[1]
    assert f"CONFIG_{symbol}=y" in (packages / "zephyr/samples/microphone/prj.conf").read_text()
    assert f"if(CONFIG_{symbol})" in (packages / "zephyr/CMakeLists.txt").read_text()
    properties = configparser.ConfigParser()
    properties.read_string("[library]\n" + (packages / "arduino/library.properties").read_text())
    assert (packages / "arduino/src" / properties["library"]["includes"]).is_file()


def test_the_choices_are_the_templates():
    assert {*TOOLCHAINS, "common"} == {path.name for path in TEMPLATES.iterdir()}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--for", "pico"], "MODEL"),
        (["alexa", "--for", "common"], "arduino"),
        (["alexa", "nobody", "--for", "pico"], "cannot open the model nobody"),
        (["alexa", "--for", "zephyr", "--name", "../x"], "the name"),
        (["alexa", "--for", "zephyr", "--for", "pico"], "takes one value"),
    ],
)
def test_a_bad_request_writes_nothing(tmp_path, arguments, cause):
    result = export(*arguments, "--out", tmp_path / "out")
    assert result.exit_code != 0
    assert cause in result.output
    assert not (tmp_path / "out").exists()


def test_a_model_that_is_named_twice_is_exported_once(tmp_path):
    for folder, models in ("once", ["alexa"]), ("twice", ["alexa", "alexa"]):
        assert export(*models, "--out", tmp_path / folder).exit_code == 0
    assert (tmp_path / "once/wake_model.c").read_bytes() == (tmp_path / "twice/wake_model.c").read_bytes()
