"""Teaches a finished model to ignore its false accepts, and refuses if that costs too much recall."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spikewake.data.batches import PLACE
from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import NO_CLIPS, Loader, hold_out, joined
from spikewake.data.gather import alike_takes, ignored_takes, refuse_overlap, synthetic_takes
from spikewake.data.leave_out import without_spans
from spikewake.data.sources import Sources
from spikewake.data.speech import Speech
from spikewake.data.training_set import HeldOut, SourceFiles, TrainingSet
from spikewake.errors import ModelError, TrainingError
from spikewake.features.log_mel import features_of
from spikewake.files.fingerprints import pack_fingerprints, spread, unpack_fingerprints
from spikewake.files.listing import list_recordings
from spikewake.model import Card, Model
from spikewake.model.branching import Branching
from spikewake.model.search import Search
from spikewake.network import Network, Spikes
from spikewake.network.dequantise import load_integers, network_with_branches
from spikewake.progress import Say, count
from spikewake.recipe import Recipe
from spikewake.train import processes
from spikewake.train.loop import expect_training, optimise
from spikewake.train.objective import Targets, peak_scores, word_scores
from spikewake.train.processes import cores
from spikewake.train.run import Run
from spikewake.units import Array
from spikewake.word.calibrate import confusions
from spikewake.word.fine_tuning.recall_guard import MOST_POINTS, POINTS_A_LOG_ODDS, Cost, made_up_takes, recall_costs
from spikewake.word.fine_tuning.summary import detections_in, refusal
from spikewake.word.fine_tuning.true_words import NEAR_LEAD, near_accepts, sounds_at, true_words
from spikewake.word.from_text import SyntheticSpeech, check_can_ignore, synthesiser_of
from spikewake.word.rehearsal import made_up_noise, template_clips, textured
from spikewake.word.scan import count_heard
from spikewake.word.screening.screen import named_spans
from spikewake.word.screening.segments import Segments
from spikewake.word.trainer import Trainer

# In log-odds. A mistake falls to MARGIN under the threshold. Real voices fall a little with it, which LIFT makes up.
MARGIN, LIFT = 0.75, 0.1
# A small loss is made up by raising all scores, by at most this share of the margin.
MOST_RAISE = 1 / 3
PHRASE_MARGIN = 3.0  # on each side of the threshold, since new voices say the phrase more like the word
FINGERPRINTED_FILES, MOST_FINGERPRINTS = 8, 240  # new ones of each kind, and in all
MISTAKE_WEIGHT, REHEARSAL_WEIGHT, PHRASE_WEIGHT = 2.5, 4.0, 8.0
EXACT_WINDOWS, FRAMES_AFTER = 8, 15
FRAMES_BEFORE = 100  # a window, so that the noise floor is where it was in the clip
HELD_OUT = 0.3  # of the positives
SETTINGS: dict[str, dict[str, Any]] = {
    "batch": {"words": 14, "first_folder": 0.6, "part_words": 2, "speech": 4, "mined": 16, "noise": 0},
    "augment": {"hiss_dbfs": (-100, -45), "babble": 0.4, "noise": 0.6, "snr_db": (-6, 15), "warp_bands": 1.5},
    "training": {
        "steps": 500,
        "epochs": 0,
        "learning_rate": 1e-3,
        "weight_decay": 0,
        "mining_rounds": 0,
        "rule": "bptt",
    },
    "encoder": {"learning_rate": 0},
    "listener": {"layers": []},
    "trunk": {"model": ""},
}
WITH_PHRASES: dict[str, dict[str, Any]] = {
    "batch": {"words": 20, "first_folder": 0.2, "part_words": 4, "mined": 5, "twins": 16},
    # In much noise the phrase is the word, and learning it there would only cost recall.
    "augment": {"hiss_dbfs": (-100, -50), "babble": 0.15, "snr_db": (0, 25), "band_limited": 0.05},
    "training": {"steps": 2000, "learning_rate": 6e-3},
}


_huber = partial(functional.huber_loss, reduction="none")


def _branches_at_fault(model: Model, mistakes: Array) -> list[bool]:
    """Those that come near to firing on the mistakes, or else the nearest."""
    branch_of = np.repeat(np.arange(len(model.branches)), [branch.readout.words for branch in model.branches])
    words = mistakes["word"][mistakes["lead"] >= min(mistakes["lead"].max(initial=-np.inf), NEAR_LEAD)]
    return [not len(words) or number in branch_of[words] for number in range(len(model.branches))]


class _FineTuner(Trainer):
    def __init__(
        self, original: Model, recipe: Recipe, training_set: TrainingSet, mistakes: Array, device: torch.device
    ) -> None:
        def build(recipe: Recipe, words: int, phones: int) -> Network:
            """A frozen trunk stays so: the templates are too few to keep what it knows of other voices."""
            if original.branches:
                return network_with_branches(original, recipe, self._learning)
            load_integers(network := Network(recipe, words, phones), original)
            network.freeze_layers(Recipe.of_card(original.card).trunk.frozen_layers)
            return network

        self._learning = _branches_at_fault(original, mistakes)
        super().__init__(recipe, None, training_set, original.card, device, build)
        self._original, self._threshold = original, original.trigger.threshold_q8 / 256
        self.mined = [mistakes[["clip", "frame"]].astype(PLACE)]
        self._lift = LIFT * bool((mistakes["lead"] > -MARGIN).any())
        self._untuned = copy.deepcopy(self.network.eval())

    def _as_recorded(self, frames: int) -> Tensor:
        """The features of a few of the mistakes, with no augmentation, wherever in them the steps may fall."""
        cache, rng = self.training_set.cache, np.random.default_rng(self.steps_done)
        places = rng.choice(self.mined[0], EXACT_WINDOWS)
        clips = self.training_set.negatives[places["clip"]]
        last = places["frame"] + FRAMES_AFTER + rng.integers(self.recipe.step_frames, size=EXACT_WINDOWS)
        within = last[:, None] + np.arange(1 - frames - FRAMES_BEFORE, 1)
        log_mel = cache.frames()[clips["start"][:, None] + within.clip(0, clips["frames"][:, None] - 1)]
        log_mel[within >= clips["frames"][:, None]] = 0  # the silence with which `detect` ends a file
        return torch.from_numpy(features_of(cache.front_end, log_mel)[:, -frames:]).to(self.device)

    def _losses(self, features: Tensor, targets: Targets) -> tuple[Tensor, list[Spikes]]:
        """The mistakes fall. All else keeps its old score, or the network would just lower them all.

        So do the mistakes in other voices and in noise, since those are the only real speech that it has near the word.
        """
        hold, windows = self.recipe.trigger.hold, len(features)
        if len(self.mined[0]):
            features = torch.cat([features, self._as_recorded(features.shape[1])])
        main = self._forward(features)[0]
        with torch.no_grad():
            old = self._untuned(features)[0].logits[:windows]
        right, wrong = peak_scores(logits := main.logits[:windows], targets, hold)
        old_right, old_wrong = peak_scores(old, targets, hold)
        if len(self.training_set.confusables):
            # A phrase lies too near the word for high scores to stay high, so each need only keep to its side.
            kept = torch.maximum(old_right.clamp(max=self._threshold + PHRASE_MARGIN), right.detach())
            lowered = torch.minimum(old_wrong.clamp(max=self._threshold - PHRASE_MARGIN), wrong.detach())
            losses = REHEARSAL_WEIGHT * _huber(right, kept) + PHRASE_WEIGHT * _huber(wrong, lowered)
        else:
            kept = old_right + self._lift * (targets.word >= 0)
            losses = _huber(right, kept) * (1 + (right < kept)) + _huber(wrong, old_wrong + self._lift)
            losses = REHEARSAL_WEIGHT * (losses + _huber(logits, old).mean((1, 2)))
        if len(self.mined[0]):
            excess = word_scores(main.logits[windows:], hold).amax((1, 2)) - (self._threshold - MARGIN)
            losses = losses + MISTAKE_WEIGHT * functional.relu(excess).mean()
        return losses, main.activity

    @torch.no_grad()
    def raise_scores(self, log_odds: float) -> None:
        for name, parameter in self.network.named_parameters():
            if name.endswith("readout.output.bias") and parameter.requires_grad:
                parameter.add_(log_odds)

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


def _check(model: Model, word: str, phrases: Sequence[str]) -> None:
    if word not in model.card.words:
        raise TrainingError(f'the model knows {", ".join(model.card.words)}, and cannot learn "{word}"')
    if isinstance(model.readout, Search):
        raise ModelError("a typed model has no weights of its own to fine-tune. Train the word, and fine-tune that")
    if model.card.whole_clips:
        raise ModelError("the model names the word in a clip, so it has no false accepts to learn from")
    if len(model.card.sketches) != len(model.card.words) or not all(model.card.sketches):
        raise ModelError("the model holds no rehearsal templates of its words, so it would forget them")
    if phrases:
        check_can_ignore(Recipe.of_card(model.card), len(model.card.words))


class _Negatives(NamedTuple):
    """The recorded ones, once the word is cut out of them."""

    clips: Array
    mistakes: Array  # peaks in the clips
    left_out: int
    takes: list[Array]  # of each word, those that were left out with no doubt


def _moved(peaks: Array, clips: Array, rests: Array) -> Array:
    """The peaks that still lie in what is left of their clips, with their places there."""
    places = clips["start"][peaks["clip"]] + peaks["frame"]
    heard = np.minimum(places, (clips["start"] + clips["frames"] - 1)[peaks["clip"]])[:, None]
    numbers, within = np.nonzero((rests["start"] <= heard) & (heard < rests["start"] + rests["frames"]))
    moved = peaks[numbers]
    moved["clip"], moved["frame"] = within, places[numbers] - rests["start"][within]
    return np.asarray(moved)


def _screened(model: Model, found: Array, loader: Loader, cache: FeatureCache, say: Say, screen: bool) -> _Negatives:
    peaks, spans, takes = near_accepts(model, cache, found), [], []
    sounds = sounds_at(model, found, peaks)
    may_be_word = is_word = np.zeros(len(peaks), bool)
    if screen:
        may_be_word, is_word = true_words(model, cache, sounds, Speech(cache, loader.places, cores()).voice_in(sounds))
    for number, text in enumerate(model.card.words):
        if (own := may_be_word & (peaks["word"] == number)).any():
            mislabelled = Segments(cache, found[peaks["clip"][own]], peaks["frame"][own])
            spans += named_spans(mislabelled, sounds[own], loader.places, text, say)
        takes.append(sounds[own & is_word])
    clips = without_spans(found, spans, cache.front_end)
    mistakes = _moved(peaks[~may_be_word], found, clips)
    have_words = set(loader.files_of(found[peaks["clip"][may_be_word]]))
    if spans and have_words == set(loader.files_of(found)) and not (mistakes["lead"] >= NEAR_LEAD).any():
        raise TrainingError(
            "no model is written, since all that wakes it in the negatives seems to be the word; "
            "if it is not, pass --no-screen"
        )
    return _Negatives(clips, mistakes, len(spans), takes)


def _training_set(
    model: Model, recipe: Recipe, sources: Sources, cache: FeatureCache, say: Say, screen: bool
) -> tuple[TrainingSet, _Negatives]:
    """The recorded negatives are the first of its negatives."""
    [word] = sources.words
    positives, negatives, others, noise, rooms = (
        [list_recordings(folder) for folder in folders]
        for folders in (word.positives, sources.negatives, sources.synthetic_negatives, sources.noise, sources.rooms)
    )
    refuse_overlap(positives, [*negatives, *noise], "a positive and a negative")
    loader = Loader(cache, recipe, itertools.chain(*rooms), cores(), lambda _, why: say(f"skipped {why}"))
    recorded = loader.words(positives, varied=True)
    if positives and not len(recorded):
        raise TrainingError("there is no usable audio among the positives")
    recorded, recorded_dev = hold_out(recorded, HELD_OUT)
    synthetic, synthetic_dev = hold_out(synthetic_takes(loader, word), recipe.training.held_out)
    found = loader.sounds(negatives, varied=False)
    if not len(found) and (negatives or not word.ignored):
        raise TrainingError("there is no usable audio among the negatives")
    kept = _screened(model, found, loader, cache, say, screen)

    def of_each_word(takes: Array) -> list[Array]:
        return [takes if text == word.text else NO_CLIPS for text in model.card.words]

    templates = [textured(template_clips(own, cache), found, cache) for own in model.card.sketches]
    words = list(map(joined, templates, of_each_word(recorded), of_each_word(synthetic)))
    heard = list(dict.fromkeys(loader.files_of(found[np.isin(found["piece"], kept.clips["piece"])])))
    return TrainingSet(
        cache,
        SourceFiles(loader.files_of(recorded[recorded["original"]]), [heard], [], loader.places),
        HeldOut(of_each_word(recorded_dev), of_each_word(synthetic_dev), NO_CLIPS, alike_takes(loader, word)),
        words,
        negatives=joined(kept.clips, loader.sounds(others, varied=True, synthetic=True)),
        noise=loader.sounds(noise, varied=True) if noise else made_up_noise(cache),
        confusables=ignored_takes(loader, word),
    ), kept


def _unheard_takes(model: Model, training_set: TrainingSet, kept: _Negatives) -> dict[str, Sequence[Array]]:
    """What the guard on recall measures. Synthetic takes are not among it, since real ones do not move with them."""
    cache, near = training_set.cache, kept.mistakes[kept.mistakes["lead"] >= NEAR_LEAD]
    takes = made_up_takes(model, cache, sounds_at(model, kept.clips, near), near["word"])
    return takes | {"takes from among the negatives": kept.takes, "held-out positives": training_set.held_out.words}


def _judged(
    before: Model, tuner: _FineTuner, card: Card, kept: _Negatives, sources: Sources
) -> tuple[Model, dict[str, Any]]:
    """The tuned model and its figures."""
    count("measuring", 0, 1)
    training_set, cache, raised = tuner.training_set, tuner.training_set.cache, 0.0
    unheard = _unheard_takes(before, training_set, kept)
    most = MOST_RAISE * (MARGIN if len(kept.mistakes) else PHRASE_MARGIN)
    cost, *_ = recall_costs(before, tuner.model(), cache, unheard)
    while cost.is_too_high and raised + (more := (cost.points - MOST_POINTS / 2) / POINTS_A_LOG_ODDS) <= most:
        tuner.raise_scores(more)
        raised = round(raised + more, 2)
        cost, *_ = recall_costs(before, tuner.model(), cache, unheard)
    after = replace(tuner.model(), card=card)
    figures: dict[str, Any] = {**confusions(after, training_set), "recall_cost": cost._asdict(), "raised": raised}
    figures["judged_by"] = [kind for kind, takes in unheard.items() if any(map(len, takes))]
    if files := [file for folder in sources.negatives for file in list_recordings(folder)]:
        figures |= {"false_accepts": detections_in(files, before, after), "left_out": kept.left_out}
    if len(takes := np.concatenate(training_set.held_out.synthetic_words)):
        figures["synthetic_heard"] = [*(count_heard(x, cache, takes, 0) for x in (before, after)), len(takes)]
    return after, figures


def _fingerprints(model: Model, training_set: TrainingSet) -> str:
    groups = training_set.files.positives, *training_set.files.others
    new = [file for files in groups for file in spread(files, FINGERPRINTED_FILES)]
    return pack_fingerprints(new, spread(sorted(unpack_fingerprints(model.card.trained_on)), MOST_FINGERPRINTS))


def fine_tuned(
    original: Model, sources: Sources, run: Run, phrases: Sequence[str] = (), voices: Sequence[str] = ()
) -> Model | None:
    """The threshold stays. `voices` say the `phrases` to ignore. Only the first process gets the model.

    Raises TrainingError if the word would lose too much recall.
    """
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
            speech = SyntheticSpeech([synthesiser_of(replace(word, language=card.languages[0]), recipe, run)], {})
            sources, recipe = speech.added_to(sources), speech.fitted(recipe)
            card = replace(
                card,
                recipe=card.recipe | {"synthesis": card.recipe.get("synthesis", {}) | {"ignored": ignored}},
                credits=list(dict.fromkeys([*card.credits, *sources.credits])),
            )
        cache = FeatureCache(run.cache, original.front_end)
        training_set, kept = _training_set(original, recipe, sources, cache, run.say, run.screens)
    if len(kept.mistakes):
        run.say(f"learning from the {len(kept.mistakes)} highest scores in the negatives")
    optimise(tuner := _FineTuner(original, recipe, training_set, kept.mistakes, run.device), None, run.say)
    judged = processes.from_first(_judged(original, tuner, card, kept, sources) if processes.rank() == 0 else None)
    assert judged
    model, figures = judged
    if (cost := Cost(**figures["recall_cost"])).is_too_high:  # in every process, or the others would wait
        raise TrainingError(refusal(cost, bool(sources.negatives)))
    # The old figures were of other weights.
    card = replace(card, figures={"refined": figures}, trained_on=_fingerprints(original, training_set))
    return replace(model, card=card) if processes.rank() == 0 else None
