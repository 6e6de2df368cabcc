from pathlib import Path

import numpy as np
import tunes

from spikewake.audio import read_blocks


def speech(*gains):
    rng = np.random.default_rng(0)
    words = [gain * tunes.hum(rng, tunes.WORD, 0).astype(float) for gain in gains]
    samples = np.concatenate([*(np.pad(word, 20_000) for word in words), np.zeros(16_000 * 40)])
    return (samples + rng.normal(0, 20, len(samples))).clip(-32768, 32767).astype(np.int16)


def test_good_takes_are_saved_beside_earlier_ones_and_a_clipped_one_is_asked_for_again(alsa, start):
    alsa(speech(1, 30, 1))
    Path("takes").mkdir()
    Path("takes/é-北京-001.wav").write_text("earlier")
    process = start("record", "e\N{COMBINING ACUTE ACCENT}/北京", "takes", "--takes", "2")
    saved, said = (text.decode() for text in process.communicate(timeout=60))
    assert (process.returncode, saved.split()) == (0, ["takes/é-北京-002.wav", "takes/é-北京-003.wav"])
    assert (said.count("Take 2 of 2"), said.count("rejected: it was clipped")) == (2, 1)
    assert Path("takes/é-北京-001.wav").read_text() == "earlier"
    assert all(2000 < max(abs(x).max() for x in read_blocks(Path(path))) < 9000 for path in saved.split())


def test_a_silent_microphone_ends_it(alsa, start):
    alsa(speech())
    process = start("record", "hey", "takes")
    said = process.communicate(timeout=60)[1].decode()
    assert (process.returncode, said.count("rejected: no word")) == (1, 4)
    assert not list(Path("takes").iterdir())
