"""The evaluation's reports, as a phone shows them."""

import pytest
from beeps import beeps, encode
from click.testing import CliRunner
from evaluate.folders import two_word_model, write

from spikewake.cli import main
from spikewake.evaluate.report.page import data_url, tag
from spikewake.evaluate.report.page import page as report_page

from .pages import PHONE, is_in_sight


@pytest.fixture
def open_report(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    two_word_model().save(tmp_path / "beep.model")
    for speaker in range(3):
        write(f"words/beep/{speaker}_a.wav", beeps([0.3], 1))
        write(f"words/boop/{speaker}_a.wav", beeps([0.3], 1, hertz=500))
    write("no/a.wav", beeps([2, 5], 8))

    def open_report(*arguments):
        result = CliRunner().invoke(main, ["evaluate", "--model=beep.model", "--report=r.html", *arguments])
        assert result.exit_code == 0, result.output
        page = visit((tmp_path / "r.html").as_uri(), PHONE)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert is_in_sight(page, ".verdict h2")
        return page

    return open_report


def test_a_words_report_leads_with_the_verdict_and_explains_its_terms(open_report):
    page = open_report("--word=beep", "--positives=words/beep", "--negatives=no")
    assert page.inner_text(".verdict h2") == "It wakes by mistake too often."
    assert is_in_sight(page, ".verdict li")
    assert page.locator(".verdict code").first.inner_text().startswith("--threshold ")
    sensitivities = page.locator(".scroll", has_text="medium, 0.5 (in use)")
    assert sensitivities.evaluate("table => table.scrollWidth <= table.clientWidth")
    page.get_by_role("link", name="What the terms mean").click()
    assert is_in_sight(page, "#terms dt")
    explained = " ".join(page.locator("dt").all_inner_texts()).lower()
    for term in "recall", "false accept", "threshold", "sensitivity", "snr", "repeat", "extra", "delay", "interval":
        assert term in explained
    assert page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth > 0)") == [True] * 3
    page.locator("#example").evaluate("sound => { sound.muted = true; return sound.play(); }")
    page.wait_for_selector(".playhead")


def test_one_clip_plays_at_a_time(visit, tmp_path):
    clips = [tag("audio", src=data_url("audio/wav", encode(beeps([], 1)))) for _ in range(3)]
    (tmp_path / "r.html").write_bytes(report_page("evaluate", "beep", *clips))
    page = visit((tmp_path / "r.html").as_uri())
    page.mouse.click(1, 1)  # a browser plays only after a click
    for clip in page.locator("audio").all():
        clip.evaluate("sound => Object.assign(sound, { muted: true, loop: true }).play()")
    assert page.eval_on_selector_all("audio", "clips => clips.map(clip => clip.paused)") == [True, True, False]


def test_the_report_on_commands_does_too(open_report):
    page = open_report("words")
    assert page.inner_text(".verdict h2") == "There are too few clips to judge it."
    assert "Accuracy" in page.locator("dt").all_inner_texts()
