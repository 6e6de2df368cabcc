"""A language's sounds, through Piper's copy of espeak-ng, and its common words, through wordfreq."""

import re
import unicodedata
from functools import cache, cached_property
from importlib import import_module
from itertools import groupby
from typing import Protocol

import numpy as np
import wordfreq
from piper.phonemize_espeak import EspeakPhonemizer

from spikewake.errors import TrainingError
from spikewake.synthesis.languages import arabic
from spikewake.synthesis.obscenity import is_obscene, obscenities

ESPEAK_NAMES = {
    "zh": "cmn", "no": "nb", "en-gb": "en", "fr-fr": "fr", "es-es": "es", "es-gq": "es", "pt-pt": "pt",
}  # fmt: skip
CANTONESE_REGIONS = "hk", "mo"
WORD_LISTS = {"no": "nb", "cmn": "zh", "yue": "zh", "sr": "sh", "hr": "sh", "bs": "sh"}
UNLISTED_SCRIPTS = {"sr": {"CYRILLIC"}}  # espeak-ng reads these, though the list of words is in other letters
ENGLISH_ACCENTS = *["en-us"] * 4, "en", "en", "en-gb-x-rp", "en-gb-scotland", "en-029", "en-us-nyc", "en-gb-x-gbclan"
READERS = {"cmn": "mandarin", "ja": "japanese"}  # their dictionaries are slow to load, so each waits until it is needed
LIKELY_LANGUAGES = {
    "HIRAGANA": "ja", "KATAKANA": "ja", "CJK": "zh", "HANGUL": "ko", "ARABIC": "ar", "CYRILLIC": "ru", "GREEK": "el",
    "HEBREW": "he", "DEVANAGARI": "hi",
}  # fmt: skip
LATIN = "[A-Za-z\u00c0-\u024f]"
TONES = "→↗↓↘"
VOWELS = "aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻ"
COMMON_WORDS = 20_000
FEWEST_SYLLABLES, FEWEST_SOUNDS, MOST_SOUNDS = 2, 5, 22
COMMON_SHARE = 2e-5  # of all words: about once in five hours of speech
VERY_COMMON_SHARE = 1.5e-4
WORDS_AN_HOUR = 9000


class Phonemiser(Protocol):
    """Reads a language that espeak-ng cannot. A run has no spaces, and gives "" if it is not of the language."""

    ESPEAK_VOICE: str
    NEIGHBOURS: dict[str, list[str]]  # what each sound becomes in some accent

    def phonemes(self, run: str) -> str: ...
    def for_espeak(self, run: str) -> str: ...


@cache
def _phonemizer() -> EspeakPhonemizer:
    return EspeakPhonemizer()


def _by_espeak(text: str, accent: str) -> str:
    return "".join(phoneme for sentence in _phonemizer().phonemize(accent, text) for phoneme in sentence).strip()


def _runs(text: str) -> list[str]:
    """Its words, cut also where Latin letters begin or end. Pinyin keeps the numbers of its tones."""
    text = plain_words(unicodedata.normalize("NFKC", text))
    return re.findall(f"(?:{LATIN}+[1-5](?!\\d))+|{LATIN}(?:{LATIN}|')*|(?:(?!{LATIN})[^\\s'])+", text)


def plain_words(text: str) -> str:
    """Only letters and digits reach a synthesiser, which would obey or read out the rest."""
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in "'\u2019" else " " for c in text)
    return unicodedata.normalize("NFC", " ".join("".join(kept).split())).replace("\u2019", "'")


def bare(phonemes: str, but: str = "") -> str:
    """The sounds alone, without stress, length, tone or pauses."""
    return "".join(c for c in phonemes if unicodedata.category(c) in ("Ll", "Lo") or c in but)


def _scripts(text: str) -> set[str]:
    return {unicodedata.name(c, "?").replace("-", " ").split()[0] for c in text if c.isalpha()}


def espeak_names(family: str, region: str) -> list[str]:
    """The names that espeak-ng may know a language by, from the most exact."""
    names = [f"{family}-{region}"] if region else []
    if family == "es" and region and names[0] not in ESPEAK_NAMES:
        names = ["es-419"]  # all of the Americas
    return [ESPEAK_NAMES.get(name, name) for name in (*names, family)]


