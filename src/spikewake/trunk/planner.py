"""Plans pre-training's windows, in which phrases of the speech are also said as a wake word is."""

from dataclasses import replace

import numpy as np

from spikewake.data.batches import NO_PLACES, NOISE, SPEECH, Batch, Planner
from spikewake.data.phones import UNKNOWN, PhoneLabels
from spikewake.data.training_set import TrainingSet
from spikewake.recipe import Recipe
from spikewake.trunk.phrases import Phrases
from spikewake.units import Array

LEAD_S, TAIL_S = 0.2, 0.35  # of the silence that a recording keeps
LONGEST_CUT_S = 1.5


def trimmed(clips: Array, phones: PhoneLabels, frames_per_s: float) -> Array:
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


class TrunkPlanner(Planner):
    def __init__(self, recipe: Recipe, training_set: TrainingSet, speech: Array, phrases: Phrases | None) -> None:
        speech = trimmed(speech, training_set.phones, 1000 / recipe.front_end.hop_ms)
        splices, phones = training_set.splices, training_set.phones
        super().__init__(recipe, training_set.words, speech, training_set.noise, splices, phones)
        self._phrases = phrases

    def plan(self, rng: np.random.Generator, mined: Array = NO_PLACES) -> Batch:
        """Where nobody speaks, the phone is silence, so that household sounds are not taken for speech."""
        batch, is_own = super().plan(rng, mined), np.array(self._recipe.phones.back or [0])[:, None] == 0
        is_silence = (batch.mix_plan.positions[:, :NOISE] < 0).all((1, 2), keepdims=True) & is_own
        return replace(batch, phones=np.where(is_silence, self._phones.silence, batch.phones))

    def _front(self, rng: np.random.Generator, mined: Array) -> tuple[Array, Array, tuple[Array, ...]]:
        """Some speech is cut down to a phrase that stands alone."""
        word, clips, edges = super()._front(rng, mined)
        if not self._phrases:
            return word, clips, edges
        start, end = (x - clips["start"] for x in self._phrases.ending_near(rng, clips["start"] + edges[2]))
        fits = (start >= 0) & (end <= clips["frames"]) & (end - start <= LONGEST_CUT_S * self._per_s)
        is_cut = fits & (self._kind == SPEECH) & (rng.random(self.windows) < self._recipe.search.alone)
        return word, clips, tuple(np.where(is_cut, (start, start, end, end), edges))
