"""Mends espeak-ng's Arabic, which lacks the short vowels that are not written, and reads some glides as vowels."""

import re

_VOWEL, _CONSONANT = "[ˈˌ]?[aiu]", "(?:dʒ|[^\\W\\daiuəɪʊɛeoɑɐæʌɔˈˌːˤ])[ˤ\u032a]?"
_MENDS = {
    r"\.": "",
    f"iː(?={_VOWEL})": "ij",
    f"uː(?={_VOWEL})": "uw",
    "([ˈˌ]?)i(?=[ˈˌ]?a)": r"j\1",
    "([ˈˌ]?)u(?=[ˈˌ]?a)": r"w\1",
    # No word starts with two consonants, and none has three in a row. The commonest short vowel parts them.
    f"(?<!\\S)((?>{_CONSONANT}))(?={_CONSONANT})": r"\1a",
    f"((?>{_CONSONANT}){{2}})(?={_CONSONANT})": r"\1a",
}


def mended(phonemes: str) -> str:
    for pattern, sounds in _MENDS.items():
        phonemes = re.sub(pattern, sounds, phonemes)
    return phonemes
