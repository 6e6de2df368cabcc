import pytest
from pocketsphinx import Decoder
from pypinyin.pinyin_dict import pinyin_dict

from spikewake.synthesis.languages.pinyin import syllables


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("北京", "B EY3 JH IY1 NG1"),
        ("背景", "B EY4 JH IY3 NG3"),
        ("你好", "N IY2 HH AW3"),  # two third tones
        ("四十一", "S IH4 SH ER2 IY1"),
        ("我的月亮", "W AO3 D AH Y W EH4 L Y AA4 NG4"),
        ("北京2", ""),
        ("おはよう桜", ""),
    ],
)
def test_the_vowel_and_what_follows_it_carry_the_tone(text, labels):
    assert [label for syllable in syllables(text) for label in syllable.labels] == labels.split()


def test_the_aligner_knows_the_phones_of_every_reading():
    characters = {readings.split(",")[0]: chr(code) for code, readings in pinyin_dict.items()}
    said = {" ".join(syllable.phones) for character in characters.values() for syllable in syllables(character)}
    decoder = Decoder(lm=None, loglevel="FATAL")
    for number, phones in enumerate(said):
        decoder.add_word(f"+{number}", phones, update=False)
        assert decoder.lookup_word(f"+{number}") == phones
    assert len(said) > 300
