"""What each condition does to a tone, and how the command reports them."""

import json
from pathlib import Path

import numpy as np
import pytest
from beeps import beeps

from evaluate.folders import room, white_noise, write
from evaluate.test_command import BASICS, Page, facts, run
from evaluate.test_streams import lag_of, refuse
from spikewake.evaluate.conditions import STANDARD_CONDITIONS
from spikewake.evaluate.sources import read_speech, read_take
from spikewake.evaluate.streams import Environment

CONDITIONS = {condition.name: condition for condition in STANDARD_CONDITIONS}
TALKER_HZ = 3000


def heard(name, take=None, **options):
    """Before, in and after the word, which is 0.3 s of 1000 Hz."""
    take = read_take(write("take.wav", beeps([0.5], 1.5) if take is None else take))
    talkers = read_speech([write("talker.wav", beeps([0.5], 2, hertz=TALKER_HZ) // 10)], 0, refuse)
    [(samples, word)] = Environment(talkers=talkers, **options).mixtures(take, 0, [CONDITIONS[name]])
    return np.split(samples.astype(float), [word.start, word.stop])


def decibels(sound, hertz):
    """Of the tone at that pitch, against a beep."""
    wave = np.exp(2j * np.pi * hertz * np.arange(len(sound)) / 16000)
    return 20 * np.log10(np.abs(np.average(sound[:, 0] * wave, weights=np.hanning(len(sound)))) / 6000)


@pytest.mark.parametrize(
    ("name", "seconds", "hertz", "db"),
    [("quiet", 0.3, 1000, -20), ("fast", 0.3 / 1.3, 1000, 0), ("child", 0.3, 1250, 0)],
)
def test_level_tempo_and_pitch_change_one_at_a_time(name, seconds, hertz, db):
    before, word, after = heard(name)
    assert len(word) / 16000 == pytest.approx(seconds, abs=0.01)
    assert decibels(word, hertz) == pytest.approx(db, abs=1)
    assert max(before[:-480].std(), after[480:].std()) < 30


def test_talkers_come_before_over_or_after_the_word():
    before, word, after = heard("after speech")
    assert decibels(before[-8000:-3200], TALKER_HZ) == pytest.approx(0, abs=0.5)
    assert max(before[-3200:].std(), after.std()) < 30
    before, word, after = heard("before speech")
    assert decibels(after[1280:6080], TALKER_HZ) == pytest.approx(0, abs=0.5)
    assert max(before.std(), after[:1280].std()) < 30
    before, word, after = heard("other talker")
    assert decibels(word, TALKER_HZ) == pytest.approx(-10, abs=0.5)


def test_speech_after_the_word_does_not_cut_off_its_faint_end():
    _, word, after = heard("before speech", beeps([0.5], 1.5) + beeps([0.7], 1.5, hertz=6000) // 30)
    assert (len(word), decibels(after[1280:3200], 6000)) == (4800, pytest.approx(-29.5, abs=1))


def test_8_khz_keeps_only_the_low_band():
    _, word, _ = heard("8 kHz", beeps([0.5], 1.5, hertz=3500) // 2 + beeps([0.5], 1.5, hertz=4200) // 2)
    assert decibels(word, 3500) == pytest.approx(-6, abs=0.1)
    assert max(decibels(word, 4200), decibels(word, 3800)) < -55


def test_a_clipped_word_is_15_db_over_full_scale():
    before, word, _ = heard("clipped")
    assert np.abs(word).max() == 32767
    assert before[:16000].std() / heard("clean")[0][:16000].std() == pytest.approx(5.62 * 32767 / 12000, rel=0.02)


def test_reverb_is_for_the_room_alone_and_is_simulated_if_there_is_none():
    take, reverb = np.pad(white_noise(0.5), 8000), [room("reverb.wav", 7)]
    assert [lag_of(heard(name, take, reverb=reverb)[1]) for name in ("room", "10 dB")] == [7, 0]
    scene = Environment().scene(read_take(Path("take.wav")), 0, CONDITIONS["room"])
    word, early, late = (
        part.std() for part in np.split(scene.speech, scene.word.stop + np.array([-8000, 0, 800, 1600]))[1:4]
    )
    assert word > early > late > word / 100


def test_the_mean_is_of_the_thirteen_in_the_json_the_text_and_the_report():
    found = facts("--report", "r.html")
    recalls = [found["conditions"][name]["recall"] for name in CONDITIONS]
    assert (len(recalls), found["conditions"]["child"]["hits"]) == (13, 0)
    assert found["mean_recall"] == pytest.approx(np.mean(recalls))
    for text in run().stdout, Page("r.html").text:
        assert all(part in text for part in (*CONDITIONS, f"{found['mean_recall']:.1%}"))
        assert "The noise is pink" in text


def test_it_names_each_stand_in_only_while_it_is_used():
    write("noise/a.wav", white_noise(1)), room("rooms/hall.wav", 7)
    options = "--noise", "--reverb", "--talkers"
    text = run().stdout
    assert all(option in text for option in options)
    text = run("--noise=noise", "--reverb=rooms", "--talkers=no").stdout
    assert not any(option in text for option in options)
    assert "do not compare" in run("--rooms=rooms").stdout


def test_with_no_speech_at_hand_there_is_no_mean():
    write("hum/a.wav", white_noise(5))
    basics = [*BASICS[:-1], "hum"]
    found = json.loads(run("--json", "--report=r.html", basics=basics).stdout)
    assert set(CONDITIONS) - set(found["conditions"]) == {"after speech", "other talker", "before speech"}
    assert (found["mean_recall"], found["skipped"]) == (None, [])
    assert "--talkers" in found["warnings"][0]
    assert json.loads(run("--json", "--talkers=no", basics=basics).stdout)["mean_recall"]
