"""A file that is dropped on the page, or chosen."""

from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model, beeps, encode

from runtime import random_models
from spikewake import Detector
from spikewake.model import Card, Model

from .pages import EXAMPLE, EXAMPLE_SAMPLES, colours, drop, heard, listed, seek, wait_for_file

BEEPS = beeps([0.5, 2], 3)


def test_a_dropped_file_is_heard_and_drawn(show):
    page = show(Model.load("alexa"))
    assert colours(page, ".spectrogram, canvas.spikes") == [1] * page.locator(".spectrogram, canvas.spikes").count()
    drop(page, EXAMPLE.read_bytes(), "alexa.wav")
    [detection] = Detector("alexa").process(EXAMPLE_SAMPLES)
    assert heard(page) == listed([detection])
    assert page.inner_text("#status") == "alexa.wav: 1 detection."
    assert (page.inner_text("#state"), page.inner_text("#score")) == ("Awake", f"{detection.score:.2f}")
    assert page.inner_text("#operations").endswith(("K", "M"))
    assert min(colours(page, "canvas")) > 4


def test_it_shows_that_a_quiet_room_costs_nothing(show):
    page = show(Model.load("alexa"))
    drop(page, encode(beeps([], 5)))
    seek(page, 4.5)
    assert [page.inner_text(meter) for meter in ("#state", "#spikes", "#operations")] == ["Asleep", "0", "0"]


def test_each_branch_has_lanes_that_name_its_words(show):
    case = random_models.case(random_models.BRANCH_SEEDS[1])
    page = show(case.model)
    drop(page, encode(case.samples))
    names = page.locator("p:has(+ canvas.branch) bdi").all_text_contents()
    assert len(names) == len(case.model.all_layers) - len(case.model.layers)
    assert ", ".join(dict.fromkeys(names)) == ", ".join(case.model.card.words)
    assert min(colours(page, "canvas.branch")) > 2


def test_the_keyboard_chooses_a_file_and_plays_its_word(show):
    page = show(Model.load("alexa"))
    with page.expect_file_chooser() as chooser:
        for key in ["Tab", "Tab", "Enter"]:
            page.keyboard.press(key)
    chooser.value.set_files(EXAMPLE)
    wait_for_file(page)
    page.get_by_role("button", name="Play the word at").press("Enter")
    page.wait_for_selector("h1 span:not(.lit)")  # the display has gone back to before the word
    assert page.evaluate("!player.paused && player.currentTime > 1")


@pytest.mark.parametrize(
    ("form", "codec", "rate"), [("flac", "flac", 44100), ("mp3", "mp3", 48000), ("wav", "pcm_u8", 8000)]
)
def test_other_formats_and_rates(show, form, codec, rate):
    page = show(beep_model())
    drop(page, encode(beeps([0.5, 2], 3, rate), form, codec, rate))
    assert [time[:5] for _, _, time, _ in heard(page)] == ["0:00.", "0:02."]


def test_a_word_at_the_very_end_is_heard(show):
    page = show(beep_model())
    drop(page, encode(beeps([0.92], 1)))
    assert [time for _, _, time, _ in heard(page)] == ["0:01.00"]


def test_the_channel_with_the_word_is_shown_though_another_is_louder(show):
    page = show(beep_model())
    drop(page, encode(np.stack([beeps([0, 1, 2], 3, hertz=3000), BEEPS // 4], axis=1)))
    assert page.inner_text("#status") == "sound.wav: 2 detections on channel 2 of 2."


@pytest.mark.parametrize(("channels", "where"), [(1, ""), (2, ""), (4, " on channels 3 and 4 of 4")])
def test_two_microphones(show, channels, where):
    model = beep_model()
    weights = np.zeros((1, 2 * model.layers[0].weights.shape[1], 1), "i1")
    weights[0, -8] = 32  # the second microphone's band at 1 kHz
    front_end, layer = replace(model.front_end, microphones=2), replace(model.layers[0], weights=weights)
    page = show(replace(model, front_end=front_end, layers=(layer,)))
    drop(page, encode(np.stack([beeps([], 3)] * (channels - 1) + [BEEPS], axis=1)))
    assert page.inner_text("#status") == f"sound.wav: 2 detections{where}."


def test_words_stay_text_and_each_has_its_language(show):
    words = ["</script><b>$style `${1}` %41 #\"'\\", "北京", "خيارات", "w" * 100]
    model = beep_model()
    output = model.readout.output
    output = replace(
        output,
        weights=output.weights * np.array([0, 0, 1, 0], "i1"),
        gain_q24=output.gain_q24.repeat(4),
        bias_q8=output.bias_q8.repeat(4),
    )
    card = Card(words, ["en", "zh", "ar", '"><i>'], credits=["<!-- <img src=x>"])
    page = show(replace(model, readout=replace(model.readout, output=output), card=card))
    drop(page, encode(BEEPS), "<u>.wav")
    assert page.locator("#words bdi").all_text_contents() == words
    assert page.text_content("#credits") == card.credits[0]
    assert page.locator("b, i, u, img").count() == 0
    assert [found[:2] for found in heard(page)] == [["خيارات", "ar"]] * 2
    assert page.locator("#words .lit bdi:dir(rtl):lang(ar)").all_text_contents() == ["خيارات"]
    size = page.viewport_size
    page.set_viewport_size({"width": 320, "height": 640})
    width = page.evaluate("document.documentElement.scrollWidth")
    page.set_viewport_size(size)
    assert width <= 320


def test_a_file_that_cannot_be_heard_gets_a_reason_and_the_next_one_works(show):
    page = show(beep_model())
    too_long = encode(np.zeros(601 * 8000, np.int16), "flac", "flac", 8000)
    for data, reason in [
        (b"shopping list", "is not audio"),
        (b"", "is not audio"),
        (encode(BEEPS)[:30], "is not audio"),
        (too_long, "is over 10 minutes long"),
    ]:
        drop(page, data, "notes.wav")
        assert page.get_by_role("alert").inner_text().startswith(f"notes.wav {reason}")
        assert page.inner_text("#state") == "Off"
    drop(page, encode(BEEPS))
    assert (len(heard(page)), page.inner_text("#error")) == (2, "")
