"""Makes the synthetic audio of a training run, and keeps it in the cache."""

import hashlib
import json
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from spikewake.data.work_folder import work_folder
from spikewake.errors import TrainingError
from spikewake.files import wav_bytes
from spikewake.recipe import Recipe
from spikewake.stages import SAMPLE_RATE, Array
from spikewake.synthesis import sounds
from spikewake.synthesis.language import Language
from spikewake.synthesis.near_misses import holds_word, near_misses
from spikewake.synthesis.speakers import Espeak, Piper, Speaker, has_espeak
from spikewake.synthesis.voices import find_voices
from spikewake.train.material import Sources

LAYOUT = 1  # change this when the same request would give other audio
# Clips for each of `synthesis.takes`. Piper is the more natural, and espeak-ng is ten times as fast.
COUNTS = {
    "takes": {"piper": 1, "espeak": 0.5},
    "near": {"piper": 0.6, "espeak": 0.8},
    "words": {"piper": 0.8, "espeak": 1.5},
    "sentences": {"piper": 0.25, "espeak": 1},
}
TRIED_PHRASES, TRIES = 24, 2
SHORTEST_WORD, SENTENCE_WORDS, SPELLED_LETTERS = 5, 10, 30
NOISES, ROOMS, SAMPLES = 90, 40, 4
PAUSE = SAMPLE_RATE // 5
Clips = Iterator[tuple[str, str, Array]]  # a subfolder, a text and its samples
Folder = dict[str, dict[Path, str]]  # each subfolder's files and their texts


def _as_file(samples: Array, has_pauses: bool) -> bytes:
    scaled = 16384 * samples / max(np.abs(samples).max(), 1e-9)
    return wav_bytes(np.pad(scaled, PAUSE * has_pauses).astype(np.int16)[None])


def _surroundings(rng: np.random.Generator) -> Clips:
    yield from (("noise", "", sounds.noise(rng)) for _ in range(NOISES))
    yield from (("rooms", "", sounds.room(rng)) for _ in range(ROOMS))


