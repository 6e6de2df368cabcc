"""What interfaces.py runs in processes of their own: its inputs, a Python program, and the browser."""

import json
import shutil
import tempfile
import wave
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import click
import numpy as np
from detect_cost import repeat_to_length

from spikewake.units import SAMPLE_RATE, Array

CHUNK_SAMPLES = SAMPLE_RATE // 100
ECHO_CHUNK_SAMPLES = SAMPLE_RATE // 10
LOOP_SECONDS = 120  # that are converted to another format, and then repeated
EXAMPLE, WORD_IN_EXAMPLE = Path(__file__).parents[1] / "examples" / "alexa.wav", slice(32_000, 52_000)
FILE = click.Path(path_type=Path)
PEER_ENGINES = ["porcupine", "porcupine-package", "microwakeword", "microwakeword-10ms"]


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("speech", type=FILE)
@click.argument("form", type=click.Choice(["wav", "mp3", "stereo"]))
@click.argument("seconds", type=float)
@click.argument("out", type=FILE)
def sound(speech: Path, form: str, seconds: float, out: Path) -> None:
    """Writes so many seconds of SPEECH. The second channel is an echo of the first."""
    import av

    try:
        with wave.open(str(speech)) as source:
            if source.getparams()[:3] != (1, 2, SAMPLE_RATE):
                raise wave.Error
            mono = np.frombuffer(source.readframes(round(SAMPLE_RATE * min(seconds, LOOP_SECONDS))), np.int16)
    except (wave.Error, EOFError):
        raise click.ClickException("WAV must have 16-bit samples at 16 kHz, in one channel") from None
    if form == "wav":
        repeat_to_length(speech, out, seconds / 3600)
        return
    stereo, loop = np.stack([mono, np.roll(mono, 20) // 2], 1), out.with_suffix(".loop")
    kind, codec, rate = ("mp3", "libmp3lame", 44100) if form == "mp3" else ("wav", "pcm_s16le", 48000)
    with av.open(
        loop, "w", kind, container_options={"write_xing": "0", "id3v2_version": "0"} if form == "mp3" else {}
    ) as file:
        stream = file.add_stream(codec, rate, {"b": "96000"} if form == "mp3" else None, layout="stereo")
        for start in range(0, len(stereo), SAMPLE_RATE):  # an encoder refuses a frame of minutes
            frame = av.AudioFrame.from_ndarray(stereo[start : start + SAMPLE_RATE].reshape(1, -1), "s16", "stereo")
            frame.sample_rate, frame.pts = SAMPLE_RATE, start
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    if form == "stereo":
        repeat_to_length(loop, out, seconds / 3600)
    else:
        data, whole = loop.read_bytes(), round(seconds * SAMPLE_RATE / len(mono))
        with out.open("wb") as file:
            file.writelines([data] * whole)
    loop.unlink()


@main.command()
@click.argument("folder", type=FILE)
def take(folder: Path) -> None:
    """Writes a take of "alexa", and prints its path."""
    from spikewake.audio import read_blocks
    from spikewake.audio.wav import wav_bytes

    (folder / "take.wav").write_bytes(wav_bytes(np.concatenate(list(read_blocks(EXAMPLE)), axis=1)[:, WORD_IN_EXAMPLE]))
    print(folder / "take.wav")


@main.command()
@click.argument("folder", type=FILE)
@click.argument("names", nargs=-1)
def other_heads(folder: Path, names: tuple[str, ...]) -> None:
    """Writes each model with a top layer that differs a little, and so is not shared. Prints their paths."""
    from spikewake import Model

    for name in names:
        *trunk, top = (model := Model.load(name)).layers
        replace(model, layers=(*trunk, replace(top, bias_q10=top.bias_q10 + 1))).save(folder / name)
        print(folder / name)


@main.command()
@click.argument("engine", type=click.Choice(["bytes", "int16", "float32", *PEER_ENGINES]))
@click.argument("wav")
def feed(engine: str, wav: str) -> None:
    """Gives WAV to a peer, or to a Detector as this type, a chunk at a time."""
    if engine in PEER_ENGINES:
        from peers_engines import PEERS, porcupine_package

        peer = PEERS[engine.partition("-")[0]]
        if not peer.is_installed():
            raise click.ClickException(f"{peer.package}=={peer.version} is not installed; see peers.py --help")
        hear = (porcupine_package if engine == "porcupine-package" else peer.start)("alexa")
        size = CHUNK_SAMPLES if engine.endswith("10ms") else peer.frame_samples
    else:
        from spikewake import Detector

        hear, size = Detector("alexa-small").process, CHUNK_SAMPLES
    with wave.open(wav) as audio:
        while data := audio.readframes(500 * size):
            chunks = np.frombuffer(data, np.int16, len(data) // (2 * size) * size).reshape(-1, size)
            if engine != "int16":
                chunks = (
                    chunks / np.float32(32768) if engine == "float32" else chunks.view(f"V{2 * size}").ravel().tolist()
                )
            for chunk in chunks:
                hear(chunk)


@main.command()
@click.argument("wav", type=FILE)
@click.argument("seconds", type=float)
def echo(wav: Path, seconds: float) -> None:
    """Listens for so long to the looped WAV, under the echo of a playback of it backward."""
    from spikewake import LiveDetector
    from spikewake.audio import read_blocks

    speech = np.concatenate([block[0] for block in read_blocks(wav)])
    played = speech[::-1].copy()
    heard = speech // 4 + np.roll(played, SAMPLE_RATE // 10) // 2

    def looped(sound: Array) -> Iterator[Array]:
        chunks = np.split(sound, range(ECHO_CHUNK_SAMPLES, len(sound), ECHO_CHUNK_SAMPLES))
        return islice(cycle(chunks), round(seconds * SAMPLE_RATE / ECHO_CHUNK_SAMPLES))

    for _ in LiveDetector("alexa-small", audio=looped(heard), playback=looped(played)):
        pass


@main.command()
@click.argument("job", type=click.Choice(["file", "page", "module"]))
@click.argument("wav", type=FILE)
@click.argument("seconds", type=float)
def browser(job: str, wav: Path, seconds: float) -> None:
    """Prints the CPU seconds and the peak megabytes of the tab's process. WAV is the file, or the microphone."""
    from playwright.sync_api import sync_playwright
    from serve_load import cpu_seconds, peak_megabytes

    from spikewake import Model
    from spikewake.export.web import web_files

    if not (chromium := shutil.which("chromium")):
        raise click.ClickException("chromium is not installed")
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        (index := Path(folder, "index.html")).write_bytes(web_files({"alexa": Model.load("alexa-small")})["index.html"])
        app = playwright.chromium.launch(
            executable_path=chromium, args=[*flags, f"--use-file-for-fake-audio-capture={wav}"]
        )
        (page := app.new_page()).goto(index.as_uri())
        page.wait_for_selector("#listen:enabled")
        processes = app.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
        tabs = [process["id"] for process in processes if process["type"] == "renderer"]
        before = cpu_seconds(*tabs)
        if job == "file":
            page.set_input_files("#file", wav)
            page.wait_for_selector("#status:has-text('detection')", timeout=0)
        elif job == "page":
            page.click("#listen")
            page.wait_for_selector("#status:has-text('Listening')")
        else:
            page.evaluate("import('spikewake').then(({ listen }) => listen(() => {})).then(() => {})")
        page.wait_for_timeout(0 if job == "file" else 1000 * seconds)
        used = cpu_seconds(*tabs) - before
        print(json.dumps([used.max(), peak_megabytes(tabs[used.argmax()])]))


if __name__ == "__main__":
    main()
