"""How many takes `LiveDetector` hears over the device's own music, with and without its playback.

python benchmarks/own_speaker.py CORPUS --split test --webrtc
"""

import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import click
import corpus as corpora
import numpy as np
from own_speaker_scenes import RoomRecording, Setup, sessions
from runs import heading, line

from spikewake import LiveDetector
from spikewake.units import SAMPLE_RATE, Array

SIZES = "small", "large"
MODELS = [f"{name}-{size}" for size in SIZES for name in corpora.WORDS]
CHUNK_SAMPLES = 2560  # as from a microphone
Hear = Callable[[RoomRecording], LiveDetector]


def _chunks(samples: Array) -> list[Array]:
    return np.split(samples, range(CHUNK_SAMPLES, len(samples), CHUNK_SAMPLES))


def _plain(session: RoomRecording) -> LiveDetector:
    return LiveDetector(MODELS, audio=_chunks(session.microphone))


def _cancelled(session: RoomRecording) -> LiveDetector:
    return LiveDetector(MODELS, audio=_chunks(session.microphone), playback=_chunks(session.playback))


def _webrtc(session: RoomRecording) -> LiveDetector:
    from pywebrtc_audio import EchoCanceller

    return _plain(session._replace(microphone=EchoCanceller().process(session.microphone, session.playback.ravel())))


ROWS: dict[str, tuple[Hear, Setup]] = {
    "No music": (_plain, Setup(music=False)),
    "No cancelling": (_plain, Setup()),
    "WebRTC's AEC3": (_webrtc, Setup()),
    "Cancelled": (_cancelled, Setup()),
    "Clocks 100 ppm apart": (_cancelled, Setup(drift_ppm=100)),
    "3% distortion": (_cancelled, Setup(distortion=0.03)),
    "10% distortion": (_cancelled, Setup(distortion=0.1)),
    "Stereo": (_cancelled, Setup(stereo=True)),
    "Stereo, 100 ppm and 3%": (_cancelled, Setup(stereo=True, drift_ppm=100, distortion=0.03)),
    "A knob turned 6 dB every 10 s": (_cancelled, Setup(volume_db=6)),
    "Speech in place of music": (_cancelled, Setup(speaks=True)),
    "The word 20 dB under": (_cancelled, Setup(under_db=20)),
}


def _measure(corpus: Path, split: str, hear: Hear, setup: Setup) -> list[str]:
    heard, reported, takes, cpu_s, hours = Counter[str](), 0, 0, 0.0, 0.0
    for session in sessions(corpus, split, setup):
        began = time.process_time()
        detections = [detection for detection, _ in hear(session)]
        cpu_s, hours = cpu_s + time.process_time() - began, hours + len(session.microphone) / SAMPLE_RATE / 3600
        takes, reported = takes + len(session.words), reported + len(detections)
        for word, start, end in session.words:
            heard.update({x.model.split("-")[-1] for x in detections if x.word == word and start <= x.time <= end})
    shares = [f"{100 * heard[size] / takes:.1f}% ({heard[size]} of {takes})" for size in SIZES]
    return [*shares, str(reported - heard.total()), f"{cpu_s / hours:.0f}"]


@click.command(help=__doc__)
@corpora.argument
@click.option("--split", type=click.Choice(["dev", "test"]), default="dev", show_default=True)
@click.option("--only", "rows", type=click.Choice(list(ROWS)), multiple=True, default=list(ROWS), help="It repeats.")
@click.option("--webrtc", is_flag=True, help="Also WebRTC's canceller, from the package pywebrtc-audio.")
def main(corpus: Path, split: str, rows: tuple[str, ...], webrtc: bool) -> None:
    click.echo(heading("Condition", "Small", "Large", "Other detections", f"CPU s an hour, with {len(MODELS)} models"))
    for name in rows:
        if webrtc or ROWS[name][0] is not _webrtc:
            click.echo(line(name, *_measure(corpus, split, *ROWS[name])))


if __name__ == "__main__":
    main()
