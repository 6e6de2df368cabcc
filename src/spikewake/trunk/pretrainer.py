"""The pre-training loop: the layers learn to name phones in noise and echo, and the top one some words too."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from spikewake.data.batches import NOISE, Batch, Planner
from spikewake.data.phones import UNKNOWN, Phones
from spikewake.data.training_set import TrainingSet
from spikewake.model import Card, Model
from spikewake.network import Network, Spikes
from spikewake.recipe import Recipe
from spikewake.train.health import firing_rates
from spikewake.train.learner import Learner
from spikewake.train.objective import Targets
from spikewake.units import Array

LEAD_S, TAIL_S = 0.2, 0.35  # of the silence that a recording keeps
HELD_OUT_BATCHES = 20


def trimmed(clips: Array, phones: Phones, frames_per_s: float) -> Array:
    """Without the long silence around their labelled speech, which is a third of some collections."""
    is_speech = (phones.labels[:-1] != UNKNOWN) & (phones.labels[:-1] != phones.silence)
    starts, ends, clips = phones.starts[:-1][is_speech], phones.starts[1:][is_speech], clips.copy()
    clip_ends = clips["start"] + clips["frames"]
    first, last = np.searchsorted(starts, clips["start"]), np.searchsorted(starts, clip_ends) - 1
    spoken = first <= last
    clips["start"][spoken] = np.maximum(starts[first[spoken]] - int(LEAD_S * frames_per_s), clips["start"][spoken])
    clip_ends[spoken] = np.minimum(ends[last[spoken]] + int(TAIL_S * frames_per_s), clip_ends[spoken])
    clips["frames"] = clip_ends - clips["start"]
    return clips


class Pretrainer(Learner):
    _phone_steps = slice(1, None, 2)  # neighbouring steps teach nearly the same, and the heads cost as much as a layer

    def __init__(
        self,
        recipe: Recipe,
        parent: Model | None,
        training_set: TrainingSet,
        card: Card,
        device: torch.device,
        build: Callable[[Recipe, int, int], Network] = Network,
        teacher: Model | None = None,
    ) -> None:
        self._phones, self._heads_back = training_set.phones, np.array(recipe.phones.back or [0])[:, None]
        torch.manual_seed(recipe.training.seed)
        network = build(recipe, len(training_set.words), self._head_outputs())
        planner = self._planner_for(recipe, training_set, training_set.negatives)
        super().__init__(recipe, parent, training_set, card, device, planner, network, teacher)
        self._ahead = ThreadPoolExecutor(1)
        self._made: dict[int, Future[tuple[torch.Tensor, Targets]]] = {}

    def _head_outputs(self) -> int:
        return self._phones.count

    def _planner_for(self, recipe: Recipe, training_set: TrainingSet, speech: Array) -> Planner:
        speech = trimmed(speech, self._phones, 1000 / recipe.front_end.hop_ms)
        return Planner(recipe, training_set.words, speech, training_set.noise, training_set.splices, self._phones)

    def _plan(self, rng: np.random.Generator) -> Batch:
        """Where nobody speaks, the phone is silence, so that household sounds are not taken for speech."""
        batch = super()._plan(rng)
        is_silence = (batch.mix_plan.positions[:, :NOISE] < 0).all((1, 2), keepdims=True) & (self._heads_back == 0)
        return replace(batch, phones=np.where(is_silence, self._phones.silence, batch.phones))

    def _windows_of(self, step: int) -> tuple[torch.Tensor, Targets]:
        return self._windows(self._plan(np.random.default_rng([self.recipe.training.seed, step])), threads=1)

    def step(self) -> tuple[torch.Tensor, list[Spikes]]:
        """Another thread makes the next batch meanwhile."""
        now = self.steps_done
        self._made = {x: self._made.get(x) or self._ahead.submit(self._windows_of, x) for x in (now, now + 1)}
        self._seed_dropout(np.random.default_rng([self.recipe.training.seed, now, 1]))
        losses, activity = self._losses(*self._made[now].result())
        return self._learn(losses), activity

    @torch.no_grad()
    def held_out_figures(self) -> dict[str, Any]:
        """For each head, in held-out speech under the recipe's conditions. Silence does not count."""
        speech = self.training_set.dev_negatives
        if not (is_labelled := self._phones.cover(speech)).any():
            return {}
        planner = self._planner_for(self.recipe, self.training_set, speech[is_labelled])
        sums, rates = torch.zeros(3, len(self.recipe.phones.layers), device=self.device), []
        self.network.eval()
        for number in range(HELD_OUT_BATCHES):
            batch = planner.plan(np.random.default_rng(number))
            features, targets = self._windows(batch)
            main, _ = self.network(features, targets.opened)
            labels = targets.phones.masked_fill(targets.word[:, None, None] >= 0, UNKNOWN)  # the words are not held out
            counts = (labels != UNKNOWN) & (labels != self._phones.silence)
            losses = functional.cross_entropy(main.phone_logits.movedim(3, 1), labels.clamp(min=0), reduction="none")
            sums += (torch.stack([counts, main.phone_logits.argmax(3) == labels, losses]) * counts).sum((1, 3))
            rates.append(firing_rates(main.activity))
        named, loss = (sums[1:] / sums[0].clamp(min=1)).double().round(decimals=3).tolist()
        firing = np.mean(rates, 0).round(3).tolist()
        return {"phones": sums[0].long().tolist(), "phones_named": named, "phone_loss": loss, "firing": firing}
