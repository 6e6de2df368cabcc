"""The optimisation: batches, mining, and the state that a checkpoint holds."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from spikewake.data.batches import PLACE, Planner
from spikewake.data.mixer import Mixer
from spikewake.errors import TrainingError
from spikewake.model import Card, Model
from spikewake.network import Network, Spikes
from spikewake.network.network import Response
from spikewake.recipe import Recipe
from spikewake.stages import Array
from spikewake.train import processes
from spikewake.train.material import Material
from spikewake.train.objective import Targets, window_losses
from spikewake.train.quantise import quantise
from spikewake.train.scan import highest_peaks, hours_of

WARM_UP = 0.08  # share of the steps
MINING_ROUNDS_KEPT = 3


def _groups(network: Network, recipe: Recipe) -> list[dict[str, Any]]:
    """Only matrices decay. The encoder has its own rate, since its two steps move every spike at once."""
    steps, matrices, others = [], [], []
    for name, parameter in network.named_parameters():
        if name.startswith("encoder."):
            steps.append(parameter)
        elif parameter.ndim == 2 and "adapt" not in name:
            matrices.append(parameter)
        else:
            others.append(parameter)
    training = recipe.training
    return [
        {"params": steps, "peak_lr": recipe.encoder.learning_rate, "weight_decay": 0.0},
        {"params": matrices, "peak_lr": training.learning_rate, "weight_decay": training.weight_decay},
        {"params": others, "peak_lr": training.learning_rate, "weight_decay": 0.0},
    ]


class Trainer:
    """Under `torchrun`, every process plans the same batch and learns from its own share of the windows."""

    def __init__(self, recipe: Recipe, material: Material, card: Card, device: torch.device) -> None:
        self.recipe, self.material, self.card, self.device = recipe, material, card, device
        self.steps_done = 0
        self.mined: list[Array] = [np.empty(0, PLACE)]
        self._planner = Planner(recipe, material.words, material.negatives, material.noise)
        self._mixer = Mixer(material.cache)
        torch.manual_seed(recipe.training.seed)
        self.network = Network(recipe, len(material.words)).to(device)
        self._forward: nn.Module = self.network
        if processes.count() > self._planner.windows:
            raise TrainingError(f"a batch of {self._planner.windows} windows is too small for so many processes")
        if processes.count() > 1:
            self._forward = DistributedDataParallel(self.network)
        self._parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        self._optimiser = torch.optim.AdamW(_groups(self.network, recipe), betas=(0.9, 0.99), fused=True)

    def step(self) -> tuple[torch.Tensor, list[Spikes]]:
        """Learns from one batch. Its chance depends on the seed and the step alone, so a resumed run is the same."""
        training, threads = self.recipe.training, torch.get_num_threads()
        rng = np.random.default_rng([training.seed, self.steps_done])
        rounds, done = training.mining_rounds + 1, self.steps_done
        if done and done * rounds // training.steps > (done - 1) * rounds // training.steps:
            self.mined = [*self.mined, self._mine(rng)][-MINING_ROUNDS_KEPT:]
        batch = self._planner.plan(rng, np.concatenate(self.mined))
        own = slice(processes.rank(), None, processes.count())
        features = torch.from_numpy(self._mixer.features(batch.score.rows(own), threads)).to(self.device)
        truth = batch.word, batch.answer, batch.silence
        targets = Targets(*(torch.from_numpy(array[own]).to(self.device) for array in truth))
        if self.recipe.readout.dropout or self.recipe.listener.readout.dropout:
            torch.manual_seed(int(rng.integers(2**32)) + processes.rank())

        main, listener = self._forward(features)
        losses = self._losses(features, main, listener, targets)
        # DistributedDataParallel averages the processes' gradients, whose shares may be unequal.
        loss = losses.sum() * (processes.count() / self._planner.windows)
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._parameters, training.clip_norm, foreach=True)
        progress = (done + 0.5) / training.steps
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak_lr"] * min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
        self._optimiser.step()
        self.steps_done += 1
        return loss.detach(), [*main.activity, *(listener.activity if listener else ())]

    def _losses(
        self, features: torch.Tensor, main: Response, listener: Response | None, targets: Targets
    ) -> torch.Tensor:
        return window_losses(main, listener, targets, self.recipe)

    def model(self) -> Model:
        return quantise(self.network, self.recipe, self.material.cache.front_end, self.card)

    def _mine(self, rng: np.random.Generator) -> Array:
        """The places that the integer model most takes for the word, in a random part of the negatives."""
        negatives, cache, training = self.material.negatives, self.material.cache, self.recipe.training
        count = math.ceil(len(negatives) * training.mining_hours / hours_of(negatives, cache))
        chosen, found = rng.permutation(len(negatives))[:count], np.empty(0, PLACE)
        if processes.rank() == 0:
            always_awake, threads = replace(self.model(), listener=None), torch.get_num_threads()
            _, found = highest_peaks(always_awake, cache, negatives[chosen], training.mined_places, threads)
            found["clip"] = chosen[found["clip"]]
        return processes.from_first(found)

    def state(self) -> dict[str, Any]:
        return {
            "steps_done": self.steps_done,
            "network": self.network.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "mined": [places.tolist() for places in self.mined],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps_done = state["steps_done"]
        self.network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(state["optimiser"])
        self.mined = [np.array(places, PLACE) for places in state["mined"]]
