"""Leaves out the takes that are not the word, and the word where it lies among the negatives."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from spikewake.data.corpus import is_synthetic
from spikewake.data.phones import Places
from spikewake.errors import TrainingError
from spikewake.recipe import Recipe
from spikewake.stages import SAMPLE_RATE, Array, FrontEnd
from spikewake.train import processes
from spikewake.train.judges import Judges
from spikewake.train.leave_out import Span, without_pieces, without_spans
from spikewake.train.material import Material, Say
from spikewake.train.moments import Moments

MOST_WORDS, FEWEST_STEPS = 4, 200
WRONG_BELOW = 0.45, 0.33  # both judges' marks, since an odd voice often fails with one
# The mean mark of a stray word, which must also stand this far above the hard negative of this rank.
STRAY_FROM, STRAY_MARGIN, HARD_RANK = 0.7, 0.27, 30
BEFORE_S, AFTER_S = 0.8, 0.5  # what is cut around a stray word


def stray_bar(marks: Array) -> float:
    """The lowest mark that stands clear of those below it. Poor judges leave no such gap, and so accuse nothing."""
    bar = STRAY_FROM
    while len(below := np.sort(marks[marks < bar])[::-1]):
        if (needed := float(below[min(HARD_RANK, len(below) // 4)]) + STRAY_MARGIN) <= bar:
            break
        bar = needed
    return bar


def _is_for_screening(material: Material, recipe: Recipe) -> bool:
    """A command that needs a pause on each side is rightly a negative within a sentence."""
    training, is_command = recipe.training, not (recipe.augment.speech_before or recipe.augment.speech_after)
    is_trial = training.steps < FEWEST_STEPS and not training.epochs
    has_speech = len(material.dev_negatives) or is_synthetic(material.negatives).any()
    return (
        bool(has_speech) and len(material.words) <= MOST_WORDS and not (training.whole_clips or is_command or is_trial)
    )


def _recorded(material: Material, *tables: Array) -> Array:
    clips = np.concatenate(tables)
    clips = clips[clips["original"] & np.isin(clips["start"], list(material.places)) & ~is_synthetic(clips)]
    return np.asarray(clips[np.sort(np.unique(clips["start"], return_index=True)[1])])


def _findings(material: Material, word: int, recipe: Recipe, device: torch.device) -> tuple[Array, Moments] | None:
    """The wrong takes and the stray words. None, if the judges cannot tell the takes from ordinary speech."""
    searched = _recorded(material, material.negatives, material.dev_negatives, material.noise)
    judges = Judges(material, material.words[word], searched, recipe, device)
    if not judges.can_tell:
        return None
    takes = _recorded(material, material.words[word], material.dev_words[word])
    marks = judges.marks(judges.suspects).mean(1)
    is_wrong = (judges.marks(Moments.after_takes(material.cache, takes)) < WRONG_BELOW).all(1)
    return takes[is_wrong], judges.suspects.only(marks >= stray_bar(marks))


def _name(places: Places, clip: np.void, frame: int, front_end: FrontEnd) -> str:
    path, frames_before = places[int(clip["start"])]
    minutes, seconds = divmod((frames_before + max(frame, 0)) * front_end.hop // SAMPLE_RATE, 60)
    return f"{path} at {minutes}:{seconds:02}"


def named_spans(strays: Moments, takes: Array, places: Places, text: str, say: Say) -> list[Span]:
    """What to cut around each stray word, which lasts about as long as the `takes`."""
    front_end, length, spans = strays.cache.front_end, int(np.median(np.diff(takes["word"]))), []
    before, after = (round(seconds * SAMPLE_RATE / front_end.hop) for seconds in (BEFORE_S, AFTER_S))
    for number in np.argsort(strays.clips["start"] + strays.frames):
        clip, end = strays.clips[number], int(strays.frames[number])
        say(f'left out {_name(places, clip, end - length, front_end)}: this negative seems to hold "{text}"')
        spans.append(Span(int(clip["start"]), end - length - before, end + after))
    return spans


def screened(material: Material, texts: Sequence[str], recipe: Recipe, device: torch.device, say: Say) -> Material:
    """Names all that it leaves out. The splices are left as they were."""
    if not _is_for_screening(material, recipe):
        return material
    words, dev_words, spans = [*material.words], [*material.dev_words], list[Span]()
    places, front_end = material.places, material.cache.front_end
    for number, text in enumerate(texts):
        say(f'checking which recordings hold "{text}"')
        if not (findings := processes.from_first(_findings(material, number, recipe, device))):
            say(f'a short training cannot tell "{text}" from the negatives, so all the audio stays')
            continue
        wrong, strays = findings
        for take in wrong:
            name = _name(places, take, int(take["word"][0]), front_end)
            say(f'left out {name}: this take does not sound like "{text}"')
        words[number], dev_words[number] = (without_pieces(x[number], wrong) for x in (words, dev_words))
        spans += named_spans(strays, words[number], places, text, say)
    tables = material.negatives, material.dev_negatives, material.noise
    negatives, dev_negatives, noise = (without_spans(x, spans, front_end) for x in tables)
    if not len(negatives):
        raise TrainingError("all the negatives seem to hold the word; if they do not, pass --no-screen")
    return replace(
        material, words=words, dev_words=dev_words, negatives=negatives, dev_negatives=dev_negatives, noise=noise
    )
