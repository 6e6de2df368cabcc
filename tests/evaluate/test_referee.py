"""The standard conditions against an independent referee's. The random draws differ, so they agree on average."""

import runpy

import numpy as np
import pytest

from spikewake import Detector, Model
from spikewake.evaluate.conditions import STANDARD_CONDITIONS
from spikewake.evaluate.inputs import Inputs
from spikewake.evaluate.measure import measure
from spikewake.evaluate.sources import read_take

MIXES = 3  # as the referee does on dev


@pytest.fixture(scope="module")
def referee(sample_corpus, missing):
    try:
        return runpy.run_path(str(sample_corpus.parents[1] / "referee" / "referee.py"))
    except (FileNotFoundError, ModuleNotFoundError) as fault:
        missing(f"the referee cannot run: {fault}")


@pytest.fixture(scope="module")
def their_streams(referee, sample_corpus):
    """For each condition, in our order: pieces of float audio, each with the word's span or None."""
    streams = referee["Streams"](sample_corpus, ["alexa"], "dev", "dev", 0)
    return [list(streams.with_word(condition)) for condition in referee["WITH_WORD"].values()]


@pytest.fixture(scope="module")
def folders(sample_corpus):
    roles = {"negatives": "speech", "noise": "noise", "reverb": "rooms"}
    positives = {"alexa": [sample_corpus / "wake" / "alexa" / "dev"]}
    return {"positives": positives} | {role: [sample_corpus / name / "dev"] for role, name in roles.items()}


def acoustics(audio, start, end):
    """In dB: the word's length and level, the level of all else, those before and after it, and three of its bands."""
    word = audio[start:end]
    power, hertz = np.abs(np.fft.rfft(word * np.hanning(len(word)))) ** 2, np.fft.rfftfreq(len(word), 1 / 16000)
    bands = [
        power[(hertz > low) & (hertz < high)].sum() / power.sum() for low, high in [(0, 600), (600, 2000), (4200, 8000)]
    ]
    others = np.concatenate([audio[:start], audio[end:]])
    levels = [x.var() for x in (word, others, audio[start - 16000 : start - 4000], audio[end + 4000 : end + 20000])]
    return 10 * np.log10([len(word), *levels, *np.maximum(bands, 1e-6)])  # below that, only rounding differs


def test_each_condition_sounds_like_the_referees(their_streams, folders):
    inputs = Inputs(**folders)
    environment, takes = inputs.environment(0, with_talkers=True), [*map(read_take, inputs["positives"])] * MIXES
    ours = [
        [
            acoustics(x.samples[:, 0] / 32768, x.word.start, x.word.stop)
            for x in environment.mixtures(take, number, STANDARD_CONDITIONS)
        ]
        for number, take in enumerate(takes)
    ]
    for condition, measured, pieces in zip(STANDARD_CONDITIONS, np.swapaxes(ours, 0, 1), their_streams, strict=True):
        difference = np.abs(np.median(measured - [acoustics(audio, *span) for audio, span in pieces if span], 0))
        assert difference[0] < 0.5, condition.name
        assert difference[1] < 2, condition.name
        if condition.snr_db is not None:  # the others depend on which noise was drawn
            assert difference[2] < 2, condition.name
        else:
            assert difference[3:5].max() < 3, condition.name
            assert difference[5:].max() < 2, condition.name


def test_a_model_hears_as_much_as_the_referee_says(referee, their_streams, folders):
    model, theirs = Model.load("alexa-small"), []
    for pieces in their_streams:
        starts = np.cumsum([0, *(len(audio) for audio, _ in pieces)])
        spans = [(start + np.array(span)) / 16000 for start, (_, span) in zip(starts, pieces, strict=False) if span]
        detections = Detector(model).process(np.concatenate([audio for audio, _ in pieces]))
        theirs.append(
            referee["score_hits"]([{"word": x.word, "time": x.time} for x in detections], "alexa", spans)["hits"]
        )
    found = measure(model, **folders, snrs_db=[], conditions=STANDARD_CONDITIONS, mixes=MIXES).words["alexa"]
    ours = np.array([condition.hits for condition in found.conditions.values()])
    assert len(found.takes) == len(spans) == 30
    assert np.abs(ours - theirs).max() <= 9  # 2.3 standard deviations of chance, where half are heard
    assert abs(ours.sum() - sum(theirs)) <= 16  # 4 points of the mean
