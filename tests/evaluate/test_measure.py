import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from beeps import DELAY, beep_model, beeps

from evaluate.folders import NO, YES, room, second_microphone_model, two_word_model, white_noise, write
from spikewake import Detector, Model
from spikewake.audio.pieces import read_pieces
from spikewake.evaluate import scoring
from spikewake.evaluate.measure import measure
from spikewake.evaluate.rates import peaks_of
from spikewake.files.listing import list_recordings
from spikewake.model import NO_SCORE_Q8, STEP, score_from_q8


def measure_beep(model=None, positives=YES, negatives=NO, **options):
    options = {"snrs_db": [None]} | options
    return measure(model or beep_model(), {"beep": positives}, negatives, **options).words["beep"]


def test_hits_misses_and_delays():
    found = measure_beep(snrs_db=[None, -40], mixes=2)
    clean = found.conditions["clean"]
    assert [path.name for path in found.takes] == ["0.wav", "1.wav", "2.wav", "low.wav"] * 2
    assert clean.delays == pytest.approx([DELAY - 0.3] * 3 + [np.nan] + [DELAY - 0.3] * 3 + [np.nan], 0.2, nan_ok=True)
    assert (clean.hits, clean.hits_at(0), clean.repeats, clean.extra_detections) == (6, 6, 0, 0)
    assert found.conditions["-40 dB"].hits == 0


