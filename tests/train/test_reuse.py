import copy

import numpy as np
import pytest
import torch
import tunes

from spikewake.train.trunk import load_trunk
from spikewake.word.reuse import Pool
from spikewake.word.trainer import Trainer


@pytest.fixture
def recipe_for(trained, tmp_path):
    trained.save(trunk := tmp_path / "trunk.model")

    def recipe_for(frozen=1, dropout=0.2, **training):
        on_trunk = {"model": str(trunk), "layers": 1, "frozen": frozen, "dropout": dropout}
        return tunes.recipe(trunk=on_trunk, training={"steps": 24, "mining_rounds": 1, "reuse": 4.0} | training)

    return recipe_for


@pytest.fixture
def trainer_for(trained, training_set_for):
    return lambda x: Trainer(x, load_trunk(x), training_set_for(x), trained.card, torch.device("cpu"))


@pytest.mark.parametrize(
    ("changes", "batches"), [({}, 6), ({"reuse": 1.0}, 24), ({"frozen": 0}, 24), ({"rule": "local"}, 24)]
)
def test_only_a_frozen_trunk_under_backpropagation_hears_fewer_batches(recipe_for, trainer_for, changes, batches):
    trainer, heard = trainer_for(recipe_for(**changes)), []
    trainer.network.main.layers[0].register_forward_hook(lambda *_: heard.append(1))
    for _ in range(trainer.steps):
        _, activity = trainer.step()
    assert (len(heard), len(activity)) == (batches, 2)


def test_a_pool_of_one_batch_gives_the_logits_of_that_batch(recipe_for, trainer_for):
    trainer, rng = trainer_for(recipe_for()), np.random.default_rng(0)
    features, targets = trainer._windows(trainer._plan(rng))
    spikes, drawn = Pool(trainer.network, [(features, targets)]).draw(rng)
    network = trainer.network.eval()
    assert torch.equal(network(spikes)[0].logits, network(features, targets.opened)[0].logits)
    assert all(map(torch.equal, drawn, targets))


@pytest.mark.parametrize("stopped_at", [5, 12, 17])
def test_a_resumed_run_makes_its_pool_again(recipe_for, trainer_for, stopped_at):
    unbroken, resumed = trainer_for(recipe := recipe_for()), trainer_for(recipe)
    for step in range(unbroken.steps):
        if step == stopped_at:
            resumed.restore(copy.deepcopy(unbroken.state()))
        unbroken.step()
    for _ in range(stopped_at, resumed.steps):
        resumed.step()
    assert resumed.model().to_bytes() == unbroken.model().to_bytes()


def test_a_word_is_learned_from_reused_spikes(recipe_for, run_training, tmp_path):
    figures = run_training(recipe_for(steps=400, mining_rounds=3), tmp_path / "a.model").card.figures["held_out"]
    assert figures["heard"][0] >= figures["takes"][0] - 1 > 0
