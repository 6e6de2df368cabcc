"""What `spikewake train WORD` adds to the user's own audio. It needs the extra `train`."""

import sys
from dataclasses import replace
from pathlib import Path

import click
import torch

from spikewake.cli.terminal import print_line
from spikewake.clips import prepare_folder
from spikewake.data import default_negatives
from spikewake.data.collections import COLLECTIONS
from spikewake.data.corpus import longest_word_s
from spikewake.data.download import download
from spikewake.data.recordings import Source, list_recordings
from spikewake.errors import TrainingError
from spikewake.files import write_new
from spikewake.recipe import Recipe
from spikewake.synthesis.studio import Studio
from spikewake.train import processes
from spikewake.train.material import Sources
from spikewake.train.run import Say
from spikewake.train.trunk import load_trunk


def write_samples(word: str, recipe: Recipe, folder: Path, cache: Path, say: Say) -> None:
    studio = Studio(word, recipe, cache, torch.get_num_threads(), say)
    prepare_folder(folder)
    for voice, sound in studio.samples():
        print_line(str(write_new(folder, voice, sound)))
    say("if these do not sound like your word, spell it as it sounds with --say")


def _has_default_negatives(say: Say) -> bool:
    """Offers to download them, if someone is there to answer."""
    if default_negatives.is_downloaded():
        return True
    say(f"no --negatives were given. {COLLECTIONS['negatives'].about}")
    if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() and processes.count() == 1:
        if click.confirm("They make a better model, and measure its false accepts. Download them?", err=True):
            download(COLLECTIONS["negatives"], default_negatives.default_folder())
            return True
    else:
        say("going on without them; `spikewake data download negatives` gets them")
    return False


def complete(sources: Sources, recipe: Recipe, cache: Path, say: Say) -> tuple[Sources, Recipe]:
    """Also lengthens the recipe's windows for a long phrase. The quick checks come before the slow steps."""
    [word] = sources.words
    load_trunk(recipe)
    for folder in (*word.positives, *word.dev_positives, *sources.negatives, *sources.noise, *sources.rooms):
        list_recordings(folder)
    studio = Studio(word.text, recipe, cache, torch.get_num_threads(), say) if recipe.synthesis.takes else None
    if not (studio or word.positives):
        raise TrainingError("with synthesis.takes = 0, it needs --positives")
    noise: list[Source] = []
    if not sources.negatives and _has_default_negatives(say):
        say(f"using the negatives in {default_negatives.default_folder()}")
        holds_word = studio.holds_word if studio else lambda text: word.text.lower() in text
        negatives, noise = default_negatives.negatives_and_noise(holds_word)
        sources = replace(sources, negatives=negatives, credits=default_negatives.CREDITS)
    if studio:
        while longest_word_s(recipe) < studio.slow_seconds:
            recipe = recipe.changed(batch={"seconds": round(recipe.batch.seconds + 0.3, 3)})
        sources = studio.add_to(sources)
    return replace(sources, noise=[*sources.noise, *noise]), recipe
