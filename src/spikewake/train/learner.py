"""What every training shares: a network that learns from planned batches, and the state that a checkpoint holds."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from spikewake.data.batches import Batch, Planner
from spikewake.data.mixer import Mixer, MixPlan
from spikewake.data.training_set import TrainingSet
from spikewake.errors import TrainingError
from spikewake.features.log_mel import features_of
from spikewake.model import Card, Model
from spikewake.network import Network, Spikes
from spikewake.network.dequantise import network_of
from spikewake.recipe import Recipe
from spikewake.train import processes
from spikewake.train.objective import Targets, window_losses
from spikewake.train.optimiser import Optimiser
from spikewake.train.quantise import quantise
from spikewake.train.teacher import distillation_losses
from spikewake.train.trunk import load_trunk_layers

ENCODER_RECORDS = 16


class Learner(ABC):
    """Under `torchrun`, every process plans the same batch and learns from its own share of the windows."""

    def __init__(
        self,
        recipe: Recipe,
        trunk: Model | None,
        training_set: TrainingSet,
        card: Card,
        device: torch.device,
        planner: Planner,
        network: Network,
        teacher: Model | None,
    ) -> None:
        self.recipe, self.training_set, self.card, self.device = recipe, training_set, card, device
        takes = sum(int(clips["original"].sum()) for clips in training_set.words)
        self.steps = max(recipe.training.steps, math.ceil(recipe.training.epochs * takes / recipe.batch.words))
        self.steps_done = 0
        self._frozen = trunk.layers[: recipe.trunk.frozen_layers] if trunk else ()
        self._planner, self._mixer, self.network = planner, Mixer(training_set.cache), network
        self._own = slice(processes.rank(), None, processes.count())
        if trunk:
            load_trunk_layers(network, trunk, recipe, self._features(self._plan(np.random.default_rng(0)).mix_plan))
            credits = dict.fromkeys([*recipe.credits, *trunk.card.credits, *card.credits])
            self.card = replace(card, credits=list(credits))
        if processes.count() > planner.windows:
            raise TrainingError(f"a batch of {planner.windows} windows is too small for so many processes")
        network.to(device)
        self._forward: nn.Module = DistributedDataParallel(network) if processes.count() > 1 else network
        self._teacher = network_of(teacher).requires_grad_(False).to(device) if teacher else None
        self._optimiser = Optimiser(network, recipe)
        self.encoder_steps = [self._encoder_record()]

    @abstractmethod
    def step(self) -> tuple[torch.Tensor, list[Spikes]]:
        """Learns from one batch. Its chance depends on the seed and the step alone, so a resumed run is the same."""

    def has_ended_one_of(self, parts: int) -> bool:
        """Whether the last step ended one of so many equal parts of the run."""
        done = self.steps_done
        return done > 0 and done * parts // self.steps > (done - 1) * parts // self.steps

    @property
    def _progress(self) -> float:
        return (self.steps_done + 0.5) / self.steps

    def _encoder_record(self) -> list[int]:
        return [self.steps_done, *(256 * self.network.encoder.steps()).round().long().tolist()]

    def _plan(self, rng: np.random.Generator) -> Batch:
        return self._planner.plan(rng)

    def _features(self, mix_plan: MixPlan, threads: int = 0) -> torch.Tensor:
        log_mel = self._mixer.log_mel(mix_plan, threads or torch.get_num_threads())
        return torch.from_numpy(features_of(self.training_set.cache.front_end, log_mel))

    def _windows(self, batch: Batch, threads: int = 0) -> tuple[torch.Tensor, Targets]:
        """This process's share, still on the processor."""
        features = self._features(batch.mix_plan.rows(self._own), threads)
        return features, Targets(*(torch.from_numpy(getattr(batch, x)[self._own]) for x in Targets._fields))

    def _seed_dropout(self, rng: np.random.Generator) -> None:
        if self.recipe.readout.dropout or self.recipe.listener.readout.dropout or self.recipe.trunk.drops:
            torch.manual_seed(int(rng.integers(2**32)) + processes.rank())

    def _losses(self, features: torch.Tensor, targets: Targets) -> tuple[torch.Tensor, list[Spikes]]:
        """Each window's loss, and each layer's spikes."""
        main, listener = self._forward(features, targets.opened)
        activity = [*main.activity, *(listener.activity if listener else ())]
        losses = window_losses(main, listener, targets, self.recipe, self._progress)
        if self._teacher:
            taught = self._teacher(features, targets.opened)[0].logits
            losses = losses + self.recipe.teacher.weight * distillation_losses(main.logits, taught)
        return losses, activity

    def _learn(self, losses: torch.Tensor) -> torch.Tensor:
        # DistributedDataParallel averages the processes' gradients, whose shares may be unequal.
        loss = losses.sum() * (processes.count() / self._planner.windows)
        self._optimiser.step(loss, self._progress)
        self.steps_done += 1
        if self.has_ended_one_of(ENCODER_RECORDS):
            self.encoder_steps.append(self._encoder_record())
        return loss.detach()

    def model(self) -> Model:
        """Frozen layers keep the trunk's own integers, whose last bits a trip through floats would change."""
        model = quantise(self.network, self.recipe, self.training_set.cache.front_end, self.card)
        return replace(model, layers=(*self._frozen, *model.layers[len(self._frozen) :]))

    def state(self) -> dict[str, Any]:
        return {
            "steps_done": self.steps_done,
            "network": self.network.state_dict(),
            "optimiser": self._optimiser.adam.state_dict(),
            "encoder_steps": self.encoder_steps,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps_done, self.encoder_steps = state["steps_done"], state["encoder_steps"]
        self.network.load_state_dict(state["network"])
        self._optimiser.adam.load_state_dict(state["optimiser"])
