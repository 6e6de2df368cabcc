import copy
import itertools
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from beeps import BANDS, beep_model, beeps, on_channel, starts_of

from spikewake import AudioError, Detector, ModelError
from spikewake.model import STEP, score_from_q8

MODEL = beep_model()
STARTS = [0.5, 2.0, 3.5]
SOUND = beeps(STARTS, 4)
EXPECTED = Detector(MODEL).process(SOUND)


def test_detections_are_the_runtime_s():
    steps = np.frombuffer(MODEL.stream().process(SOUND), STEP)
    assert [found.time for found in EXPECTED] == (steps["clock"][steps["fired"] == 1] / 16000).tolist()
    assert starts_of(EXPECTED) == STARTS
    lowest_q8 = np.minimum(steps["score_q8"][1:], steps["score_q8"][:-1])[steps["fired"][1:] == 1]  # it holds for 2
    assert [(found.word, found.score) for found in EXPECTED] == [("beep", score_from_q8(q8)) for q8 in lowest_q8]


@pytest.mark.parametrize(("rate", "channels"), [(16000, 1), (16000, 3), (8000, 1), (44100, 2), (48000, 1), (44101, 9)])
@pytest.mark.parametrize("longest", [7, 300, 200_000])
def test_chunking_changes_nothing(rate, channels, longest):
    data = on_channel(beeps(STARTS, 3.6, rate), channels - 1, channels).tobytes()
    detector = Detector(MODEL, sample_rate=rate, channels=channels)
    whole = detector.process(data) + detector.flush()
    sizes = np.random.default_rng(longest).integers(0, longest, 3000)
    cuts = [0, *np.cumsum(sizes).clip(max=len(data)), len(data)]
    pieces = [found for start, end in itertools.pairwise(cuts) for found in detector.process(data[start:end])]
    assert pieces + detector.flush() == whole
    assert starts_of(whole) == STARTS


@pytest.mark.parametrize(
    "samples",
    [
        SOUND.tobytes(),
        bytearray(SOUND.tobytes()),
        memoryview(b"x" + SOUND.tobytes())[1:],
        memoryview(SOUND),
        SOUND.astype(">i2"),
        SOUND[:, None],
        np.repeat(SOUND, 2)[::2],
        SOUND[::-1].copy()[::-1],
        SOUND / 32768,
        (SOUND / 32768).astype(">f4"),
        (SOUND / 32768).astype("f2"),
    ],
    ids=itertools.count(),
)
def test_every_kind_of_chunk(samples):
    assert Detector(MODEL).process(samples) == EXPECTED


def test_stereo_in_columns_or_interleaved():
    stereo = on_channel(SOUND, 1, 2)
    for samples in stereo, np.asfortranarray(stereo), stereo.ravel():
        assert Detector(MODEL, channels=2).process(samples) == EXPECTED


def test_floats_over_full_scale_clip():
    loud = SOUND.astype(int) * 4
    assert Detector(MODEL).process(loud / 32768) == Detector(MODEL).process(loud.clip(-32768, 32767).astype("i2"))


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (np.append(SOUND / 32768, np.nan), "NaN"),
        (np.array([0, -np.inf], "f4"), "infinity"),
        (SOUND.astype("f4"), "divide int16 values by 32768"),
        (SOUND.astype("i4"), "not int32"),
        (SOUND.astype("u1"), "not uint8"),
        ("sound.wav", "int16 array"),
        (None, "int16 array"),
        (SOUND[None], "shape"),
        (SOUND.reshape(-1, 2), "channels=1"),
        (np.int16(3), "shape"),
    ],
)
def test_a_bad_chunk_changes_nothing(samples, reason):
    detector = Detector(MODEL)
    before = detector.process(SOUND[:9000])
    with pytest.raises(AudioError, match=reason):
        detector.process(samples)
    assert before + detector.process(SOUND[9000:]) == EXPECTED


