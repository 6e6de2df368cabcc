"""The microphone, which is a file to Chromium."""

import json

import numpy as np
import pytest
from beeps import beep_model

from runtime import random_models
from spikewake.model import Model

from .pages import EXAMPLE, drop, heard

KEEP_THE_TRACK = """() => {
    const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async wishes => {
        const media = await ask(wishes);
        [window.track] = media.getTracks();
        return media;
    };
}"""
RESAMPLE = """async ([rate, hertz, chunk]) => {
    const resampler = new (await import("resampler")).Resampler(rate, 16000);
    const tone = Float32Array.from({ length: rate / 4 }, (_, n) => Math.sin(2 * Math.PI * hertz * n / rate));
    const output = [];
    for (let at = 0; at < tone.length; at += chunk) output.push(resampler.push(tone.slice(at, at + chunk)));
    return JSON.stringify(output.flat());
}"""


def start_listening(page):
    page.context.grant_permissions(["microphone"])
    page.evaluate(KEEP_THE_TRACK)
    page.get_by_role("button", name="Start the microphone").click()
    page.wait_for_selector("#status:has-text('Listening')")


def test_it_hears_raw_sound_until_it_is_stopped(show):
    page = show(Model.load("alexa"))
    start_listening(page)
    page.wait_for_selector("h1 .lit")
    assert heard(page)[0][:2] == ["alexa", "en"]
    assert page.get_by_role("status").inner_text().startswith("Heard “alexa”")
    settings = page.evaluate("track.getSettings()")
    assert [settings[name] for name in ("echoCancellation", "noiseSuppression", "autoGainControl")] == [False] * 3
    page.get_by_role("button", name="Stop the microphone").click()
    page.wait_for_selector("#state:text-is('Off')")
    assert page.evaluate("track.readyState") == "ended"


def test_a_served_page_at_another_rate_asks_its_server_for_nothing_more(show, server):
    page = show(Model.load("alexa"), server.address)
    page.evaluate("() => { AudioContext = AudioContext.bind(null, { sampleRate: 96000 }); }")
    start_listening(page)
    page.wait_for_selector("#heard li")
    drop(page, EXAMPLE.read_bytes())
    assert (len(heard(page)), page.evaluate("track.readyState")) == (1, "ended")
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


def test_every_rate_keeps_speech_and_drops_what_would_alias(show):
    page = show(beep_model())

    def resample(*arguments):
        return np.array(json.loads(page.evaluate(RESAMPLE, arguments)))

    for rate in 8000, 11025, 16000, 22050, 44100, 48000, 192000:
        hertz = 0.42 * min(rate, 16000)
        kept = resample(rate, hertz, 128)
        assert len(kept) == pytest.approx(4000, abs=50)
        assert abs(kept - np.sin(2 * np.pi * hertz * np.arange(len(kept)) / 16000))[50:].max() < 0.003, rate
        assert np.array_equal(kept, resample(rate, hertz, 7)), rate
        if rate > 20000:
            assert abs(resample(rate, 9000, 128)[50:]).max() < 0.003, rate
