"""Pre-trains a trunk: the encoder and the lower layers, which words then share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from spikewake.data.copies import without_copies
from spikewake.data.corpus import hours_of
from spikewake.data.gather import gather
from spikewake.data.sources import Sources, WordSources
from spikewake.errors import TrainingError
from spikewake.recipe import Recipe
from spikewake.train import processes
from spikewake.train.cards import first_card
from spikewake.train.checkpoint import Checkpoint
from spikewake.train.loop import optimise
from spikewake.train.options import FilePath, Folders, Options, Run, paths_of
from spikewake.train.processes import cores
from spikewake.train.result import Trained, checked_result
from spikewake.train.teacher import load_teacher
from spikewake.train.trunk import load_trunk
from spikewake.trunk.contrastive import ContrastivePretrainer
from spikewake.trunk.pretrainer import Pretrainer


@contextmanager
def quick_products() -> Iterator[None]:
    """Lets the heads multiply in 16 bits, where the processor can."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def _describe(held_out: dict[str, Any], recipe: Recipe) -> list[str]:
    backs = recipe.phones.back or [0] * len(recipe.phones.layers)
    own = [
        x for x in zip(held_out.get("phones", ()), held_out.get("phones_named", ()), backs, strict=False) if not x[2]
    ]
    lines = []
    if own and own[-1][0] and recipe.phones.weight + recipe.phones.last_weight:
        (steps, named, _), firing = own[-1], " ".join(f"{rate:.0%}" for rate in held_out["firing"])
        held = f"{named:.1%} of {steps} held-out steps"
        lines.append(f"in noise and echo, it names the phone in {held}; its layers fire {firing}")
    if "phrases" in held_out:
        lines.append(f"its search puts {held_out['phrases_found']} of {held_out['phrases']} phrases above their rivals")
    return lines


def _pretrain(sources: Sources, recipe: Recipe, kind: type[Pretrainer], session: Run, keeps: bool) -> Trained | None:
    """Only the first process gets the result."""
    cache, device, say, output = session
    parent, teacher = load_trunk(recipe), load_teacher(recipe, [word.text for word in sources.words])
    with processes.one_first_on_each_machine():
        gathered = gather(sources, recipe, cache, cores(), say)
    training_set = without_copies(gathered, say)
    speech = training_set.negatives[training_set.negatives["original"]]
    hours, labelled = (hours_of(x, gathered.cache) for x in (speech, speech[training_set.phones.cover(speech)]))
    say(f"training on {hours:.3g} hours of speech, {labelled:.3g} of them with phones, and {len(sources.words)} words")

    card = replace(first_card(sources, recipe, training_set), phones=sorted(training_set.phones.names))
    learner, checkpoint = kind(recipe, parent, training_set, card, device, teacher=teacher), None
    if output:
        base = (teacher.to_bytes(version=1) if teacher else b"") + b"unscreened"
        checkpoint = Checkpoint(output.path, recipe, parent, gathered, base, training_set)
    with quick_products():
        optimise(learner, checkpoint, say)
    if processes.rank() > 0:
        return None

    model = learner.finished_model()
    figures = {"held_out": learner.held_out_figures(), "encoder_steps_q8": learner.encoder_steps}
    model = replace(model, card=replace(model.card, figures=figures))
    path = output.save(model) if output else None
    if checkpoint and not keeps:
        checkpoint.path.unlink(missing_ok=True)
    return Trained(model, figures, _describe(model.card.figures["held_out"], recipe), path)


def pretrain_trunk(
    speech: Folders,
    words: FilePath | list[WordSources],
    *,
    recipe: Recipe | FilePath = "trunk",
    steps: int | None = None,
    contrastive: bool = False,
    **options: Any,
) -> Trained:
    """Pre-trains a trunk on speech of your own. A recipe's `trunk.model` can then name its file.

    Args:
        speech: Continuous speech. The trunk learns the sounds of those files that the option `phones` has.
        words: A folder that has a folder of recordings for each of some words, which it also learns to tell apart.
        recipe: "trunk" and "trunk-large" go on from the shipped trunks.
        steps: In place of the recipe's.
        contrastive: Start from nothing, and learn from no labels at all. This has given weaker trunks.
        **options: `phones`, `noise`, `rooms`, `out`, and the rest of `Options`, but for `negatives`.
    """
    speech = paths_of(speech)
    chosen, resolved = Options(negatives=speech, **options), Recipe.resolve(recipe)
    resolved = resolved.changed(training={"steps": steps} if steps else {}, trunk={"model": ""} if contrastive else {})
    if not speech or not (chosen.phones or contrastive):
        raise TrainingError("pre-training needs speech, and its phones, which `spikewake data align` finds")
    if resolved.languages or max(resolved.phones.layers) not in range(
        resolved.trunk.frozen_layers, len(resolved.layers)
    ):
        raise TrainingError("a trunk's recipe needs a layer in phones.layers that is not frozen, and no languages")
    with chosen.session() as session:
        if isinstance(words, list):
            sources = chosen.sources(*words)
        else:
            sources = chosen.sources().with_word_folders(Path(words), session.say)
        kind = ContrastivePretrainer if contrastive else Pretrainer
        trained = _pretrain(sources, resolved, kind, session, chosen.keep_checkpoint)
        return checked_result(trained, session.output, session.say)
