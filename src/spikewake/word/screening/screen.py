"""Leaves out the takes that are not the word, and the word where it lies among the negatives."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from spikewake.data.batches import SHORT_CLIP_S
from spikewake.data.leave_out import Cut, without_pieces, without_spans
from spikewake.data.phones import Places
from spikewake.data.training_set import TrainingSet
from spikewake.errors import TrainingError
from spikewake.model import Model
from spikewake.model.stages import FrontEnd
from spikewake.progress import Say
from spikewake.recipe import Recipe
from spikewake.train import processes
from spikewake.units import SAMPLE_RATE, Array
from spikewake.word.screening.classifier import ScreeningClassifier, short_training
from spikewake.word.screening.segments import Segments

MOST_WORDS, FEWEST_STEPS = 4, 200
WRONG_BELOW = 0.45, 0.33  # both grades, since an odd voice often fails with one
# The mean grade of a mislabelled negative. It must also stand this far above the hard negative of this rank.
MISLABELLED_FROM, MISLABELLED_MARGIN, HARD_RANK = 0.7, 0.27, 30
TONAL_LANGUAGES = "zh", "cmn", "yue", "vi", "th"
BEFORE_S, AFTER_S = 0.8, 0.5  # what is cut around the word in a negative


def mislabelled_bar(grades: Array) -> float:
    """The lowest grade that stands clear of those below it. A poor classifier leaves no gap, so it accuses none."""
    bar = MISLABELLED_FROM
    while len(below := np.sort(grades[grades < bar])[::-1]):
        if (needed := float(below[min(HARD_RANK, len(below) // 4)]) + MISLABELLED_MARGIN) <= bar:
            break
        bar = needed
    return bar


def _is_for_screening(training_set: TrainingSet, recipe: Recipe) -> bool:
    """A command that needs a pause on each side is rightly a negative within a sentence."""
    training, is_command = recipe.training, not (recipe.augment.speech_before or recipe.augment.speech_after)
    is_trial = training.steps < FEWEST_STEPS and not training.epochs
    has_takes = not all(takes["synthetic"].all() for takes in training_set.words)
    has_speech = len(training_set.held_out.negatives) or (has_takes and training_set.negatives["synthetic"].any())
    return bool(has_speech) and len(training_set.words) <= MOST_WORDS and not (is_command or is_trial)


def _recorded(training_set: TrainingSet, *tables: Array) -> Array:
    clips = np.concatenate(tables)
    clips = clips[clips["original"] & np.isin(clips["start"], list(training_set.files.places)) & ~clips["synthetic"]]
    return np.asarray(clips[np.sort(np.unique(clips["start"], return_index=True)[1])])


def _findings(
    training_set: TrainingSet, word: int, recipe: Recipe, trunk: Model | None, device: torch.device
) -> tuple[Array, Segments] | None:
    """The wrong takes and the mislabelled negatives. None, if it cannot tell the takes from ordinary speech."""
    searched = _recorded(training_set, training_set.negatives, training_set.held_out.negatives, training_set.noise)
    classifier = ScreeningClassifier(training_set, training_set.words[word], searched, recipe, trunk, device)
    if not classifier.can_tell:
        return None
    takes = _recorded(training_set, training_set.words[word], training_set.held_out.words[word])
    grades = classifier.grades(classifier.suspects).mean(1)
    is_wrong = (classifier.grades(Segments.after_takes(training_set.cache, takes)) < WRONG_BELOW).all(1)
    return takes[is_wrong], classifier.suspects.only(grades >= mislabelled_bar(grades))


def _name(places: Places, clip: np.void, frame: int, front_end: FrontEnd) -> str:
    path, frames_before = places[int(clip["start"])]
    minutes, seconds = divmod((frames_before + max(frame, 0)) * front_end.hop // SAMPLE_RATE, 60)
    return f"{path} at {minutes}:{seconds:02}"


def named_spans(mislabelled: Segments, takes: Array, places: Places, text: str, say: Say) -> list[Cut]:
    """What to cut around the word in each negative, which lasts about as long as the `takes`."""
    front_end, length, spans = mislabelled.cache.front_end, int(np.median(np.diff(takes["word"]))), []
    before, after = (round(seconds * SAMPLE_RATE / front_end.hop) for seconds in (BEFORE_S, AFTER_S))
    for number in np.argsort(mislabelled.clips["start"] + mislabelled.frames):
        clip, end = mislabelled.clips[number], int(mislabelled.frames[number])
        say(f'left out {_name(places, clip, end - length, front_end)}: this negative seems to hold "{text}"')
        spans.append(Cut(int(clip["start"]), end - length - before, end + after))
    return spans


def _without_tonal_pairs(mislabelled: Segments, text: str, recipe: Recipe, places: Places, say: Say) -> Segments:
    """It hardly hears tones, so in a language that has them, a negative of one word may be a minimal pair."""
    tags = [language.tag for language in recipe.languages if any(word.text == text for word in language.words)]
    if (tags or [recipe.language])[0].partition("-")[0] not in TONAL_LANGUAGES:
        return mislabelled
    is_alone = mislabelled.clips["frames"] * mislabelled.cache.front_end.hop <= SHORT_CLIP_S * SAMPLE_RATE
    for start in np.unique(mislabelled.clips["start"][is_alone]).tolist():
        say(f'kept {places[start][0]} as a negative: it is "{text}", or the same sounds with other tones')
    return mislabelled.only(~is_alone)


def screened(
    training_set: TrainingSet, texts: Sequence[str], recipe: Recipe, trunk: Model | None, device: torch.device, say: Say
) -> TrainingSet:
    """Names all that it leaves out. The splices are left as they were."""
    if not _is_for_screening(training_set, recipe):
        return training_set
    words, dev_words, spans = [*training_set.words], [*training_set.held_out.words], list[Cut]()
    places, front_end = training_set.files.places, training_set.cache.front_end
    for_classifier = short_training(recipe, trunk, front_end)
    for number, text in enumerate(texts):
        say(f'checking which recordings hold "{text}"')
        if not (findings := processes.from_first(_findings(training_set, number, *for_classifier, device))):
            say(f'a short training cannot tell "{text}" from the negatives, so all the audio stays')
            continue
        wrong, mislabelled = findings
        for take in wrong:
            name = _name(places, take, int(take["word"][0]), front_end)
            say(f'left out {name}: this take does not sound like "{text}"')
        words[number], dev_words[number] = (without_pieces(x[number], wrong) for x in (words, dev_words))
        spans += named_spans(
            _without_tonal_pairs(mislabelled, text, recipe, places, say), words[number], places, text, say
        )
    tables = training_set.negatives, training_set.held_out.negatives, training_set.noise
    negatives, dev_negatives, noise = (without_spans(x, spans, front_end) for x in tables)
    if not len(negatives):
        raise TrainingError("all the negatives seem to hold the word; if they do not, pass --no-screen")
    held_out = replace(training_set.held_out, words=dev_words, negatives=dev_negatives)
    return replace(training_set, words=words, negatives=negatives, noise=noise, held_out=held_out)
