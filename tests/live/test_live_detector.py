"""The loop and its utterances, on recordings. tests/cli/test_listening.py has it on a microphone."""

import asyncio
import gc
import itertools
import queue
import threading

import numpy as np
import pytest
from beeps import beep_model, beeps, encode
from conftest import CHECKOUT

from spikewake import AudioError, Detector, LiveDetector
from spikewake.audio import read_blocks
from spikewake.live.listener import MOST_WAITING

FILE = CHECKOUT / "examples/alexa.wav"
[EXAMPLE] = np.hstack([*read_blocks(FILE)])
CALL, COMMAND = EXAMPLE[:48000], EXAMPLE[48000:]  # up to "Alexa,", and "turn on the lights"
SPEECH_ENDS = np.flatnonzero(np.abs(COMMAND) > 300)[-1] / 16000


def quiet(seconds):
    return beeps([], seconds)


def first_of(sound, **options):
    with LiveDetector(audio=sound, **options) as live:
        detection, utterance = next(live)
        samples = utterance.read()
    return detection, utterance, samples, utterance.start + len(samples) / 16000


def test_a_file_gives_the_detector_s_detections_and_then_ends():
    assert [detection for detection, _ in LiveDetector(audio=FILE)] == Detector().process(EXAMPLE)


@pytest.mark.parametrize("hesitation", [0, 3])
def test_the_utterance_runs_from_the_word_s_end_to_a_pause_after_the_command(hesitation):
    sound = np.concatenate([CALL, quiet(hesitation), COMMAND, quiet(2), COMMAND])
    detection, utterance, samples, end = first_of(sound)
    assert utterance.start == pytest.approx(detection.end - 0.1)
    assert end == pytest.approx(3 + hesitation + SPEECH_ENDS + 0.8, abs=0.2)
    assert np.array_equal(samples * 32768, sound[round(utterance.start * 16000) :][: len(samples)])
    assert (samples.dtype, utterance.has_speech) == (np.float32, True)
    assert np.array_equal(utterance.read(), samples)


def test_speech_that_runs_on_from_the_word_gets_a_wider_margin():
    detection, utterance, *_ = first_of(np.concatenate([EXAMPLE[:44800], COMMAND[2000:]]), threshold="high")
    assert utterance.start == pytest.approx(detection.time - 1 / 3, abs=0.001)


def test_how_the_stream_is_cut_does_not_change_the_utterance():
    sound = np.concatenate([EXAMPLE, quiet(2)])
    cuts = np.sort(np.random.default_rng(0).integers(0, 2 * len(sound), 300))
    chunks = [piece.tobytes() for piece in np.split(sound.view("u1"), cuts)]
    assert np.array_equal(first_of(chunks, before_s=1.5)[2], first_of(sound, before_s=1.5)[2])


def test_a_chime_or_noise_is_not_speech_and_the_wait_runs_out():
    noise = np.random.default_rng(0).normal(0, 1000, 48000).astype("i2")
    _, utterance, samples, _ = first_of(np.concatenate([CALL, beeps([0.3], 1), noise]), wait_s=2)
    assert (utterance.has_speech, len(samples) / 16000) == (False, pytest.approx(2, abs=0.04))


def test_endless_talk_is_cut_off():
    assert len(first_of(itertools.chain([CALL], itertools.repeat(COMMAND[:20000])), longest_s=3)[2]) == 48000


@pytest.mark.parametrize("before_s", [0, 6, 60])
def test_the_audio_before_the_word(before_s):
    sound = np.concatenate([quiet(8), EXAMPLE])
    detection, utterance, samples, _ = first_of(np.array_split(sound, 100), before_s=before_s)
    assert utterance.start == pytest.approx(max(detection.start - before_s, 0))
    assert np.array_equal(samples * 32768, sound[round(utterance.start * 16000) :][: len(samples)])


def test_the_utterance_comes_from_the_channel_with_the_voice_at_any_rate():
    noise = np.random.default_rng(0).integers(-20000, 20000, len(EXAMPLE), np.int16)
    stereo = np.repeat(np.stack([noise, EXAMPLE], 1), 3, 0)
    _, utterance, samples, _ = first_of(stereo, channels=2, sample_rate=48000)
    assert np.corrcoef(samples, EXAMPLE[round(utterance.start * 16000) :][: len(samples)])[0, 1] > 0.9


def test_pieces_come_while_they_are_spoken_and_the_pause_holds_while_the_loop_is_busy():
    chunks, heard = queue.SimpleQueue(), queue.SimpleQueue()
    with LiveDetector(audio=(chunks.get() for _ in range(3)), on_block=heard.put) as live:

        def say(sound):
            chunks.put(sound)
            heard.get(timeout=60)

        chunks.put(EXAMPLE[:56000])
        _, utterance = next(live)
        heard.get(timeout=60)
        assert next(iter(utterance))
        with live.detector.paused():
            say(EXAMPLE[:56000])
        say(EXAMPLE[:56000])
        assert [round(detection.time) for detection, _ in live] == [10]


