"""Frozen layers that remember long hear a window as they would in a stream."""

from dataclasses import replace

import pytest
import torch
import tunes

from spikewake.recipe import Recipe
from spikewake.train.history import STREAMS, needs_history
from spikewake.train.trunk import load_trunk
from spikewake.word.trainer import Trainer

WINDOWS = 7 * STREAMS - 1


@pytest.fixture
def network_on(trained, training_set_for, tmp_path):
    def build(times_as_long, dropout=0.0):
        own = Recipe.of_card(trained.card)
        longer = own.changed(batch={"seconds": times_as_long * own.batch.seconds})
        path = tmp_path / f"{times_as_long}.model"
        replace(trained, card=replace(trained.card, recipe=longer.for_card())).save(path)
        recipe = tunes.recipe(layers=[{"width": 16}] * 3, trunk={"model": str(path), "layers": 2, "dropout": dropout})
        return Trainer(recipe, load_trunk(recipe), training_set_for(recipe), trained.card, torch.device("cpu")).network

    return build


def random_features(bands):
    return 8 * torch.rand(WINDOWS, 90, bands, generator=torch.Generator().manual_seed(0))


def test_each_window_goes_on_from_another_as_in_a_stream(network_on, trained):
    features, plain = random_features(trained.front_end.frame_size), network_on(1)
    heard, from_rest = (x(features)[0].activity[1].values for x in (network_on(2), plain))
    encoded, (first, second) = plain.encoder(features).values, plain.main.layers[:2]
    past = {}
    for window in range(WINDOWS):
        pairs = torch.cat([encoded, encoded[window].expand_as(encoded)], 1)
        wrong = (second(first(pairs)).values[:, -encoded.shape[1] :] - heard[window]).abs().sum((1, 2))
        if (unaided := (from_rest[window] - heard[window]).abs().sum()) > 0:
            assert wrong.min() < unaided / 4
            past[window] = int(wrong.argmin())
    assert len(past) == WINDOWS - STREAMS
    assert sum(before == window - 1 for window, before in past.items()) < len(past) / 4  # a batch is sorted by kind


def test_dropout_stays_by_the_window(network_on, trained):
    network, features = network_on(2, dropout=0.5), random_features(trained.front_end.frame_size)
    is_kept = network(features)[0].activity[1].values.any(1)
    is_live = network.eval()(features)[0].activity[1].values.any(1)
    assert len(is_kept[:, is_live.all(0)].unique(dim=0)) > 2 * STREAMS


@pytest.mark.parametrize(("name", "needs"), [("typed-small", True), ("large", False), ("small", False)])
def test_only_layers_that_learned_in_long_windows_need_it(name, needs):
    recipe = Recipe.from_table({"trunk": {"model": name}})
    assert needs_history(load_trunk(recipe), recipe) == needs
