"""A file that is dropped on the page, or chosen."""

from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model, beeps, encode
from scipy.signal import resample_poly

from runtime import random_models
from spikewake import Detector
from spikewake.model import Card, Model

from .pages import EXAMPLE, EXAMPLE_SAMPLES, PHONE, colours, drop, heard, is_in_sight, listed, seek, wait_for_file

BEEPS = beeps([0.5, 2], 3)
# A timer runs only between tasks, so it sees the progress only if the page gets turns while it hears a file.
DROP_ANOTHER_ON_PROGRESS = """() => {
    const timer = setInterval(() => {
        if (!document.querySelector("#heard").textContent.includes("%")) return;
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([], "other"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
        clearInterval(timer);
    });
}"""


def test_a_dropped_file_is_heard_and_drawn(show):
    page = show(Model.load("alexa-small"))
    assert colours(page, ".spectrogram, canvas.spikes") == [1] * page.locator(".spectrogram, canvas.spikes").count()
    drop(page, EXAMPLE.read_bytes(), "alexa.wav")
    [detection] = Detector("alexa-small").process(EXAMPLE_SAMPLES)
    assert heard(page) == listed([detection])
    assert page.inner_text("#status") == "alexa.wav: 1 detection, “alexa” at 0:03."
    assert (page.inner_text("#state"), page.inner_text("#score")) == ("Awake", f"{detection.score:.2f}")
    assert page.inner_text("#operations").endswith(("K", "M"))
    assert min(colours(page, "canvas")) > 4


def test_it_shows_that_a_quiet_room_costs_nothing(show):
    page = show(Model.load("alexa-small"))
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
    page = show(Model.load("alexa-small"))
    with page.expect_file_chooser() as chooser:
        for key in ["Tab", "Tab"]:
            page.keyboard.press(key)
        page.wait_for_selector("#open:focus")  # which also lets the browser start to watch for the chooser
        page.keyboard.press("Enter")
    chooser.value.set_files(EXAMPLE)
    wait_for_file(page)
    page.get_by_role("button", name="Play the word at").press("Enter")
    page.wait_for_selector("h1 span:not(.lit)")  # the display has gone back to before the word
    assert page.evaluate("!player.paused && player.currentTime > 1")


def test_play_stops_on_request_and_by_itself_after_the_word(show):
    page = show(beep_model())
    drop(page, encode(beeps([0.2, 4], 30)))
    page.get_by_role("button", name="Play the word at 0:04").click()
    page.get_by_role("button", name="Stop the word at 0:04").click()
    assert page.evaluate("player.paused && player.currentTime >= 2.5 && player.currentTime < 4.6")
    page.get_by_role("button", name="Play the word at 0:00").click()
    page.get_by_role("button", name="Stop the word at 0:00").wait_for()
    page.get_by_role("button", name="Play the word at 0:00").wait_for()
    assert page.evaluate("player.paused && player.currentTime > 0.8 && player.currentTime < 4")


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


