"""A word's edges, its own settings and score, and pauses."""

import pickle
import threading

import numpy as np
import pytest
from beeps import beep_model, beeps, on_channel, starts_of
from conftest import CHECKOUT

from spikewake import Detector, Model, ModelError
from spikewake.audio import read_blocks

[EXAMPLE] = np.hstack([*read_blocks(CHECKOUT / "examples/alexa.wav")])
WORD = 2.26, 2.86
START, END = (round(16000 * edge) for edge in WORD)
MODELS = {"a": beep_model(), "b": beep_model("é", 2000)}
SOUND = beeps([0.5, 2.5], 4) + beeps([1.5, 3.5], 4, hertz=2000)


def edges(detections):
    return [(found.start, found.end) for found in detections]


def words(detections):
    return [found.word for found in detections]


@pytest.mark.parametrize("name", ["alexa-small", "alexa-large"])
@pytest.mark.parametrize(("noise", "within"), [(0, 0.08), (400, 0.2)])
def test_the_edges_of_a_word_between_two_phrases(name, noise, within):
    sound = EXAMPLE + np.random.default_rng(0).normal(0, noise, len(EXAMPLE)).astype("i2")
    assert edges(Detector(name).process(sound)) == [pytest.approx(WORD, abs=within)]


def test_the_edges_with_no_pause_on_either_side():
    before, after = EXAMPLE[4000:30000], EXAMPLE[END + 4000 :]
    [found] = Detector("alexa-large", "high").process(np.concatenate([before, EXAMPLE[START:END], after]))
    assert (found.start, found.end) == pytest.approx((1.625, 2.225), abs=0.2)


def test_the_edges_of_a_word_that_is_all_of_the_stream():
    detector = Detector()
    [found] = detector.process(EXAMPLE[START:END]) + detector.flush()
    assert (found.start, found.end, found.time) == pytest.approx((0, 0.6, 0.6), abs=0.08)


def test_the_edges_come_from_the_channel_that_heard_the_word():
    noise = np.random.default_rng(0).integers(-9000, 9000, len(EXAMPLE), np.int16)
    assert Detector(channels=2).process(np.stack([noise, EXAMPLE], 1)) == Detector().process(EXAMPLE)


@pytest.mark.parametrize("name", ["sleeping", "strided", "field", "branches", "settling"])
def test_every_stored_kind_of_model_gives_edges_in_order_however_the_stream_is_cut(name):
    sound = np.hstack([*read_blocks(CHECKOUT / f"tests/frozen/{name}.wav")]).T
    detector = Detector(Model.load(CHECKOUT / f"tests/frozen/{name}.model"), channels=sound.shape[1])
    whole = detector.process(sound) + detector.flush()
    assert whole
    assert all(0 <= found.start <= found.end <= found.time for found in whole)
    chunks = np.split(sound, np.sort(np.random.default_rng(0).integers(0, len(sound), 50)))
    assert [found for chunk in chunks for found in detector.process(chunk)] + detector.flush() == whole


def test_each_word_has_its_threshold_and_switch_and_a_copy_keeps_them():
    detector, stereo = Detector(MODELS, channels=2), on_channel(SOUND, 1, 2)
    detector.word("beep").threshold = 0.99999
    assert [word.threshold for word in detector.words] == [0.99999, 0.5]
    assert words(detector.process(stereo) + detector.flush()) == ["é"] * 2
    detector.word("e\u0301").enabled = False
    twin = pickle.loads(pickle.dumps(detector))
    assert detector.process(stereo) == twin.process(stereo) == []
    twin.threshold = "high"
    assert words(twin.process(stereo)) == ["beep"] * 2


def test_the_words_of_one_model_are_set_apart(sample_corpus):
    detector = Detector("commands")
    takes = [
        np.hstack([*read_blocks(x)])[0] for w in ("yes", "stop") for x in sorted(sample_corpus.glob(f"*/{w}/*"))[:4]
    ]
    sound = np.concatenate([np.pad(take, 8000) for take in takes])
    heard = words(detector.process(sound) + detector.flush())
    detector.word("yes").enabled = False
    assert {"yes", "stop"} <= set(heard)
    assert words(detector.process(sound) + detector.flush()) == [word for word in heard if word != "yes"]


def test_each_word_has_its_score_and_one_that_is_off_leaves_the_detector_s():
    detector = Detector(MODELS)
    assert [word.score for word in detector.words] == [0, 0]
    detector.process(SOUND[:28000])
    low, high = (word.score for word in detector.words)
    assert low < 0.1 < 0.9 < high == detector.score
    detector.word("é").enabled = False
    assert (detector.word("é").score, detector.score) == (high, low)


def test_a_word_that_is_unknown_or_in_two_models():
    detector = Detector(MODELS | {"c": MODELS["a"]})
    assert detector.word("beep", "c") is detector.words[2]
    for arguments, reason in (["bep"], "they have: beep, é"), (["beep"], "one of: a, c"), (["é", "a"], "one of: b"):
        with pytest.raises(ModelError, match=reason):
            detector.word(*arguments)
    with pytest.raises(ModelError, match="threshold"):
        detector.words[0].threshold = 2
    assert detector.words[0].threshold == 0.5


def test_its_own_voice_does_not_wake_it_even_as_its_last_word():
    """The word fires after the speaker has finished, and the pause with it."""
    detector = Detector()
    with detector.paused():
        assert detector.process(EXAMPLE[:END]) == []
    assert detector.process(EXAMPLE[END:]) == []
    [again], [alone] = detector.process(EXAMPLE), Detector().process(EXAMPLE)
    assert again.start == pytest.approx(alone.start + len(EXAMPLE) / 16000, abs=0.05)


def test_pauses_overlap_and_outlast_a_reset():
    detector = Detector(MODELS["a"])
    detector.resume()
    with detector.paused():
        detector.pause()
        detector.pause()
    detector.reset()
    assert detector.process(SOUND[:32000]) == []
    detector.resume()
    assert starts_of(detector.process(SOUND[32000:])) == [2.5]


def test_another_thread_can_set_a_word_while_the_runtime_works():
    detector, found = Detector(MODELS["a"]), []
    (thread := threading.Thread(target=lambda: found.extend(detector.process(np.tile(SOUND, 20))))).start()
    while thread.is_alive():
        detector.words[0].threshold = 0.5
        assert 0 <= detector.score < 1
    assert len(found) == 40
