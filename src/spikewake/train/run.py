"""A training run, from folders of audio to a model file."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from spikewake.data.copies import without_copies
from spikewake.data.corpus import is_synthetic
from spikewake.data.progress import Say
from spikewake.data.sources import Sources
from spikewake.data.training_set import TrainingSet, gather, splices_of, with_stitches
from spikewake.files.fingerprints import pack_fingerprints, spread
from spikewake.model import Card, Model
from spikewake.network import Network
from spikewake.recipe import Recipe
from spikewake.train import processes, summary
from spikewake.train.calibrate import held_out_figures, with_thresholds
from spikewake.train.checkpoint import Checkpoint
from spikewake.train.extend import Extension
from spikewake.train.health import diagnose, firing_rates
from spikewake.train.rehearsal import word_templates
from spikewake.train.scan import hours_of
from spikewake.train.screen import screened
from spikewake.train.trainer import Trainer

CHECKPOINT_EVERY_S = 20
CHECK_EVERY_STEPS = 50
REPORTS_WITHOUT_TERMINAL = 10
FINGERPRINTED_POSITIVES, FINGERPRINTED_OTHERS = 48, 72  # each costs 5 bytes of the model


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _card(sources: Sources, recipe: Recipe, training_set: TrainingSet) -> Card:
    words, each = (
        [word.text for word in sources.words],
        FINGERPRINTED_OTHERS // max(1, len(training_set.other_files)) or 1,
    )
    fingerprinted = [*spread(training_set.positive_files, FINGERPRINTED_POSITIVES)]
    fingerprinted += [file for files in training_set.other_files for file in spread(files, each)]
    languages, whole_clips = [word.language or recipe.language for word in sources.words], recipe.training.whole_clips
    sketches = [] if whole_clips else [word_templates(takes, training_set.cache) for takes in training_set.words]
    credits = list(dict.fromkeys([*recipe.credits, *sources.credits]))
    return Card(
        words, languages, recipe.for_card(), {}, credits, pack_fingerprints(fingerprinted), sketches, whole_clips
    )


def _summary(training_set: TrainingSet, has_negatives: bool) -> str:
    takes, negatives = (
        clips[clips["original"]] for clips in (np.concatenate(training_set.words), training_set.negatives)
    )
    hours, synthetic = hours_of(negatives[~is_synthetic(negatives)], training_set.cache), is_synthetic(takes).sum()
    text = (
        f"training on {len(takes) - synthetic} takes and {f'{hours:.3g} hours of' if has_negatives else 'no'} negatives"
    )
    if not synthetic:
        return text
    minutes = 60 * hours_of(negatives[is_synthetic(negatives)], training_set.cache)
    return f"{text}, with {synthetic} synthetic takes and {minutes:.0f} minutes of other synthetic speech"


def optimise(trainer: Trainer, checkpoint: Checkpoint | None, say: Say) -> None:
    """Runs the remaining steps, with progress and checks of the layers' health."""
    steps, first = trainer.steps, processes.rank() == 0
    saved_at, losses, told = time.monotonic(), [], set[str]()
    with tqdm(None, "training", steps, False, initial=trainer.steps_done, disable=None if first else True) as progress:
        while trainer.steps_done < steps:
            loss, activity = trainer.step()
            losses.append(loss)
            progress.update()
            done = trainer.steps_done
            reports = trainer.has_ended_one_of(REPORTS_WITHOUT_TERMINAL)
            if reports or done % CHECK_EVERY_STEPS == 0:
                rates = firing_rates(activity)
                losses = losses[-CHECK_EVERY_STEPS:]
                status = f"loss {torch.stack(losses).mean():.3f}, firing " + " ".join(f"{rate:.0%}" for rate in rates)
                progress.set_postfix_str(status, refresh=False)
                if reports and progress.disable:
                    say(f"step {done} of {steps}: {status}")
                for finding in sorted(set(diagnose(rates, trainer.recipe)) - told):
                    told.add(finding)
                    say(f"warning: at step {done}, {finding}")
            if checkpoint and first and time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
                checkpoint.save(trainer.state())
                saved_at = time.monotonic()


def _kept(
    gathered: TrainingSet, sources: Sources, recipe: Recipe, device: torch.device, say: Say, screen: bool
) -> TrainingSet:
    training_set = without_copies(gathered, say)
    if screen:
        training_set = screened(training_set, [word.text for word in sources.words], recipe, device, say)
    with processes.one_first_on_each_machine():
        if list(map(len, training_set.words)) != list(map(len, gathered.words)):
            training_set = replace(training_set, splices=splices_of(training_set.words, recipe, training_set.cache))
        return with_stitches(training_set, recipe)


def train(
    sources: Sources,
    recipe: Recipe,
    out: Path,
    cache: Path,
    device: torch.device,
    say: Say,
    keep_checkpoint: bool = False,
    extension: Extension | None = None,
    save: Callable[[Model, bool], None] | None = None,
    screen: bool = True,
) -> Model | None:
    """Resumes from the checkpoint of a run with the same recipe and audio. Only the first process gets the model.

    With an `extension`, which has fitted the recipe, it saves the joined model, and returns the new branches alone.
    `save` takes the place of writing to `out`, and is told whether the training failed.
    """
    with processes.one_first_on_each_machine():
        gathered = gather(sources, recipe, cache, cores(), say)
    gathered = extension.with_old_words(gathered, recipe) if extension else gathered
    training_set = _kept(gathered, sources, recipe, device, say, screen)
    say(_summary(training_set, bool(sources.negatives)))

    card, build = _card(sources, recipe, training_set), extension.network if extension else Network
    trainer = Trainer(recipe, training_set, card, device, build)
    base = extension.model.to_bytes(version=1) if extension else b""
    checkpoint = Checkpoint(out, recipe, gathered, base if screen else base + b"unscreened", training_set)
    if state := processes.from_first(checkpoint.load(trainer.network, say) if processes.rank() == 0 else None):
        trainer.restore(state)
        say(f"resuming at step {trainer.steps_done} from {checkpoint.path}")
    try:
        optimise(trainer, checkpoint, say)
    except KeyboardInterrupt:
        if checkpoint.path.exists():
            say("stopped; the same command resumes")
        raise
    if processes.rank() > 0:
        return None

    checkpoint.save(trainer.state())
    threads = torch.get_num_threads()
    model = replace(trainer.model(), trigger=extension.model.trigger) if extension else trainer.model()
    model = with_thresholds(model, recipe, training_set, threads)
    figures = {"held_out": held_out_figures(model, training_set, threads), "encoder_steps_q8": trainer.encoder_steps}
    model = replace(model, card=replace(model.card, figures=figures))
    whole = extension.joined(model) if extension else model
    if save:
        save(whole, summary.has_failed(model))
    else:
        whole.save(out)
    if not keep_checkpoint:
        checkpoint.path.unlink(missing_ok=True)
    for line in summary.describe(model, recipe.trigger.false_accepts_per_hour):
        say(line)
    return model
