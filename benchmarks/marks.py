"""Marks ten of each model's false accepts, as on the service's page, and measures what that gains and costs.

OMP_NUM_THREADS=1 python benchmarks/marks.py CORPUS alexa-large:alexa typed:jarvis

Each trial is a shipped model, or `typed`, and a folder of CORPUS/wake. The sensitivity is `high`, for more mistakes.
"""

import re
from itertools import islice
from pathlib import Path

import click
import corpus as lists
import numpy as np
from runs import heading, line
from scipy.signal import fftconvolve

from spikewake import AudioError, Detector, Model
from spikewake.files.listing import list_recordings
from spikewake.serve.choices import GUARD_WAKES
from spikewake.serve.stream import CLIP_SAMPLES
from spikewake.serve.veto import is_vetoed, learn_veto, pattern_of
from spikewake.serve.wakes import read_clip
from spikewake.units import SAMPLE_RATE, Array

MISTAKES, ACCIDENTS, ROOMS = 10, 25, 5
FFT_SAMPLES, COPY_CORRELATION = 1 << 16, 0.95
AFTER = 2 * SAMPLE_RATE  # of a mistake, in what is played again


def wakes(detector: Detector, sound: Array) -> list[tuple[int, Array]]:
    """Where each fired, and its clip."""
    sound = np.pad(sound, (0, SAMPLE_RATE // 2))
    detector.reset()
    ends = [round(found.time * SAMPLE_RATE) for found in detector.process(sound)]
    return [(end, sound[max(end - CLIP_SAMPLES, 0) : end]) for end in ends]


def find_mistakes(corpus: Path, split: str, models: dict[str, Model]) -> dict[str, list[tuple[Array, int]]]:
    """The first of each model, a file each: the sound, and where in that it fired."""
    says_a_word = re.compile("|".join(["alex", *lists.WORDS.values()]), re.IGNORECASE)
    rows = [
        x for x in lists.rows(corpus, split) if x["path"].startswith("speech/") and not says_a_word.search(x["text"])
    ]
    detector, found = Detector(models, "high"), {name: [] for name in models}
    for number in np.random.default_rng(0).permutation(len(rows)):
        sound = np.pad(read_clip(corpus / rows[number]["path"]), SAMPLE_RATE // 2)
        detector.reset()
        for name, end in {x.model: round(x.time * SAMPLE_RATE) for x in detector.process(sound)}.items():
            found[name].append((sound[: end + AFTER], end))
        if min(map(len, found.values())) >= MISTAKES:
            break
    return {name: own[:MISTAKES] for name, own in found.items()}


def distinct(takes: list[Array]) -> list[Array]:
    """Some of the corpus's takes are one recording, cut at other places. Their waveforms give them away."""
    kept: list[Array] = []
    spectra = np.empty((0, FFT_SAMPLES // 2 + 1), np.complex64)
    for take in takes:
        spectrum = np.fft.rfft(take / np.linalg.norm(take.astype(float)), FFT_SAMPLES).astype(np.complex64)
        if np.fft.irfft(spectra * spectrum.conj()).max(initial=0) < COPY_CORRELATION:
            kept, spectra = [*kept, take], np.vstack([spectra, spectrum])
    return kept


def played(sound: Array, noise: Array, snr_db: float, rng: np.random.Generator, room: Array | None = None) -> Array:
    """A little later and softer, in noise."""
    heard = sound if room is None else fftconvolve(sound, room[abs(room).argmax() :])[: len(sound)]
    heard = np.pad(heard / heard.std(), (rng.integers(480), 0))
    noise = noise.take(rng.integers(len(noise)) + np.arange(len(heard)), mode="wrap")
    mixed = heard + noise / (noise.std() + 1) * 10 ** (-snr_db / 20)
    return (0.7 * sound.std() * mixed).clip(-32768, 32767).astype(np.int16)


def trial(
    model: Model, mistakes: list[tuple[Array, int]], takes: list[Array], noise: Array, rooms: list[Array]
) -> list:
    detector, rng, vetoes = Detector(model, "high"), np.random.default_rng(0), []
    clean = [wakes(detector, take) for take in takes]
    noisy = [wakes(detector, played(take, noise, 10, rng)) for take in takes]
    heard = [number for number, own in enumerate(clean) if own]
    others = [clean[number][0][1] for number in rng.choice(heard, GUARD_WAKES)]

    def marked(clip: Array, takes: list[Array]) -> list:
        try:
            return [learn_veto(clip, takes, vetoes)]
        except AudioError:
            return []

    for sound, end in mistakes:
        vetoes += marked(sound[max(end - CLIP_SAMPLES, 0) : end], others)

    def again(sounds: list[tuple[Array, int]]) -> str:
        clips = [[x for at, x in wakes(detector, sound) if abs(at - end) < SAMPLE_RATE] for sound, end in sounds]
        return f"{sum(map(bool, clips))} to {sum(any(not is_vetoed(x, vetoes) for x in own) for own in clips)}"

    patterns = [[[pattern_of(clip) for _, clip in own] for own in each] for each in (clean, noisy)]

    def hits(vetoes: list) -> Array:
        """[clean and noisy, takes]"""
        return np.array(
            [[any(not any(v.matches(x) for v in vetoes) for x in own) for own in each] for each in patterns]
        )

    before, after, losses = hits([]), hits(vetoes), []
    for number in islice(rng.permutation(heard), ACCIDENTS):  # with no other wakes for the guard to go by
        lost = before & ~(after & hits(marked(clean[number][0][1], [])))
        losses.append(100 * np.delete(lost, number, 1).mean(1).max())
    return [
        f"{len(vetoes)} of {len(mistakes)}",
        again(mistakes),
        again([(played(sound, noise, 30, rng), end) for sound, end in mistakes]),
        again([(played(sound, noise, 20, rng, room), end) for sound, end in mistakes for room in rooms]),
        len(takes),
        *(f"{old} to {new}" for old, new in zip(before.sum(1), after.sum(1), strict=True)),
        f"{np.mean(losses):.1f}, {max(losses):.1f}",
    ]


@click.command()
@lists.argument
@click.argument("trials", metavar="MODEL:FOLDER...", nargs=-1, required=True)
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
def main(corpus: Path, trials: tuple[str, ...], split: str) -> None:
    parts = {each: each.rpartition(":")[::2] for each in trials}
    models = {x: Model.from_text(lists.WORDS[w]) if m == "typed" else Model.load(m) for x, (m, w) in parts.items()}
    mistakes = find_mistakes(corpus, split, models)
    noise = np.concatenate([read_clip(x)[: 5 * SAMPLE_RATE] for x in list_recordings(corpus / "noise" / split)[:40]])
    files = list_recordings(corpus / "rooms" / split)
    rooms = [read_clip(file)[:SAMPLE_RATE].astype(float) for file in files[:: len(files) // ROOMS][:ROOMS]]
    replays = "Replayed", "In faint noise", "In five rooms"
    print(
        heading("Model", "Marked", *replays, "Takes", "Heard, clean", "At 10 dB", "An accident's points: mean, worst")
    )
    for name, (_, folder) in parts.items():
        takes = distinct([read_clip(file) for file in list_recordings(corpus / "wake" / folder / split)])
        print(line(f"`{name}`", *trial(models[name], mistakes[name], takes, noise, rooms)), flush=True)


if __name__ == "__main__":
    main()
