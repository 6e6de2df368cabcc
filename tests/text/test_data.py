import gzip
import random
import runpy

import numpy as np
from conftest import CHECKOUT

from spikewake.text import dictionary, letters_to_sounds
from spikewake.text.phones import decode

LINES = [line.split() for line in gzip.decompress(dictionary.FILE.read_bytes()).decode().splitlines()]


def test_the_search_finds_what_the_file_holds_and_nothing_else():
    for word, *variants in [LINES[0], LINES[-1], *random.Random(0).sample(LINES, 500)]:
        assert dictionary.look_up(word) == [decode(x) for x in variants]
        assert dictionary.look_up(word + "qqq") == []
    assert dictionary.look_up("") == dictionary.look_up("zzzzzz") == []


def test_the_network_reads_most_words_of_the_dictionary_rightly():
    lines = [line for line in random.Random(0).sample(LINES, 200) if "-" not in line[0]]
    firsts = [next(iter(letters_to_sounds.shipped().readings(word))) for word, *_ in lines]
    assert np.mean([first in map(decode, line[1:]) for first, line in zip(firsts, lines, strict=True)]) > 0.7


def test_the_files_stay_small():
    assert dictionary.FILE.stat().st_size < 1_000_000
    assert letters_to_sounds.FILE.stat().st_size < 400_000


def test_the_script_trains_a_network_that_reads_the_same_from_its_file(monkeypatch, tmp_path):
    train = runpy.run_path(str(CHECKOUT / "zoo" / "pronunciation.py"))["train"]
    train.__globals__.update(STEPS=100, BATCH=64, VECTOR=4)
    rng, sounds = random.Random(0), {"b": ("B",), "a": ("AE",), "x": ("K", "S"), "t": ("T",)}
    words = ["".join(rng.choices("bbaaxtt", k=4)) for _ in range(400)]
    network = train({word: [sum((sounds[x] for x in word), ())] for word in words})
    monkeypatch.setattr(letters_to_sounds, "FILE", tmp_path / "network.gz")
    letters_to_sounds.FILE.write_bytes(network.pack())
    assert next(iter(letters_to_sounds.shipped.__wrapped__().readings("baxt"))) == ("B", "AE", "K", "S", "T")
