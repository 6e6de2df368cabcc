"""Makes the synthetic audio of a training run, and keeps it in the cache."""

import hashlib
import json
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path

import numpy as np

from spikewake.audio.wav import wav_bytes
from spikewake.data.sources import Sources
from spikewake.errors import TrainingError
from spikewake.files.work_folder import work_folder
from spikewake.progress import Say, count, expect
from spikewake.recipe import Recipe
from spikewake.synthesis import kokoro, sounds
from spikewake.synthesis.accents import Line, pronounced
from spikewake.synthesis.language import Language
from spikewake.synthesis.near_misses import contrast_with, has_phrase, word_finder
from spikewake.synthesis.readings import readings, shown, unknown_words
from spikewake.synthesis.script import Draw, OtherScript, WordScript
from spikewake.synthesis.speakers import Espeak, Kokoro, Piper, Speaker, has_espeak, in_language
from spikewake.synthesis.vocoder import WEIGHTS
from spikewake.synthesis.voices import find_voices
from spikewake.units import SAMPLE_RATE, Array

LAYOUT = 2  # change this when the same request would give other audio
LANGUAGE_LAYOUTS = {"cmn": [1], "ja": [1], "ar": [1]}  # or one of these, if only that language would
# Clips for each of `synthesis.takes`. The slower a synthesiser is, by CLIP_MS, the fewer it says.
COUNTS: dict[str, dict[str, float]] = {
    "takes": {"piper": 1, "espeak": 0.5, "kokoro": 0.4},
    "near": {"piper": 0.45, "espeak": 0.4, "kokoro": 0.05},
    "near-invented": {"piper": 0.65, "kokoro": 0.05},
    "near-tones": {},
    "words": {"piper": 0.8, "espeak": 1.5, "kokoro": 0.15},
    "sentences": {"piper": 0.25, "espeak": 1},
    "ignored": {"piper": 0.4, "espeak": 0.15, "kokoro": 0.06},
}
# With our vocoder, Kokoro is faster than Piper, and says more of the negatives. Fewer clips give more false accepts.
QUICK_ENGLISH_COUNTS = COUNTS | {
    "takes": {"piper": 0.6, "espeak": 0.5, "kokoro": 0.4},
    "near": {"piper": 0.23, "espeak": 0.4, "kokoro": 0.1},
    "near-invented": {"piper": 0.27, "kokoro": 0.13},
    "words": {"piper": 0.8, "espeak": 1.5, "kokoro": 1},
    "sentences": {"piper": 0.25, "espeak": 1, "kokoro": 0.15},
}
# Where Kokoro has phonemes of its own, it says more. Only it can say invented words.
COUNTS_WITH_A_READER = COUNTS | {
    "takes": {"piper": 0.5, "espeak": 0.5, "kokoro": 0.6},
    "near": {"piper": 0.2, "espeak": 0.4, "kokoro": 0.12},
    "near-invented": {"kokoro": 0.12},
    "words": {"piper": 0.4, "espeak": 1.5, "kokoro": 0.25},
    "ignored": {"piper": 0.2, "espeak": 0.15, "kokoro": 0.2},
}
WITH_TONES = {"near-tones": {"piper": 0.3, "espeak": 0.3, "kokoro": 0.6}}
CLIP_MS = {"piper": 150, "espeak": 15, "kokoro": 1000}  # roughly, to say how long is left
QUICK_KOKORO_MS = 100
SENTENCE_CLIPS = 4  # a sentence takes as long as so many
DECODING_SHARE = 0.15  # of the time that the clips took to make
IGNORED_TRIED_ONE_IN = 6
TRIES = {"piper": 2, "espeak": 2}  # of each phrase that is held out
SPELLED_LETTERS = 30
NOISES, ROOMS = 90, 40
READINGS = {"piper": 16, "espeak": 6}  # takes of each way to read a word
SAMPLES = {"piper": 8, "espeak": 4, "kokoro": 4}
PAUSE = SAMPLE_RATE // 5
_IGNORED = "a phrase to ignore"
Utterances = Iterator[tuple[str, str, Array]]  # a subfolder, a text and its samples
Folder = dict[str, dict[Path, str]]  # each subfolder's files and their texts