class Studio:
    def __init__(self, word: str, recipe: Recipe, cache: Path, threads: int, say: Callable[[str], None]) -> None:
        """Checks the word, says how it will be pronounced, and finds the voices."""
        self._settings, self._seed, self._threads, self._say = recipe.synthesis, recipe.training.seed, threads, say
        self._root, self._language = cache / "synthetic", Language(recipe.language)
        self._text, self._spellings = word, self._settings.spellings or [word]
        for spelling in self._spellings:
            self._language.check(spelling)
            say(f'saying "{spelling}" as /{self._language.phonemes(spelling)}/')
            for doubt in self._language.doubts(spelling):
                say(f"warning: {doubt}")
        self.slow_seconds = max(map(self._language.slow_seconds, self._spellings))
        self._voices = find_voices(self._settings.voices, self._language, cache / "voices", say)
        self._espeak = self._settings.espeak and has_espeak(self._language)
        self.voices = [*(f"Piper's {voice.name}" for voice in self._voices), *["espeak-ng"] * self._espeak]
        if self._espeak and not self._voices:
            say("warning: only espeak-ng can speak, and a model of its voices alone misses many real ones")

    def holds_word(self, text: str) -> bool:
        return holds_word(text, self._spellings, self._language)

    def samples(self) -> Iterator[tuple[str, bytes]]:
        """The synthesisers and the files of a few takes, like those that training would hear."""
        for name, speaker in self._speakers(np.random.default_rng(self._seed)).items():
            for spelling in self._spellings * SAMPLES * (1 + (name == "piper")):
                yield name, _as_file(speaker(spelling), True)

    def add_to(self, sources: Sources, holds_word: Callable[[str], bool] | None = None) -> Sources:
        """Adds takes and other speech in the same voices, and noise and rooms if there are none.

        With several words, `holds_word` tells the texts that hold any of them.
        """
        [word] = (word for word in sources.words if word.text == self._text)
        holds_word = holds_word or self.holds_word
        if word.positives and not self.voices:
            self._say("warning: there is no synthetic voice, so it learns from the recordings alone")
            return sources
        voices = [(voice.name, voice.path.stat().st_size) for voice in self._voices], self._espeak
        settings = self._language.tag, voices, self._settings.takes, self._settings.accents
        own = self._cached("the word", self._word, settings, self._spellings)
        others = self._cached("other speech", self._other_speech, settings)
        if self._settings.spelled:
            others |= self._cached("letters and digits", self._spelled, settings, self._settings.spelled)
        negatives = [
            tuple(file for file, text in texts.items() if not holds_word(text))
            for name, texts in (own | others).items()
            if not name.startswith(("takes", "tried"))
        ]
        tried = defaultdict(list)
        for file, text in own.get("tried", {}).items():
            tried[text].append(file)
        takes = [tuple(files) for name, files in own.items() if name.startswith("takes")]
        if not (sources.noise and sources.rooms):
            made = self._cached("noise and rooms", _surroundings)
            noise, rooms = sources.noise or [tuple(made["noise"])], sources.rooms or [tuple(made["rooms"])]
            sources = replace(sources, noise=noise, rooms=rooms)
        voiced = replace(word, synthetic=takes, sound_alikes=dict(tried))
        return replace(
            sources,
            words=[voiced if other is word else other for other in sources.words],
            synthetic_negatives=list(dict.fromkeys([*sources.synthetic_negatives, *filter(None, negatives)])),
            languages={**sources.languages, **dict.fromkeys(negatives, word.language)},
            credits=[*sources.credits, f"Synthetic speech: {', '.join(self.voices)}"],
        )

    def _cached(self, what: str, make: Callable[[np.random.Generator], Clips], *request: object) -> Folder:
        """The folder appears only when it is whole."""
        key = hashlib.sha256(json.dumps([LAYOUT, what, self._seed, request]).encode()).hexdigest()[:16]
        if not (index := (folder := self._root / key) / "texts.json").exists():
            self._say(f"synthesising {what}")
            self._root.mkdir(parents=True, exist_ok=True)
            with work_folder(self._root) as work:
                (made := Path(work, key)).mkdir()
                texts = defaultdict[str, dict[str, str]](dict)
                clips = make(np.random.default_rng([self._seed, *what.encode()]))
                for number, (group, text, samples) in enumerate(tqdm(clips, leave=False, unit="clip", disable=None)):
                    texts[group][name := f"{group}-{number:05}.wav"] = text
                    (made / name).write_bytes(_as_file(samples, bool(text)))
                (made / index.name).write_text(json.dumps(texts))
                if not index.exists():  # another run may have made the same
                    made.rename(folder)
        groups = json.loads(index.read_bytes())
        return {group: {folder / name: text for name, text in texts.items()} for group, texts in groups.items()}

    def _speakers(self, rng: np.random.Generator) -> dict[str, Speaker]:
        if not self.voices:
            raise TrainingError(
                "there is no voice to say the word: go online, give another --voice, or install espeak-ng"
            )
        speakers: dict[str, Speaker] = {"espeak": Espeak(self._language, rng)} if self._espeak else {}
        if self._voices:
            speakers["piper"] = Piper(self._voices, self._language, self._settings.accents, rng, self._threads)
        return speakers

    def _said(self, kind: str, speakers: dict[str, Speaker], draw: Callable[[], str]) -> Clips:
        for name, speaker in speakers.items():
            for _ in range(max(1, round(COUNTS[kind][name] * self._settings.takes))):
                yield f"{kind}-{name}", (text := str(draw())), speaker(text)

    def _word(self, rng: np.random.Generator) -> Clips:
        speakers, (near, to_try) = self._speakers(rng), near_misses(self._spellings, self._language)
        yield from self._said("takes", speakers, lambda: rng.choice(self._spellings))
        if near:
            yield from self._said("near", speakers, lambda: near[int(rng.random() ** 2 * len(near))])
        for phrase in to_try[: min(TRIED_PHRASES, self._settings.takes)]:
            yield from (("tried", phrase, speaker(phrase)) for speaker in speakers.values() for _ in range(TRIES))

    def _spelled(self, rng: np.random.Generator) -> Clips:
        """Names and numbers that are spelled out have short, clear syllables, which other speech lacks."""
        letters = Counter("".join(self._language.shares)).most_common(SPELLED_LETTERS)
        signs = [*(letter.upper() for letter, _ in letters if letter.isalpha()), *string.digits]
        for name, speaker in self._speakers(rng).items():
            for _ in range(self._settings.spelled):
                said = rng.choice(signs, rng.integers(2, 6))  # one at a time, or "A" would be read as the word
                yield f"spelled-{name}", " ".join(said), np.concatenate([speaker(str(sign)) for sign in said])

    def _other_speech(self, rng: np.random.Generator) -> Clips:
        speakers, words = self._speakers(rng), np.array(list(self._language.shares))
        long_words = [word for word in words if len(word.encode()) >= SHORTEST_WORD]
        yield from self._said("words", speakers, lambda: " ".join(rng.choice(long_words, rng.choice([1, 1, 2]))))
        # Flatter than in real speech, so that a few sentences hold many sounds.
        chances = np.array(list(self._language.shares.values())) ** 0.7
        chances /= chances.sum()
        yield from self._said("sentences", speakers, lambda: " ".join(rng.choice(words, SENTENCE_WORDS, p=chances)))
