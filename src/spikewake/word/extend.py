"""Adds words to a finished model as new branches. All that the model had keeps its integers."""

from dataclasses import replace
from typing import Any

import numpy as np

from spikewake.data.training_set import TrainingSet, as_confusables
from spikewake.errors import ModelError, TrainingError
from spikewake.files.fingerprints import pack_fingerprints, unpack_fingerprints
from spikewake.model import Model
from spikewake.model.branching import Branch, Branching
from spikewake.model.search import Search
from spikewake.model.words import MOST_BRANCHES, MOST_WORDS
from spikewake.network import Network
from spikewake.network.dequantise import on_shared_layers
from spikewake.recipe import Recipe
from spikewake.train.quantise import trigger_stage
from spikewake.word.rehearsal import template_clips

INHERITED = "front_end", "encoder", "layers", "sleep"
ROUTING = "router", "routed_after", "router_readout", "gate"


def _with_a_branch(model: Model) -> Model:
    """The same scores from a model whose last layer and readout are its one branch."""
    if isinstance(model.readout, Branching):
        return model
    if isinstance(model.readout, Search):
        raise ModelError("a typed model cannot take a trained word. Type that too, or train it alone and use both")
    strided = any(layer.stride > 1 for layer in model.layers)
    measures = model.listener or model.silence.mute_after or model.silence.reset_every or model.card.whole_clips
    if len(model.layers) < 2 or strided or measures:
        raise ModelError(
            "to take more words, a model needs two layers or more, and no stride, listener, muting, soft reset "
            'or training.loss = "clip"'
        )
    old = Recipe.of_card(model.card).model_dump(mode="json")
    if len(old["layers"]) != len(model.layers):
        raise ModelError("the model's weights do not match its recipe")
    shared = old["layers"][:-1]
    changes = {
        "layers": shared,
        "branches": old["branches"] | {"layers": old["layers"][-1:], "router": False, "routed_after": 1},
        "trunk": old["trunk"] | {"layers": min(old["trunk"]["layers"], len(shared))},
        "languages": _with_words([], model.card.words, model.card.languages),
        "training": old["training"] | {"rule": "bptt"},  # the only one that a recipe with branches may name
    }
    recipe = Recipe.from_table(old | changes)
    return replace(
        model,
        layers=model.layers[:-1],
        readout=Branching((), (Branch(0, model.layers[-1:], model.readout),), 1, 0),
        trigger=replace(model.trigger, sooner=trigger_stage(recipe).sooner),
        card=replace(model.card, recipe=recipe.for_card()),
    )


def _with_words(languages: list[dict[str, Any]], words: list[str], tags: list[str]) -> list[dict[str, Any]]:
    known = {language["tag"]: language for language in languages}
    for word, tag in zip(words, tags, strict=True):
        old = known.get(tag, {"tag": tag, "words": []})
        known[tag] = old | {"words": [*old["words"], {"text": word}]}
    return list(known.values())


class Extension:
    def __init__(self, model: Model) -> None:
        self.model = _with_a_branch(model)
        self._recipe = Recipe.of_card(self.model.card)

    @property
    def _top(self) -> Branching:
        assert isinstance(self.model.readout, Branching)
        return self.model.readout

    def fit(self, recipe: Recipe) -> Recipe:
        """The recipe of the new branches, on the model's frozen layers. The model's languages come first.

        That can change the order of the words, so take the sources from the result.
        """
        if known := [word.text for word in recipe.words if word.text in self.model.card.words]:
            raise TrainingError(f'the model already knows "{known[0]}"')
        if len(self._top.branches) + sum(bool(language.words) for language in recipe.languages) > MOST_BRANCHES:
            raise TrainingError(f"a model has room for {MOST_BRANCHES} branches")
        if len(self.model.card.words) + len(recipe.words) > MOST_WORDS:
            raise TrainingError(f"a model has room for {MOST_WORDS} words")
        if not recipe.branches.layers:
            raise TrainingError("new words need branches.layers")
        old, new = self._recipe.model_dump(), recipe.model_dump()
        languages = {x["tag"]: {"tag": x["tag"]} for x in old["languages"]} | {x["tag"]: x for x in new["languages"]}
        changes = {
            "languages": list(languages.values()),
            "branches": new["branches"] | {key: old["branches"][key] for key in ROUTING} | {"embedding": False},
            "trigger": old["trigger"] | {"false_accepts_per_hour": recipe.trigger.false_accepts_per_hour},
            "trunk": {"model": ""},
        }
        return Recipe.from_table(new | {table: old[table] for table in INHERITED} | changes)

    def network(self, recipe: Recipe, words: int, phones: int) -> Network:
        return on_shared_layers(self.model, recipe, words, phones)[0]

    def with_old_words(self, training_set: TrainingSet, recipe: Recipe) -> TrainingSet:
        """The templates of the old words become confusables, to which the new ones must not answer."""
        confusables = [training_set.confusables]
        for templates, tag in zip(self.model.card.sketches, self.model.card.languages, strict=False):
            confusables.append(as_confusables(template_clips(templates, training_set.cache), tag, recipe))
        return replace(training_set, confusables=np.concatenate(confusables))

    def joined(self, learned: Model) -> Model:
        """`learned` has the new branches alone, calibrated for the model's threshold."""
        assert isinstance(learned.readout, Branching)
        old, new, top = self.model.card, learned.card, learned.readout
        tags = [language["tag"] for language in new.recipe["languages"]]
        languages = [{"tag": tag, "words": []} for tag in tags] + old.recipe["languages"]
        card = replace(
            old,
            words=old.words + new.words,
            languages=old.languages + new.languages,
            recipe=old.recipe | {"languages": _with_words(languages, new.words, new.languages)},
            figures=old.figures | {"added": [*old.figures.get("added", []), {"words": new.words, **new.figures}]},
            credits=list(dict.fromkeys(old.credits + new.credits)),
            trained_on=pack_fingerprints([], unpack_fingerprints(old.trained_on) | unpack_fingerprints(new.trained_on)),
            sketches=[*old.sketches, *[""] * (len(old.words) - len(old.sketches)), *new.sketches],
        )
        routers = self._top.routers + top.routers[len(self._top.routers) :]
        branches = self._top.branches + top.branches
        return replace(self.model, readout=replace(self._top, routers=routers, branches=branches), card=card)
