"""Teaches a finished model to ignore its false accepts, while it rehearses its word."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spikewake.data.batches import PLACE
from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import Loader, hold_out
from spikewake.data.gather import alike_takes, ignored_takes, refuse_overlap, synthetic_takes
from spikewake.data.leave_out import without_spans
from spikewake.data.progress import Say
from spikewake.data.sources import Sources
from spikewake.data.training_set import TrainingSet
from spikewake.errors import ModelError, TrainingError
from spikewake.features.log_mel import features_of
from spikewake.files.fingerprints import pack_fingerprints, spread, unpack_fingerprints
from spikewake.files.listing import list_recordings
from spikewake.model import Model
from spikewake.model.branching import Branching
from spikewake.network import Network, Spikes
from spikewake.recipe import Recipe
from spikewake.synthesis.synthesiser import Synthesiser
from spikewake.train import processes
from spikewake.train.calibrate import confusions
from spikewake.train.dequantise import load_integers
from spikewake.train.extend import network_with_branches
from spikewake.train.from_text import check_can_ignore, recipe_of_word, with_synthetic_speech
from spikewake.train.moments import Moments
from spikewake.train.objective import Targets, peak_scores, word_scores
from spikewake.train.rehearsal import made_up_noise, template_clips, textured
from spikewake.train.run import cores, expect_training, optimise
from spikewake.train.scan import count_detections, count_heard, highest_peaks, steps_of_takes
from spikewake.train.screen import named_spans
from spikewake.train.trainer import Trainer
from spikewake.units import Array

# In log-odds. A mistake falls by DROP, and to at least MARGIN under the threshold. So do its variations within REACH.
# Takes that only just pass fall with them, so these are as small as will do.
DROP, MARGIN, REACH = 1.0, 0.75, 1.0
PHRASE_MARGIN = 3.0  # on each side of the threshold, since new voices say the phrase more like the word
# A score is the word's from this share of the way from the threshold to the templates' score, within these log-odds.
WORD_FROM, WORD_FROM_LIMITS = 0.3, (1.0, 2.0)
FINGERPRINTED_FILES, MOST_FINGERPRINTS = 8, 240  # new ones of each kind, and in all
REHEARSAL_WEIGHT, PHRASE_WEIGHT = 4.0, 8.0
FEWEST_PLACES, MOST_PLACES = 20, 2000  # the fewest covers clips that were kept at a lower threshold
EXACT_WINDOWS, FRAMES_AFTER = 6, 15
SETTINGS: dict[str, dict[str, Any]] = {
    "batch": {"words": 26, "first_folder": 0.6, "part_words": 4, "speech": 4, "mined": 5, "noise": 0},
    "augment": {"hiss_dbfs": (-100, -45), "babble": 0.4, "noise": 0.6, "snr_db": (-6, 15), "warp_bands": 1.5},
    "training": {
        "steps": 600,
        "epochs": 0,
        "learning_rate": 5e-4,
        "weight_decay": 0,
        "mining_rounds": 0,
        "rule": "bptt",
    },
    "encoder": {"learning_rate": 0},
    "listener": {"layers": []},
    "trunk": {"model": ""},
}
WITH_PHRASES: dict[str, dict[str, Any]] = {
    "batch": {"words": 20, "first_folder": 0.2, "twins": 16},
    # In much noise the phrase is the word, and learning it there would only cost recall.
    "augment": {"hiss_dbfs": (-100, -50), "babble": 0.15, "snr_db": (0, 25), "band_limited": 0.05},
    "training": {"steps": 2000, "learning_rate": 6e-3},
}


_huber = partial(functional.huber_loss, reduction="none")


def _branches_at_fault(model: Model, training_set: TrainingSet) -> list[bool]:
    """Those that come near to firing on the mistakes, or else the nearest."""
    if not isinstance(top := model.readout, Branching):
        return []
    if not len(mistakes := training_set.dev_negatives):
        return [True] * len(top.branches)
    alone = (replace(model, readout=replace(top, branches=(branch,))) for branch in top.branches)
    peaks = [highest_peaks(x, training_set.cache, mistakes, 1, 1)[0].max(initial=-(2**15)) for x in alone]
    return [bool(peak >= min(max(peaks), model.trigger.threshold_q8 - 256 * MARGIN)) for peak in peaks]


class _FineTuner(Trainer):
    def __init__(
        self, original: Model, recipe: Recipe, training_set: TrainingSet, places: Array, device: torch.device
    ) -> None:
        def build(recipe: Recipe, words: int, phones: int) -> Network:
            """A frozen trunk stays so: the templates are too few to keep what it knows of other voices."""
            if original.branches:
                return network_with_branches(original, recipe, self._learning)
            load_integers(network := Network(recipe, words, phones), original)
            network.freeze_layers(Recipe.of_card(original.card).trunk.frozen_layers)
            return network

        self._learning = _branches_at_fault(original, training_set)
        super().__init__(recipe, None, training_set, original.card, device, build)
        self._original, self._threshold, self.mined = original, original.trigger.threshold_q8 / 256, [places]
        self._untuned = copy.deepcopy(self.network.eval())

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
            old = self._untuned(features)[0].logits
            old_right, old_wrong = peak_scores(old, targets, hold)
        if len(self.training_set.twins):
            # A phrase lies too near the word for high scores to stay high, so each need only keep to its side.
            kept = torch.maximum(old_right.clamp(max=self._threshold + PHRASE_MARGIN), right.detach())
            lowered = torch.minimum(old_wrong.clamp(max=self._threshold - PHRASE_MARGIN), wrong.detach())
            losses = REHEARSAL_WEIGHT * _huber(right, kept) + PHRASE_WEIGHT * _huber(wrong, lowered)
        else:
            lowered = torch.minimum(
                old_wrong, (old_wrong - DROP).clamp(self._threshold - REACH, self._threshold - MARGIN)
            )
            losses = REHEARSAL_WEIGHT * (_huber(right, old_right) + _huber(main.logits, old).mean((1, 2)))
            losses = losses + _huber(wrong, lowered)
        if not len(self.mined[0]):
            return losses, main.activity
        exact = self._as_recorded(features.shape[1])
        with torch.no_grad():
            ceiling = word_scores(self._untuned(exact)[0].logits, hold).amax((1, 2)) - DROP
        excess = word_scores(self.network(exact)[0].logits, hold).amax((1, 2)) - ceiling.clamp(
            max=self._threshold - MARGIN
        )
        return losses + functional.relu(excess).mean(), main.activity

    def model(self) -> Model:
        """What was frozen keeps its own integers, whose last bits a trip through floats would change."""
        old, new = self._original, super().model()
        if isinstance(old.readout, Branching):
            branches = tuple(
                b if learns else a for a, b, learns in zip(old.branches, new.branches, self._learning, strict=True)
            )
            return replace(old, readout=replace(old.readout, branches=branches))
        frozen = Recipe.of_card(old.card).trunk.frozen_layers
        return replace(old, layers=(*old.layers[:frozen], *new.layers[frozen:]), readout=new.readout)


def true_words(model: Model, cache: FeatureCache, clips: Array) -> Moments:
    """They are kept beside the false ones, and learning to ignore even two costs much recall.

    Most false accepts only just pass the threshold, and most takes pass it by far.
    """
    templates = np.concatenate([template_clips(text, cache) for text in model.card.sketches])
    threshold_q8 = model.trigger.threshold_q8
    lead_q8 = np.median([steps["score_q8"].max() for steps in steps_of_takes(model, cache, templates)]) - threshold_q8
    bar_q8 = max(threshold_q8, 0) + 256 * np.clip(WORD_FROM * lead_q8 / 256, *WORD_FROM_LIMITS)
    scores, places = highest_peaks(model, cache, clips, MOST_PLACES, torch.get_num_threads())
    return Moments.at_peaks(cache, clips, places[scores >= bar_q8])


def _check(model: Model, word: str, phrases: Sequence[str]) -> None:
    if word not in model.card.words:
        raise TrainingError(f'the model knows {", ".join(model.card.words)}, and cannot learn "{word}"')
    if model.card.whole_clips:
        raise ModelError("the model names the word in a clip, so it has no false accepts to learn from")
    if len(model.card.sketches) != len(model.card.words) or not all(model.card.sketches):
        raise ModelError("the model holds no rehearsal templates of its words, so it would forget them")
    if phrases:
        check_can_ignore(Recipe.of_card(model.card), len(model.card.words))


def _mistakes(model: Model, found: Array, words: Array, loader: Loader, cache: FeatureCache, say: Say) -> Array:
    """The negatives, less the true words among them."""
    spans = named_spans(true_words(model, cache, found), words, loader.places, " or ".join(model.card.words), say)
    return without_spans(found, spans, cache.front_end)


def _training_set(
    model: Model, recipe: Recipe, sources: Sources, cache: FeatureCache, say: Say, screen: bool
) -> TrainingSet:
    """The recorded mistakes are the first of its negatives, and all of its dev negatives."""
    [word] = sources.words
    positives, negatives, others, noise, rooms = (
        [list_recordings(folder) for folder in folders]
        for folders in (word.positives, sources.negatives, sources.synthetic_negatives, sources.noise, sources.rooms)
    )
    refuse_overlap(positives, [*negatives, *noise], "a positive and a negative")
    loader = Loader(cache, recipe, itertools.chain(*rooms), cores(), lambda _, why: say(f"skipped {why}"))
    recorded = loader.words(positives, varied=True)
    synthetic, synthetic_dev = hold_out(synthetic_takes(loader, word), recipe.training.held_out)
    takes = np.concatenate([recorded, synthetic])
    takes["folder"] += 1 + len(positives) * takes["synthetic"]  # the templates are the first folder
    mistakes = found = loader.sounds(negatives, varied=False)
    templates = [template_clips(text, cache) for text in model.card.sketches]
    words = [
        np.concatenate([textured(own, found, cache) if len(found) else own, takes if text == word.text else takes[:0]])
        for text, own in zip(model.card.words, templates, strict=True)
    ]
    if len(found) and screen:
        mistakes = _mistakes(model, found, np.concatenate(words), loader, cache, say)
    if not len(mistakes) and (negatives or not word.ignored):
        remedy = "; if they are not the word, pass --no-screen" * bool(len(found))
        raise TrainingError(f"there is no usable audio among the negatives{remedy}")
    speech = loader.sounds(others, varied=True, synthetic=True)
    speech["folder"] += len(negatives)
    return TrainingSet(
        cache,
        words,
        dev_words=[],
        negatives=np.concatenate([mistakes, speech]),
        dev_negatives=mistakes,
        noise=loader.sounds(noise, varied=True) if noise else made_up_noise(cache),
        positive_files=loader.files_of(recorded[recorded["original"]]),
        other_files=[list(dict.fromkeys(loader.files_of(found[np.isin(found["piece"], mistakes["piece"])])))],
        rooms=[],
        synthetic_dev_words=[synthetic_dev],
        sound_alikes=alike_takes(loader, word),
        twins=ignored_takes(loader, word),
    )


def _worst_places(model: Model, training_set: TrainingSet, say: Say) -> Array:
    if not len(mistakes := training_set.dev_negatives):
        return np.empty(0, PLACE)
    scores, places = highest_peaks(model, training_set.cache, mistakes, MOST_PLACES, torch.get_num_threads())
    places = places[: max(FEWEST_PLACES, int((scores >= model.trigger.threshold_q8 - 256 * MARGIN).sum()))]
    say(f"learning from the {len(places)} highest scores in the negatives")
    return places


def _figures(before: Model, after: Model, training_set: TrainingSet) -> dict[str, Any]:
    cache, [takes], mistakes = training_set.cache, training_set.synthetic_dev_words, training_set.dev_negatives
    figures: dict[str, Any] = confusions(after, training_set)
    if len(mistakes):
        figures["false_accepts"] = [
            count_detections(x, cache, mistakes, torch.get_num_threads()) for x in (before, after)
        ]
    if len(takes):
        figures["synthetic_heard"] = [*(count_heard(x, cache, takes, 0) for x in (before, after)), len(takes)]
    return figures


def _fingerprints(model: Model, training_set: TrainingSet) -> str:
    groups = training_set.positive_files, *training_set.other_files
    new = [file for files in groups for file in spread(files, FINGERPRINTED_FILES)]
    return pack_fingerprints(new, spread(sorted(unpack_fingerprints(model.card.trained_on)), MOST_FINGERPRINTS))


def fine_tuned(
    original: Model,
    sources: Sources,
    cache: Path,
    device: torch.device,
    say: Say,
    screen: bool = True,
    phrases: Sequence[str] = (),
    voices: Sequence[str] = (),
) -> Model | None:
    """The threshold stays. `voices` say the `phrases` to ignore. Only the first process gets the model."""
    [word], card = sources.words, original.card
    _check(original, word.text, phrases)
    recipe = Recipe.of_card(card).changed(**SETTINGS)
    expect_training(recipe)
    with processes.one_first_on_each_machine():
        if phrases:
            ignored = list(dict.fromkeys([*recipe.synthesis.ignored, *phrases]))
            # Of a voice that was a file, the card has only the name.
            voices = list(voices) or [name for name in recipe.synthesis.voices if not name.endswith(".onnx")]
            recipe = recipe.changed(synthesis={"ignored": ignored, "voices": voices}, **WITH_PHRASES)
            spoken = recipe_of_word(recipe, replace(word, language=card.languages[0]))
            synthesiser = Synthesiser(word.text, spoken, cache, torch.get_num_threads(), say)
            sources, recipe = with_synthetic_speech(sources, recipe, [synthesiser])
            card = replace(
                card,
                recipe=card.recipe | {"synthesis": card.recipe.get("synthesis", {}) | {"ignored": ignored}},
                credits=list(dict.fromkeys([*card.credits, *sources.credits])),
            )
        training_set = _training_set(original, recipe, sources, FeatureCache(cache, original.front_end), say, screen)
    tuner = _FineTuner(original, recipe, training_set, _worst_places(original, training_set, say), device)
    optimise(tuner, None, say)
    if processes.rank() > 0:
        return None
    model = replace(tuner.model(), card=card)
    figures = {"refined": _figures(original, model, training_set)}  # the old ones were of other weights
    return replace(model, card=replace(card, figures=figures, trained_on=_fingerprints(model, training_set)))
