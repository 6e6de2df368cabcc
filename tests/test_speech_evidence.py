"""Silence, hum and music are no evidence of a rate in speech. Here the real detector of speech judges real voices."""

from dataclasses import replace

import numpy as np
import pytest
from beeps import encode

from spikewake import Model
from spikewake.audio.pieces import read_pieces
from spikewake.data.gather import gather
from spikewake.data.sources import Sources, WordSources
from spikewake.data.voice_activity import find_voice, speech_hours
from spikewake.evaluate.measure import measure
from spikewake.evaluate.rates import peaks_of
from spikewake.evaluate.summary import summarise
from spikewake.evaluate.verdict import judge_word
from spikewake.files.listing import list_recordings
from spikewake.model import STEP, score_to_q8
from spikewake.recipe import Recipe
from spikewake.word.calibrate import held_out_figures, with_thresholds

MODEL = Model.load("alexa-small")
SHOWN, NOT_SHOWN = 150, 40  # rates an hour: the first needs 72 s of speech, and the second 270 s


def silence(rng, time):
    return rng.normal(0, rng.choice([0, 3, 30]), len(time))


def hum(rng, time):
    mains = sum(np.sin(2 * np.pi * 50 * n * time) / n for n in range(1, 6))
    return rng.uniform(30, 2000) * mains + rng.normal(0, 10, len(time))


def music(rng, time):
    """Three plucked parts, and a drum."""
    sound = rng.normal(0, 1, len(time)) * np.exp(-40 * (time % 0.5))
    for lowest, length in (65, 1), (196, 0.5), (392, 0.25):
        notes = rng.choice([0, 2, 4, 5, 7, 9, 11, 12], int(time[-1] / length) + 1)[(time / length).astype(int)]
        phase = 2 * np.pi * lowest * 2 ** (notes / 12) * (time % length)
        sound += sum(np.sin(n * phase) / n for n in (1, 2, 3)) * np.exp(-3 * (time % length) / length)
    return rng.uniform(500, 4000) * sound


def other_sound(rng, seconds, kinds=(silence, hum, music)):
    return rng.choice(kinds)(rng, np.arange(round(16000 * seconds), dtype=np.float32) / 16000).astype(np.int16)


def write(folder, sounds):
    folder.mkdir()
    for name, sound in sounds.items():
        (folder / f"{name}.wav").write_bytes(encode(sound))
    return folder


def read(folder):
    return [piece[0] for path in list_recordings(folder) for piece in read_pieces(path)]


@pytest.fixture(scope="module")
def utterances(sample_corpus):
    return read(sample_corpus / "speech" / "dev")


@pytest.fixture(scope="module")
def chosen(sample_corpus, tmp_path_factory):
    """The thresholds that `train` sets and that `evaluate` advises with a folder of negatives, at both rates."""
    root, takes = tmp_path_factory.mktemp("chosen"), list_recordings(sample_corpus / "wake" / "alexa" / "dev")[:1]
    recipe = Recipe().sized("small").changed(augment={"word_variants": 0, "spliced": 0})

    def chosen(negatives):
        training_set = gather(Sources([WordSources("alexa", takes)], [], [negatives]), recipe, root / "cache", 1, print)
        result, found = measure(MODEL, {"alexa": takes}, [negatives], snrs_db=[], as_recorded=True), []
        for rate in SHOWN, NOT_SHOWN:
            own = recipe.changed(trigger={"false_accepts_per_hour": rate})
            summary = summarise(result, "alexa", rate)
            found += [with_thresholds(MODEL, own, training_set, 1).trigger.threshold_q8]
            found += [score_to_q8(summary["requested"]["threshold"])]
        return np.array(found), training_set, summary

    return chosen


@pytest.fixture(scope="module")
def plain(chosen, utterances, tmp_path_factory):
    sounds = {f"{number:03}": sound for number, sound in enumerate(utterances)}
    return chosen(write(tmp_path_factory.mktemp("plain") / "speech", sounds))