def test_repeats_and_extra_detections_are_not_hits():
    write("odd/twice.wav", beeps([0.3, 0.8], 1.5))
    write("odd/early.wav", beeps([0.3], 3) // 3 + beeps([2, 2.3], 3, hertz=3000))
    clean = measure_beep(beep_model(refractory=5), [Path("odd")]).conditions["clean"]
    assert (clean.hits, clean.repeats, clean.extra_detections) == (1, 1, 1)


def test_a_peak_is_the_highest_threshold_that_hears_the_take():
    peak_q8 = int(measure_beep().conditions["clean"].peaks_q8.max())
    assert measure_beep(threshold=score_from_q8(peak_q8)).conditions["clean"].hits
    assert not measure_beep(threshold=score_from_q8(peak_q8 + 1)).conditions["clean"].hits


def test_each_word_of_a_model_has_its_own_scores():
    write("no/c.wav", beeps([1], 3, hertz=500))
    words = measure(two_word_model(), {"beep": YES, "boop": YES}, NO, snrs_db=[None]).words
    beep, boop = (words[word].conditions["clean"] for word in ("beep", "boop"))
    assert (beep.peaks_q8 >= 0).tolist() == [True, True, True, False]
    assert (boop.peaks_q8 >= 0).tolist() == [False, False, False, True]
    assert boop.peaks_q8[0] == NO_SCORE_Q8
    assert (beep.extra_detections, boop.extra_detections) == (1, 3)
    assert [(word.negatives.false_accepts, (word.negatives.peaks_q8 >= 0).sum()) for word in words.values()] == [
        (2, 2),
        (1, 1),
    ]


def test_false_accepts_name_their_files_and_a_last_sound_still_fires():
    write("no/c.wav", beeps([0.3, 2.92], 3))
    places = measure_beep().negatives.first_false_accepts
    assert [(place.path.name, place.follows and place.follows.name) for place in places[:3]] == [
        ("a.wav", None),
        ("b.wav", None),
        ("c.wav", "b.wav"),
    ]
    assert [place.time for place in places[:3]] == pytest.approx([2 + DELAY, 5 + DELAY, 0.3 + DELAY], abs=0.03)
    write("no/c.wav", beeps([2.905], 3))
    assert [place.time for place in measure_beep().negatives.first_false_accepts[2:]] == [3]


def test_real_speech_agrees_with_the_detector_and_with_peaks_found_all_at_once(sample_corpus, monkeypatch):
    monkeypatch.setattr(scoring, "_BATCH_SAMPLES", 16000)
    model, folders = (
        Model.load("alexa-small"),
        [sample_corpus / "speech" / "dev", sample_corpus / "wake" / "alexa" / "dev"],
    )
    files = [path for folder in folders for path in list_recordings(folder)]
    audio = np.concatenate([piece[0] for path in files for piece in read_pieces(path)]) | 1  # no digital silence
    for number, part in enumerate(np.array_split(audio, 20)):
        write(f"real/{number:02}.wav", part)
    result = measure(model, {"alexa": folders[1:]}, [Path("real")], threshold=0.3, snrs_db=[None], clips=1)
    negatives, detector, stream = result.words["alexa"].negatives, Detector(model, 0.3), model.stream()
    detections = detector.process(audio) + detector.flush()
    assert detections
    assert [score_from_q8(place.score_q8) for place in negatives.first_false_accepts] == [d.score for d in detections]
    peaks_q8, _ = peaks_of(np.frombuffer(stream.process(audio), STEP)["score_q8"], model.trigger)
    assert negatives.peaks_q8[:10].tolist() == peaks_q8[:10].tolist()
    assert negatives.clips[0].place.score_q8 == peaks_q8[0]
    assert result.hours * 3600 == pytest.approx(len(audio) / 16000)
    assert np.array(result.work_per_second) * result.hours * 3600 == pytest.approx(stream.work())
    assert result.words["alexa"].conditions["clean"].hits


def test_memory_does_not_grow_with_the_negatives():
    def peak_bytes(files):
        for number in range(files):
            write(f"long/{number}.wav", beeps([5], 20))
        tracemalloc.start()
        try:
            assert measure_beep(negatives=[Path("long")], clips=2).negatives.false_accepts == files
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    short = peak_bytes(10)
    assert peak_bytes(30) < short + 1_000_000


def test_audio_is_kept_only_when_asked_for():
    found = measure_beep()
    assert (found.weakest, found.strongest, found.negatives.clips) == ([], None, [])
    found = measure_beep(snrs_db=[None, -40], clips=2)
    assert [(clip.condition.name, clip.heard) for clip in found.weakest] == [("clean", False), ("-40 dB", False)]
    assert found.weakest[0].path.name == "low.wav"
    assert found.strongest.heard
    assert {clip.place.path.name for clip in found.negatives.clips} == {"a.wav", "b.wav"}
    for clip in found.negatives.clips:
        assert len(Detector(beep_model()).process(clip.samples)) == 1


def test_a_high_score_that_did_not_fire_is_no_false_accept():
    write("close/a.wav", beeps([1, 1.8, 2.6, 3.4], 6))
    found = measure_beep(negatives=[Path("close")], clips=6).negatives
    accepted = [clip.place.time for clip in found.clips if clip.accepted]
    assert sorted(accepted) == [place.time for place in found.first_false_accepts] != []
    assert all((clip.place.score_q8 >= 0) == clip.accepted for clip in found.clips)


def test_a_pause_inside_a_phrase_does_not_part_it():
    write("slow/a.wav", beeps([0.5, 1.3], 2.5))
    found = measure(beep_model("smart mirror"), {"smart mirror": [Path("slow")]}, NO, snrs_db=[None])
    assert (len(found.words["smart mirror"].takes), found.skipped) == (1, {})


def test_one_microphone_hears_the_first_channel_of_what_two_hear():
    room("rooms/den_1.wav", 3), room("rooms/den_2.wav", 9)
    write("noise/a.wav", white_noise(2))
    options = {"noise": [Path("noise")], "rooms": [Path("rooms")], "snrs_db": [20], "clips": 4}
    one, two = (measure_beep(model, **options) for model in (beep_model(), second_microphone_model()))
    assert one.conditions["20 dB"].hits == two.conditions["20 dB"].hits == 3
    stereo = {clip.path: clip.samples for clip in two.weakest}
    for clip in one.weakest:
        assert (clip.samples[:, 0] == stereo[clip.path][:, 0]).all()
        assert np.abs(np.diff(stereo[clip.path].astype(int))).max() > 1000


def test_the_second_microphone_hears_the_second_channel():
    write("stereo/a.wav", np.stack([beeps([1], 3, hertz=3000), beeps([1], 3)], axis=1))
    models = beep_model(), second_microphone_model()
    assert [measure_beep(model, negatives=[Path("stereo")]).negatives.false_accepts for model in models] == [0, 1]


def test_a_file_counts_once_however_often_it_is_named():
    found = measure_beep(positives=[*YES, Path("yes").resolve()], negatives=NO + NO)
    assert (len(found.takes), found.negatives.false_accepts) == (4, 2)
