"""Pre-trains a trunk: the encoder and the lower layers, which words then share."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from spikewake.data.copies import without_copies
from spikewake.data.corpus import hours_of
from spikewake.data.sources import Sources, WordSources
from spikewake.errors import TrainingError
from spikewake.recipe import Recipe
from spikewake.train import processes
from spikewake.train.cards import first_card
from spikewake.train.loop import optimise, quick_products
from spikewake.train.options import FilePath, Folders, Options, paths_of
from spikewake.train.result import Trained, checked_result
from spikewake.train.run import Run
from spikewake.train.teacher import load_teacher
from spikewake.train.trunk import load_trunk
from spikewake.trunk.pretrainer import Pretrainer


def _describe(held_out: dict[str, Any], recipe: Recipe) -> list[str]:
    backs = recipe.phones.back or [0] * len(recipe.phones.layers)
    own = [
        x for x in zip(held_out.get("phones", ()), held_out.get("phones_named", ()), backs, strict=False) if not x[2]
    ]
    lines = []
    if own and own[-1][0]:
        (steps, named, _), firing = own[-1], " ".join(f"{rate:.0%}" for rate in held_out["firing"])
        held = f"{named:.1%} of {steps} held-out steps"
        lines.append(f"in noise and echo, it names the phone in {held}; its layers fire {firing}")
    if "phrases" in held_out:
        lines.append(f"its search puts {held_out['phrases_found']} of {held_out['phrases']} phrases above their rivals")
    return lines


def pretrain(sources: Sources, recipe: Recipe, run: Run, kind: type[Pretrainer] = Pretrainer) -> Trained | None:
    """Every stage in turn. Under `torchrun`, only the first process gets the result."""
    parent, teacher = load_trunk(recipe), load_teacher(recipe, [word.text for word in sources.words])
    gathered = run.gather(sources, recipe)
    training_set = without_copies(gathered, run.say)
    speech = training_set.negatives[training_set.negatives["original"]]
    hours, labelled = (hours_of(x, gathered.cache) for x in (speech, speech[training_set.phones.cover(speech)]))
    amount = f"{hours:.3g} hours of speech, {labelled:.3g} of them with phones"
    run.say(f"training on {amount}, and {len(sources.words)} words")

    card = replace(first_card(sources, recipe, training_set), phones=sorted(training_set.phones.names))
    learner = kind(recipe, parent, training_set, card, run.device, teacher=teacher)
    checkpoint = replace(run, screens=False).checkpoint(recipe, parent, gathered, training_set, teacher)
    with quick_products():  # for the heads, however narrow the layers
        optimise(learner, checkpoint, run.say)
    if processes.rank() > 0:
        return None

    model = learner.finished_model()
    figures = {"held_out": learner.held_out_figures(), "encoder_steps_q8": learner.encoder_steps}
    model = replace(model, card=replace(model.card, figures=figures))
    return Trained(model, figures, _describe(model.card.figures["held_out"], recipe), run.save(model, checkpoint))


def pretrain_trunk(
    speech: Folders,
    words: FilePath | list[WordSources],
    *,
    recipe: Recipe | FilePath = "trunk",
    steps: int | None = None,
    **options: Any,
) -> Trained:
    """Pre-trains a trunk on speech of your own. A recipe's `trunk.model` can then name its file.

    Args:
        speech: Continuous speech. The trunk learns the sounds of those files that the option `phones` has.
        words: A folder that has a folder of recordings for each of some words, which it also learns to tell apart.
        recipe: "trunk" and "trunk-large" go on from the shipped trunks.
        steps: In place of the recipe's.
        **options: `phones`, `noise`, `rooms`, `out`, and the rest of `Options`, but for `negatives`.
    """
    speech = paths_of(speech)
    chosen, resolved = Options(negatives=speech, **options), Recipe.resolve(recipe)
    resolved = resolved.changed(training={"steps": steps} if steps else {})
    if not speech or not chosen.phones:
        raise TrainingError("pre-training needs speech, and its phones, which `spikewake data align` finds")
    if resolved.languages or max(resolved.phones.layers) not in range(
        resolved.trunk.frozen_layers, len(resolved.layers)
    ):
        raise TrainingError("a trunk's recipe needs a layer in phones.layers that is not frozen, and no languages")
    with chosen.run() as run:
        if isinstance(words, list):
            sources = chosen.sources(*words)
        else:
            sources = chosen.sources().with_word_folders(Path(words), run.say)
        return checked_result(pretrain(sources, resolved, run), run)
