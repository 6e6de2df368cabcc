"""Tries a phrase with Chromium's microphone, which says the example, and saves it. It runs in spikewake's Python.

Usage: owner.py URL PHRASE, where the page at URL frames the panel.
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

url, phrase = sys.argv[1:]
example = Path(__file__).resolve().parents[3] / "examples/alexa.wav"
flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
expect.set_options(timeout=60_000)
with sync_playwright() as playwright:
    arguments = [*flags, f"--use-file-for-fake-audio-capture={example}"]
    tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments).new_page()
    tab.goto(url)
    panel = tab.frame_locator("iframe")
    panel.get_by_label("An English phrase").fill(phrase)
    expect(panel.locator("#said")).to_contain_text("is said")
    panel.locator("#typing").get_by_role("button", name="Try with the microphone").click()
    expect(panel.locator("#typing output")).to_contain_text("Heard")
    panel.get_by_role("button", name="Save").click()
    expect(panel.get_by_role("switch", name=f"{phrase} typed here")).to_be_checked()
