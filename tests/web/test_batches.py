"""What the other controls do to a batch of files, to the microphone and to earlier results."""

from dataclasses import replace

import numpy as np
import pytest
from beeps import beep_model, beeps, encode

from spikewake import Detector
from spikewake.model import Model

from .pages import EXAMPLE, EXAMPLE_SAMPLES, drop, heard, is_in_sight, start_listening, wait_for_file, wait_for_paint

BEEP = encode(beeps([0.5], 1.5))
# The second file is not decoded until `release()`, so the batch is in the same place in every run.
STALL_THE_SECOND_FILE = """() => {
    const { decodeAudioData } = OfflineAudioContext.prototype;
    let calls = 0;
    OfflineAudioContext.prototype.decodeAudioData = async function (bytes) {
        const isSecond = ++calls === 2;
        const sound = await decodeAudioData.call(this, bytes);
        if (isSecond) await new Promise(release => (window.release = release));
        return sound;
    };
}"""


def titles(page):
    return page.locator("#heard h3").all_inner_texts()


def deaf_at_low(model):
    return replace(model, card=replace(model.card, sensitivities={"low": {"offset_q8": 4000}}))


@pytest.fixture
def in_mid_batch(show):
    page = show({"beep": beep_model(), "bip": beep_model("bip", 2000)})
    page.evaluate(STALL_THE_SECOND_FILE)
    files = [{"name": f"{name}.wav", "mimeType": "audio/wav", "buffer": BEEP} for name in "abc"]
    page.set_input_files("#file", files)
    page.wait_for_function("() => Boolean(window.release)")
    return page


def test_play_and_another_chart_leave_the_batch_running_and_it_leaves_the_player_alone(in_mid_batch):
    page = in_mid_batch
    page.get_by_role("button", name="Play the word at").click()
    page.wait_for_selector("#player:visible")
    page.get_by_label("Charts of").select_option("bip")
    page.evaluate("release()")
    assert "stopped" not in page.inner_text("#heard")
    wait_for_file(page)
    assert titles(page) == [f"{name}.wav 1 detection" for name in "abc"]
    assert page.input_value("#charted") == "bip"


def test_clear_stops_the_batch(in_mid_batch):
    page = in_mid_batch
    page.get_by_role("button", name="Clear the list").click()
    page.evaluate("release()")
    assert page.inner_text("#status") == "The list is cleared."
    page.wait_for_timeout(300)  # several times what the other two files take
    assert (page.inner_text("#status"), titles(page), page.is_visible("#player")) == ("The list is cleared.", [], False)


def test_play_and_a_new_file_say_that_they_stop_the_microphone_and_clear_does_not_stop_it(show):
    page = show(beep_model())
    drop(page, BEEP)
    start_listening(page)
    page.get_by_role("button", name="Play the word at").click()
    assert (
        page.wait_for_selector("#status:has-text('The charts show')").inner_text().startswith("The microphone is off")
    )
    start_listening(page)
    page.get_by_role("button", name="Clear the list").click()
    assert page.evaluate("track.readyState") == "live"
    drop(page, BEEP)
    assert page.inner_text("#status").startswith("The microphone is off. sound.wav: 1 detection")
    drop(page, BEEP)
    assert page.inner_text("#status").startswith("sound.wav: 1 detection")


def test_an_earlier_file_names_its_sensitivity_and_is_charted_at_it(show):
    page = show(deaf_at_low(beep_model()))
    drop(page, BEEP, "old.wav")
    drop(page, BEEP, "new.wav")
    page.get_by_label("Sensitivity").select_option("low")
    page.wait_for_selector("#status:has-text('no detections')")
    assert titles(page) == ["new.wav no detections", "old.wav 1 detection at medium sensitivity"]
    page.get_by_role("button", name="Play the word at").click()
    page.wait_for_selector("#scope :text('fires at 0.50')")
    page.get_by_label("Sensitivity").select_option("medium")
    page.wait_for_selector("#status:has-text('1 detection')")
    assert titles(page) == ["new.wav 1 detection", "old.wav 1 detection"]


