"""A toy language of hummed notes, so that training can be tested without real audio. Its wake word is one tune."""

import itertools

import numpy as np
from beeps import encode

from spikewake.data.sources import Sources, WordSources
from spikewake.recipe import Recipe

NOTES = 400, 900, 1800, 3400
WORD = 0, 2, 1, 3
COMMANDS = {"<b>up": (0, 1, 2), "down": (3, 2, 0), "北京": (1, 3, 1)}
SMALL = {
    "front_end": {"bands": 16},
    "layers": [{"width": 16}, {"width": 16}],
    "trigger": {"hold": 1},
    "batch": {"seconds": 1.5, "words": 6, "part_words": 2, "speech": 4, "mined": 4, "noise": 1},
    "augment": {"word_variants": 2, "spliced": 0, "warp_bands": 0.2, "snr_db": [10, 30], "level_dbfs": [-40, -15]}
    | {"tempo": 0.15, "colour_db": 2.5, "gap_ms": [30, 350], "speech_before": 0.3, "speech_after": 0.15}
    | {
        "formants": [1, 1],
        "noise": 0.7,
        "babble": 0.1,
        "babble_db": [10, 30],
        "band_limited": 0,
        "hiss_dbfs": [-100, -58],
    },
    "training": {"steps": 6, "mining_rounds": 1, "mined_places": 30, "learning_rate": 0.02, "answer_ms": [-50, 200]},
}


def recipe(**tables):
    """The small recipe, with some keys of its tables replaced."""
    merged = {name: SMALL.get(name, {}) | table if isinstance(table, dict) else table for name, table in tables.items()}
    return Recipe.from_table(SMALL | merged)


def hum(rng, notes, pause_s=0.5):
    pitch, pause = rng.uniform(0.96, 1.04), np.zeros(round(16000 * pause_s))
    times = [np.arange(rng.integers(2000, 2800)) / 16000 for _ in notes]
    tones = [
        np.sin(2 * np.pi * pitch * NOTES[n] * t) * np.hanning(len(t)) ** 0.3 for n, t in zip(notes, times, strict=True)
    ]
    sound = rng.uniform(2000, 8000) * np.concatenate([pause, *tones, pause])
    return np.round(sound + rng.normal(0, 15, len(sound))).astype(np.int16)


def chatter(rng, tunes):
    """Other tunes, none of which holds even the word's last three notes."""
    sounds = []
    while len(sounds) < tunes:
        notes = rng.integers(len(NOTES), size=rng.integers(2, 7))
        if bytes(WORD[1:]) not in bytes(notes.tolist()):
            sounds.append(hum(rng, notes, rng.uniform(0.05, 0.3)))
    return np.concatenate(sounds)


def write_corpus(root):
    rng = np.random.default_rng(0)
    echo = rng.normal(0, 600, (800, 2)) * np.exp(-np.arange(800) / 150)[:, None]
    echo[0] = 20000, 9000
    folders = {
        "word": [hum(rng, WORD) for _ in range(24)],
        "other": [chatter(rng, 8) for _ in range(20)],
        "noise": [rng.normal(0, 1000, 48000).astype(np.int16)],
        "rooms": [echo.astype(np.int16)],
    }
    for name, sounds in folders.items():
        (root / name).mkdir()
        for number, sound in enumerate(sounds):
            (root / name / f"{number:02}.wav").write_bytes(encode(sound))
    return root


def write_commands(root, speakers=10):
    """A folder for each of three tunes, with two takes from each speaker."""
    rng = np.random.default_rng(0)
    for word, notes in COMMANDS.items():
        (root / word).mkdir(parents=True)
        for speaker, take in itertools.product(range(speakers), range(2)):
            (root / word / f"s{speaker}_nohash_{take}.wav").write_bytes(encode(hum(rng, notes, 0.2)))
    return root


def sources(root):
    return Sources(
        [WordSources("tune", [root / "word"])], [root / "other"], noise=[root / "noise"], rooms=[root / "rooms"]
    )
