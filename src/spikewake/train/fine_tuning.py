"""Teaches a finished model to ignore its false accepts, while it rehearses its word."""

import copy
import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import Loader
from spikewake.data.gather import refuse_overlap
from spikewake.data.leave_out import without_spans
from spikewake.data.progress import Say
from spikewake.data.sources import Sources
from spikewake.data.training_set import TrainingSet
from spikewake.errors import ModelError, TrainingError
from spikewake.features.log_mel import features_of
from spikewake.files.fingerprints import pack_fingerprints, spread, unpack_fingerprints
from spikewake.files.listing import list_recordings
from spikewake.model import Model
from spikewake.network import Network, Spikes
from spikewake.recipe import Recipe
from spikewake.train import processes
from spikewake.train.dequantise import load_integers
from spikewake.train.moments import Moments
from spikewake.train.objective import Targets, peak_scores, word_scores
from spikewake.train.rehearsal import template_clips
from spikewake.train.run import cores, optimise
from spikewake.train.scan import count_detections, highest_peaks, steps_of_takes
from spikewake.train.screen import named_spans
from spikewake.train.trainer import Trainer
from spikewake.units import Array

# In log-odds. A mistake falls by DROP, and to at least MARGIN under the threshold. So do its variations within REACH.
DROP, MARGIN, REACH = 1.5, 1.0, 3.0
# A score is the word's from this share of the way from the threshold to the templates' score, within these log-odds.
WORD_FROM, WORD_FROM_LIMITS = 0.3, (1.0, 2.0)
FINGERPRINTED_FILES, MOST_FINGERPRINTS = 8, 240  # new ones of each kind, and in all
REHEARSAL_WEIGHT = 4.0
FEWEST_PLACES, MOST_PLACES = 20, 2000  # the fewest covers clips that were kept at a lower threshold
EXACT_WINDOWS, FRAMES_AFTER = 6, 15
SETTINGS: dict[str, dict[str, Any]] = {
    "batch": {"words": 20, "first_folder": 0.6, "part_words": 4, "speech": 4, "mined": 12, "noise": 0},
    "augment": {"hiss_dbfs": (-100, -25), "babble": 0.4},
    "training": {
        "steps": 600,
        "epochs": 0,
        "learning_rate": 3e-4,
        "weight_decay": 0,
        "mining_rounds": 0,
        "rule": "bptt",
    },
    "encoder": {"learning_rate": 0},
    "listener": {"layers": []},
    "trunk": {"model": ""},
}


class _FineTuner(Trainer):
    def __init__(
        self, original: Model, recipe: Recipe, training_set: TrainingSet, places: Array, device: torch.device
    ) -> None:
        def build(recipe: Recipe, words: int, phones: int) -> Network:
            """A frozen trunk stays so: the templates are too few to keep what it knows of other voices."""
            network = Network(recipe, words, phones)
            network.freeze_layers(Recipe.of_card(original.card).trunk.frozen_layers)
            return network

        super().__init__(recipe, None, training_set, original.card, device, build)
        self._original, self._threshold, self.mined = original, original.trigger.threshold_q8 / 256, [places]
        load_integers(self.network, original)
        self._teacher = copy.deepcopy(self.network.eval())

    def _as_recorded(self, frames: int) -> Tensor:
        """The features of a few of the mistakes, with no augmentation."""
        cache, rng = self.training_set.cache, np.random.default_rng(self.steps_done)
        places = rng.choice(self.mined[0], EXACT_WINDOWS)
        clips = self.training_set.negatives[places["clip"]]
        within = places["frame"][:, None] + FRAMES_AFTER + np.arange(1 - frames, 1)
        log_mel = cache.frames()[clips["start"][:, None] + within.clip(0, clips["frames"][:, None] - 1)]
        return torch.from_numpy(features_of(cache.front_end, log_mel)).to(self.device)

    def _losses(self, features: Tensor, targets: Targets) -> tuple[Tensor, list[Spikes]]:
        """The mistakes fall. All else keeps its old score, or the network would just lower them all."""
        hold, (main, _) = self.recipe.trigger.hold, self._forward(features)
        right, wrong = peak_scores(main.logits, targets, hold)
        with torch.no_grad():
            old_right, old_wrong = peak_scores(self._teacher(features)[0].logits, targets, hold)
        lowered = torch.minimum(old_wrong, (old_wrong - DROP).clamp(self._threshold - REACH, self._threshold - MARGIN))
        losses = REHEARSAL_WEIGHT * functional.huber_loss(right, old_right, reduction="none")
        losses = losses + functional.huber_loss(wrong, lowered, reduction="none")
        if not len(self.mined[0]):
            return losses, main.activity
        exact = self._as_recorded(features.shape[1])
        with torch.no_grad():
            ceiling = word_scores(self._teacher(exact)[0].logits, hold).amax((1, 2)) - DROP
        excess = word_scores(self.network(exact)[0].logits, hold).amax((1, 2)) - ceiling.clamp(
            max=self._threshold - MARGIN
        )
        return losses + functional.relu(excess).mean() / 4, main.activity

    def model(self) -> Model:
        learned = super().model()
        return replace(self._original, layers=learned.layers, readout=learned.readout)


