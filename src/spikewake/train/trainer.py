"""The optimisation: batches, mining, and the state that a checkpoint holds."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from spikewake.data.batches import PLACE, Batch, Planner
from spikewake.data.corpus import hours_of
from spikewake.data.mixer import Mixer, MixPlan
from spikewake.data.phones import NO_PHONES, Phones
from spikewake.data.training_set import TrainingSet
from spikewake.errors import TrainingError
from spikewake.features.log_mel import features_of
from spikewake.model import Card, Model
from spikewake.model.stages import Trigger
from spikewake.network import Network, Spikes
from spikewake.recipe import Recipe
from spikewake.train import processes
from spikewake.train.dequantise import network_of
from spikewake.train.objective import Targets, window_losses
from spikewake.train.quantise import quantise
from spikewake.train.scan import highest_peaks
from spikewake.train.teacher import distillation_losses
from spikewake.train.trunk import graft
from spikewake.units import Array

WARM_UP = 0.08  # share of the steps
MINING_ROUNDS_KEPT = 3
ENCODER_RECORDS = 16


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

    makes_a_detector = True  # a trunk's words only shape its layers, so it is neither judged by them nor rehearses them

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
        self.recipe, self.training_set, self.card, self.device = recipe, training_set, card, device
        takes = sum(int(clips["original"].sum()) for clips in training_set.words)
        self.steps = max(recipe.training.steps, math.ceil(recipe.training.epochs * takes / recipe.batch.words))
        self.steps_done = 0
        self._frozen = trunk.layers[: recipe.trunk.frozen_layers] if trunk else ()
        self.mined: list[Array] = [np.empty(0, PLACE)]
        phones = training_set.phones if max(recipe.phones.layers) >= recipe.trunk.frozen_layers else NO_PHONES
        self._planner = Planner(
            recipe,
            training_set.words,
            training_set.negatives,
            training_set.noise,
            training_set.splices,
            phones,
            training_set.twins,
            training_set.folder_languages,
            training_set.near_misses,
        )
        self._mixer = Mixer(training_set.cache)
        torch.manual_seed(recipe.training.seed)
        self.network = build(recipe, len(training_set.words), self._phone_outputs(phones))
        if trunk:
            graft(self.network, trunk, recipe, self._features(self._plan(np.random.default_rng(0)).mix_plan))
            credits = dict.fromkeys([*recipe.credits, *trunk.card.credits, *card.credits])
            self.card = replace(card, credits=list(credits))
        self.network.to(device)
        self._teacher = network_of(teacher).requires_grad_(False).to(device) if teacher else None
        self._forward: nn.Module = self.network
        if processes.count() > self._planner.windows:
            raise TrainingError(f"a batch of {self._planner.windows} windows is too small for so many processes")
        if processes.count() > 1:
            self._forward = DistributedDataParallel(self.network)
        self._parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        self._optimiser = torch.optim.AdamW(_groups(self.network, recipe), betas=(0.9, 0.99), fused=True)
        self.encoder_steps = [self._encoder_record()]

    def _phone_outputs(self, phones: Phones) -> int:
        return phones.count

    def has_ended_one_of(self, parts: int) -> bool:
        """Whether the last step ended one of so many equal parts of the run."""
        done = self.steps_done
        return done > 0 and done * parts // self.steps > (done - 1) * parts // self.steps

    @property
    def _progress(self) -> float:
        return (self.steps_done + 0.5) / self.steps

    def _encoder_record(self) -> list[int]:
        return [self.steps_done, *(256 * self.network.encoder.steps()).round().long().tolist()]

    def step(self) -> tuple[torch.Tensor, list[Spikes]]:
        """Learns from one batch. Its chance depends on the seed and the step alone, so a resumed run is the same."""
        training = self.recipe.training
        rng = np.random.default_rng([training.seed, self.steps_done])
        if self.has_ended_one_of(training.mining_rounds + 1):
            self.mined = [*self.mined, self._mine(rng)][-MINING_ROUNDS_KEPT:]
        batch = self._plan(rng)
        own = slice(processes.rank(), None, processes.count())
        features = self._features(batch.mix_plan.rows(own)).to(self.device)
        targets = Targets(*(torch.from_numpy(getattr(batch, name)[own]).to(self.device) for name in Targets._fields))
        if self.recipe.readout.dropout or self.recipe.listener.readout.dropout or self.recipe.trunk.drops:
            torch.manual_seed(int(rng.integers(2**32)) + processes.rank())

        losses, activity = self._losses(features, targets)
        # DistributedDataParallel averages the processes' gradients, whose shares may be unequal.
        loss = losses.sum() * (processes.count() / self._planner.windows)
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        # One norm for all would let the layers above scale an update, which only backpropagation may do.
        for together in [self._parameters] if training.rule == "bptt" else self._parameters:
            nn.utils.clip_grad_norm_(together, training.clip_norm, foreach=True)
        progress = self._progress
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak_lr"] * min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
        self._optimiser.step()
        self.steps_done += 1
        if self.has_ended_one_of(ENCODER_RECORDS):
            self.encoder_steps.append(self._encoder_record())
        return loss.detach(), activity

    def _plan(self, rng: np.random.Generator) -> Batch:
        return self._planner.plan(rng, np.concatenate(self.mined))

    def _features(self, mix_plan: MixPlan) -> torch.Tensor:
        log_mel = self._mixer.log_mel(mix_plan, torch.get_num_threads())
        return torch.from_numpy(features_of(self.training_set.cache.front_end, log_mel))

    def _losses(self, features: torch.Tensor, targets: Targets) -> tuple[torch.Tensor, list[Spikes]]:
        """Each window's loss, and each layer's spikes."""
        main, listener = self._forward(features, targets.opened)
        activity = [*main.activity, *(listener.activity if listener else ())]
        losses = window_losses(main, listener, targets, self.recipe, self._progress)
        if self._teacher:
            taught = self._teacher(features, targets.opened)[0].logits
            losses = losses + self.recipe.teacher.weight * distillation_losses(main.logits, taught)
        return losses, activity

    def model(self) -> Model:
        """Frozen layers keep the trunk's own integers, whose last bits a trip through floats would change."""
        model = quantise(self.network, self.recipe, self.training_set.cache.front_end, self.card)
        return replace(model, layers=(*self._frozen, *model.layers[len(self._frozen) :]))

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
        return {
            "steps_done": self.steps_done,
            "network": self.network.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "mined": [places.tolist() for places in self.mined],
            "encoder_steps": self.encoder_steps,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps_done, self.encoder_steps = state["steps_done"], state["encoder_steps"]
        self.network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(state["optimiser"])
        self.mined = [np.array(places, PLACE) for places in state["mined"]]