def test_the_microphones_results_and_chart_keep_their_sensitivity(show):
    model = Model.load("alexa-small")
    page = show(model)
    start_listening(page)
    page.wait_for_selector("#heard li")
    page.get_by_label("Sensitivity").select_option("high")
    assert titles(page)[-1] == "Microphone at medium sensitivity"
    page.wait_for_selector("#heard > :nth-child(2)")
    page.get_by_role("button", name="Stop the microphone").click()
    page.get_by_label("Sensitivity").select_option("low")
    wait_for_paint(page)
    assert titles(page) == ["Microphone at high sensitivity", "Microphone at medium sensitivity"]
    assert f"fires at {model.threshold_for('high'):.2f}" in page.inner_text("#scope")


def test_the_drawn_score_passes_the_line_only_where_the_word_fires(show):
    model = Model.load("alexa-small")
    model = replace(model, trigger=replace(model.trigger, hold=30))
    assert Detector(model).process(EXAMPLE_SAMPLES) == []
    page = show(model)
    drop(page, EXAMPLE.read_bytes())
    page.evaluate("player.currentTime = 3")
    wait_for_paint(page)
    painted_rows = page.locator("canvas.score").evaluate(
        """canvas => [...Array(canvas.height).keys()].map(row => {
            const { data } = canvas.getContext("2d").getImageData(0, row, canvas.width, 1);
            return data.filter((value, n) => n % 4 === 3 && value > 200).length;
        })"""
    )
    above_the_line = painted_rows[: round((1 - model.threshold) * len(painted_rows)) - 3]
    assert max(above_the_line) <= 2  # the cursor


def drop_from_disk(page, *paths):
    """As the desktop does. A script cannot make a folder to drop."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [*map(str, paths)], "dragOperationsMask": 1}
    for kind in "dragEnter", "dragOver", "drop":
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 100, "y": 100, "data": data})
    session.detach()
    wait_for_file(page)


def test_a_dropped_folder_gives_the_audio_in_it(show, server, tmp_path):
    page = show(beep_model(), server.address)
    names = ["takes/2.wav", "takes/10.wav", "takes/北京/<b>12:30.WAV", "loose.wav"]
    for name in [*names, "takes/.hidden/a.wav", "takes/._2.wav", *(f"takes/{n}.txt" for n in range(120))]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(BEEP)
    drop_from_disk(page, tmp_path / "takes", tmp_path / "loose.wav")
    assert titles(page) == [f"{name} 1 detection" for name in names]
    assert page.inner_text("#error") == ""


@pytest.mark.parametrize(("is_served", "reason"), [(True, "It holds no audio files."), (False, "It is a folder")])
def test_a_folder_that_gives_no_files_gets_the_true_reason(show, server, tmp_path, is_served, reason):
    page = show(beep_model(), is_served and server.address)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.txt").touch()
    drop_from_disk(page, tmp_path / "notes")
    assert page.inner_text("#error").startswith(f"notes: {reason}")


@pytest.mark.parametrize("size", [{"width": 320, "height": 480}, {"width": 320, "height": 568}])
def test_a_small_phones_bar_never_hides_the_focused_control(show, size):
    page = show(beep_model(), size=size)
    many = encode(beeps(np.arange(0.5, 16, 2), 17))
    drop(page, {"a long name for a recording of a word.wav": many[:-9000], "a long name for no recording.wav": b"?"})
    reached = []
    while "SUMMARY" not in reached:
        page.keyboard.press("Tab")
        reached.append(page.evaluate("document.activeElement.tagName"))
        assert is_wholly_in_sight(page), reached
    assert len(reached) > len(heard(page)) == 8


def test_a_bar_that_grows_uncovers_the_focused_control(show):
    page = show(beep_model(), size={"width": 320, "height": 400})
    page.get_by_label("Sensitivity").focus()
    assert is_wholly_in_sight(page)
    drop(page, {"a.wav": BEEP, "a long name for no recording.wav": b"?"})
    assert is_wholly_in_sight(page)


def is_wholly_in_sight(page):
    """The focused control, to its lowest edge."""
    return is_in_sight(page, ":focus-within:not(:has(:focus-within))") and page.evaluate(
        """() => {
            const [bar, control] = [document.querySelector(".messages"), document.activeElement];
            return bar.contains(control) || control.getBoundingClientRect().bottom <= bar.getBoundingClientRect().top;
        }"""
    )
