"""Prints figures for docs/results/cost.md and docs/results/shipped-models.md.

python benchmarks/sleep_and_drift.py CORPUS

It reads the streams that the referee has built in CORPUS/streams.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import corpus as lists
import numpy as np
from runs import heading, line
from scipy.signal import oaconvolve, resample_poly

from spikewake import _runtime
from spikewake.audio import read_blocks
from spikewake.augment.waveforms import read_room
from spikewake.model import NO_SCORE_Q8, STEP, Model
from spikewake.model.stages import Sleep
from spikewake.units import SAMPLE_RATE, Array

CONDITIONS = "clean", "quiet", "after-speech", "10dB", "room-10dB", "0dB", "minus5dB"
DRIFTS = -10, -5, -2, 0, 2, 5, 10
STARTS = 0, 120, 240, 360  # samples left out, which moves every word against the 30 ms steps
BEAT_PERIOD, BEATS, BEEP = SAMPLE_RATE // 4, 12, SAMPLE_RATE // 100


def streams(corpus: Path, name: str, split: str) -> Iterator[tuple[Array, Array]]:
    """Each condition's samples, and its words' spans in seconds."""
    for condition in CONDITIONS:
        path = corpus / "streams" / f"{name}_{split}_{split}_{condition}.wav"
        spans = np.array(json.loads(path.with_suffix(".json").read_text())["spans"])
        yield np.concatenate([block[0] for block in read_blocks(path)]), spans


def heard(model: Model, samples: Array, spans: Array, error_ppm: int = 0) -> tuple[int, int, float]:
    """The hits, by the referee's rule, the words, and the share of steps asleep."""
    (stream := model.stream()).correct_clock(error_ppm)
    steps = np.frombuffer(stream.process(samples), STEP)
    times = steps["clock"][steps["fired"] == 1] / SAMPLE_RATE
    hits = ((times > spans[:, :1]) & (times < spans[:, 1:] + 1)).any(axis=1)
    return int(hits.sum()), len(spans), float(np.mean(steps["score_q8"] == NO_SCORE_Q8))


def resampled(sound: Array, up: int, down: int) -> Array:
    return np.asarray(resample_poly(sound.astype(np.float32), up, down).round().clip(-32768, 32767), np.int16)


def taken_by(percent: int, sound: Array) -> Array:
    """As a clock that is so many percent fast would sample it."""
    return resampled(sound, 100 + percent, 100)


def estimates(percent: int, rooms: list[Path]) -> list[int | None]:
    """From three seconds of 2 kHz beeps in each room, with white noise 20 dB under a beep."""
    time, rng, found = np.arange(BEATS * BEAT_PERIOD), np.random.default_rng(0), []
    beeps = np.sin(time * np.pi / 4) * (time % BEAT_PERIOD >= BEAT_PERIOD - BEEP)
    for room in rooms:
        sound = oaconvolve(beeps, read_room(room)[0])
        sound = 4000 * sound / np.abs(sound).max() + rng.normal(0, 283, len(sound))
        found.append(_runtime.clock_error(taken_by(percent, sound), BEAT_PERIOD))
    return found


def print_sleep(corpus: Path, split: str) -> None:
    rows = []
    for name in lists.WORDS:
        models = replace(model := Model.load(name, "small"), sleep=Sleep()), model
        rows.append([[heard(x, *stream) for x in models] for stream in streams(corpus, name, split)])
    found = np.array(rows)  # [words, conditions, awake or asleep, 3]
    print(heading("", *CONDITIONS))
    for title, part in [("`alexa-small`", found[:1]), ("The four words", found)]:
        hits, words = part[..., 0].sum(0).astype(int), int(part[:, 0, 0, 1].sum())
        print(line(f"{title}, of {words}: awake, and with sleep", *(f"{awake}, {slept}" for awake, slept in hits)))
    print(line("Time asleep", *(f"{share:.0%}" for share in found[:, :, 1, 2].mean(0))))


def drift_hits(model: Model, samples: Array, spans: Array, percent: int, error_ppm: int) -> list[list[int]]:
    """From each start: as the clock takes it, with the runtime's correction, and with a long filter in its place."""
    drifted, late = taken_by(percent, samples), spans * (1 + percent / 100)
    ways = [(drifted, late, 0), (drifted, late, error_ppm), (resampled(drifted, 100, 100 + percent), spans, 0)]
    return [[heard(model, sound[start:], times, ppm)[0] for start in STARTS] for sound, times, ppm in ways]


def print_drift(corpus: Path, split: str) -> None:
    rooms = sorted((corpus / "rooms" / split).iterdir())
    found = {percent: [ppm for ppm in estimates(percent, rooms) if ppm is not None] for percent in DRIFTS}
    worst = {percent: max(found[percent], key=lambda ppm: abs(ppm - 10_000 * percent)) for percent in DRIFTS}
    hits, takes = np.zeros((len(DRIFTS), 3, len(STARTS))), 0
    for word in lists.WORDS:
        model = Model.load(word, "small")
        for samples, spans in streams(corpus, word, split):
            hits += [drift_hits(model, samples, spans, percent, worst[percent]) for percent in DRIFTS]
            takes += len(spans)
    print(f"Recall in % of {takes:,} takes, with its range over {len(STARTS)} starts")
    columns = "Rooms with an estimate", "Its worst error", "Not corrected", "Corrected", "With a long filter"
    print(heading("Clock error", *columns))
    for percent, recalls in zip(DRIFTS, 100 * hits / takes, strict=True):
        accuracy = f"{len(found[percent])} of {len(rooms)}", f"{abs(worst[percent] / 10_000 - percent):.2f} points"
        print(line(f"{percent:+}%", *accuracy, *(f"{x.mean():.1f} ({x.min():.1f}-{x.max():.1f})" for x in recalls)))


@click.command()
@lists.argument
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
def main(corpus: Path, split: str) -> None:
    print_sleep(corpus, split)
    print_drift(corpus, split)


if __name__ == "__main__":
    main()
