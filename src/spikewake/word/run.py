"""A training run, from folders of audio to a model file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from spikewake.data.copies import without_copies
from spikewake.data.corpus import hours_of
from spikewake.data.gather import gather
from spikewake.data.sources import Sources
from spikewake.data.training_set import TrainingSet, splices_of, with_stitches
from spikewake.model import Model
from spikewake.network import Network
from spikewake.progress import Say, count, expect
from spikewake.recipe import Recipe
from spikewake.train import processes
from spikewake.train.cards import first_card
from spikewake.train.checkpoint import Checkpoint
from spikewake.train.loop import optimise
from spikewake.train.output import Output
from spikewake.train.result import Trained
from spikewake.train.teacher import load_teacher
from spikewake.word import summary
from spikewake.word.calibrate import held_out_figures, with_sensitivities, with_thresholds
from spikewake.word.conditions import figures_by_condition
from spikewake.word.extend import Extension
from spikewake.word.rehearsal import word_templates
from spikewake.word.screening.screen import screened
from spikewake.word.trainer import Trainer

NEURON_STEP_S, SCREENING_S, MEASURING_S = 7e-5, 15, 10  # roughly, to say how long is left


def expect_training(recipe: Recipe) -> None:
    expect("training", recipe.training.steps * sum(layer.width for layer in recipe.layers) * NEURON_STEP_S)
    expect("screening", SCREENING_S)
    expect("measuring", MEASURING_S)


def _summary(training_set: TrainingSet, has_negatives: bool) -> str:
    takes, negatives = (
        clips[clips["original"]] for clips in (np.concatenate(training_set.words), training_set.negatives)
    )
    hours, synthetic = hours_of(negatives[~negatives["synthetic"]], training_set.cache), takes["synthetic"].sum()
    amount = f"{hours:.3g} hours of" if has_negatives else "no"
    text = f"training on {len(takes) - synthetic or 'no'} {'recorded ' * bool(synthetic)}takes and {amount} negatives"
    if not synthetic:
        return text
    minutes = 60 * hours_of(negatives[negatives["synthetic"]], training_set.cache)
    return f"{text}, with {synthetic} synthetic takes and {minutes:.0f} minutes of other synthetic speech"


def _kept(
    gathered: TrainingSet, texts: list[str], recipe: Recipe, trunk: Model | None, device: torch.device, say: Say
) -> TrainingSet:
    """`texts` are the words to screen for, if any."""
    training_set = without_copies(gathered, say)
    if texts:
        count("screening", 0)
        training_set = screened(training_set, texts, recipe, trunk, device, say)
    with processes.one_first_on_each_machine():
        if list(map(len, training_set.words)) != list(map(len, gathered.words)):
            training_set = replace(training_set, splices=splices_of(training_set.words, recipe, training_set.cache))
        return with_stitches(training_set, recipe)


def _calibrated(trainer: Trainer, extension: Extension | None, sources: Sources) -> Model:
    training_set, threads = trainer.training_set, torch.get_num_threads()
    model = replace(trainer.model(), trigger=extension.model.trigger) if extension else trainer.model()
    count("measuring", 0, 1)
    model = with_thresholds(model, trainer.recipe, training_set, threads, extension.model if extension else None)
    model = with_sensitivities(model, trainer.recipe, training_set, threads)
    held_out = held_out_figures(model, training_set, threads) | figures_by_condition(
        model, trainer.recipe, training_set
    )
    figures = {"held_out": held_out, "encoder_steps_q8": trainer.encoder_steps}
    figures |= {"lacking_voices": list(sources.lacking_voices)} if sources.lacking_voices else {}
    return replace(model, card=replace(model.card, figures=figures))


def train(
    sources: Sources,
    recipe: Recipe,
    trunk: Model | None,
    output: Output | None,
    cache: Path,
    device: torch.device,
    say: Say,
    keep_checkpoint: bool = False,
    extension: Extension | None = None,
    screen: bool = True,
) -> Trained | None:
    """Resumes from the checkpoint of a run with the same recipe and audio. Only the first process gets the result.

    An `extension` must have fitted the recipe. The figures are then those of the new branches alone.
    """
    teacher = load_teacher(recipe, [word.text for word in sources.words])
    with processes.one_first_on_each_machine():
        gathered = gather(sources, recipe, cache, processes.cores(), say)
    gathered = extension.with_old_words(gathered, recipe) if extension else gathered
    training_set = _kept(gathered, [word.text for word in sources.words] * screen, recipe, trunk, device, say)
    say(_summary(training_set, bool(sources.negatives)))

    templates = [word_templates(x, training_set.cache) for x in training_set.words if not recipe.training.whole_clips]
    card = replace(first_card(sources, recipe, training_set), sketches=templates)
    trainer = Trainer(recipe, trunk, training_set, card, device, extension.network if extension else Network, teacher)
    checkpoint = None
    if output:
        models = extension and extension.model, teacher
        base = b"".join(x.to_bytes(version=1) for x in models if x) + b"unscreened" * (not screen)
        checkpoint = Checkpoint(output.path, recipe, trunk, gathered, base, training_set)
    optimise(trainer, checkpoint, say)
    if processes.rank() > 0:
        return None

    model = _calibrated(trainer, extension, sources)
    whole, has_failed = extension.joined(model) if extension else model, summary.has_failed(model)
    path = output.save(whole, has_failed) if output else None
    if checkpoint and not keep_checkpoint:
        checkpoint.path.unlink(missing_ok=True)
    lines = list(summary.describe(model, recipe.trigger.false_accepts_per_hour, path))
    return Trained(whole, model.card.figures, lines, path, has_failed)
