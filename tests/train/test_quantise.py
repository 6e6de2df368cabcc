"""The float network, its integers in the runtime, and the way back."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import tunes

from spikewake.features.log_mel import features_of, measure_log_mel
from spikewake.model import STEP, Card, Model
from spikewake.network import Network
from spikewake.network.dequantise import load_integers
from spikewake.recipe import Recipe
from spikewake.recipe.reading import shipped_recipes
from spikewake.train.trunk import load_trunk
from spikewake.word.trainer import Trainer

BINARY = {"levels": 1, "filter_taps": 1, "batch_norm": False, "gain": 2, "width": 24}
VARIANTS = {
    "default": {},
    "gammatone": {"front_end": {"filters": "gammatone", "floor_subtracted": 1}},
    "cepstra": {"encoder": {"cepstra": 9, "contrast_db": 0}},
    "threshold encoder": {"front_end": {"floor_subtracted": 1}, "encoder": {"kind": "threshold", "coarse_db": 9}},
    "two microphones": {"front_end": {"microphones": 2}},
    "convolutions": {"layers": [BINARY | {"taps": 3, "reset": "zero"}, BINARY | {"taps": 3, "stride": 2}]},
    "recurrent": {"layers": [BINARY | {"recurrent": True, "learn_threshold": True}], "readout": {"hidden": 12}},
    "adaptive": {"layers": [{"width": 20, "adaptive": True, "threshold": 0.7}]},
}


@pytest.fixture(params=VARIANTS)
def trainer(request, training_set_for):
    recipe = tunes.recipe(**VARIANTS[request.param], training={"steps": 40, "mining_rounds": 0})
    trainer = Trainer(recipe, load_trunk(recipe), training_set_for(recipe), Card(["tune"], ["en"]), torch.device("cpu"))
    for _ in range(40):
        trainer.step()
    trainer.network.eval()
    return trainer


def test_the_integers_follow_the_floats_and_come_back_whole(trainer):
    model = Model.from_bytes(trainer.model().to_bytes())
    sound = tunes.chatter(np.random.default_rng(2), 12)
    samples = np.stack([sound, sound[::-1]], axis=1)[:, : model.front_end.microphones].copy()
    features = torch.from_numpy(features_of(model.front_end, measure_log_mel(model.front_end, samples)[None]))
    floats = trainer.network(features)[0].logits.detach().numpy().ravel()
    integers = np.frombuffer(model.stream().process(samples), STEP)["score_q8"] / 256
    assert np.abs(integers - floats).mean() < 0.15 * floats.std()

    trainer.network = Network(trainer.recipe).eval()
    load_integers(trainer.network, model)
    again = np.frombuffer(replace(trainer.model(), encoder=model.encoder).stream().process(samples), STEP)["score_q8"]
    assert np.abs(again / 256 - integers).mean() < 0.02 * floats.std()


@pytest.mark.parametrize("name", shipped_recipes())
def test_every_shipped_recipe_gives_a_model_that_the_runtime_takes(name, training_set_for):
    recipe = Recipe.load(name)
    training_set = training_set_for(recipe)
    training_set = replace(training_set, words=training_set.words * max(1, len(recipe.words)))
    training_set = replace(training_set, splices=list(training_set.splices) * len(training_set.words))
    trainer = Trainer(recipe, load_trunk(recipe), training_set, Card(["tune"], ["en"]), torch.device("cpu"))
    assert trainer.step()[0].isfinite()
    assert trainer.model().stream().state_size() > 0
