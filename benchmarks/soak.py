"""Streams a loop of audio through one Detector for 1,000 hours, and exits with 1 if anything has drifted. Linux only.

A pass holds each take of the word, speech, and a few seconds of each extreme. Ten times in a run, one extreme also
lasts for a 200th of the run. Every length is a whole number of steps, so each pass should give the same detections.
"""

import itertools
import resource
import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from spikewake import Detector, Model
from spikewake.audio import read_blocks
from spikewake.files.listing import list_recordings
from spikewake.units import SAMPLE_RATE, Array

HOUR = 3600 * SAMPLE_RATE
STRETCHES, EXTREME_STEPS = 10, 200
MOST_GROWTH_KB = 1024
Heard = list[tuple[int, float]]  # samples into the pass, and the score


def extremes(length: int) -> list[Array]:
    rails = np.random.default_rng(0).choice([-32768, 32767], length)
    sounds = (
        np.zeros(length),
        rails,
        np.full(length, 32767),
        np.resize([-32768, 32767], length),
        np.full(length, -32768),
    )
    return [sound.astype(np.int16) for sound in sounds]


def compose(takes: list[Path], speech: list[Path], step: int) -> tuple[Array, list[range]]:
    """One pass, and where in it each take lies."""
    parts, places, rng = [], [], np.random.default_rng(0)
    for take, other in zip(takes, itertools.cycle(speech)):
        word, talk = (np.concatenate([block[0] for block in read_blocks(path)]) for path in (take, other))
        before, after = rng.normal(0, 10, (2, SAMPLE_RATE)).astype(np.int16)
        start = sum(map(len, parts))
        places.append(range(start, start + len(before) + len(word) + len(after)))
        parts += [before, word, after, talk[: 5 * SAMPLE_RATE]]
    sound = np.concatenate([*parts, *extremes(EXTREME_STEPS * step)])
    return np.pad(sound, (0, -len(sound) % step)), places


class Feeder:
    def __init__(self, model: Model) -> None:
        self._detector, self._rng = Detector(model), np.random.default_rng(0)
        self.samples = self.detections = self.wrong_times = 0

    def hear(self, sound: Array) -> Heard:
        """A time is wrong unless it is exactly that of a sample in the chunk that gave it."""
        start, heard = self.samples, []
        for chunk in self._chunks(sound):
            for found in self._detector.process(chunk):
                sample = round(found.time * SAMPLE_RATE)
                self.wrong_times += found.time != sample / SAMPLE_RATE or not 0 < sample - self.samples <= len(chunk)
                heard.append((sample - start, found.score))
            self.samples += len(chunk)
        self.detections += len(heard)
        return heard

    def _chunks(self, sound: Array) -> Iterator[Array]:
        while len(sound):
            size = self._rng.integers(1, 2 * SAMPLE_RATE)
            yield sound[:size]
            sound = sound[size:]


def resident_kb() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() // 1024


@click.command(help=__doc__)
@click.argument("takes", type=click.Path(exists=True, path_type=Path))
@click.argument("speech", type=click.Path(exists=True, path_type=Path))
@click.option("--model", "source", default="alexa-small", show_default=True)
@click.option("--hours", type=click.FloatRange(min=0), default=1000, show_default=True)
def main(takes: Path, speech: Path, source: str, hours: float) -> None:
    model = Model.load(source)
    sound, places = compose(list_recordings(takes), list_recordings(speech), model.step_samples)
    stretches = extremes(EXTREME_STEPS * model.step_samples)
    feeder, started = Feeder(model), time.process_time()

    def recall(heard: Heard) -> int:
        return sum(any(sample in place for sample, _ in heard) for place in places)

    first = feeder.hear(sound)
    last = usual = feeder.hear(sound)  # the first pass alone follows no sound
    passes, changed, in_stretches, recalls, memory = 2, 0, 0, {recall(usual)}, [resident_kb()]
    for number, stretch in zip(range(STRETCHES), itertools.cycle(stretches)):
        for _ in range(round(hours * HOUR / 200 / len(stretch))):
            in_stretches += len(feeder.hear(stretch))
        recalls.add(recall(feeder.hear(sound)))  # and this one follows another sound
        passes += 1
        while feeder.samples < hours * HOUR * (number + 1) / STRETCHES:
            last = feeder.hear(sound)
            passes, changed = passes + 1, changed + (last != usual)
        memory.append(resident_kb())
        print(f"{feeder.samples / HOUR:6.1f} h: heard {recall(last)} of {len(places)}, {memory[-1]} kB", flush=True)

    growth, cpu_s = max(memory) - memory[0], time.process_time() - started
    print(f"{feeder.samples} samples, {feeder.samples / 2**32:.2f} times 2^32, in {cpu_s:.0f} CPU seconds")
    print(f"{passes} passes of {len(sound) / SAMPLE_RATE:.0f} s; {changed} differ from the second in a time or a score")
    print(f"{feeder.detections} detections, {feeder.wrong_times} with a wrong time, {in_stretches} in stretches")
    print(f"heard {recall(first)} in the first pass, {recall(last)} in the last, and never under {min(recalls)}")
    print(f"memory grew by {growth} kB")
    if changed or feeder.wrong_times or growth > MOST_GROWTH_KB or not 0 < recall(first) == recall(last):
        raise click.ClickException("the soak failed")


if __name__ == "__main__":
    main()