def test_every_channel_is_heard_and_a_word_on_two_is_listed_once(show):
    page = show(beep_model())
    samples = np.stack([beeps([0, 1, 2], 7, hertz=3000), beeps([0.5, 5], 7) // 4, beeps([2.5, 5], 7)], axis=1)
    drop(page, encode(samples))
    assert [found[4] for found in heard(page, 5)] == ["channel 2", "channel 3", "channels 2, 3"]
    in_python = listed(Detector(beep_model(), channels=3).process(samples))
    assert [found[2] for found in heard(page)] == [found[2] for found in in_python]
    assert f"score {page.inner_text('#score')}" == in_python[0][3]  # the charts are of the first detection's channel


def test_several_files_each_get_their_result_and_their_own_player(show):
    page = show(beep_model())
    drop(page, {"none.wav": encode(beeps([], 1)), "a.wav": encode(BEEPS), "bad": b"?", "b.wav": encode(beeps([4], 9))})
    titles = ["none.wav no detections", "a.wav 2 detections", "bad", "b.wav 1 detection"]
    assert page.locator("#heard h3").all_inner_texts() == titles
    assert page.inner_text("#status") == "3 of 4 files: 3 detections, first “beep” at 0:01."
    assert page.inner_text("#error").startswith("bad: It is not audio")
    page.get_by_role("button", name="Play the word at 0:04").click()
    page.wait_for_selector("#status:has-text('b.wav')")
    page.wait_for_function("() => player.readyState > 0")
    seek(page, 4.2)
    assert page.inner_text("h1 .lit") == "“beep”"
    assert page.evaluate("player.duration") == 9
    page.get_by_role("button", name="Clear the list").click()
    assert heard(page) == []


@pytest.mark.parametrize(("form", "codec"), [("wav", "pcm_s16le"), ("mp3", "mp3"), ("flac", "flac")])
def test_a_file_that_is_cut_short_is_heard_and_named(show, form, codec):
    page, data = show(beep_model()), encode(beeps([0.5, 7], 8), form, codec)
    drop(page, data)
    assert (len(heard(page)), page.locator(".flaw").count()) == (2, 0)
    page.get_by_role("button", name="Clear the list").click()
    drop(page, data[: len(data) // 2])
    assert len(heard(page)) == 1
    assert "It is cut short" in page.inner_text(".flaw")
    assert "It is cut short" in page.inner_text("#status")


def test_a_telephones_bandwidth_is_named_whatever_the_files_rate(show):
    page, narrow = show(Model.load("alexa-small")), resample_poly(EXAMPLE_SAMPLES, 1, 2)
    files = {"wide": encode(EXAMPLE_SAMPLES), "silent": encode(0 * BEEPS), "8": encode(narrow.astype("i2"), rate=8000)}
    drop(page, files | {"48": encode(resample_poly(narrow, 6, 1).astype("i2"), rate=48000)})
    assert page.locator("h3:has(+ .flaw) bdi").all_inner_texts() == ["8", "48"]
    assert "above 4 kHz" in page.inner_text(".flaw")
    assert page.inner_text("#status").endswith("The list has a warning for 2 of them.")


def test_the_page_takes_turns_with_a_long_file_and_can_leave_it(show, tmp_path):
    page = show(Model.load("alexa-small"))
    (tmp_path / "long.wav").write_bytes(encode(np.tile(EXAMPLE_SAMPLES, 120).repeat(2).reshape(-1, 2)))
    page.evaluate(DROP_ANOTHER_ON_PROGRESS)
    page.set_input_files("#file", [tmp_path / "long.wav", EXAMPLE])
    page.wait_for_selector("#error:has-text('other')")
    assert page.locator("#heard h3").all_inner_texts() == ["other", "long.wav stopped", "alexa.wav stopped"]


def test_another_sensitivity_hears_the_files_again(show):
    model = beep_model()
    page = show(replace(model, card=replace(model.card, sensitivities={"low": {"offset_q8": 4000, "per_hour": 0.1}})))
    drop(page, encode(BEEPS))
    assert (page.input_value("#sensitivity"), len(heard(page))) == ("medium", 2)
    page.get_by_label("Sensitivity").select_option("low")
    page.wait_for_selector("#status:has-text('no detections')")
    page.wait_for_selector("#scope :text('fires at 1.00')")
    assert heard(page) == []
    assert "0.1 at low" in page.text_content("#facts")


def test_several_models_listen_together_and_the_charts_follow_the_word(show):
    models = {name: Model.load(name) for name in ("jarvis", "alexa-small", "alexa-large")}
    page = show(models)
    drop(page, EXAMPLE.read_bytes())
    expected = Detector(models).process(EXAMPLE_SAMPLES)
    assert heard(page, 5) == [[*row, found.model] for row, found in zip(listed(expected), expected, strict=True)]
    assert page.locator("#words li").all_inner_texts() == ["jarvis", "alexa"]
    assert (page.inner_text("#words .lit"), page.input_value("#charted")) == ("alexa", expected[0].model)
    assert float(page.inner_text("#score")) > 0.4
    page.get_by_label("Charts of").select_option("jarvis")
    page.wait_for_selector("#score:has-text('0.0')")
    assert min(colours(page, "canvas.spikes")) > 2


@pytest.mark.parametrize("names", [["alexa"], ["commands", "multilingual", "alexa"]])
def test_a_phone_shows_the_detection_without_scrolling(show, names):
    page = show({name: Model.load(name) for name in names}, size=PHONE)
    assert is_in_sight(page, "#listen")
    drop(page, EXAMPLE.read_bytes())
    assert is_in_sight(page, "#status [lang]")
    assert len(names) > 1 or is_in_sight(page, "#heard li")
    page.locator("summary").scroll_into_view_if_needed()
    assert all(is_in_sight(page, part) for part in ("#status [lang]", "#player", "summary"))
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(("channels", "where"), [(1, "Play"), (2, "channels 1, 2"), (4, "channels 3, 4")])
def test_two_microphones(show, channels, where):
    model = beep_model()
    weights = np.zeros((1, 2 * model.layers[0].weights.shape[1], 1), "i1")
    weights[0, -8] = 32  # the second microphone's band at 1 kHz
    front_end, layer = replace(model.front_end, microphones=2), replace(model.layers[0], weights=weights)
    page = show(replace(model, front_end=front_end, layers=(layer,)))
    drop(page, encode(np.stack([beeps([], 3)] * (channels - 1) + [BEEPS], axis=1)))
    assert [found[4] for found in heard(page, 5)] == [where] * 2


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
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_file_that_cannot_be_heard_gets_a_reason_and_the_next_one_works(show):
    page = show(beep_model())
    too_long = encode(np.zeros(602 * 8000, np.int16), "flac", "flac", 8000)
    for data, reason in [
        (b"shopping list", "is not audio"),
        (b"", "is not audio"),
        (encode(BEEPS)[:30], "is not audio"),
        (too_long, "is over 10 minutes long"),
    ]:
        drop(page, data, "notes.wav")
        assert page.get_by_role("alert").inner_text().startswith(f"notes.wav: It {reason}")
        assert page.inner_text("#state") == "Off"
    drop(page, encode(BEEPS))
    assert (len(heard(page)), page.inner_text("#error")) == (2, "")
