"""Two tiny models that release 0.1 trained on tunes, and the first one's checkpoint after two of its four steps."""

import hashlib
import json
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
import tunes

from spikewake import Model
from spikewake.data.corpus import NO_CLIPS
from spikewake.data.gather import gather
from spikewake.network import Network
from spikewake.network.dequantise import network_of
from spikewake.recipe import Recipe
from spikewake.train.checkpoint import Checkpoint
from spikewake.train.output import Output
from spikewake.train.run import Run
from spikewake.train.trunk import load_trunk
from spikewake.word.api import train
from spikewake.word.extend import Extension

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["trained", "languages"])
def test_the_recipe_in_a_card_keeps_its_values(name):
    card = Model.load(HERE / f"{name}.model").card
    assert Recipe.of_card(card).model_dump(mode="json", exclude_unset=True) == card.recipe


def test_models_can_be_trained_further():
    one, several = (Model.load(HERE / f"{name}.model") for name in ("trained", "languages"))
    assert len(network_of(one).main.layers) == len(one.layers)
    added = Extension(several).fit(tunes.recipe(languages=[{"tag": "es", "words": [{"text": "señal"}]}]))
    assert [language.tag for language in added.languages] == ["zh", "ar", "es"]


def test_a_checkpoint_resumes(tmp_path):
    recipe, said = Recipe.of_card(Model.load(HERE / "trained.model").card), []
    sources, out, cache = tunes.sources(tunes.write_corpus(tmp_path)), tmp_path / "a.model", tmp_path / "cache"
    shutil.copy(
        HERE / "trained-step-2.pt",
        Checkpoint(out, recipe, load_trunk(recipe), gather(sources, recipe, cache, 1, print)).path,
    )
    train(sources, recipe, Run(cache, said.append, Output(out, True)))
    assert any(line.startswith("resuming at step 2") for line in said)
    assert Model.load(out).card.words == ["tune"]


def test_a_checkpoint_of_added_words_is_named_by_the_model_as_it_was_released(tmp_path):
    extension = Extension(Model.load(HERE / "languages.model"))
    recipe = extension.fit(tunes.recipe(languages=[{"tag": "es", "words": [{"text": "señal"}]}]))
    sources = tunes.sources(tunes.write_corpus(tmp_path))
    stop = mock.patch("spikewake.train.run.Checkpoint", side_effect=InterruptedError)
    with stop as named, pytest.raises(InterruptedError):
        train(sources, recipe, Run(tmp_path / "cache", print, Output(tmp_path / "a", True)), extension)
    assert named.call_args.args[4] == (HERE / "languages.model").read_bytes()


@pytest.mark.parametrize(("name", "key"), json.loads((HERE / "checkpoint-keys.json").read_bytes()).items())
def test_a_checkpoint_of_a_shipped_recipe_is_still_found(name, key, tmp_path):
    """The keys are what release 0.1 hashed into the file's name. `field` has changed, so its key is its recipe."""
    training_set = SimpleNamespace(negatives=NO_CLIPS, fingerprint=lambda: "audio")
    recipe = Recipe.from_table(json.loads(key)) if name == "field" else Recipe.load(name)
    network = Network(recipe)
    first_name = f"a.model.{hashlib.sha256(f'{key}audio'.encode()).hexdigest()[:8]}.checkpoint"
    torch.save({"format": 1, "steps_done": 7, "network": network.state_dict()}, tmp_path / first_name)
    assert (
        Checkpoint(tmp_path / "a.model", recipe, load_trunk(recipe), training_set).load(network, print)["steps_done"]
        == 7
    )


def test_a_word_on_the_trunk_that_was_released_as_large_stays_on_it(tmp_path):
    """The recipe is as its card has it, and the name is that which the release gave its checkpoint."""
    table, name = json.loads((HERE / "on-large.json").read_bytes()).values()
    training_set, said = SimpleNamespace(negatives=NO_CLIPS, fingerprint=lambda: "audio"), []
    old, new = Recipe.from_table(table), Recipe.load("default")
    assert (table["trunk"]["model"], old.trunk.model, new.trunk.model) == ("large", "medium", "large")
    torch.save({"format": 1, "steps_done": 7, "network": Network(old).state_dict()}, tmp_path / name)
    earlier, later = (Checkpoint(tmp_path / "a.model", x, load_trunk(x), training_set) for x in (old, new))
    assert later.load(Network(new), said.append) is None
    assert said[0].endswith('a recipe with trunk.model = "medium" resumes it')
    assert earlier.load(Network(old), print)["steps_done"] == 7
    (tmp_path / "mine.toml").write_text('[trunk]\nmodel = "medium"')
    assert Recipe.load(tmp_path / "mine.toml") == old


@pytest.mark.parametrize("size", ["small", "large"])
def test_a_word_on_the_trunk_that_was_released_as_small_resumes_on_it(size, tmp_path):
    """The name is that which the release gave the checkpoint of its default recipe."""
    name = json.loads((HERE / "on-small.json").read_bytes())["checkpoint"]
    training_set, said = SimpleNamespace(negatives=NO_CLIPS, fingerprint=lambda: "audio"), []
    (tmp_path / "mine.toml").write_text('[trunk]\nmodel = "dense"')
    old, new = Recipe.load(tmp_path / "mine.toml"), Recipe.load("default", size)
    torch.save({"format": 1, "steps_done": 7, "network": Network(old).state_dict()}, tmp_path / name)
    earlier, later = (Checkpoint(tmp_path / "a.model", x, load_trunk(x), training_set) for x in (old, new))
    assert later.load(Network(new), said.append) is None
    assert said[0].endswith('a recipe with trunk.model = "dense" resumes it')
    assert earlier.load(Network(old), print)["steps_done"] == 7


def test_a_word_that_kokoro_s_own_vocoder_said_resumes_without_quick_synthesis(tmp_path):
    name = json.loads((HERE / "on-small.json").read_bytes())["checkpoint"]
    training_set = SimpleNamespace(negatives=NO_CLIPS, fingerprint=lambda: "audio")
    (tmp_path / "mine.toml").write_text('[trunk]\nmodel = "dense"\n[synthesis]\nquick = false')
    network = Network(recipe := Recipe.load(tmp_path / "mine.toml"))
    torch.save({"format": 1, "steps_done": 7, "network": network.state_dict()}, tmp_path / name)
    checkpoint = Checkpoint(tmp_path / "a.model", recipe, load_trunk(recipe), training_set)
    assert checkpoint.load(network, print)["steps_done"] == 7
