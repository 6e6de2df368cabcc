"""The microphone, which is a file to Chromium."""

from beeps import beep_model

from runtime import random_models
from spikewake.model import Model

from .pages import EXAMPLE, PHONE, drop, heard, is_in_sight, start_listening


def test_a_phone_hears_raw_sound_until_it_is_stopped_and_keeps_its_list(show):
    page = show(Model.load("alexa-small"), size=PHONE)
    drop(page, EXAMPLE.read_bytes())
    start_listening(page)
    page.wait_for_selector("h3:has-text('Microphone')")
    page.wait_for_selector("h1 .lit")
    assert page.locator("#heard h3 bdi").all_inner_texts() == ["Microphone", "sound.wav"]
    assert page.get_by_role("button", name="Play the word at").count() == 1
    assert is_in_sight(page, "#heard li")
    assert heard(page)[0][:2] == ["alexa", "en"]
    assert page.get_by_role("status").inner_text().startswith("Heard “alexa”")
    settings = page.evaluate("track.getSettings()")
    assert [settings[name] for name in ("echoCancellation", "noiseSuppression", "autoGainControl")] == [False] * 3
    page.get_by_role("button", name="Stop the microphone").click()
    page.wait_for_selector("#state:text-is('Off')")
    assert page.evaluate("track.readyState") == "ended"


def test_a_served_page_at_another_rate_asks_its_server_for_nothing_more(show, server):
    page = show(Model.load("alexa-small"), server.address)
    page.evaluate("() => { AudioContext = AudioContext.bind(null, { sampleRate: 96000 }); }")
    start_listening(page)
    page.wait_for_selector("#heard li")
    drop(page, EXAMPLE.read_bytes())
    assert (page.inner_text("#heard h3"), page.evaluate("track.readyState")) == ("sound.wav 1 detection", "ended")
    assert server.requests == ["GET / HTTP/1.1"]


def test_a_model_with_two_microphones_listens_too(show):
    page = show(random_models.case(49).model)
    start_listening(page)
    page.wait_for_selector("#state:not(:text-is('Off'))")
    assert page.evaluate("track.getConstraints().channelCount") == 2


def test_a_refusal_is_explained(show):
    page = show(beep_model())
    page.get_by_role("button", name="Start the microphone").click()
    assert page.wait_for_selector("#error:not(:empty)").inner_text().startswith("The microphone was refused.")
    assert page.inner_text("#listen") == "Start the microphone"


def test_a_lost_microphone_is_reported(show):
    page = show(beep_model())
    start_listening(page)
    page.evaluate("track.dispatchEvent(new Event('ended'))")
    assert "unplugged" in page.wait_for_selector("#error:not(:empty)").inner_text()
    assert page.inner_text("#listen") == "Start the microphone"
