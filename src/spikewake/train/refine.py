"""Teaches a finished model to ignore its false accepts, while it rehearses its word."""

import copy
import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spikewake.data.batches import longest_word_s
from spikewake.data.cache import LevelCache
from spikewake.data.corpus import Loader
from spikewake.data.levels import OCTAVE_DB
from spikewake.data.recordings import list_recordings
from spikewake.errors import ModelError, TrainingError
from spikewake.model import Model
from spikewake.network.network import Response
from spikewake.recipe import Recipe
from spikewake.train import processes
from spikewake.train.dequantise import load_integers
from spikewake.train.material import Material, Sources
from spikewake.train.objective import Targets, peak_scores
from spikewake.train.run import Say, cores, optimise
from spikewake.train.scan import count_detections, highest_peaks
from spikewake.train.sketch import clips_of
from spikewake.train.trainer import Trainer

MARGIN = 1.5  # in log-odds: how far below the threshold it pushes a false accept
REHEARSAL_WEIGHT = 1.0
MOST_PLACES = 2000
SETTINGS = {
    "batch": {"words": 16, "part_words": 0, "speech": 4, "mined": 20, "noise": 0},
    "augment": {"hiss_dbfs": (-85, -40), "tempo": 0.08, "warp_bands": 0.7, "colour_db": 1.5, "babble": 0.05},
    "training": {"steps": 800, "learning_rate": 1e-3, "weight_decay": 0, "mining_rounds": 0},
    "listener": {"layers": []},
}


class _Refiner(Trainer):
    def __init__(self, original: Model, recipe: Recipe, material: Material, device: torch.device) -> None:
        super().__init__(recipe, material, original.card, device)
        self._original = original
        load_integers(self.network, original)
        self._teacher = copy.deepcopy(self.network.eval())

    def _losses(self, features: Tensor, main: Response, listener: Response | None, targets: Targets) -> Tensor:
        """The word keeps the scores that it had. All else falls clear of the threshold, and never rises."""
        right, wrong = peak_scores(main.logits, targets, self.recipe.trigger.hold)
        with torch.no_grad():
            old_right, old_wrong = peak_scores(self._teacher(features)[0].logits, targets, self.recipe.trigger.hold)
        ceiling = old_wrong.clamp(max=self._original.trigger.threshold_q8 / 256 - MARGIN)
        drift = functional.huber_loss(right, old_right, reduction="none")
        return REHEARSAL_WEIGHT * drift + functional.relu(wrong - ceiling)

    def model(self) -> Model:
        learned = super().model()
        return replace(self._original, layers=learned.layers, readout=learned.readout)


def _recipe_for(model: Model) -> Recipe:
    table = Recipe.from_table(model.card.recipe, "the model's recipe").model_dump()
    for name, changes in SETTINGS.items():
        table[name] |= changes
    steps_db = [q8 / 256 * OCTAVE_DB for q8 in (model.encoder.coarse_q8, model.encoder.fine_q8)]
    recipe = Recipe.from_table(table)
    encoder = recipe.encoder.model_copy(
        update={"learn": False, "coarse_db": steps_db[0], "fine_db": min(steps_db[1], 0.9999 * steps_db[0])}
    )
    return recipe.model_copy(update={"encoder": encoder})


def _material(model: Model, recipe: Recipe, sources: Sources, cache: LevelCache, say: Say) -> Material:
    [word] = sources.words
    if word.text not in model.card.words:
        raise TrainingError(f'the model knows {", ".join(model.card.words)}, and cannot learn "{word.text}"')
    if len(model.card.sketches) != len(model.card.words) or not all(model.card.sketches):
        raise ModelError("the model holds no sketches of its words, so it would forget them")
    positives, negatives, noise, rooms = (
        [list_recordings(folder) for folder in folders]
        for folders in (word.positives, sources.negatives, sources.noise, sources.rooms)
    )
    loader = Loader(cache, recipe.augment, itertools.chain(*rooms), cores(), lambda _, why: say(f"skipped {why}"))
    takes = loader.words(positives, varied=True, longest_s=longest_word_s(recipe))
    words = [
        np.concatenate([clips_of(sketches, cache), takes if text == word.text else takes[:0]])
        for text, sketches in zip(model.card.words, model.card.sketches, strict=True)
    ]
    if not len(mistakes := loader.sounds(negatives, varied=False)):
        raise TrainingError("there is no usable audio among the negatives")
    return Material(cache, words, [], mistakes, mistakes, loader.sounds(noise, varied=True), [], [], [])


def refine(original: Model, sources: Sources, out: Path, cache: Path, device: torch.device, say: Say) -> Model | None:
    """The threshold stays. Only the first process gets the model."""
    recipe, threads = _recipe_for(original), torch.get_num_threads()
    with processes.one_first_on_each_machine():
        material = _material(original, recipe, sources, LevelCache(cache, original.front_end), say)
    scores, places = highest_peaks(original, material.cache, material.negatives, MOST_PLACES, threads)
    if not (close := scores >= original.trigger.threshold_q8 - 256 * MARGIN).any():
        raise TrainingError("the model takes nothing in the negatives for its word, so it has nothing to learn")
    say(f"learning from {close.sum()} false accepts and near misses")
    refiner = _Refiner(original, recipe, material, device)
    refiner.mined = [places[close]]
    optimise(refiner, None, say)
    if processes.rank() > 0:
        return None

    model = refiner.model()
    before, after = (count_detections(m, material.cache, material.negatives, threads) for m in (original, model))
    # The old figures were measured on other weights.
    model = replace(model, card=replace(model.card, figures={"refined": {"false_accepts": [before, after]}}))
    model.save(out)
    say(f"false accepts in these negatives: {before} before, {after} after. Check recall with `spikewake evaluate`")
    return model
