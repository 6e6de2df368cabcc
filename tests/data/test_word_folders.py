import itertools
import unicodedata
from pathlib import Path

import numpy as np
import pytest

from spikewake import AudioError
from spikewake.data.word_folders import read_word_folders, speaker_of


def lay_out(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def takes(speakers, words=("yes", "no")):
    return [f"{word}/s{n}_nohash_{take}.wav" for word, n, take in itertools.product(words, speakers, range(2))]


def speakers_in(files):
    return {file.name.split("_")[0] for paths in files.values() for file in paths}


@pytest.mark.parametrize(
    "text",
    [
        "yes/s0_nohash_0.wav\nno/s1_nohash_1.wav\n",
        "\ufeffyes/s0_nohash_0.wav\r\n\r\n  no/s1_nohash_1.wav",
        "yes\\s0_nohash_0.wav\n./no/s1_nohash_1.flac\nabsent/s0_nohash_0.wav\n",
    ],
)
def test_the_lists_are_honoured_however_they_were_saved(tmp_path, text):
    lay_out(tmp_path, [*takes(range(3)), "_background_noise_/hum.wav", ".cache/x.wav", "README.md"])
    (tmp_path / "testing_list.txt").write_bytes(text.encode())
    (tmp_path / "validation_list.txt").write_text("no/s2_nohash_0.wav\n")
    found = read_word_folders(tmp_path)
    assert found.test == {"no": [tmp_path / "no/s1_nohash_1.wav"], "yes": [tmp_path / "yes/s0_nohash_0.wav"]}
    assert found.dev == {"no": [tmp_path / "no/s2_nohash_0.wav"], "yes": []}
    assert sum(map(len, found.train.values())) == 9
    assert found.noise == [tmp_path / "_background_noise_"]


@pytest.mark.parametrize("seed", range(5))
def test_without_lists_no_speaker_is_on_two_sides_even_after_more_join(tmp_path, seed):
    speakers = np.random.default_rng(seed).permutation(10_000)[:130]
    lay_out(tmp_path, takes(speakers[:100]))
    before = read_word_folders(tmp_path)
    train, dev, test = map(speakers_in, (before.train, before.dev, before.test))
    assert (len(train), len(dev), len(test), len(train | dev | test)) == (80, 10, 10, 100)
    lay_out(tmp_path, takes(speakers[100:]))
    assert not train & speakers_in(read_word_folders(tmp_path).test)


def test_the_split_that_has_no_list_goes_by_speaker(tmp_path):
    lay_out(tmp_path, takes(range(5)))
    (tmp_path / "testing_list.txt").write_text("\n".join(takes([0])))
    found = read_word_folders(tmp_path)
    assert [len(speakers_in(split)) for split in (found.train, found.dev, found.test)] == [3, 1, 1]
    assert speakers_in(found.test) == {"s0"}


@pytest.mark.parametrize(
    "name",
    ["go/kim_nohash_0.wav", "go/Go_kim_3.wav", "go/kim/1.wav", "go/kim-1.wav", "go/kim 2.wav", "go on/go_on_kim_1.wav"],
)
def test_a_speaker_is_read_from_the_name(name):
    assert speaker_of(Path(name), Path(name.split("/")[0])) == "kim"


def test_a_doubtful_split_gets_a_warning(tmp_path):
    lay_out(tmp_path, [f"{word}/{number}.wav" for word in ("yes", "no") for number in range(9)])
    (tmp_path / "testing_list.txt").write_text("yes/0.wav\nNo/0.wav")
    lost, nameless = read_word_folders(tmp_path).warnings
    assert ("No/0.wav" in lost, "share voices" in nameless) == (True, True)


def test_a_folder_can_be_all_test(tmp_path):
    lay_out(tmp_path, names := takes([0]))
    (tmp_path / "testing_list.txt").write_text("\n".join(names))
    assert sum(map(len, read_word_folders(tmp_path).test.values())) == 4


def test_accents_are_the_same_word_however_they_are_stored(tmp_path):
    lay_out(tmp_path, takes(range(3), ["no", unicodedata.normalize("NFD", "sí")]))
    (tmp_path / "testing_list.txt").write_text("sí/s0_nohash_0.wav", encoding="utf-8")
    assert len(read_word_folders(tmp_path).test["sí"]) == 1


@pytest.mark.parametrize(
    ("names", "lists", "message"),
    [
        (takes(range(5), ["yes"]), [], "but it has 1"),
        (takes(range(2)), [], "too few speakers"),
        (takes(range(5), ["train", "test"]), [], "a folder for each split"),
        (takes(range(5), ["a\x1b", "b"]), [], "is not text"),
        (takes(range(5)), ["s0_nohash_0.wav"], "names none of the recordings"),
        (takes(range(5)), ["no/s0_nohash_0.wav"] * 2, "is in both"),
    ],
)
def test_a_folder_that_cannot_be_split_is_refused(tmp_path, names, lists, message):
    lay_out(tmp_path, names)
    for name, text in zip(("testing_list.txt", "validation_list.txt"), lists, strict=False):
        (tmp_path / name).write_text(text)
    with pytest.raises(AudioError, match=message):
        read_word_folders(tmp_path)
