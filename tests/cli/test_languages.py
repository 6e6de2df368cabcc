"""`train` with a recipe that lists languages, and with --add-to."""

import json
from pathlib import Path

import pytest
import tunes

from spikewake import Model

QUICK = (
    "[trunk]\nmodel = 'small'\n"
    "[synthesis]\ntakes = 0\n[training]\nsteps = 2\nmining_rounds = 0\n[augment]\nword_variants = 0\nspliced = 0.0\n"
)
LANGUAGES = """
[[languages]]
tag = "zh"
words = [{text = "北京", positives = ["takes/北京"]}]

[[languages]]
tag = "pt_br"
words = [{text = "<b>up", positives = ["takes/<b>up"]}]
"""


@pytest.fixture
def train(run, any_model_passes):
    tunes.write_commands(Path("elsewhere/takes"), speakers=2)
    Path("elsewhere/两种.toml").write_text("\ufeff" + (LANGUAGES + QUICK).replace("\n", "\r\n"), encoding="utf-8")
    Path("quick.toml").write_text(QUICK)
    return lambda *arguments: run("train", *arguments, "--cache", "cache")


def test_a_recipe_s_languages_and_then_one_more_word(train, run):
    assert train("--recipe", "elsewhere/两种.toml").exit_code == 0
    more = "خيارات", "--language", "ar", "--positives", "elsewhere/takes/down", "--recipe", "quick.toml"
    assert train(*more, "--add-to", "两种.model").exit_code == 0
    facts = json.loads(run("info", "两种+خيارات.model", "--json").stdout)
    assert (facts["words"], facts["languages"]) == (["北京", "<b>up", "خيارات"], ["zh", "pt-BR", "ar"])
    assert len(Model.load("两种.model").branches) == 2


def test_added_words_get_their_own_languages_whatever_their_order_in_the_recipe(train):
    assert train("--recipe", "elsewhere/两种.toml").exit_code == 0
    more = LANGUAGES.replace('"zh"', '"es"').replace('"pt_br"', '"zh"').replace('text = "', 'text = "new ')
    Path("elsewhere/more.toml").write_text(more + QUICK, encoding="utf-8")
    assert train("--recipe", "elsewhere/more.toml", "--add-to", "两种.model").exit_code == 0
    model = Model.load("两种+more.model")
    tags = [language["tag"] for language in model.card.recipe["languages"]]
    assert [tags[branch.language] for branch in model.branches] == model.card.languages
    assert dict(zip(model.card.words, model.card.languages, strict=True))["new 北京"] == "es"


@pytest.mark.parametrize("folder", ["~nobody-has-this-name/takes", "takes\\u0000"])
def test_a_folder_that_cannot_be_a_path_is_named(train, folder):
    Path("odd.toml").write_text(LANGUAGES.replace("takes/北京", folder), encoding="utf-8")
    result = train("--recipe", "odd.toml")
    assert (result.exit_code, "cannot find" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["hello", "--recipe", "elsewhere/两种.toml"], "lists its words"),
        (["--recipe", "quick.toml"], "give a WORD"),
        (["--recipe", "multilingual"], "does not exist"),
        (["alexa", "--add-to", "alexa"], "already knows"),
        (["hello", "--add-to", "missing.model"], "cannot open"),
        (["hello", "--language", "not a tag"], "not a language tag"),
        (["--add-to", "alexa", "--data", "elsewhere/takes"], "takes no --add-to"),
    ],
)
def test_a_wrong_request_is_named(train, arguments, message):
    result = train(*arguments)
    assert result.exit_code in (1, 2)
    assert message in result.stderr
    assert sorted(path.name for path in Path().glob("*.model")) == ["beep.model"]