def _true_words(model: Model, cache: FeatureCache, clips: Array) -> Moments:
    """They are kept beside the false ones, and learning to ignore even two costs much recall.

    Most false accepts only just pass the threshold, and most takes pass it by far.
    """
    templates = np.concatenate([template_clips(text, cache) for text in model.card.sketches])
    threshold_q8 = model.trigger.threshold_q8
    lead_q8 = np.median([steps["score_q8"].max() for steps in steps_of_takes(model, cache, templates)]) - threshold_q8
    bar_q8 = max(threshold_q8, 0) + 256 * np.clip(WORD_FROM * lead_q8 / 256, *WORD_FROM_LIMITS)
    scores, places = highest_peaks(model, cache, clips, MOST_PLACES, torch.get_num_threads())
    return Moments.at_peaks(cache, clips, places[scores >= bar_q8])


def _training_set(
    model: Model, recipe: Recipe, sources: Sources, cache: FeatureCache, say: Say, screen: bool
) -> TrainingSet:
    [word] = sources.words
    if word.text not in model.card.words:
        raise TrainingError(f'the model knows {", ".join(model.card.words)}, and cannot learn "{word.text}"')
    if model.card.whole_clips:
        raise ModelError("the model names the word in a clip, so it has no false accepts to learn from")
    if len(model.card.sketches) != len(model.card.words) or not all(model.card.sketches):
        raise ModelError("the model holds no rehearsal templates of its words, so it would forget them")
    positives, negatives, noise, rooms = (
        [list_recordings(folder) for folder in folders]
        for folders in (word.positives, sources.negatives, sources.noise, sources.rooms)
    )
    refuse_overlap(positives, [*negatives, *noise], "a positive and a negative")
    loader = Loader(cache, recipe, itertools.chain(*rooms), cores(), lambda _, why: say(f"skipped {why}"))
    takes = loader.words(positives, varied=True)
    takes["folder"] += 1  # the templates are the first folder
    words = [
        np.concatenate([template_clips(templates, cache), takes if text == word.text else takes[:0]])
        for text, templates in zip(model.card.words, model.card.sketches, strict=True)
    ]
    mistakes = found = loader.sounds(negatives, varied=False)
    if len(found) and screen:
        strays, text = _true_words(model, cache, found), " or ".join(model.card.words)
        spans = named_spans(strays, np.concatenate(words), loader.places, text, say)
        mistakes = without_spans(found, spans, cache.front_end)
    if not len(mistakes):
        remedy = "; if they are not the word, pass --no-screen" * bool(len(found))
        raise TrainingError(f"there is no usable audio among the negatives{remedy}")
    used = list(dict.fromkeys(loader.files_of(found[np.isin(found["piece"], mistakes["piece"])])))
    taken = loader.files_of(takes[takes["original"]])
    return TrainingSet(cache, words, [], mistakes, mistakes, loader.sounds(noise, varied=True), taken, [used], [])


def fine_tuned(
    original: Model, sources: Sources, cache: Path, device: torch.device, say: Say, screen: bool = True
) -> Model | None:
    """The threshold stays. Only the first process gets the model."""
    if original.branches:
        raise ModelError("a model with branches cannot learn from mistakes; train it again with them among --negatives")
    recipe, threads = Recipe.of_card(original.card).changed(**SETTINGS), torch.get_num_threads()
    with processes.one_first_on_each_machine():
        training_set = _training_set(original, recipe, sources, FeatureCache(cache, original.front_end), say, screen)
    scores, places = highest_peaks(original, training_set.cache, training_set.negatives, MOST_PLACES, threads)
    places = places[: max(FEWEST_PLACES, int((scores >= original.trigger.threshold_q8 - 256 * MARGIN).sum()))]
    say(f"learning from the {len(places)} highest scores in the negatives")
    tuner = _FineTuner(original, recipe, training_set, places, device)
    optimise(tuner, None, say)
    if processes.rank() > 0:
        return None

    model = tuner.model()
    before, after = (
        count_detections(m, training_set.cache, training_set.negatives, threads) for m in (original, model)
    )
    fingerprinted = [
        file
        for files in (training_set.positive_files, *training_set.other_files)
        for file in spread(files, FINGERPRINTED_FILES)
    ]
    fingerprints = pack_fingerprints(
        fingerprinted, spread(sorted(unpack_fingerprints(model.card.trained_on)), MOST_FINGERPRINTS)
    )
    figures = {"refined": {"false_accepts": [before, after]}}  # the old ones were measured on other weights
    return replace(model, card=replace(model.card, figures=figures, trained_on=fingerprints))