def _as_file(samples: Array, has_pauses: bool) -> bytes:
    scaled = 16384 * samples / max(np.abs(samples).max(), 1e-9)
    return wav_bytes(np.pad(scaled, PAUSE * has_pauses).astype(np.int16)[None])


def _surroundings(rng: np.random.Generator) -> Utterances:
    yield from (("noise", "", sounds.noise(rng)) for _ in range(NOISES))
    yield from (("rooms", "", sounds.room(rng)) for _ in range(ROOMS))


class Synthesiser:
    def __init__(self, word: str, recipe: Recipe, cache: Path, threads: int, say: Say) -> None:
        """Checks the word, says how it will be pronounced, and finds the voices."""
        self._settings, self._seed, self._threads, self._say = recipe.synthesis, recipe.training.seed, threads, say
        self._root, self._language = cache / "synthetic", Language(recipe.language)
        self._text, self._spellings = word, self._settings.spellings or [word]
        for spelling in self._spellings:
            self._language.check(spelling)
            say(f'saying "{spelling}" as {shown(spelling, self._language)}')
            for doubt in self._language.doubts(spelling):
                say(f"warning: {doubt}")
        self._contrast = contrast_with(self._spellings, self._language)
        self.holds_word = word_finder(self._spellings, self._language)
        self._ignored = list(dict.fromkeys(self._settings.ignored))
        for phrase in self._ignored:
            self._check_ignored(phrase)
        self.slow_seconds = max(map(self._language.slow_seconds, [*self._spellings, *self._ignored]))
        self._done_ms = self._total_ms = 0
        names = self._settings.voices
        pipers = [name for name in names if name != kokoro.NAME]
        wants_kokoro = kokoro.NAME in names if names else kokoro.native_letters(self._language)
        self._kokoro = kokoro.find_kokoro(self._language, cache / "voices" / kokoro.NAME, say) if wants_kokoro else None
        borrow = not (self._kokoro and self._language.reader)  # English voices know neither tones nor moras
        self._lacking = [kokoro.NAME] * bool(wants_kokoro and not self._kokoro)
        self._voices = []
        if pipers or not names:
            self._voices = find_voices(pipers, self._language, cache / "voices", say, borrow, self._lacking)
        self._is_quick = self._settings.quick and bool(self._kokoro)
        counts = COUNTS_WITH_A_READER if self._language.reader else COUNTS
        counts = QUICK_ENGLISH_COUNTS if self._is_quick and self._language.family == "en" else counts
        self._counts = counts | WITH_TONES if self._language.has_tones else counts
        self._espeak = self._settings.espeak and has_espeak(self._language)
        self.voices = [f"Piper's {voice.name}" for voice in self._voices]
        self.voices += ["Kokoro-82M (Apache-2.0)"] * bool(self._kokoro) + ["espeak-ng"] * self._espeak
        if self._espeak and not (self._voices or self._kokoro):
            say("warning: only espeak-ng can speak, and a model of its voices alone misses many real ones")
        elif self._lacking and self.voices:
            say(
                f"warning: going on with {', '.join(self.voices)}, and without {', '.join(self._lacking)}. "
                "A model that has heard fewer voices may miss more real ones; --voice gives others"
            )

    def _check_ignored(self, phrase: str) -> None:
        self._language.check(phrase, "spell the phrase to ignore as it sounds")
        if self._language.is_too_long(phrase):
            raise TrainingError(f'"{phrase}" is too long to ignore; give only the part that sounds like the word')
        if self.holds_word(phrase):
            raise TrainingError(f'"{phrase}" has all the sounds of "{self._text}" in it, so it cannot be ignored')
        self._say(f'ignoring "{phrase}", said as {shown(phrase, self._language)}')
        if not self._contrast.changes(self._language.phonemes(phrase)):
            self._say(f'warning: some people say "{self._text}" like "{phrase}", and they will be missed')

    def advise(self) -> None:
        """Says so if the pronunciation is only a guess."""
        if self._settings.spellings or not (unknown := unknown_words(self._text, self._language)):
            return
        self._say(f'"{unknown[0]}" is a rare word, so its sound is a guess. --samples DIR saves takes to hear')
        for other in readings(self._text, self._language)[1:]:
            self._say(f'  if it is {shown(other, self._language)}, spell it "{other}", as with --say')

    def takes_of_readings(self) -> dict[str, list[Path]]:
        """A few takes of each way to read the word, in the same voices. There are none if it has only one."""
        texts = [] if self._settings.spellings or not self.voices else readings(self._text, self._language)
        if len(texts) < 2:
            return {}
        folders = (self._cached("a reading", partial(self._reading, x), self._request, x) for x in texts)
        return {
            x: [file for files in folder.values() for file in files] for x, folder in zip(texts, folders, strict=True)
        }

    def _rules_out(self, group: str, text: str) -> bool:
        """Whether a negative could be this word, or has a phrase that is kept to judge it."""
        if group.startswith("near-invented"):
            return not self._contrast.changes(text.strip("/"))
        return self.holds_word(text) or has_phrase(text, self._held_out)

    @cached_property
    def _held_out(self) -> list[str]:
        return list(set(self._own.get("tried", {}).values())) if self.voices else []

    @cached_property
    def _request(self) -> tuple[object, ...]:
        """All that decides the audio, but for the word."""
        pipers = [(voice.name, voice.path.stat().st_size) for voice in self._voices]
        blended = self._kokoro and (list(self._kokoro.styles), self._kokoro.path.stat().st_size)
        request = self._language.tag, pipers, blended, self._espeak, self._settings.takes, self._settings.accents
        vocoder = [hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()] if self._is_quick else []
        return *request, *LANGUAGE_LAYOUTS.get(self._language.accents[0], ()), *vocoder

    @cached_property
    def _own(self) -> Folder:
        return self._cached("the word", self._word, self._request, self._spellings)

    def samples(self) -> Iterator[tuple[str, bytes]]:
        """The synthesisers and the files of a few takes, like those that training would hear."""
        rng = np.random.default_rng(self._seed)
        for name, speaker in self.speakers(rng).items():
            for spelling in self._spellings * SAMPLES[name]:
                yield name, _as_file(speaker(pronounced(spelling, self._language, self._accent(name), rng)), True)

    def add_to(self, sources: Sources, synthesisers: Sequence["Synthesiser"]) -> Sources:
        """Adds takes and other speech in the same voices, and noise and rooms if there are none.

        `synthesisers` are those of all the model's words, this one included.
        """
        [word] = (word for word in sources.words if word.text == self._text)
        sources = replace(sources, lacking_voices=list(dict.fromkeys([*sources.lacking_voices, *self._lacking])))
        if word.positives and not (self.voices or self._ignored):
            self._say("warning: there is no synthetic voice, so it learns from the recordings alone")
            return sources
        own, others = self._own, self._cached("other speech", self._other_speech, self._request)
        if self._settings.spelled:
            others |= self._cached("letters and digits", self._spelled, self._request, self._settings.spelled)
        spelt = [word.text.lower() for word in sources.words] if len(sources.words) > 1 else []

        def is_negative(group: str, text: str) -> bool:
            return not (any(x in text for x in spelt) or any(x._rules_out(group, text) for x in synthesisers))

        groups = {
            group: files
            for group, texts in (own | others).items()
            if not group.startswith(("takes", "tried"))
            and (files := tuple(file for file, text in texts.items() if is_negative(group, text)))
        }
        tried = defaultdict(list)
        for file, text in own.get("tried", {}).items():
            tried[text].append(file)
        ignored = []
        for phrase in self._ignored:
            said = self._cached(_IGNORED, partial(self._to_ignore, phrase), self._request, self._spellings, phrase)
            files = tuple(file for texts in said.values() for file in texts)
            tried[phrase] = list(files[::IGNORED_TRIED_ONE_IN])
            ignored.append(tuple(file for file in files if file not in tried[phrase]))
        takes = [tuple(files) for group, files in own.items() if group.startswith("takes")]
        if not (sources.noise and sources.rooms):
            made = self._cached("noise and rooms", _surroundings)
            noise, rooms = sources.noise or [tuple(made["noise"])], sources.rooms or [tuple(made["rooms"])]
            sources = replace(sources, noise=noise, rooms=rooms)
        # Among the negatives, near misses would take all the places that mining keeps, and real speech would get none.
        near = [groups.pop(group) for group in list(groups) if group.startswith("near")]
        voiced = replace(word, synthetic=takes, near_misses=near, sound_alikes=dict(tried), ignored=ignored)
        return replace(
            sources,
            words=[voiced if other is word else other for other in sources.words],
            synthetic_negatives=list(dict.fromkeys([*sources.synthetic_negatives, *groups.values()])),
            languages={**sources.languages, **dict.fromkeys(groups.values(), word.language)},
            credits=[*sources.credits, f"Synthetic speech: {', '.join(self.voices)}"],
        )

    def _folder(self, what: str, *request: object) -> Path:
        return self._root / hashlib.sha256(json.dumps([LAYOUT, what, self._seed, request]).encode()).hexdigest()[:16]

    def _clips_of(self, kind: str, name: str) -> int:
        has_voice = {"piper": self._voices, "espeak": self._espeak, "kokoro": self._kokoro}[name]
        return max(1, round(self._counts[kind][name] * self._settings.takes)) if has_voice else 0

    def _clip_ms(self, kind: str, name: str) -> int:
        if kind == "near-tones":  # they are made from the takes
            return CLIP_MS["espeak"]
        clip_ms = QUICK_KOKORO_MS if self._is_quick and name == "kokoro" else CLIP_MS[name]
        return clip_ms * (SENTENCE_CLIPS if kind == "sentences" else 1)

    def expect_work(self) -> None:
        """What the cache lacks is counted as one stage."""
        kinds = {
            self._folder("the word", self._request, self._spellings): ["takes", "near", "near-invented", "near-tones"],
            self._folder("other speech", self._request): ["words", "sentences"],
            **{self._folder(_IGNORED, self._request, self._spellings, x): ["ignored"] for x in self._ignored},
        }
        lacking = [kind for folder, its_kinds in kinds.items() if not folder.exists() for kind in its_kinds]
        work_ms = sum(self._clips_of(kind, x) * self._clip_ms(kind, x) for kind in lacking for x in self._counts[kind])
        self._done_ms, self._total_ms = 0, work_ms
        expect("synthesising", work_ms / 1000)
        expect("decoding", DECODING_SHARE * work_ms / 1000)

    def _cached(self, what: str, make: Callable[[np.random.Generator], Utterances], *request: object) -> Folder:
        """The folder appears only when it is whole."""
        if not (index := (folder := self._folder(what, *request)) / "texts.json").exists():
            self._say(f"synthesising {what}")
            self._root.mkdir(parents=True, exist_ok=True)
            with work_folder(self._root) as work:
                (made := Path(work, folder.name)).mkdir()
                texts = defaultdict[str, dict[str, str]](dict)
                clips = make(np.random.default_rng([self._seed, *what.encode()]))
                for number, (group, text, samples) in enumerate(clips):
                    texts[group][name := f"{group}-{number:05}.wav"] = text
                    (made / name).write_bytes(_as_file(samples, bool(text)))
                (made / index.name).write_text(json.dumps(texts))
                if not index.exists():  # another run may have made the same
                    made.rename(folder)
        groups = json.loads(index.read_bytes())
        return {group: {folder / name: text for name, text in texts.items()} for group, texts in groups.items()}

    def speakers(self, rng: np.random.Generator) -> dict[str, Speaker]:
        if not self.voices:
            raise TrainingError(
                "there is no voice to say the word: go online, give another --voice, or install espeak-ng"
            )
        speakers: dict[str, Speaker] = {"espeak": Espeak(self._language, rng)} if self._espeak else {}
        if self._voices:
            speakers["piper"] = in_language(Piper(self._voices, rng, self._threads), self._language, rng)
        if self._kokoro:
            speaker = Kokoro(self._kokoro, rng, self._threads, self._is_quick)
            speakers["kokoro"] = in_language(speaker, self._language, rng)
        return speakers

    def _accent(self, speaker: str) -> float:
        """espeak-ng reads the text, so its phonemes must stay those of the text."""
        return 0 if speaker == "espeak" else self._settings.accents

    def _said(self, kind: str, speakers: dict[str, Speaker], draw: Draw) -> Utterances:
        for name in self._counts[kind]:
            for _ in range(self._clips_of(kind, name)):
                if line := draw(self._accent(name)):
                    yield f"{kind}-{name}", line.text, speakers[name](line)
                self._done_ms += self._clip_ms(kind, name)
                count("synthesising", self._done_ms, self._total_ms)

    def _reading(self, text: str, rng: np.random.Generator) -> Utterances:
        for name, speaker in self.speakers(rng).items():
            for _ in range(READINGS.get(name, 0)):
                yield name, text, speaker(pronounced(text, self._language, 0, rng))

    def _to_ignore(self, phrase: str, rng: np.random.Generator) -> Utterances:
        """With no accent that would turn it into the word."""

        def draw(accent: float) -> Line:
            line = pronounced(phrase, self._language, accent, rng)
            return line if self._contrast.changes(line.phonemes) else pronounced(phrase, self._language, 0, rng)

        return self._said("ignored", self.speakers(rng), draw)

    def _word(self, rng: np.random.Generator) -> Utterances:
        speakers, script = self.speakers(rng), WordScript(self._spellings, self._language, rng)
        yield from self._said("takes", speakers, script.take)
        yield from self._said("near", speakers, script.near_miss)
        yield from self._said("near-invented", speakers, script.invented)
        yield from self._said("near-tones", speakers, script.tonal_pair)
        names = [name for name in speakers for _ in range(TRIES.get(name, 0))] or list(speakers)
        for phrase, name in product(script.held_out[: self._settings.takes], names):
            if line := script.tried(phrase, self._accent(name)):
                yield "tried", phrase, speakers[name](line)

    def _spelled(self, rng: np.random.Generator) -> Utterances:
        """Names and numbers that are spelled out have short, clear syllables, which other speech lacks."""
        letters = Counter("".join(self._language.shares)).most_common(SPELLED_LETTERS)
        signs = [*(letter.upper() for letter, _ in letters if letter.isalpha()), *string.digits]
        speakers = self.speakers(rng)
        for name, _ in product(sorted(speakers.keys() - {"kokoro"}), range(self._settings.spelled)):
            said = rng.choice(signs, rng.integers(2, 6))  # one at a time, or "A" would be read as the word
            lines = (pronounced(str(sign), self._language, self._accent(name), rng) for sign in said)
            yield f"spelled-{name}", " ".join(said), np.concatenate([speakers[name](line) for line in lines])

    def _other_speech(self, rng: np.random.Generator) -> Utterances:
        speakers, script = self.speakers(rng), OtherScript(self._language, rng)
        yield from self._said("words", speakers, script.words)
        yield from self._said("sentences", speakers, script.sentence)