def test_an_array_cannot_follow_half_a_sample():
    detector = Detector(MODEL)
    assert detector.process(b"\0") == detector.process(np.zeros(0)) == []
    with pytest.raises(AudioError, match="inside a sample"):
        detector.process(SOUND)


@pytest.mark.parametrize("rate", [16000, 44100])
def test_reset_forgets_everything(rate):
    sound = on_channel(beeps(STARTS, 4, rate), 1, 2)
    detector = Detector(MODEL, 0.9, rate, 2)
    first = detector.process(sound)
    detector.process(sound[: rate * 7 // 10, ::-1].tobytes() + b"\1")
    assert detector.score > 0.9
    detector.reset()
    assert detector.score == 0
    assert detector.process(sound) == first
    assert starts_of(first) == STARTS


def test_flush_hears_a_word_at_the_very_end():
    detector = Detector(MODEL)
    assert detector.process(beeps([1], 1.1)) == []
    assert [found.time for found in detector.flush()] == [1.1]
    assert detector.process(SOUND) == EXPECTED


@pytest.mark.parametrize(
    "other",
    [SOUND, -SOUND, np.roll(SOUND, 3000), np.random.default_rng(0).integers(-30000, 30000, len(SOUND), np.int16)],
    ids=["same", "out of phase", "later", "loud noise"],
)
def test_one_word_on_two_channels_is_one_detection(other):
    assert Detector(MODEL, channels=2).process(np.stack([other, SOUND], axis=1)) == EXPECTED


def test_different_words_on_different_channels():
    stereo = np.stack([beeps([2], 4), beeps([0.5, 3.5], 4)], axis=1)
    assert starts_of(Detector(MODEL, channels=2).process(stereo)) == STARTS


def test_several_models_hear_what_each_hears_alone():
    models = [beep_model("high", 2000), MODEL, beep_model("other hop", hop=128)]
    sound = SOUND + beeps([1], 4, hertz=2000)
    alone = [found for n, model in enumerate(models, 1) for found in Detector({f"#{n}": model}).process(sound)]
    together = Detector(models)
    assert together.process(sound) == sorted(alone, key=lambda found: found.time)
    assert len(alone) == 7


def test_a_model_by_its_path(tmp_path):
    MODEL.save(tmp_path / "beep.model")
    expected = [replace(found, model=str(tmp_path / "beep.model")) for found in EXPECTED]
    assert Detector(tmp_path / "beep.model").process(SOUND) == expected
    assert Detector(str(tmp_path / "beep.model")).process(SOUND) == expected


def heard_by(detector):
    return [found.model for found in detector.process(SOUND[:16000]) + detector.flush()]


def test_models_of_one_word_are_told_apart(tmp_path):
    MODEL.save(path := tmp_path / "beep.model")
    assert heard_by(Detector([MODEL, path, MODEL, path])) == ["#1", str(path), "#3", f"{path}#4"]
    assert heard_by(Detector({"mine": MODEL, "yours": path})) == ["mine", "yours"]


@pytest.mark.parametrize("other", [MODEL, beep_model(hop=128)], ids=["one spectrum", "two"])
def test_each_model_can_have_its_own_threshold(other):
    detector = Detector({"a": MODEL, "b": other}, [0.99999, None])
    assert (heard_by(detector), detector.threshold) == (["b"], (0.99999, 0.5))
    detector.threshold = None, 0.99999
    assert heard_by(detector) == ["a"]


def test_the_threshold_can_be_set_in_mid_stream_on_every_channel():
    detector, stereo = Detector(MODEL, channels=2), on_channel(SOUND, 1, 2)
    assert detector.threshold == MODEL.threshold
    found = detector.process(stereo[:24000])
    detector.threshold = 0.999
    found += detector.process(stereo[24000:48000])
    detector.threshold = None
    assert found + detector.process(stereo[48000:]) == EXPECTED[::2]


@pytest.mark.parametrize("threshold", [2, "0.5", [], [0.5], [0.999, 2]])
def test_setting_a_bad_threshold_changes_nothing(threshold):
    detector = Detector([MODEL, MODEL], 0.6)
    with pytest.raises(ModelError, match="threshold"):
        detector.threshold = threshold
    assert (detector.threshold, heard_by(detector)) == ((0.6, 0.6), ["#1", "#2"])


@pytest.mark.parametrize("name", ["models", "sample_rate", "channels", "score"])
def test_what_cannot_change_cannot_be_set(name):
    with pytest.raises(AttributeError):
        setattr(Detector(MODEL), name, 2)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_hears_the_same_and_none_is_made_in_mid_stream(duplicate):
    detector, sound = Detector({"a": MODEL, "b": MODEL}, None, 44100, 2), on_channel(beeps(STARTS, 4, 44100), 1, 2)
    detector.threshold = [0.999, 0.9]
    twin = duplicate(detector)
    found = detector.process(sound)
    assert (twin.process(sound), [each.model for each in found]) == (found, ["b"] * 3)
    with pytest.raises(pickle.PicklingError, match="flush"):
        duplicate(detector)
    detector.flush()
    assert duplicate(detector).process(sound) == found


def test_the_threshold_replaces_the_model_s():
    assert Detector(MODEL, 0.999).process(SOUND) == []
    assert Detector(MODEL, 0.1).process(SOUND)[0].time < EXPECTED[0].time


def test_a_sensitivity_is_the_threshold_that_the_card_gives_it():
    model = replace(MODEL, card=replace(MODEL.card, sensitivities={"low": {"offset_q8": 2500, "per_hour": 0.1}}))
    detector = Detector({"a": model, "b": model}, ["low", "high"])
    assert detector.threshold == (model.sensitivities["low"].threshold, model.sensitivities["high"].threshold)
    assert heard_by(detector) == ["b"]
    assert Detector(model, "medium").process(SOUND) == EXPECTED


@pytest.mark.parametrize("threshold", [0, 1, -1, 50, float("nan"), "loud"])
def test_a_bad_threshold(threshold):
    with pytest.raises(ModelError, match="between 0 and 1"):
        Detector(MODEL, threshold)


@pytest.mark.parametrize("wrong", [{"sample_rate": 16}, {"sample_rate": 44.1e3}, {"channels": 0}, {"channels": 65}])
def test_a_bad_format(wrong):
    with pytest.raises(AudioError, match="must be an integer from"):
        Detector(MODEL, **wrong)


def test_a_model_of_whole_clips_cannot_listen():
    with pytest.raises(ModelError, match="paper names whole clips"):
        Detector({"paper": replace(MODEL, card=replace(MODEL.card, whole_clips=True))})


def test_no_model():
    with pytest.raises(ModelError, match="at least one"):
        Detector([])


def test_an_hour_at_once_takes_little_memory():
    hour, detector = np.broadcast_to(np.float32(0.01), 3600 * 16000), Detector(MODEL)
    tracemalloc.start()
    detector.process(hour)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20
    assert starts_of(detector.process(SOUND)) == [3600 + start for start in STARTS]


@pytest.mark.parametrize(("channel", "channels", "heard"), [(0, 1, True), (0, 2, False), (1, 2, True), (2, 3, True)])
def test_two_microphones_hear_pairs_of_channels_and_a_lone_one_twice(channel, channels, heard):
    weights = np.zeros((1, 5 * 2 * BANDS, 1), "i1")
    weights[0, 4 * 2 * BANDS + BANDS + 4] = 32  # the second microphone's 2.5 kHz band
    layer = replace(MODEL.layers[0], weights=weights)
    model = replace(MODEL, front_end=replace(MODEL.front_end, microphones=2), layers=(layer,))
    found = Detector(model, channels=channels).process(on_channel(beeps(STARTS, 4, hertz=2500), channel, channels))
    assert starts_of(found) == (STARTS if heard else [])
