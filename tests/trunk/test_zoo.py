"""The list of shipped models is whole and true, and its commands are ones that the scripts take."""

import runpy
from pathlib import Path

import click
import pytest
from conftest import CHECKOUT

from spikewake import Model
from spikewake.model.names import SHIPPED, TOP, whole_file
from spikewake.recipe import Recipe

ZOO = runpy.run_path(str(CHECKOUT / "zoo" / "make.py"))
MODELS = ZOO["MODELS"]


def test_it_lists_every_shipped_file_with_its_checksum():
    files = [*CHECKOUT.glob("src/spikewake/*/*.model"), *CHECKOUT.glob("zoo/*.model"), *SHIPPED.glob(f"*{TOP}")]
    assert sorted(CHECKOUT / entry["file"] for entry in MODELS.values() if "file" in entry) == sorted(files)
    assert ZOO["checksums"]() == (CHECKOUT / "zoo" / "SHA256SUMS").read_text("utf-8")


@pytest.mark.parametrize("name", [name for name, x in MODELS.items() if "file" in x and x["data"] != "trunk"])
def test_a_word_has_the_parent_that_its_card_names(name):
    model = Model.from_bytes(whole_file(CHECKOUT / MODELS[name]["file"]))
    assert Recipe.of_card(model.card).trunk.model == MODELS[name].get("parent", "")


def test_a_large_word_is_shipped_without_its_trunk_and_opens_whole(tmp_path):
    model = Model.load("alexa-large")
    (top := tmp_path / f"a{TOP}").write_bytes(ZOO["top_of"](model))
    assert whole_file(top) == model.to_bytes()
    assert top.stat().st_size < len(model.to_bytes()) / 4
    with pytest.raises(click.ClickException, match="not on the large trunk"):
        ZOO["top_of"](Model.load("alexa-small"))


def test_a_model_is_made_after_all_that_it_needs():
    assert list(ZOO["lineage"](["commands"], False)) == ["commands-large", "commands"]
    assert list(ZOO["lineage"](["commands"], True)) == [
        "speech",
        "dense",
        "small",
        "medium",
        "commands-large",
        "commands",
    ]
    assert all("parent" not in MODELS[next(ZOO["lineage"]([name], True))] for name in MODELS)


def test_every_command_parses(tmp_path, monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda _, value, *__: Path(value))
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks")
    (tmp_path / "index.tsv").touch()
    scripts = {
        x: runpy.run_path(str(CHECKOUT / x))["main"] for x in ("benchmarks/pretrain.py", "benchmarks/train_shipped.py")
    }
    for name in MODELS:
        script, *arguments = ZOO["command_for"](name, tmp_path, tmp_path)
        assert Path(scripts[script].make_context(script, arguments).params["out"]).stem == name