class Language:
    def __init__(self, tag: str) -> None:
        self.tag = tag = tag.lower().replace("_", "-")
        family, *subtags = tag.split("-")
        self.region = next((subtag for subtag in subtags if len(subtag) == 2 or subtag.isdecimal()), "")
        self.family = "yue" if family == "zh" and self.region in CANTONESE_REGIONS else family
        for name in (ESPEAK_NAMES.get(tag, tag), *espeak_names(self.family, self.region)):
            try:
                if re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]+)*", name):
                    own = () if tag == "en" else (name, name)
                    self.accents = (*own, *ENGLISH_ACCENTS) if self.family == "en" else (name,)
                    _by_espeak("a", name)
                    return
            except RuntimeError:
                continue
        raise TrainingError(f'there is no pronunciation for the language "{tag}"; give a tag such as en, de or pt-BR')

    @cached_property
    def reader(self) -> Phonemiser | None:
        name = READERS.get(self.accents[0])
        return import_module(f"{__package__}.languages.{name}") if name else None

    def _parts(self, text: str) -> list[tuple[str, bool]]:
        """The runs of a language with a reader, and whether each is English. Pinyin without tones is."""
        runs = _runs(text)
        if self.reader:  # a number after an English word is no tone
            read = self.reader.phonemes
            runs = [x for run in runs for x in ([run] if read(run) else re.findall(r"\d+|\D+", run))]
            return [(run, not read(run) and bool(re.match(LATIN, run))) for run in runs]
        return []

    def phonemes(self, text: str, accent: str = "") -> str:
        if reader := self.reader:
            said = (_by_espeak(x, "en-us") if english else reader.phonemes(x) for x, english in self._parts(text))
            return " ".join(filter(None, said))
        if self.family == "ar":
            words = ((_by_espeak(word, self.accents[0]), re.match(LATIN, word)) for word in _runs(text))
            return " ".join(sounds if is_latin else arabic.mended(sounds) for sounds, is_latin in words)
        return _by_espeak(plain_words(text), accent or self.accents[0])

    def for_espeak(self, text: str, accent: str) -> list[tuple[str, str]]:
        """The voices of the program espeak-ng that say this in turn, and what each reads."""
        if not (reader := self.reader):
            return [(accent, plain_words(text))]
        parts = groupby(self._parts(text), key=lambda part: part[1])
        return [
            ("en-us", " ".join(x for x, _ in runs))
            if english
            else (reader.ESPEAK_VOICE, " ".join(reader.for_espeak(x) for x, _ in runs))
            for english, runs in parts
        ]

    def piper_phonemes(self, text: str) -> str:
        """Piper's voices learned espeak-ng's phonemes, even where a reader has better ones."""
        parts = self.for_espeak(text, self.accents[0])
        return " ".join(_by_espeak(x, voice if voice == "en-us" else self.accents[0]) for voice, x in parts)

    @property
    def has_tones(self) -> bool:
        return self.accents[0] == "cmn"

    def with_other_tones(self, spelling: str, rng: np.random.Generator) -> str:
        """A spelling of the same sounds, in a language that has tones."""
        from spikewake.synthesis.languages.mandarin import with_other_tones

        return " ".join(with_other_tones(run, rng) or run for run, _ in self._parts(spelling))

    @cached_property
    def _list(self) -> str:
        """A language that has no list of words borrows the English one."""
        family = WORD_LISTS.get(self.family, self.family)
        return family if family in wordfreq.available_languages() else "en"

    @cached_property
    def shares(self) -> dict[str, float]:
        """The commonest words that can be read out and are not obscene, and each one's share of all words."""
        words, shares = wordfreq.top_n_list(self._list, COMMON_WORDS), wordfreq.get_frequency_dict(self._list)
        # Rare words of a letter or two are abbreviations.
        words = [word for word in words if len(word.encode()) > 2 or shares[word] > 10 * COMMON_SHARE]
        return {
            word: shares[word]
            for word in words
            if word == plain_words(word)
            and _scripts(word)
            and (not self.reader or self.reader.phonemes(word))
            and not self.is_obscene(word)
        }

    @cached_property
    def lexicon(self) -> dict[str, str]:
        """The phonemes of those words."""
        return {word: self.phonemes(word) for word in self.shares}

    @property
    def obscenities(self) -> frozenset[str]:
        return obscenities(WORD_LISTS.get(self.family, self.family))

    def is_obscene(self, text: str) -> bool:
        return is_obscene(text, WORD_LISTS.get(self.family, self.family))

    def check(self, spelling: str, remedy: str = "spell its sounds with --say") -> None:
        """Refuses a spelling that would be read as the names of its letters, or not at all."""
        if unread := [x for x, english in self._parts(spelling) if not (english or self.phonemes(x))]:
            raise TrainingError(f'"{unread[0]}" cannot be read in the language {self.tag}; {remedy}')
        if not bare(self.phonemes(spelling)):
            raise TrainingError(f'"{spelling}" has nothing to pronounce; {remedy}')
        if not self.reader and (self._list != "en" or self.family == "en"):
            known = {"LATIN", *_scripts("".join(list(self.shares)[:1000])), *UNLISTED_SCRIPTS.get(self.family, ())}
            if unknown := _scripts(spelling) - known:
                likely = next((f", such as {tag}" for script, tag in LIKELY_LANGUAGES.items() if script in unknown), "")
                raise TrainingError(
                    f'the letters of "{spelling}" cannot be read in the language {self.tag}; '
                    f"choose another --language{likely}, or {remedy}"
                )

    def doubts(self, spelling: str) -> list[str]:
        """Why this would make a poor wake word."""
        sounds, doubts = bare(phonemes := self.phonemes(spelling)), []
        syllables = len(re.findall(f"[{VOWELS}]+", re.sub("[ˈˌ]", " ", phonemes)))
        if syllables < FEWEST_SYLLABLES or len(sounds) < FEWEST_SOUNDS:
            doubts.append(f'"{spelling}" is short, so other speech will often sound like it. Three syllables do better')
        if (share := self.shares.get(plain_words(spelling).casefold(), 0)) >= COMMON_SHARE:
            doubts.append(
                f'"{spelling}" is a common word, said about {share * WORDS_AN_HOUR:.1f} times in an hour of talk, '
                "and each time it will wake. Add a rare word to it"
            )
        elif len(words := plain_words(spelling).casefold().split()) in (2, 3) and all(
            self.shares.get(word, 0) >= VERY_COMMON_SHARE for word in words
        ):
            doubts.append(f'"{spelling}" has only very common words, so it may be said by chance. Add a rare one')
        return doubts

    def is_too_long(self, spelling: str) -> bool:
        return len(bare(self.phonemes(spelling))) > MOST_SOUNDS

    def slow_seconds(self, spelling: str) -> float:
        """About how long a slow speaker takes."""
        if self.is_too_long(spelling):
            raise TrainingError(f'"{spelling}" takes too long to say; a wake word has about eight syllables at most')
        return 0.3 + 0.1 * len(bare(self.phonemes(spelling)))
