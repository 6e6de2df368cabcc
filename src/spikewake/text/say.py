"""What `--say` takes: CMU phones, plain letters or another spelling."""

import re
from collections.abc import Collection

from spikewake.errors import TextError
from spikewake.text.characters import TOO_LONG
from spikewake.text.phones import ENGLISH, PLAIN, VOWELS, Phones, Pronunciation
from spikewake.text.ranking import in_turn, of_word
from spikewake.text.spelling import pronounce, readings

LONGEST_SAY = 2000  # phones take more characters than a spelling
SLIP = "{wrong!r} is not one of {name}: {known}"
_PHONE_OF = {letters: phone for phone, letters in PLAIN.items()}


def read_say(spelling: str) -> list[Pronunciation]:
    """Phones and plain letters give exactly one pronunciation, and a spelling gives its usual ones."""
    if len(spelling) > LONGEST_SAY:
        raise TextError(TOO_LONG.format(what="pronunciation", length=len(spelling), most=LONGEST_SAY))
    if "-" not in spelling and (phones := _cmu_phones(spelling)):
        return [phones]
    words = spelling.split()
    plain = [_plain_word(word) for word in words]
    if not any(phones and "-" in word for word, phones in zip(words, plain, strict=True)):
        return pronounce(spelling.lower())  # capitals show stress here, as in "shiv AWN"
    if all(plain):
        return [tuple(plain)]
    # Some of each, as in "hey n-ah-b-oo".
    parts = (of_word([x]) if x and "-" in word else readings(word) for word, x in zip(words, plain, strict=True))
    return list(in_turn(parts))


def _cmu_phones(spelling: str) -> Pronunciation:
    """As in "HH EY1 / M AA1 R B AH0 L". Empty if it is something else."""
    words = [re.sub(r"(?<=[AEIOU][A-Z])[012]\b", "", x).split() for x in re.split(r"[/|,]", spelling.upper())]
    phones = [phone for word in words for phone in word]
    # "T V" is a spelling, and so is "ah ow" unless it is in capitals.
    if not VOWELS.intersection(phones) or (not spelling.isupper() and set(spelling.lower().split()) <= set(_PHONE_OF)):
        return ()
    if not _all_in(phones, ENGLISH, "the CMU phones"):
        return ()
    return tuple(tuple(word) for word in words if word)


def _plain_word(word: str) -> Phones:
    """Empty if it is something else."""
    pieces = word.lower().removesuffix("-").split("-")
    return tuple(_PHONE_OF[x] for x in pieces) if _all_in(pieces, _PHONE_OF, "the plain letters") else ()


def _all_in(pieces: list[str], known: Collection[str], name: str) -> bool:
    """A near miss is a slip, which would give nonsense if it were read as a spelling."""
    wrong = [piece for piece in pieces if piece not in known]
    consonants = sum(len(piece) == 1 and piece in known for piece in pieces if piece != "a")
    if wrong and consonants >= 2 and len(pieces) > 3 * len(wrong):
        raise TextError(SLIP.format(wrong=wrong[0], name=name, known=" ".join(known)))
    return not wrong
