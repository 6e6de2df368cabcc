"""A first estimate of a word's recall by condition, from its held-out takes mixed as in training."""

from typing import Any

import numpy as np

from spikewake.data.batches import PLACE, Planner
from spikewake.data.corpus import NO_LANGUAGE, in_language
from spikewake.data.mixer import Mixer
from spikewake.data.training_set import TrainingSet
from spikewake.model import STEP, Model
from spikewake.recipe import Recipe
from spikewake.units import Array

BY_CONDITION = "everyday"  # its key in the cards of released models
MIXTURES, LEAD_IN_S = 100, 1.0
FEWEST_RECORDED = 3  # with fewer held-out recordings, the synthetic takes say more
CONDITIONS: dict[str, dict[str, Any]] = {
    "in a quiet room": {},
    "in noise 10 dB down": {"noise": 1, "snr_db": (10, 10)},
    "over talk 10 dB down": {"babble": 1, "babble_db": (10, 10)},
    "in noise as loud as the word": {"noise": 1, "snr_db": (0, 0)},
}
_CHANGES = "tempo", "warp_bands", "colour_db", "noise", "babble", "band_limited", "processed", "cold_start"
_PLAIN = dict.fromkeys([*_CHANGES, "speech_before", "speech_after"], 0) | {
    "formants": (1, 1),
    "level_dbfs": (-30, -30),
    "hiss_dbfs": (-65, -65),
}
_ONLY_WORDS = dict.fromkeys(["part_words", "speech", "mined", "noise", "hiss"], 0) | {"words": MIXTURES}


def _share_heard(model: Model, recipe: Recipe, training_set: TrainingSet, takes: Array, mixer: Mixer) -> float:
    planner = Planner(recipe, [takes], in_language(training_set.negatives, NO_LANGUAGE), training_set.noise)
    batch, stream, heard = planner.plan(np.random.default_rng(0), np.empty(0, PLACE)), model.stream(), 0
    for log_mel in mixer.log_mel(batch.mix_plan, 1):
        stream.reset()
        heard += bool(np.frombuffer(stream.process_levels(log_mel), STEP)["fired"].any())
    return heard / MIXTURES


def figures_by_condition(model: Model, recipe: Recipe, training_set: TrainingSet) -> dict[str, Any]:
    """For a model of one word. Else, or with no held-out takes, there are none."""
    if len(training_set.words) > 1:
        return {}
    takes = training_set.held_out.words[0]
    if len(takes) < FEWEST_RECORDED:
        takes = training_set.held_out.synthetic_words[0]
    if not len(takes := takes.copy()):
        return {}
    takes["group"] = 0  # so that each is as likely as another
    batch, mixer = _ONLY_WORDS | {"seconds": min(recipe.batch.seconds + LEAD_IN_S, 10)}, Mixer(training_set.cache)
    has_speech = training_set.negatives["synthetic"].any() or len(training_set.held_out.negatives)
    lacking = {"noise"} if not len(training_set.noise) else set()
    lacking |= set() if has_speech else {"babble"}
    recalls = {
        name: _share_heard(
            model,
            recipe.changed(batch=batch, augment=_PLAIN | changes, training={"answer_ms": (0, 500)}),
            training_set,
            takes,
            mixer,
        )
        for name, changes in CONDITIONS.items()
        if not lacking & changes.keys()
    }
    return {BY_CONDITION: {"takes": len(takes), "synthetic": bool(takes["synthetic"].any()), "recall": recalls}}
