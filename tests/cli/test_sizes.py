"""On a computer a bare shipped name is the large model, and a size or the name's ending chooses the small one."""

import json
from pathlib import Path

import pytest
from beeps import beeps, encode
from conftest import CHECKOUT

from spikewake import Detector, LiveDetector, Model
from spikewake.errors import ModelError
from spikewake.model import SHIPPED, shipped_models
from spikewake.model.names import sized_words, whole_file

EXAMPLE = str(CHECKOUT / "examples" / "alexa.wav")
FILES = {"small": SHIPPED / "alexa.model", "large": SHIPPED / "alexa-large.top"}
each_way = pytest.mark.parametrize(
    ("name", "size", "meant"),
    [
        ("alexa", None, "large"),
        ("alexa", "small", "small"),
        ("alexa", "large", "large"),
        ("alexa-small", None, "small"),
        ("alexa-large", None, "large"),
    ],
)


def flags(size):
    return ["--size", size] if size else []


@each_way
def test_in_python(name, size, meant):
    live = LiveDetector(name, size=size, audio=EXAMPLE)
    for model in Model.load(name, size), *Detector(name, size=size).models, *live.detector.models:
        assert model.to_bytes() == whole_file(FILES[meant])


@each_way
def test_detect_and_info(run, name, size, meant):
    def heard(*options):
        return json.loads(run("detect", "--json", *options, EXAMPLE).stdout)

    Path("copy.model").write_bytes(whole_file(FILES[meant]))
    assert heard("--model", name, *flags(size)) == heard("--model", "copy.model") | {"model": name}
    assert run("info", "--json", name, *flags(size)).stdout == run("info", "--json", "copy.model").stdout


@pytest.mark.parametrize(("size", "name"), [(None, "alexa"), ("small", "alexa-small")])
def test_evaluate_names_the_model_that_it_measured(run, size, name):
    Path("other.wav").write_bytes(encode(beeps([0.5], 2)))
    found = json.loads(
        run("evaluate", "--json", "--positives", EXAMPLE, "--negatives", "other.wav", *flags(size)).stdout
    )
    assert (found["model"], found["threshold"]) == (name, pytest.approx(Model.load(name).threshold, abs=1e-3))


def test_a_size_moves_only_the_bare_names():
    detector = Detector(["alexa", "jarvis-large", "commands"], size="small")
    files = FILES["small"], SHIPPED / "jarvis-large.top", SHIPPED / "commands.model"
    assert [model.to_bytes() for model in detector.models] == list(map(whole_file, files))


@pytest.mark.parametrize("name", ["alexa-large", "commands", "beep.model"])
@pytest.mark.parametrize(
    "command", [["detect", EXAMPLE, "--model"], ["listen", "--model"], ["serve", "--model"], ["info"]]
)
def test_a_size_that_nothing_can_follow_is_an_error(run, command, name):
    result = run(*command, name, "--size", "small")
    assert (result.exit_code, f"{name} keeps its size" in result.stderr) == (1, True)


def test_an_unknown_size_is_an_error():
    with pytest.raises(ModelError, match="not 'huge'"):
        Detector(size="huge")


@pytest.mark.parametrize("size", ["small", "large"])
def test_each_shipped_file_is_listed_once(run, size):
    rows = [json.loads(line) for line in run("info", "--list", "--json", "--size", size).stdout.splitlines()]
    assert [row["name"] for row in rows] == shipped_models(size)
    assert len(rows) == len(list(SHIPPED.iterdir()))
    assert set(sized_words()) < {row["name"] for row in rows}
