import numpy as np
import pytest
from scipy.signal import lfilter

from spikewake.synthesis.accents import Line
from spikewake.synthesis.language import Language
from spikewake.synthesis.languages.tones import contours, with_tones
from spikewake.synthesis.near_misses import contrast_with, word_finder
from spikewake.synthesis.speakers import in_language

MANDARIN = Language("zh")
FORMANT_HZ = 900


def flat_voice(hertz=160):
    """Two syllables on one note, with a pause between them."""
    pulses = np.arange(4000) % round(16000 / hertz) == 0
    syllable = lfilter([1, -1], [1, -1.94 * np.cos(2 * np.pi * FORMANT_HZ / 16000), 0.94], pulses)
    return np.concatenate([np.zeros(1600), syllable, np.zeros(1200), syllable, np.zeros(1600)])


def pitch_at(samples, share):
    """By the plain autocorrelation of 40 ms."""
    piece = samples[round(share * len(samples)) :][:640]
    return 16000 / (32 + np.correlate(piece, piece, "full")[639 + 32 : 639 + 266].argmax())


@pytest.mark.parametrize("hertz", [110, 160, 260])
def test_a_flat_voice_gets_its_tones_and_keeps_its_formant(hertz):
    rng = np.random.default_rng(0)
    word, twin = (with_tones(flat_voice(hertz), MANDARIN.phonemes(text), rng) for text in ("北京", "背景"))
    assert pitch_at(word, 0.7) > 1.2 * pitch_at(word, 0.3)
    assert pitch_at(twin, 0.16) > 1.2 * pitch_at(twin, 0.7)
    for samples in word, twin:
        assert abs(np.fft.rfft(samples)).argmax() * 16000 / len(samples) == pytest.approx(FORMANT_HZ, abs=hertz * 0.75)


def test_a_third_tone_rises_before_another_and_an_english_word_has_none():
    assert (contours(MANDARIN.phonemes("你好"))[0] == contours(MANDARIN.phonemes("泥好"))[0]).all()
    assert len(contours(MANDARIN.phonemes("hey 小度"))) == 3


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(8000), np.random.default_rng(0).normal(size=8000)])
def test_a_sound_with_no_voice_stays(samples):
    assert with_tones(samples, "pei↓ʨi→ŋ", np.random.default_rng(0)) is samples


def test_other_tones_make_another_word_but_for_those_that_speech_merges():
    contrast, rng = contrast_with(["北京"], MANDARIN), np.random.default_rng(0)
    twins = {MANDARIN.with_other_tones("北京", rng) for _ in range(60)}
    assert twins == {f"bei{first}jing{second}" for first in "14" for second in "234"}
    assert {contrast.changes(MANDARIN.phonemes(text)) for text in (*twins, "背景")} == {2}
    assert contrast.changes(MANDARIN.phonemes("bei2jing1")) == 0
    assert list(map(word_finder(["北京"], MANDARIN), ["北京市", "背景"])) == [True, False]


def test_a_twin_is_made_from_a_take():
    said = []
    speaker = in_language(lambda line: said.append(line.text) or flat_voice(), MANDARIN, np.random.default_rng(0))
    for text in "北京", "北京", "背景", "上海":
        speaker(Line(text, "cmn", MANDARIN.phonemes(text)))
    assert said == ["北京", "北京", "上海"]
