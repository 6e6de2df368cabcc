"""A word's optimisation, which mines hard negatives."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from spikewake.data.batches import PLACE, Batch, Planner
from spikewake.data.corpus import hours_of
from spikewake.data.phones import NO_PHONES
from spikewake.data.training_set import TrainingSet
from spikewake.model import Card, Model
from spikewake.model.stages import Trigger
from spikewake.network import Network, Spikes
from spikewake.network.operations import on_device
from spikewake.recipe import Recipe
from spikewake.train import processes
from spikewake.train.history import give_history, needs_history
from spikewake.train.learner import Learner
from spikewake.units import Array
from spikewake.word.scan import highest_peaks

MINING_ROUNDS_KEPT = 3


class Trainer(Learner):
    def __init__(
        self,
        recipe: Recipe,
        trunk: Model | None,
        training_set: TrainingSet,
        card: Card,
        device: torch.device,
        build: Callable[[Recipe, int, int], Network] = Network,
        teacher: Model | None = None,
    ) -> None:
        self.mined: list[Array] = [np.empty(0, PLACE)]
        phones = training_set.phones if max(recipe.phones.layers) >= recipe.trunk.frozen_layers else NO_PHONES
        planner = Planner(
            recipe,
            training_set.words,
            training_set.negatives,
            training_set.noise,
            training_set.splices,
            phones,
            training_set.confusables,
            training_set.near_misses,
        )
        torch.manual_seed(recipe.training.seed)
        network = build(recipe, len(training_set.words), phones.count)
        super().__init__(recipe, trunk, training_set, card, device, planner, network, teacher)
        if trunk and needs_history(trunk, recipe):
            give_history(network, recipe)

    def step(self) -> tuple[torch.Tensor, list[Spikes]]:
        training = self.recipe.training
        rng = np.random.default_rng([training.seed, self.steps_done])
        if self.has_ended_one_of(training.mining_rounds + 1):
            self.mined = [*self.mined, self._mine(rng)][-MINING_ROUNDS_KEPT:]
        features, targets = self._windows(self._plan(rng))
        self._seed_dropout(rng)
        losses, activity = self._losses(on_device(features, self.device), targets.to(self.device))
        return self._learn(losses), activity

    def _plan(self, rng: np.random.Generator) -> Batch:
        return self._planner.plan(rng, np.concatenate(self.mined))

    def _mine(self, rng: np.random.Generator) -> Array:
        """The places that the integer model most takes for the word, in the synthetic negatives and some others."""
        negatives, cache, training = self.training_set.negatives, self.training_set.cache, self.recipe.training
        count = math.ceil(len(negatives) * training.mining_hours / hours_of(negatives, cache))
        chosen, found = rng.permutation(len(negatives)), np.empty(0, PLACE)
        chosen = chosen[(np.arange(len(chosen)) < count) | (negatives["synthetic"] & negatives["original"])[chosen]]
        if processes.rank() == 0:
            model, threads = self.model(), torch.get_num_threads()
            as_in_the_loss = replace(model, listener=None, trigger=Trigger(0, 1, model.trigger.refractory))
            _, found = highest_peaks(as_in_the_loss, cache, negatives[chosen], training.mined_places, threads)
            found["clip"] = chosen[found["clip"]]
        return processes.from_first(found)

    def state(self) -> dict[str, Any]:
        return super().state() | {"mined": [places.tolist() for places in self.mined]}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.mined = [np.array(places, PLACE) for places in state["mined"]]
