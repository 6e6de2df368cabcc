"""A language's sounds, through Piper's copy of espeak-ng, and its common words, through wordfreq."""

import re
import unicodedata
from functools import cache, cached_property

import wordfreq
from piper.phonemize_espeak import EspeakPhonemizer

from spikewake.errors import TrainingError
from spikewake.synthesis.obscenity import is_obscene, obscenities

ESPEAK_NAMES = {
    "zh": "cmn", "no": "nb", "en-gb": "en", "fr-fr": "fr", "es-es": "es", "es-gq": "es", "pt-pt": "pt",
}  # fmt: skip
CANTONESE_REGIONS = "hk", "mo"
WORD_LISTS = {"no": "nb", "cmn": "zh", "yue": "zh", "sr": "sh", "hr": "sh", "bs": "sh"}
UNLISTED_SCRIPTS = {"sr": {"CYRILLIC"}}  # espeak-ng reads these, though the list of words is in other letters
ENGLISH_ACCENTS = *["en-us"] * 4, "en", "en", "en-gb-x-rp", "en-gb-scotland", "en-029", "en-us-nyc", "en-gb-x-gbclan"
UNREAD_SCRIPTS = {"ja": {"CJK", "LATIN"}}  # espeak-ng names these letters, and does not read them
VOWELS = "aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻ"
COMMON_WORDS = 20_000
FEWEST_SYLLABLES, FEWEST_SOUNDS, MOST_SOUNDS = 2, 5, 22
COMMON_SHARE = 2e-5  # of all words: about once in five hours of speech
EVERYDAY_SHARE = 1.5e-4
WORDS_AN_HOUR = 9000


@cache
def _phonemizer() -> EspeakPhonemizer:
    return EspeakPhonemizer()


def plain_words(text: str) -> str:
    """Only letters and digits reach a synthesiser, which would obey or read out the rest."""
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in "'\u2019" else " " for c in text)
    return unicodedata.normalize("NFC", " ".join("".join(kept).split())).replace("\u2019", "'")


def bare(phonemes: str) -> str:
    """The sounds alone, without stress, length, tone or pauses."""
    return "".join(c for c in phonemes if unicodedata.category(c) in ("Ll", "Lo"))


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
                    self.phonemes("a", name)
                    return
            except RuntimeError:
                continue
        raise TrainingError(f'there is no pronunciation for the language "{tag}"; give a tag such as en, de or pt-BR')

    def phonemes(self, text: str, accent: str = "") -> str:
        sentences = _phonemizer().phonemize(accent or self.accents[0], plain_words(text))
        return "".join(phoneme for sentence in sentences for phoneme in sentence).strip()

    @cached_property
    def _list(self) -> str:
        """A language that has no list of words borrows the English one."""
        family = WORD_LISTS.get(self.family, self.family)
        return family if family in wordfreq.available_languages() else "en"

    @cached_property
    def shares(self) -> dict[str, float]:
        """The commonest words that can be read out and are not obscene, and each one's share of all words."""
        unread, shares = UNREAD_SCRIPTS.get(self.family, set()), wordfreq.get_frequency_dict(self._list)
        words = wordfreq.top_n_list(self._list, COMMON_WORDS)
        # Rare words of a letter or two are abbreviations.
        words = [word for word in words if len(word.encode()) > 2 or shares[word] > 10 * COMMON_SHARE]
        return {
            word: shares[word]
            for word in words
            if word == plain_words(word)
            and _scripts(word)
            and not _scripts(word) & unread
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
        if not bare(self.phonemes(spelling)):
            raise TrainingError(f'"{spelling}" has nothing to pronounce; {remedy}')
        if self._list != "en" or self.family == "en":
            known = _scripts("".join(list(self.shares)[:1000])) - UNREAD_SCRIPTS.get(self.family, set())
            if _scripts(spelling) - known - UNLISTED_SCRIPTS.get(self.family, set()):
                raise TrainingError(
                    f'the letters of "{spelling}" cannot be read in the language {self.tag}; '
                    f"choose another --language, or {remedy}"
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
            self.shares.get(word, 0) >= EVERYDAY_SHARE for word in words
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
