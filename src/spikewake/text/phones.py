"""The phones of English, and the plain letters that show them."""

Phones = tuple[str, ...]
Pronunciation = tuple[Phones, ...]  # the spoken words

# The CMU dictionary's phones, which a trunk's search numbers from 1.
_PHONES = "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH"
_PLAIN = "ah a uh aw ow eye b ch d dh eh er ay f g h ih ee j k l m n ng oh oy p r s sh t th uu oo v w y z zh"
ENGLISH = tuple(_PHONES.split())
PLAIN = dict(zip(ENGLISH, _PLAIN.split(), strict=True))
VOWELS = frozenset(phone for phone in ENGLISH if phone[0] in "AEIOU")
HISSING, VOICELESS = ("S", "Z", "SH", "ZH", "CH", "JH"), ("P", "T", "K", "F", "TH")
FIRST_CODE = ord("A")  # in the data files a phone is one character


def encode(phones: Phones) -> str:
    return "".join(chr(FIRST_CODE + ENGLISH.index(phone)) for phone in phones)


def decode(codes: str) -> Phones:
    return tuple(ENGLISH[ord(code) - FIRST_CODE] for code in codes)


def with_s(phones: Phones) -> Phones:
    """A word's plural or possessive."""
    if phones[-1] in HISSING:
        return (*phones, "IH", "Z")
    return (*phones, "S" if phones[-1] in VOICELESS else "Z")


def plain_letters(pronunciation: Pronunciation) -> str:
    """As in "h-ay m-ah-r-b-uh-l". `read_say` reads it back exactly."""
    letters = " ".join("-".join(PLAIN[phone] for phone in word) for word in pronunciation)
    return letters if "-" in letters else f"{letters}-"  # a hyphen is what tells it from a spelling
