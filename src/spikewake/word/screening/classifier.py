"""Tells whether a sound is the word, before there is a model of it.

It has two scores: that of a model which learns for seconds from the most typical takes, and the match with those takes.
Each one's grades run from 0 for ordinary speech to 1 for a typical take, so that they depend on no trunk's own scale.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from spikewake.data.batches import PLACE
from spikewake.data.corpus import NO_LANGUAGE, in_language, joined
from spikewake.data.phones import NO_PHONES
from spikewake.data.training_set import TrainingSet
from spikewake.features.filter_banks import design
from spikewake.files.fingerprints import spread
from spikewake.model import Card, Model
from spikewake.model.stages import FrontEnd
from spikewake.network.dequantise import network_of
from spikewake.recipe import Recipe
from spikewake.train import processes
from spikewake.train.objective import word_scores
from spikewake.train.trunk import load_trunk
from spikewake.units import Array
from spikewake.word.scan import highest_peaks
from spikewake.word.screening.segments import ENDS_WITHIN_S, Segments
from spikewake.word.screening.templates import TemplateMatcher, screening_recipe
from spikewake.word.trainer import Trainer

STEPS, STEPS_BEFORE_MINING = 600, 300
SUSPECTS, ORDINARY, TEMPLATES, NEAREST = 300, 128, 24, 4
FEWEST_TO_COMPARE = 3
CLEAR_CONTRAST = 2  # standard deviations of ordinary speech, between it and the takes
SETTINGS: dict[str, dict[str, Any]] = {
    "batch": {
        "words": 10,
        "part_words": 3,
        "speech": 8,
        "mined": 6,
        "noise": 1,
        "hiss": 0,
        "twins": 3,
        "near_misses": 2,
    },
    "augment": {"snr_db": (5, 30), "babble": 0.1, "babble_db": (10, 25), "processed": 0, "spliced": 0},
    "training": {"steps": STEPS, "epochs": 0, "mining_rounds": 0, "loss": "peak", "rule": "bptt"},
    "listener": {"layers": []},
}


def _some(clips: Array, most: int) -> Array:
    return clips[list(spread(range(len(clips)), most))]


def short_training(recipe: Recipe, trunk: Model | None, front_end: FrontEnd) -> tuple[Recipe, Model | None]:
    """The classifier's recipe and trunk: the screening ones if they can be, since those learn a word fastest."""
    if design((default := screening_recipe()).front_end).pack() == front_end.pack():
        trunk = trunk if recipe.trunk.model == default.trunk.model else load_trunk(default)
        recipe = default.changed(batch={"seconds": recipe.batch.seconds}, training={"seed": recipe.training.seed})
    return Recipe.from_table(recipe.model_dump() | {"languages": []}).changed(**SETTINGS), trunk


def _ordinary_speech(training_set: TrainingSet) -> Segments:
    """The liveliest of some segments in the negatives, which may be mostly silence."""
    rng, clips = np.random.default_rng(0), training_set.negatives
    clips = rng.choice(clips, 3 * ORDINARY, p=clips["frames"] / clips["frames"].sum())
    frames = (rng.uniform(0.5, 1, len(clips)) * clips["frames"]).astype(int)
    changes = np.concatenate([x.std(1).mean(1) for x in Segments(training_set.cache, clips, frames).windows()])
    liveliest = np.argsort(changes)[-ORDINARY:]
    return Segments(training_set.cache, clips[liveliest], frames[liveliest])


class ScreeningClassifier:
    """Of one word. Under `torchrun`, every process makes the same calls."""

    def __init__(
        self,
        training_set: TrainingSet,
        takes: Array,
        searched: Array,
        recipe: Recipe,
        trunk: Model | None,
        device: torch.device,
    ) -> None:
        """`suspects` become the segments of the `searched` clips that are most like the word."""
        self._cache, self._recipe, self._trunk = training_set.cache, recipe, trunk
        ordinary = _ordinary_speech(training_set)
        self._matcher = TemplateMatcher(
            self._cache, ordinary, trunk if recipe.trunk == screening_recipe().trunk else None
        )
        recorded, synthetic = (takes[takes["original"] & (takes["synthetic"] == kind)] for kind in (False, True))
        typical = processes.from_first(self._typical_half(recorded))
        self._examples = np.concatenate([_some(typical, TEMPLATES), _some(synthetic, TEMPLATES)])
        self._templates = self._matcher.templates(self._examples)

        takes = takes[takes["synthetic"] | np.isin(takes["piece"], typical["piece"])]
        negatives = in_language(
            joined(searched, training_set.negatives[training_set.negatives["synthetic"]]), NO_LANGUAGE
        )
        own = replace(training_set, words=[takes], negatives=negatives, splices=(), phones=NO_PHONES)
        self.suspects = self._learn(own, searched, device)

        usual = _some(typical, 2 * TEMPLATES) if len(typical) >= FEWEST_TO_COMPARE else self._examples
        low, high = self._opinions(ordinary), self._opinions(Segments.after_takes(self._cache, usual))
        self._zero, self._unit = np.median(low, 0), np.median(high, 0) - np.median(low, 0)
        self.can_tell = bool((self._unit > CLEAR_CONTRAST * low.std(0)).all())

    def _typical_half(self, takes: Array) -> Array:
        """Those most like the others. So long as most takes are the word, these are."""
        if len(takes) < FEWEST_TO_COMPARE:
            return takes
        templates = self._matcher.templates(_some(takes, 2 * TEMPLATES))
        matches = np.median(self._matcher.of(Segments.after_takes(self._cache, takes), templates), axis=1)
        return takes[np.sort(np.argsort(-matches)[: len(takes) // 2 + 1])]

    def _learn(self, training_set: TrainingSet, searched: Array, device: torch.device) -> Segments:
        """Half way it finds its suspects, and then learns against them. That lowers a near miss more than the word."""
        trainer = Trainer(
            self._recipe, self._trunk, training_set, Card(["word"], ["en"], self._recipe.for_card()), device
        )
        for _ in range(STEPS_BEFORE_MINING):
            trainer.step()
        places = np.empty(0, PLACE)
        if len(searched):
            _, places = highest_peaks(trainer.model(), self._cache, searched, SUSPECTS, torch.get_num_threads())
        trainer.mined = [places := processes.from_first(places)]
        while trainer.steps_done < trainer.steps:
            trainer.step()
        self._network = network_of(trainer.model())
        return Segments.at_peaks(self._cache, searched, places)

    @torch.no_grad()
    def _opinions(self, segments: Segments) -> Array:
        """[segments, 2]."""
        last, scores = round(ENDS_WITHIN_S / self._recipe.step_s), [np.empty(0)]
        for features in segments.windows():
            logits = self._network(torch.from_numpy(features))[0].logits
            scores.append(word_scores(logits, self._recipe.trigger.hold)[:, -last:].amax((1, 2)).numpy())
        matches = self._matcher.of(segments, self._templates)
        matches[segments.clips["start"][:, None] == self._examples["start"]] = -1  # a take is no witness for itself
        nearest = np.sort(matches, axis=1)[:, -np.clip(len(self._examples) - 1, 1, NEAREST) :]
        return np.stack([np.concatenate(scores), nearest.mean(1)], axis=1)

    def grades(self, segments: Segments) -> Array:
        """[segments, 2]: by the model, and by the templates."""
        return np.asarray((self._opinions(segments) - self._zero) / self._unit)
