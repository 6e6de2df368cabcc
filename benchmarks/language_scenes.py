"""The streams on which docs/results/research.md measures a model of several languages."""

import csv
import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spikewake import Detector
from spikewake.audio.pieces import read_pieces
from spikewake.errors import AudioError
from spikewake.evaluate.sources import read_take
from spikewake.files.fingerprints import spread
from spikewake.model import Model
from spikewake.units import SAMPLE_RATE, Array

WORDS = {"computer": "wake/computer/{}", "北京": "words/zh/{}/北京", "خيارات": "words/ar/{}/options"}
LANGUAGES = dict(zip(WORDS, ["en", "zh", "ar"], strict=True))
MINIMAL_PAIR, OTHERS = "背景", ["words/en", "words/zh", "words/ar"]
HISS, SPEECH_LEVEL = 32768 * 10 ** (-65 / 20), 1500
PAUSE, GAP, TALK = SAMPLE_RATE, SAMPLE_RATE // 10, 3 * SAMPLE_RATE
MOST_SENTENCES, PAIRS = 100, 60


def level(sound: Array) -> Array:
    return np.asarray(sound * (SPEECH_LEVEL / sound.std()))


def words_in(files: Sequence[Path]) -> list[Array]:
    """Each word without the silence around it, where that can be found."""
    words = []
    for file in files:
        with suppress(AudioError):
            take = read_take(file)
            words.append(level(take.samples[max(0, take.word.start - GAP // 2) : take.word.stop + GAP // 2, 0]))
    return words


def talk_in(file: Path) -> Array:
    """The last seconds of speech in a file."""
    sound = next(read_pieces(file))[0].astype(np.float32)
    power = np.convolve(sound[::16] ** 2, np.ones(30), "same")
    return level(sound[: 16 * np.flatnonzero(power > power.max() / 100)[-1]][-TALK:])


@dataclass(frozen=True)
class Stream:
    """Scenes with a pause after each, over hiss."""

    samples: Array
    ends: Array  # of each scene's pause

    @classmethod
    def of(cls, scenes: Sequence[Array]) -> "Stream":
        hiss = np.random.default_rng(0).normal(0, HISS, 60 * SAMPLE_RATE).astype(np.float32)
        padded = (np.pad(scene, (PAUSE // 2, PAUSE)) for scene in scenes)
        parts = [
            (x + np.resize(hiss[n * 997 :], len(x))).clip(-32767, 32767)
            for n, x in zip(itertools.cycle(range(700)), padded)
        ]
        return cls(np.concatenate([part.round().astype(np.int16) for part in parts]), np.cumsum(list(map(len, parts))))

    def heard(self, model: Model) -> list[list[str]]:
        scenes: list[list[str]] = [[] for _ in self.ends]
        for found in Detector(model).process(self.samples):
            scenes[np.searchsorted(self.ends, found.time * SAMPLE_RATE - 0.5)].append(found.word)
        return scenes

    def claimed(self, model: Model) -> list[int]:
        """In how many scenes each router is the highest, by its mean over its best half second."""
        stream, size, chosen = model.stream(), model.step_samples, []
        for scene in np.split(self.samples, self.ends[:-1]):
            steps = (at for at in range(0, len(scene), size) if stream.process(scene[at : at + size]))
            logits = np.array([np.frombuffer(stream.language_logits(), np.int16) for _ in steps if not stream.asleep()])
            chosen.append(np.sort(logits, axis=0)[-SAMPLE_RATE // 2 // size :].mean(0))
        return np.bincount(np.argmax(chosen, 1), minlength=len(chosen[0])).tolist()


class Scenes:
    def __init__(self, corpus: Path, split: str) -> None:
        self._corpus, self._split, rng, gap = corpus, split, np.random.default_rng(0), np.zeros(GAP)
        files = {word: sorted((corpus / folder.format(split)).iterdir()) for word, folder in WORDS.items()}
        files[MINIMAL_PAIR] = sorted((corpus / "words/zh" / split / MINIMAL_PAIR).iterdir())
        self._named = set(itertools.chain(*files.values()))
        self.alone = {name: Stream.of([next(read_pieces(x))[0] for x in paths]) for name, paths in files.items()}

        takes = {word: words_in(files[word]) for word in WORDS}
        with (corpus / "index.tsv").open(encoding="utf-8", newline="") as index:
            rows = [x for x in csv.DictReader(index, delimiter="\t") if x["path"].startswith(f"speech/{split}/")]
        rows = [row for row in rows if not any(word in row["text"].lower() for word in WORDS)]
        talk = {
            tag: [
                talk_in(corpus / x["path"]) for x in spread([x for x in rows if x["language"] == tag], MOST_SENTENCES)
            ]
            for tag in LANGUAGES.values()
        }
        self.sentences = {tag: Stream.of(sounds) for tag, sounds in talk.items()}
        self.after = {
            (tag, word): Stream.of([np.hstack([sounds[rng.integers(len(sounds))], gap, x]) for x in takes[word]])
            for (tag, sounds), word in itertools.product(talk.items(), WORDS)
        }
        self.pairs = {
            (a, b): Stream.of(
                [np.hstack([x, y]) for x, y in zip(*(spread(takes[w], PAIRS) for w in (a, b)), strict=False)]
            )
            for a, b in itertools.permutations(WORDS, 2)
        }
        noise = [talk_in(file) for file in sorted((corpus / "noise" / split).rglob("*.*"))[::3]]
        self.noisy = {word: Stream.of([self._in_noise(x, noise, rng) for x in 2 * takes[word]]) for word in WORDS}

    @cached_property
    def others(self) -> dict[str, Stream]:
        """The corpus's other single words."""
        files = {x: sorted(set((self._corpus / x / self._split).glob("*/*")) - self._named) for x in OTHERS}
        return {name: Stream.of([next(read_pieces(x))[0] for x in paths]) for name, paths in files.items()}

    @staticmethod
    def _in_noise(word: Array, noise: Sequence[Array], rng: np.random.Generator) -> Array:
        """At 5 dB."""
        word = np.pad(word, (PAUSE, PAUSE // 2))
        return np.asarray(word + np.resize(noise[rng.integers(len(noise))], len(word)) * 10 ** (-5 / 20))

    def measure(self, model: Model) -> dict[str, Any]:
        """Each figure is a count and its total, but for how many sentences each router claims."""

        def hits(stream: Stream, word: str) -> list[int]:
            return [sum(word in scene for scene in stream.heard(model)), len(stream.ends)]

        return {
            "clean": {word: hits(self.alone[word], word) for word in WORDS},
            "minimal_pair": hits(self.alone[MINIMAL_PAIR], "北京"),
            "noisy": {word: hits(stream, word) for word, stream in self.noisy.items()},
            "after": {f"{tag} {word}": hits(stream, word) for (tag, word), stream in self.after.items()},
            "pairs": {" ".join(key): [x.heard(model).count(list(key)), len(x.ends)] for key, x in self.pairs.items()},
            "routed": {tag: stream.claimed(model) for tag, stream in self.sentences.items()},
        }