@pytest.fixture(scope="module")
def false_accepts(sample_corpus):
    """In other speech, at each of some thresholds."""
    scores_q8 = np.frombuffer(MODEL.stream().process(np.concatenate(read(sample_corpus / "speech" / "train"))), STEP)
    peaks_q8 = peaks_of(scores_q8["score_q8"], MODEL.trigger)[0]
    return lambda thresholds_q8: (peaks_q8[:, None] >= thresholds_q8).sum(axis=0)


def around(rng, amount):
    """Other sound for both sides of an utterance."""
    return [other_sound(rng, rng.uniform(0.1, 4 ** (1 + amount))) for _ in range(2)]


@pytest.mark.parametrize("seed", range(2))
def test_files_of_other_sound_lower_no_threshold(chosen, plain, utterances, tmp_path, seed):
    rng, sounds = np.random.default_rng(seed), {}
    for number, speech in enumerate(utterances):
        sounds |= {f"{number:03}": speech, f"{number:03}x": np.concatenate(around(rng, seed))}
    thresholds_q8, _, summary = chosen(write(tmp_path / "mixed", sounds))
    assert plain[0][0] < MODEL.trigger.threshold_q8 == plain[0][3]  # so both halves of the rule are tried
    assert (thresholds_q8 >= plain[0]).all()
    assert summary["false_accepts"]["in_speech"] == plain[2]["false_accepts"]["in_speech"]


@pytest.mark.parametrize(("seed", "amount"), [(0, 0), (1, 1), (2, 0), (3, 0)])
def test_other_sound_inside_the_files_is_no_evidence(chosen, plain, false_accepts, utterances, tmp_path, seed, amount):
    """What comes just before speech changes its scores, up or down, so a fitted threshold is not the very same."""
    rng, sounds = np.random.default_rng(seed), {}
    for number, speech in enumerate(utterances):
        before, after = around(rng, amount)
        sounds[f"{number:03}"] = np.concatenate([before, speech, after])
    thresholds_q8, _, summary = chosen(write(tmp_path / "mixed", sounds))
    hours, plain_hours = (x["false_accepts"]["in_speech"]["hours"] for x in (summary, plain[2]))
    assert 0.9 * plain_hours < hours < 1.02 * plain_hours
    assert (thresholds_q8[2:] >= plain[0][2:]).all()
    assert (false_accepts(thresholds_q8) <= false_accepts(plain[0])).all()


def test_a_night_with_no_speech_shows_nothing(chosen, tmp_path):
    rng = np.random.default_rng(0)
    night = write(tmp_path / "night", {x.__name__: other_sound(rng, 100, [x]) for x in (silence, hum, music)})
    thresholds_q8, training_set, summary = chosen(night)
    assert thresholds_q8.tolist() == [384, MODEL.trigger.threshold_q8] * 2
    assert "hours" not in held_out_figures(MODEL, training_set, 1)
    assert summary["false_accepts"]["in_speech"] == {"count": 0, "hours": 0, "per_hour": None, "interval_95": None}
    assert "seldom" not in judge_word(summary)["headline"]


def test_speech_with_its_pauses_counts_as_about_its_length(sample_corpus):
    for folder in (sample_corpus / "speech" / "train").iterdir():
        sounds = read(folder)
        hours = sum(speech_hours(find_voice(sound)) for sound in sounds)
        assert 3600 * hours == pytest.approx(sum(map(len, sounds)) / 16000, rel=0.25), folder


def test_other_sound_does_not_take_the_place_of_the_held_out_speech(sample_corpus, utterances, tmp_path):
    rng, speech = np.random.default_rng(0), {f"{number:03}": sound for number, sound in enumerate(utterances)}
    recipe = Recipe().sized("small").changed(augment={"word_variants": 0, "spliced": 0, "distorted": 0})
    sources = Sources([WordSources("alexa", list_recordings(sample_corpus / "wake" / "alexa" / "dev")[:1])], [])

    def held_out(folder):
        found = gather(replace(sources, negatives=[folder]), recipe, tmp_path / "cache", 1, print)
        return {found.files.places[start][0].stem for start in found.held_out.negatives["start"].tolist()}

    alone = held_out(write(tmp_path / "alone", speech))
    mixed = held_out(write(tmp_path / "mixed", speech | {f"x{number}": other_sound(rng, 5) for number in range(10)}))
    assert alone == mixed & speech.keys() != set()
