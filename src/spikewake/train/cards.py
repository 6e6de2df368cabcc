"""What a model's card says before it is trained."""

from spikewake.data.sources import Sources
from spikewake.data.training_set import TrainingSet
from spikewake.files.fingerprints import pack_fingerprints, spread
from spikewake.model import Card
from spikewake.recipe import Recipe

FINGERPRINTED_POSITIVES, FINGERPRINTED_OTHERS = 48, 72  # each costs 5 bytes of the model


def first_card(sources: Sources, recipe: Recipe, training_set: TrainingSet) -> Card:
    each = FINGERPRINTED_OTHERS // max(1, len(training_set.files.others)) or 1
    fingerprinted = [*spread(training_set.files.positives, FINGERPRINTED_POSITIVES)]
    fingerprinted += [file for files in training_set.files.others for file in spread(files, each)]
    return Card(
        words=[word.text for word in sources.words],
        languages=[word.language or recipe.language for word in sources.words],
        recipe=recipe.for_card(),
        credits=list(dict.fromkeys([*recipe.credits, *sources.credits])),
        trained_on=pack_fingerprints(fingerprinted),
        whole_clips=recipe.training.whole_clips,
    )
