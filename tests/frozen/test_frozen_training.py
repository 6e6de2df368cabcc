"""A tiny model that release 0.1 trained on tunes, and the checkpoint of that run after two of its four steps."""

import shutil
from pathlib import Path

import torch
import tunes

from spikewake import Model
from spikewake.recipe import Recipe
from spikewake.train.checkpoint import Checkpoint
from spikewake.train.dequantise import network_of
from spikewake.train.material import gather
from spikewake.train.run import train

HERE = Path(__file__).parent


def test_the_recipe_in_a_card_keeps_its_values_and_builds_the_network():
    model = Model.load(HERE / "trained.model")
    stored, recipe = model.card.recipe, Recipe.from_table(model.card.recipe)
    assert recipe.model_dump(mode="json", exclude_unset=True) == stored
    assert len(network_of(model).main.layers) == len(model.layers)


def test_a_checkpoint_resumes(tmp_path):
    recipe, said = Recipe.from_table(Model.load(HERE / "trained.model").card.recipe), []
    sources, out, cache = tunes.sources(tunes.write_corpus(tmp_path)), tmp_path / "a.model", tmp_path / "cache"
    shutil.copy(HERE / "trained-step-2.pt", Checkpoint(out, recipe, gather(sources, recipe, cache, 1, print)).path)
    train(sources, recipe, out, cache, torch.device("cpu"), said.append)
    assert any(line.startswith("resuming at step 2") for line in said)
    assert Model.load(out).card.words == ["tune"]
