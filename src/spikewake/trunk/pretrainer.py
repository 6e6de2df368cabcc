"""The pre-training loop: the layers name phones in noise and echo, and the top one finds phrases or words."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from spikewake.data.batches import FRONT, Batch
from spikewake.data.phones import SILENCE, UNKNOWN
from spikewake.data.training_set import TrainingSet
from spikewake.errors import TrainingError
from spikewake.model import Card, Model
from spikewake.model.search import Search
from spikewake.network import Spikes
from spikewake.network.dequantise import load_dense
from spikewake.network.operations import on_device
from spikewake.recipe import Recipe
from spikewake.text import ENGLISH
from spikewake.train.learner import Learner
from spikewake.train.loop import firing_rates
from spikewake.train.objective import Targets, activity_losses, phone_weight
from spikewake.train.quantise import quantise_search
from spikewake.trunk.ahead import in_a_thread, in_processes
from spikewake.trunk.losses import phone_losses, search_losses
from spikewake.trunk.network import TrunkNetwork
from spikewake.trunk.phrases import Phrases, Spoken, symbols_of
from spikewake.trunk.planner import TrunkPlanner
from spikewake.trunk.thresholds import with_thresholds

HELD_OUT_BATCHES = 20
GIVES_UP_FROM = 0.6  # of the steps. At first every phrase is hopeless
PHONE_STEPS = slice(1, None, 2)  # neighbouring steps teach nearly the same, and the heads cost as much as a layer


class Example(NamedTuple):
    features: Tensor
    targets: Targets
    spoken: Spoken | None

    def to(self, device: torch.device) -> "Example":
        return Example(on_device(self.features, device), self.targets.to(device), self.spoken)


class Pretrainer(Learner):
    network: TrunkNetwork

    def __init__(
        self,
        recipe: Recipe,
        parent: Model | None,
        training_set: TrainingSet,
        card: Card,
        device: torch.device,
        build: Callable[[Recipe, int, int], TrunkNetwork] = TrunkNetwork,
        teacher: Model | None = None,
    ) -> None:
        self._phones, self._phrases = training_set.phones, None
        if recipe.search.weight:
            if not symbols_of(self._phones).any():
                raise TrainingError("a search needs English phones, named as in the CMU dictionary")
            self._phrases = Phrases(self._phones, 1000 / recipe.front_end.hop_ms)
        self._names_phones = bool(recipe.phones.weight or recipe.phones.last_weight)
        self._usual = torch.tensor([x in (*ENGLISH, SILENCE) for x in self._phones.names], device=device)
        torch.manual_seed(recipe.training.seed)
        network = build(recipe, len(training_set.words), self._head_outputs())
        if (
            network.search
            and parent
            and isinstance(parent.readout, Search)
            and recipe.trunk.layers == len(recipe.layers)
        ):
            load_dense(network.search.tables, parent.readout.tables)
        planner = TrunkPlanner(recipe, training_set, training_set.negatives, self._phrases)
        super().__init__(recipe, parent, training_set, card, device, planner, network, teacher)

    def _head_outputs(self) -> int:
        return self._phones.count

    def _example(self, batch: Batch, rng: np.random.Generator) -> Example:
        spoken = None
        if self._phrases:
            sources, opens_at = batch.mix_plan.positions[:, FRONT], batch.opened * self.recipe.encoder.pool
            spoken = self._phrases.in_windows(rng, sources[self._own], opens_at[self._own], self.recipe.step_frames)
        return Example(*self._windows(batch, threads=1), spoken)

    def _example_of(self, step: int) -> Example:
        rng = np.random.default_rng([self.recipe.training.seed, step])
        return self._example(self._plan(rng), rng)

    @cached_property
    def _examples(self) -> Iterator[Example]:
        ahead = in_processes if self.device.type == "cuda" else in_a_thread
        return ahead(self._example_of, range(self.steps_done, self.steps))

    def step(self) -> tuple[Tensor, list[Spikes]]:
        self._seed_dropout(np.random.default_rng([self.recipe.training.seed, self.steps_done, 1]))
        losses, activity = self._example_losses(next(self._examples).to(self.device))
        return self._learn(losses), activity

    def _phone_losses(self, activity: list[Spikes], labels: Tensor) -> tuple[Tensor, Tensor]:
        """Each is [windows, heads, steps]."""
        layers, labels = self.recipe.phones.layers, labels[..., PHONE_STEPS]
        heard = {number: activity[number].values[:, PHONE_STEPS].contiguous() for number in set(layers)}
        heads = zip(cast(list[nn.Linear], self.network.phones), layers, labels.unbind(1), strict=True)
        losses, is_named = zip(*(phone_losses(head, heard[n], x, self._usual) for head, n, x in heads), strict=True)
        return torch.stack(losses, 1), torch.stack(is_named, 1)

    def _example_losses(self, example: Example) -> tuple[Tensor, list[Spikes]]:
        features, targets, spoken = example
        if self.network.search:
            main, _ = self._forward(features, targets.opened)
            losses, activity = activity_losses(main, targets, self.recipe), main.activity
        else:
            losses, activity = self._losses(features, targets)
        if self._names_phones:
            named = self._phone_losses(activity, targets.phones)[0].mean((1, 2))
            losses = losses + phone_weight(self.recipe, self._progress) * named
        else:  # the heads still need a gradient, or other processes would wait for it
            losses = losses + 0 * sum(weights.sum() for weights in self.network.phones.parameters())
        if spoken and self.network.search:  # last, since it waits for a GPU
            hopeless = self.recipe.search.hopeless * (self._progress >= GIVES_UP_FROM)
            found = search_losses(self.network.search, activity[-1].values, spoken, hopeless)[0]
            losses = losses + self.recipe.search.weight * found
        return losses, activity

    def model(self) -> Model:
        model = super().model()
        if not self.network.search:
            return model
        card = replace(model.card, words=[""], languages=["en"])
        return replace(model, readout=quantise_search(self.network.search, self.recipe), card=card)

    def finished_model(self) -> Model:
        """With the thresholds of its search, if it has one."""
        if not self._phrases:
            return self.model()
        per_hour, margin = self.recipe.trigger.false_accepts_per_hour, self.recipe.search.margin
        return with_thresholds(self.model(), self.network, self.training_set, self._phrases, per_hour, margin)

    @torch.no_grad()
    def held_out_figures(self) -> dict[str, Any]:
        """For each head and the search, in held-out speech under the recipe's conditions. Silence does not count."""
        speech = self.training_set.held_out.negatives
        if not (is_labelled := self._phones.cover(speech)).any():
            return {}
        planner, rates = TrunkPlanner(self.recipe, self.training_set, speech[is_labelled], self._phrases), []
        sums, phrases = torch.zeros(3, len(self.recipe.phones.layers), device=self.device), np.zeros(2, int)
        self.network.eval()
        for rng in map(np.random.default_rng, range(HELD_OUT_BATCHES)):
            features, targets, spoken = self._example(planner.plan(rng), rng).to(self.device)
            activity, is_held_out = self.network(features, targets.opened)[0].activity, targets.word < 0
            losses, is_named = self._phone_losses(activity, targets.phones)
            labels = targets.phones[..., PHONE_STEPS]
            counts = (labels != UNKNOWN) & (labels != self._phones.silence) & is_held_out[:, None, None]
            sums += (torch.stack([counts, is_named, losses]) * counts).sum((1, 3))
            rates.append(firing_rates(activity))
            if spoken and self.network.search:
                _, *found = search_losses(self.network.search, activity[-1].values, spoken)
                phrases += [int(x[is_held_out].sum()) for x in found]
        named, loss = (sums[1:] / sums[0].clamp(min=1)).double().round(decimals=3).tolist()
        figures = {"phones": sums[0].long().tolist(), "phones_named": named, "phone_loss": loss}
        figures = figures if self._names_phones else {}
        figures |= {"phrases": int(phrases[0]), "phrases_found": int(phrases[1])} if self.network.search else {}
        return figures | {"firing": np.mean(rates, 0).round(3).tolist()}
