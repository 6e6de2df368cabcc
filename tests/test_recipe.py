import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from spikewake.errors import RecipeError
from spikewake.recipe import Recipe
from spikewake.recipe.trunks import open_trunk

CLEAN = 'language = "de"\n\n[[layers]]\nwidth = 32\n\n[training]\nsteps = 10\n'
TWO_WORDS = "".join(
    f'[[languages]]\ntag = "{x}"\nwords = [{{text = "{y}"}}]\n' for x, y in [("de", "haus"), ("es", "casa")]
)


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "r.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return Recipe.load(tmp_path / "r.toml")

    return load


@pytest.mark.parametrize("text", ["\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", " \n\n").rstrip()])
def test_a_recipe_as_people_save_it(load, text):
    assert load(text) == load(CLEAN) != Recipe()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[training]\nstep = 10", "unknown key training.step"),
        ("[[layers]]\n[[layers]]\nwidht = 10", "unknown key layers[1].widht"),
        ("[traning]", "unknown key traning"),
        ('[training]\nsteps = "many"', "training.steps: "),
        ("[training]\nlearning_rate = nan", "training.learning_rate: "),
        ("[[layers]]\nwidth = 5000", "layers[0].width: "),
        ("[[layers]]\nstride = 2", "layers[0]: stride must not exceed taps"),
        ("[augment]\nsnr_db = [20, 0]", "augment.snr_db: write the lower bound first"),
        ("[augment]\nsnr_db = [0]", "augment.snr_db"),
        ("[encoder]\ncepstra = 41", "encoder.cepstra must not exceed"),
        ("[[listener.layers]]\ntaps = 2\nstride = 2", "stride must be 1"),
        ("[augment]\nlevel_dbfs = [40, 70]", "augment.level_dbfs[0]: "),
        ("[trigger]\nhold = 100", "trigger.hold must not span"),
        ("[[layers]]\nwidth = 2048\n[[layers]]\nwidth = 2048\ntaps = 16", "25 million weights"),
        ('language = "de."', 'language: "de." is not a language tag'),
        ('[[languages]]\ntag = "de"', "1 to 256 words"),
        (TWO_WORDS.replace("casa", "haus"), 'has "haus" twice'),
        (TWO_WORDS.replace('"es"', '"DE"'), 'has "de" twice'),
        (TWO_WORDS.replace("casa", " "), "languages[1].words[0].text: a word is 1 to 100"),
        (TWO_WORDS + "[[listener.layers]]", "no listener"),
        (TWO_WORDS + "[branches]\nrouted_after = 4\n[trunk]\nmodel = 'small'", "routed_after must not exceed"),
        ("steps = = 3", "not valid TOML"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_fault_names_its_key(load, content, message):
    with pytest.raises(RecipeError, match=re.escape(message)):
        load(content)


def test_a_card_s_recipe_reads_back():
    assert Recipe.from_table(Recipe().model_dump(mode="json")) == Recipe()


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[1] / "docs/reference/recipe-keys.md").read_text()
    language = Recipe.load("multilingual").languages[0]
    tables = [Recipe(), Recipe().layers[0], language, language.words[0]]
    tables += [*(value for _, value in Recipe() if isinstance(value, BaseModel))]
    assert [key for table in tables for key, _ in table if not re.search(rf"`\[*{key}\]*`", manual)] == []


def test_a_card_names_a_voice_without_its_folder():
    recipe = Recipe().changed(synthesis={"voices": ["/home/someone/mine.onnx", "en_US-john-medium"]})
    assert recipe.for_card()["synthesis"]["voices"] == ["mine.onnx", "en_US-john-medium"]


@pytest.mark.parametrize("name", ["from-text", "alexa", "smart-mirror"])
def test_a_size_changes_the_layers_and_nothing_else(name):
    small, large, layers = Recipe.load(name, "small"), Recipe.load(name).sized("large"), len(open_trunk("large").layers)
    assert (large.trunk.model, large.trunk.frozen_layers, len(large.layers)) == ("large", layers - 1, layers)
    assert large.sized("small") == small == small.sized("small")


@pytest.mark.parametrize("trunk", ["", "[trunk]\nmodel = 'large'"])
def test_the_large_trunk_brings_defaults_under_a_recipe_s_own_keys(load, trunk):
    own, large = {"noise": 0.1}, Recipe.load("default-large")
    assert load(f"[augment]\nnoise = 0.1\n{trunk}") == large.changed(augment=own)
    assert large == Recipe.load("default") != Recipe()
    assert Recipe.load("default", "small") == Recipe().sized("small")


@pytest.mark.parametrize("table", [{"layers": [{}]}, {"trunk": {"frozen": 1}}, {"trunk": {"model": "speech"}}])
def test_a_network_of_one_s_own_has_no_other_size(table):
    with pytest.raises(RecipeError, match="size cannot be chosen"):
        Recipe.from_table(table).sized("small")


@pytest.mark.parametrize(
    ("text", "trunk"),
    [("", "large"), ("[trunk]\ndropout = 0.0", "large"), (TWO_WORDS, "large"), ("[trunk]\nmodel = 'small'", "small")],
)
def test_a_recipe_that_leaves_its_network_open_is_large(load, text, trunk):
    assert load(text).trunk.model == trunk


def test_a_size_is_chosen_before_the_trunk_s_other_keys_are_read(tmp_path):
    (path := tmp_path / "r.toml").write_text("[trunk]\nfrozen = 1")
    assert Recipe.resolve(path, "small") == Recipe.from_table({"trunk": {"model": "small", "frozen": 1}})


def test_a_recipe_on_a_shipped_word_keeps_its_layers(load):
    assert load("[trunk]\nmodel = 'alexa'").layers == Recipe.load("alexa").layers


def test_a_recipe_extends_a_file_that_extends_a_shipped_one(tmp_path):
    (tmp_path / "bases").mkdir()
    (tmp_path / "bases/first.toml").write_text('extends = "field"\n[training]\nsteps = 7\nseed = 3')
    (tmp_path / "bases/second.toml").write_text('extends = "first.toml"\nlayers = [{width = 8}]')
    (tmp_path / "own.toml").write_text('extends = "bases/second.toml"\n[training]\nsteps = 9')
    whole = Recipe.load("field").changed(training={"steps": 9, "seed": 3}).model_dump() | {"layers": [{"width": 8}]}
    assert Recipe.load(tmp_path / "own.toml") == Recipe.from_table(whole)


def test_a_recipe_that_extends_the_default_leaves_its_size_open(load, tmp_path):
    assert load('extends = "default"') == Recipe.load("default")
    assert Recipe.resolve(tmp_path / "r.toml", "small") == Recipe.load("default", "small")


@pytest.mark.parametrize(
    ("base", "message"),
    [
        ('"r.toml"', "in a circle"),
        ('"gone.toml"', r"cannot open the recipe gone.toml \(extended by .*r.toml\).*shipped recipes"),
        *((base, "must name one") for base in ('["alexa"]', '""', '"a\\u0000"', "false")),
    ],
)
def test_a_base_that_cannot_be_used_is_named(load, base, message):
    with pytest.raises(RecipeError, match=message):
        load(f"extends = {base}")


def test_a_models_card_cannot_have_a_file_opened():
    with pytest.raises(RecipeError, match="unknown key extends"):
        Recipe.from_table({"extends": "default"})