def test_async_gives_the_same_and_a_cancelled_wait_loses_nothing():
    sound, gate = np.concatenate([EXAMPLE, quiet(2)]), threading.Event()

    def chunks():
        gate.wait(60)
        yield from np.array_split(sound, 50)

    async def main():
        async with LiveDetector(audio=chunks()) as live:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(live), 0.01)
            gate.set()
            return [(detection, await utterance.read_async()) async for detection, utterance in live]

    [(detection, samples)], expected = asyncio.run(main()), first_of(sound)
    assert (detection, samples.tolist()) == (expected[0], expected[2].tolist())


def test_untaken_detections_hold_the_audio_back_but_not_from_an_utterance():
    taken = itertools.count()
    sound = (beeps([0.1], 0.6) for _ in taken)
    with LiveDetector(beep_model(refractory=10), audio=sound, wait_s=15) as live:
        assert len(next(live)[1].read()) / 16000 == pytest.approx(15, abs=0.04)
        threading.Event().wait(0.2)
        assert MOST_WAITING < next(taken) < 200


def test_closing_ends_the_loop_the_utterance_and_the_thread():
    threads = threading.active_count()
    with LiveDetector(audio=itertools.chain([EXAMPLE], itertools.repeat(quiet(0.01))), longest_s=300) as live:
        _, utterance = next(live)
    assert (list(live), len(utterance.read()) > 0, threading.active_count()) == ([], True, threads)


@pytest.mark.parametrize("restart", ["reset", "flush"])
@pytest.mark.parametrize("end", [None, 46000])  # then the word is heard only as the stream ends
def test_a_restart_of_the_detector_moves_neither_times_nor_utterances_nor_clips(tmp_path, restart, end):
    private, call = np.tile(COMMAND[:16000], 6), EXAMPLE[:end]

    def chunks():
        yield private
        getattr(live.detector, restart)()
        yield from np.array_split(call, 20)

    live = LiveDetector(audio=chunks(), keep=tmp_path)
    [(detection, utterance)], (alone, _, said, _) = live, first_of(call)
    assert (detection.time, detection.end) == pytest.approx((6 + alone.time, 6 + alone.end))
    assert np.array_equal(utterance.read(), said)
    [clip], at = tmp_path.iterdir(), round(detection.time * 16000)
    assert np.array_equal(np.hstack([*read_blocks(clip)])[0], np.append(private, call)[at - 48000 : at + 8000])


@pytest.mark.parametrize("sound", [quiet(0.1), beeps([0.1], 0.6)], ids=["in silence", "with untaken detections"])
def test_one_that_is_dropped_stops_listening_even_if_its_callback_refers_to_it(sound):
    class Assistant:
        def __init__(self):
            audio = itertools.chain([beeps([0.1], 0.6)], itertools.repeat(sound))
            self.live = LiveDetector(beep_model(refractory=10), audio=audio, on_block=self.draw)

        def draw(self, _block):
            pass

    before, assistant = set(threading.enumerate()), Assistant()
    next(assistant.live)
    [thread] = set(threading.enumerate()) - before
    del assistant
    for _ in range(100):  # a collection spares what a callback is using just then
        if thread.is_alive():
            gc.collect()
            thread.join(0.05)
    assert not thread.is_alive()


def test_an_utterance_outlives_its_dropped_detector_and_then_the_listening_ends():
    before, gate = set(threading.enumerate()), threading.Event()

    def chunks():
        yield EXAMPLE[:56000]
        gate.wait(60)
        yield from np.array_split(EXAMPLE[56000:], 20)
        yield from itertools.repeat(quiet(0.1))

    _, utterance = next(LiveDetector(audio=chunks()))
    [thread] = set(threading.enumerate()) - before
    gate.set()
    assert utterance.start + len(utterance.read()) / 16000 == pytest.approx(3 + SPEECH_ENDS + 0.8, abs=0.2)
    thread.join(20)
    assert not thread.is_alive()


def test_damage_is_raised_after_the_words_before_it(tmp_path):
    (path := tmp_path / "cut.flac").write_bytes(encode(beeps([1], 8), "flac", "flac")[:-9000])
    live = LiveDetector(beep_model(), audio=path)
    assert next(live)[0].word == "beep"
    with pytest.raises(AudioError, match=r"cut\.flac"):
        next(live)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"audio": "absent.wav"}, "absent.wav"),
        ({"audio": FILE, "device": 1}, "not both"),
        ({"audio": [np.zeros(9, "i4")]}, "not int32"),
        ({"before_s": -1}, "before_s must be from 0 to 300"),
        ({"pause_s": float("nan")}, "pause_s"),
        ({"longest_s": None}, "longest_s"),
    ],
)
def test_a_wrong_argument(options, reason):
    with pytest.raises(AudioError, match=reason):
        list(LiveDetector(**options))
