"""Kept clips, saved settings, marked sounds and takes, without a service around them."""

import asyncio
import os
import time
from dataclasses import replace

import numpy as np
import pytest
from beeps import beeps

from serve.pages import ALEXA, at_speed
from spikewake import AudioError, Detection, Detector, Model
from spikewake.model import SENSITIVITIES
from spikewake.model.takes import with_takes
from spikewake.serve import veto, wakes
from spikewake.serve.catalogue import Catalogue
from spikewake.serve.settings import Settings, StateFolder, WordSettings
from spikewake.serve.veto import is_vetoed, learn_veto
from spikewake.serve.wakes import WakeLog, new_id, read_clip

WORD = ALEXA[:50_000]


def add(log, folder, word="beep"):
    log.add("kitchen", Catalogue(folder, len).offers["beep"], Detection(1, word, 0.75, "en"), WORD)
    asyncio.run(log.settled())


def test_clips_are_limited_in_number_and_age_and_other_files_are_left_alone(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(wakes, "MOST_WAKES", 2)
    monkeypatch.setattr(wakes, "EXPIRE_EVERY_S", 0.001)
    log = WakeLog(clips := tmp_path / "clips", True, pytest.fail)
    for name in "mine.wav", "mine.json":
        (clips / name).touch()
    for word in "first", "../../<b>", "北京":
        add(log, folder, word)
    assert sorted(path.name.split("_")[0] for path in clips.glob("*_*.wav")) == ["b", "word"]
    log = WakeLog(clips, True, pytest.fail)
    assert log.kept == {*log.wakes}
    assert [wake.word for wake in log.wakes.values()] == ["../../<b>", "北京"]

    async def a_week_later():
        async with log.expiring():
            monkeypatch.setattr(time, "time", lambda now=time.time() + 7 * 86400: now)  # noqa: B008
            while log.wakes:
                await asyncio.sleep(0.001)
        await log.settled()

    asyncio.run(asyncio.wait_for(a_week_later(), 30))
    assert sorted(path.name for path in clips.iterdir()) == ["mine.json", "mine.wav"]


@pytest.mark.parametrize("suffix", [".json", ".wav"])
def test_a_half_written_clip_is_removed_at_the_next_start(folder, tmp_path, suffix):
    add(WakeLog(clips := tmp_path / "clips", True, pytest.fail), folder)
    os.truncate(*clips.glob(f"*{suffix}"), 20)
    assert not WakeLog(clips, True, pytest.fail).wakes and not list(clips.iterdir())


def test_a_clip_that_cannot_be_written_costs_one_warning_and_no_wake(folder, tmp_path):
    log = WakeLog(clips := tmp_path / "clips", True, (lines := []).append)
    clips.rmdir()
    clips.touch()
    for _ in range(2):
        add(log, folder)
    assert (len(log.wakes), log.kept, len(lines)) == (2, set(), 1)


def test_a_save_that_ends_at_any_step_leaves_the_old_settings_or_the_new_with_their_sounds(tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def dying(real):
        def call(*arguments, **named):
            if (steps := left.pop() - 1) < 0:
                left.append(0)
                raise Killed
            left.append(steps)
            return real(*arguments, **named)

        return call

    old, new = (Settings(words={"x": WordSettings(takes=(new_id(), new_id()))}) for _ in range(2))
    state, found = StateFolder(tmp_path), []
    for steps in range(14):
        state.save(old, dict.fromkeys(old.of("x").takes, WORD))
        left = [steps]
        with monkeypatch.context() as patch:
            for name in "fsync", "replace", "unlink":
                patch.setattr(os, name, dying(getattr(os, name)))
            try:
                state.save(new, dict.fromkeys(new.of("x").takes, WORD))
            except Killed:
                left.clear()
        found.append(loaded := state.load())
        assert all(np.array_equal(state.sound(take), WORD) for take in loaded.of("x").takes)
    assert left and found[0] == old and found[-1] == new and all(x in (old, new) for x in found)


@pytest.mark.parametrize("seed", range(8))
def test_a_veto_knows_its_sound_in_a_room_and_not_the_same_word_said_again(seed):
    rng = np.random.default_rng(seed)
    echo = rng.normal(size=3000) * np.exp(-np.arange(3000) / 600)
    echo *= 0.7 / np.linalg.norm(echo)
    echo[0] = 1
    replay = np.convolve(ALEXA[30_000:56_000], echo)[: 20_000 + rng.integers(-2000, 4000)] * rng.uniform(0.1, 1)
    vetoes = [learn_veto(WORD)]
    assert is_vetoed(replay + rng.normal(size=len(replay)) * replay.std() / 10, vetoes)
    assert not is_vetoed(at_speed(WORD, 1 + rng.choice([-1, 1]) * rng.uniform(0.02, 0.1)), vetoes)


def test_ten_marked_sounds_of_real_speech_cost_no_real_take(sample_corpus):
    speech = [read_clip(path)[:48_000] for path in sorted(sample_corpus.glob("speech/*/librispeech/**/*.*"))[:10]]
    detector, takes, vetoes = Detector("alexa-small"), [], []
    for sound in map(read_clip, sorted(sample_corpus.glob("wake/alexa/*/*"))):
        takes += [sound[: round(16000 * found.time)] for found in detector.process(sound) + detector.flush()]
    for clip in *speech, takes[0]:
        vetoes.append(learn_veto(clip, takes[1:4], vetoes))
    assert (len(speech), len(takes) > 20) == (10, True)
    assert all(is_vetoed(clip[:-200] // 3, vetoes) for clip in speech)
    assert [is_vetoed(take, vetoes) for take in takes] == [True] + [False] * (len(takes) - 1)


def test_the_guard_narrows_a_veto_or_refuses_it(monkeypatch):
    monkeypatch.setattr(veto, "BARS", (0.01, 0.5))
    assert learn_veto(WORD).bar == 0.5
    monkeypatch.setattr(veto, "BARS", (0.01,))
    with pytest.raises(AudioError, match=r"would cost about \d+ points of recall"):
        learn_veto(WORD)
    with pytest.raises(AudioError, match="too little sound"):
        learn_veto(0 * WORD)


def test_takes_lower_a_trained_words_threshold_as_far_as_they_need_and_no_further_than_high():
    model, stream = Model.load("alexa-small"), Model.load("alexa-small").stream()
    assert with_takes(model, 0, [ALEXA] * 3).trigger == model.trigger
    peak_q8 = int(np.frombuffer(stream.logits(ALEXA), np.int16).max())
    deaf = replace(model, trigger=replace(model.trigger, threshold_q8=peak_q8 + 1))
    deaf = replace(deaf, card=replace(deaf.card, sensitivities={"high": {"offset_q8": -2000}}))
    assert not Detector(deaf).process(ALEXA) and Detector(with_takes(deaf, 0, [ALEXA] * 3)).process(ALEXA)
    usual = replace(deaf, card=replace(deaf.card, sensitivities={}))
    assert with_takes(usual, 0, [ALEXA] * 3).trigger.threshold_q8 == peak_q8 + 1 + SENSITIVITIES["high"]
    with pytest.raises(AudioError, match='cannot hear "alexa" in take 2:'):
        with_takes(model, 0, [ALEXA, beeps([0.5], 2), ALEXA])
