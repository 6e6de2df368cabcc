"""Estimates what a change to an integer model costs in recall. It needs no PyTorch.

Only a take that lies near the threshold can be lost, so it makes many such takes from those that it is given, and
measures how their scores move. The change must not have learned from those takes.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spikewake.data.batches import PLACE, Planner
from spikewake.data.cache import FeatureCache
from spikewake.data.corpus import log_mel_of
from spikewake.data.mixer import Mixer
from spikewake.evaluate.rates import held_scores
from spikewake.model import NO_SCORE_Q8, STEP, Model
from spikewake.recipe import Recipe
from spikewake.units import SAMPLE_RATE, Array
from spikewake.word.rehearsal import blended, made_up_noise, revoiced, template_clips, textured

MOST_POINTS = 2.0
# In log-odds. A take within REACH of the threshold is a hard one, and passing it by EDGE counts as wholly heard.
REACH, EDGE = 2.5, 1.0
POINTS_A_LOG_ODDS = 100 / (2 * REACH)  # about what a fall costs a model from text, whose real takes only just pass
PROBES, FEWEST_HARD = 400, 40
TEMPO, SHIFT, PAUSE_S = 0.4, 0.075, 0.5  # wide, or too few takes of a good model would be hard
FITTED_FROM = 0.5  # of the templates' lead; a blend that scores less is still the mistake, and not the word
FROM_TEMPLATES = "takes made from its templates"
_ONLY_WORDS = dict.fromkeys(["part_words", "speech", "mined", "noise", "hiss", "first_folder"], 0) | {"words": PROBES}
_IN_NOISE = dict.fromkeys(["babble", "speech_before", "speech_after", "cold_start"], 0) | {
    "noise": 1,
    "snr_db": (-5, 15),
}


class Cost(NamedTuple):
    """The points of recall that one word loses in one trial. A gain is negative."""

    points: float
    word: str
    takes: str  # their kind
    condition: str
    hard_takes: int

    @property
    def is_too_high(self) -> bool:
        return self.points > MOST_POINTS


def _leads(model: Model, word: int, probes: Sequence[Array]) -> Array:
    """How far each passes the threshold, in log-odds."""
    stream, peaks_q8 = model.stream(), []
    for log_mel in probes:
        stream.reset()
        steps = np.frombuffer(stream.process_levels(log_mel), STEP)
        scores_q8 = np.where(steps["word"] == word, steps["score_q8"], NO_SCORE_Q8)
        peaks_q8.append(held_scores(scores_q8, model.trigger).max())
    return np.asarray((np.array(peaks_q8) - model.trigger.threshold_q8) / 256)


def _in_quiet(model: Model, log_mel: Array) -> Array:
    """Between pauses of its own background."""
    pause = round(PAUSE_S * SAMPLE_RATE / model.front_end.hop)
    background = np.tile(np.percentile(log_mel, 10, axis=0).astype(np.int16), (pause, 1))
    return np.concatenate([background, log_mel, background])


def made_up_takes(model: Model, cache: FeatureCache, mistakes: Array, words: Array) -> dict[str, Sequence[Array]]:
    """For `recall_costs`, with no recording of the word. `mistakes` are sounds that the model took for those `words`.

    Templates alone would hide most losses, since a change can spare them and still harm all that sounds real.
    """
    from_templates, in_real_voices = [], []
    for word, text in enumerate(model.card.sketches):
        templates = template_clips(text, cache)
        from_templates.append(textured(templates, mistakes, cache, seed=1))
        blends = blended(templates, mistakes[words == word], cache)
        own, usual = (
            _leads(model, word, [_in_quiet(model, x) for x in log_mel_of(clips, cache)])
            for clips in (blends, templates)
        )
        in_real_voices.append(blends[own >= FITTED_FROM * np.median(usual)])
    return {FROM_TEMPLATES: from_templates, "takes made in the voices of the negatives": in_real_voices}


def _probes(model: Model, cache: FeatureCache, takes: Array, noise: Array) -> Iterator[tuple[str, list[Array]]]:
    """The takes in other voices. Those in quiet are not mixed, since a model can tell a mixture from a recording."""
    recipe = Recipe.of_card(model.card).changed(batch=_ONLY_WORDS, augment=_IN_NOISE)
    rng, quiet = np.random.default_rng(0), []
    for log_mel in log_mel_of(rng.choice(takes, PROBES), cache):
        tempo, shift = np.exp(rng.uniform(-TEMPO, TEMPO)), rng.uniform(-SHIFT, SHIFT)
        quiet.append(_in_quiet(model, revoiced(log_mel, model.front_end, tempo, shift)))
    yield "in quiet", quiet
    batch = Planner(recipe.model_copy(update={"languages": []}), [takes], noise, noise).plan(rng, np.empty(0, PLACE))
    yield "in noise", list(Mixer(cache).log_mel(batch.mix_plan, 1))


def recall_costs(before: Model, after: Model, cache: FeatureCache, takes: Mapping[str, Sequence[Array]]) -> list[Cost]:
    """Of each word, kind of takes and condition, the worst first. `takes` has each kind's clips of each word."""
    costs, noise = [], made_up_noise(cache)
    for kind, of_words in takes.items():
        for number, (word, clips) in enumerate(zip(before.card.words, of_words, strict=True)):
            for condition, probes in _probes(before, cache, clips, noise) if len(clips) else ():
                leads = np.array([_leads(model, number, probes) for model in (before, after)])
                heard = np.interp(leads, (-EDGE, EDGE), (0, 1))
                # By the mean of both, since those that were hard by chance before would seem to gain.
                hard = int((abs(leads.mean(0)) <= REACH).sum())
                points = 100 * (heard[0] - heard[1]).sum() / max(hard, (heard[0] != heard[1]).sum(), FEWEST_HARD)
                costs.append(Cost(round(float(points), 1), word, kind, condition, hard))
    return sorted(costs, reverse=True)
