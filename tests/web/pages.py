"""What a user does to an exported page, and reads from it."""

import base64
from pathlib import Path

import numpy as np

from spikewake.audio import read_blocks

CHECKOUT = Path(__file__).resolve().parents[2]
EXAMPLE = CHECKOUT / "examples" / "alexa.wav"
EXAMPLE_SAMPLES = np.concatenate(list(read_blocks(EXAMPLE)), axis=1)[0]
DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 600}
TO_BYTES = "(text => Uint8Array.from(atob(text), character => character.charCodeAt(0)))"
KEEP_THE_TRACK = """() => {
    const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async wishes => {
        const media = await ask(wishes);
        [window.track] = media.getTracks();
        return media;
    };
}"""


def start_listening(page):
    page.context.grant_permissions(["microphone"])
    page.evaluate(KEEP_THE_TRACK)
    page.get_by_role("button", name="Start the microphone").click()
    page.wait_for_selector("#status:has-text('Listening')")


def drop(page, data, name="sound.wav"):
    """Drops a file on the page, or several by name, and waits for the result or the error."""
    files = data if isinstance(data, dict) else {name: data}
    page.evaluate(
        f"""files => {{
            const dataTransfer = new DataTransfer();
            for (const [name, text] of files) dataTransfer.items.add(new File([{TO_BYTES}(text)], name));
            document.body.dispatchEvent(new DragEvent("drop", {{ dataTransfer, bubbles: true, cancelable: true }}));
        }}""",
        [[name, base64.b64encode(data).decode()] for name, data in files.items()],
    )
    wait_for_file(page)


def wait_for_file(page):
    page.wait_for_selector("#status:has-text('detection'), #status:empty + #error:not(:empty)")
    wait_for_paint(page)


def wait_for_paint(page):
    """The page rests for 20 ms between pictures."""
    page.evaluate("new Promise(painted => setTimeout(requestAnimationFrame, 25, painted))")


def seek(page, seconds):
    page.evaluate(
        "currentTime => new Promise(onseeked => Object.assign(player, { onseeked, currentTime }))",
        seconds,
    )
    wait_for_paint(page)


def is_in_sight(page, selector):
    """Whether the first such element is wholly on the screen, and nothing covers it."""
    return page.locator(selector).first.evaluate(
        """element => {
            const { left, top, right, bottom } = element.getBoundingClientRect();
            const fits = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
            return fits && element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
        }"""
    )


def heard(page, parts=4):
    """The word, language, time and score of each detection, and then its notes."""
    return page.eval_on_selector_all(
        "#heard li",
        "(items, parts) => items.map(item => [...item.children].slice(0, parts).map(part => part.textContent))",
        parts,
    )


def listed(detections):
    """What `heard` gives for Python's detections in a file's first ten seconds."""
    return [[found.word, found.language, f"0:{found.time:05.2f}", f"score {found.score:.2f}"] for found in detections]


def colours(page, lanes):
    """How many different colours each of these canvases holds."""
    return page.eval_on_selector_all(
        lanes,
        """canvases => canvases.map(canvas => {
            const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            return new Set(new Uint32Array(data.buffer)).size;
        })""",
    )
