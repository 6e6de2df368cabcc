from pathlib import Path

import numpy as np
import pytest
from beeps import beeps, on_channel
from scipy.signal import correlate

from evaluate.folders import room, white_noise, write
from spikewake.evaluate import sources
from spikewake.evaluate.conditions import in_noise
from spikewake.evaluate.sources import other_places, read_noise, read_take
from spikewake.evaluate.streams import Environment


def refuse(path, fault):
    raise fault


def mixed(scene, snr_db):
    return scene.mix(in_noise(snr_db)).samples


def lag_of(sound):
    sound = sound.astype(float)
    return int(correlate(sound[:, 1], sound[:, 0]).argmax()) - len(sound) + 1


@pytest.fixture
def take():
    return read_take(write("take.wav", np.pad(white_noise(0.5, 1000), 8000)))


@pytest.mark.parametrize("channel", [0, 1, 2])
def test_the_word_is_found_on_any_channel(channel):
    take = read_take(write("take.wav", on_channel(beeps([0.5], 2), channel, 3)))
    assert take.word == slice(8000, 12800)


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize("in_rooms", [False, True])
def test_the_mixture_has_the_snr_that_was_asked_for(take, recorded, in_rooms):
    noise = read_noise([write("noise.wav", white_noise(1))], 0, refuse) if recorded else ()
    rooms = [write("hall.wav", (white_noise(0.2) * np.geomspace(1, 0.01, 3200)).astype(np.int16))] if in_rooms else ()
    scene = Environment(noise, rooms).scene(take, 0)
    clean = mixed(scene, None)[:, 0].astype(float)
    assert clean[scene.word].std() == pytest.approx(1000, rel=0.03)
    for snr_db in (20, 0, -5):
        added = mixed(scene, snr_db)[:, 0] - clean
        assert 20 * np.log10(clean[scene.word].std() / added.std()) == pytest.approx(snr_db, abs=0.1)


def test_pauses_hold_hiss_and_loud_mixtures_do_not_clip():
    scene = Environment().scene(read_take(Path("yes/0.wav")), 0)
    assert 20 * np.log10(mixed(scene, None)[:16000].std() / 32768) == pytest.approx(-65, abs=0.5)
    assert (np.abs(mixed(scene, -20)) > 32000).sum() < 10


def test_scenes_follow_the_seed_and_the_number(take):
    first, again, other_seed, other_number = (
        mixed(Environment(seed=seed).scene(take, number), 0) for seed, number in [(0, 0), (0, 0), (1, 0), (0, 1)]
    )
    assert (first == again).all()
    assert (first != other_seed).any()
    assert (first != other_number).any()


def test_word_and_noise_come_from_two_places_in_one_room(take):
    rooms = [room("den_1.wav", 2), room("den_2.wav", 4), room("hall-a.wav", 6), room("hall-b.wav", 8)]
    environment = Environment(read_noise([write("noise.wav", white_noise(5))], 0, refuse), rooms)
    scenes = (environment.scene(take, number) for number in range(16))
    assert {(lag_of(scene.speech), lag_of(scene.noise)) for scene in scenes} == {(2, 4), (4, 2), (6, 8), (8, 6)}


def test_noise_comes_from_another_room_if_it_must():
    den, hall = Path("den_1.wav"), Path("hall_1.wav")
    assert other_places(den, [den, hall]) == [hall]
    assert other_places(den, [den]) == [den]


def test_a_pause_in_the_noise_is_never_taken_for_the_noise(take):
    noise = read_noise([write("noise.wav", np.pad(white_noise(0.5), (0, 120_000)))], 0, refuse)
    for number in range(10):
        assert Environment(noise).scene(take, number).noise[:, 0].std() == pytest.approx(1000, rel=0.03)


def test_only_so_much_noise_is_held(monkeypatch):
    monkeypatch.setattr(sources, "MOST_EXCERPTS", 3)
    long = write("long.wav", white_noise(70))
    assert len(read_noise([long], 0, refuse)) == len(read_noise([long] * 5, 0, refuse)) == 3


def test_negatives_keep_their_samples_but_not_their_digital_silence():
    sound = white_noise(1)
    files = [write("a.wav", sound), write("b.wav", np.pad(sound, (16000, 0)))]
    stream = np.concatenate([piece.samples for piece in Environment().without_word(files, refuse)])
    assert (stream[:16000] == sound[:, None]).all()
    assert 10 < stream[16000:32000].std() < 30
    assert (stream[32000:] == sound[:, None]).all()


def test_a_room_rings_on_from_one_negative_into_the_next():
    sound = white_noise(1)
    files = [write("a.wav", sound[:9000]), write("b.wav", sound[9000:9050]), write("c.wav", sound[9050:])]
    pieces = Environment(rooms=[room("den.wav", 100)]).without_word(files, refuse)
    stream = np.concatenate([piece.samples for piece in pieces])
    assert (stream[:, 0] == sound).all()
    assert (stream[100:, 1] == sound[:-100]).all()
