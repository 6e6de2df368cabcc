"""Digits as words. The libraries for this are under the LGPL or slow to import, and give one reading only."""

_SMALL = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SMALL, TENS = _SMALL.split(), _TENS.split()
SCALES = {10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
LONGEST_CARDINAL = 12  # digits
ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth"}


def cardinal(number: int, joint: str = "") -> str:
    """`joint` comes before the last tens and units, as "and" does in Britain."""
    for scale, name in SCALES.items():
        if number >= scale:
            count, rest = divmod(number, scale)
            tail = f"{joint if rest < 100 else ''} {cardinal(rest, joint)}" if rest else ""
            return " ".join(f"{cardinal(count, joint)} {name} {tail}".split())
    if number < len(SMALL):
        return SMALL[number]
    return TENS[number // 10 - 2] + (f" {SMALL[number % 10]}" if number % 10 else "")


def ordinal(words: str) -> str:
    start, space, last = words.rpartition(" ")
    return start + space + ORDINALS.get(last, last.replace("twelve", "twelf").replace("ty", "tie") + "th")


def one_by_one(digits: str) -> list[str]:
    words = " ".join(SMALL[int(digit)] for digit in digits)
    return [words.replace("zero", "oh"), words]


def in_pairs(digits: str, round_word: str = "hundred") -> str:
    """As a year, a room or a time is said."""
    first, last = divmod(int(digits), 100)
    return f"{cardinal(first)} {'oh ' * (0 < last < 10)}{cardinal(last) if last else round_word}"


def _whole(written: str) -> list[str]:
    digits = written.replace(",", "")
    if len(digits) > LONGEST_CARDINAL or (digits[0] == "0" and len(digits) > 1):
        return one_by_one(digits)
    number = int(digits)
    in_full = [cardinal(number), cardinal(number, "and")]
    if number < 100 or number % 1000 == 0 or "," in written:
        return in_full
    if len(digits) > 4:
        return one_by_one(digits) + in_full
    if number % 100 == 0:
        return [in_pairs(digits), *in_full]
    is_year = 1100 < number < 2100 and number // 10 != 200
    return ([in_pairs(digits), *in_full] if is_year else [*in_full, in_pairs(digits)]) + one_by_one(digits)


def in_words(written: str) -> list[str]:
    """The usual ways to say 2049, 1,000, 007, 2.5, 7:30 or 3rd, likeliest first."""
    if written[-1].isalpha():
        ways = [ordinal(cardinal(int(written[:-2].replace(",", "")), joint)) for joint in ("", "and")]
    elif ":" in written:
        ways = [in_pairs(written.replace(":", ""), word).strip() for word in ("o'clock", "")]
    elif "." in written:
        whole, *fractions = written.split(".")
        start = _whole(whole)[:1] if whole else []
        ways = [" ".join([*start, *(f"point {one_by_one(x)[way]}" for x in fractions)]) for way in (0, 1)]
    else:
        ways = _whole(written)
    return list(dict.fromkeys(ways))
