"""Times `Detector.process` beside Porcupine's C library, on WAV, which is speech at 16 kHz in one channel.

All take turns in one process, so a busy machine slows them alike. It needs pvporcupine 1.9.5.

python benchmarks/chunks.py speech.wav --model alexa-small --text "hey marble"
"""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import click
import numpy as np
from peers_engines import PEERS
from runs import heading, line

from spikewake import Detector, Model
from spikewake.audio import read_blocks
from spikewake.errors import SpikewakeError
from spikewake.units import SAMPLE_RATE, Array

PEER = PEERS["porcupine"]
Job = tuple[Callable[[Any], object], Sequence[Any]]  # what hears a chunk, and the chunks


def cut(samples: Array, size: int) -> list[Array]:
    return list(samples[: len(samples) // size * size].reshape(-1, size))


def jobs_of(name: str, model: Model, samples: Array, size: int) -> dict[str, Job]:
    forms = {
        "int16": cut(samples, size),
        "bytes": [chunk.tobytes() for chunk in cut(samples, size)],
        "float32": cut(samples / np.float32(32768), size),
        "float64": cut(samples / 32768, size),
        "all at once": [samples],
    }
    return {f"{name}, {form}": (Detector(model).process, chunks) for form, chunks in forms.items()}


def cpu_seconds(job: Job) -> float:
    (hear, chunks), started = job, time.process_time()
    for chunk in chunks:
        hear(chunk)
    return time.process_time() - started


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("wav", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", "names", multiple=True, default=["alexa-small", "alexa-large"], help="It repeats.")
@click.option("--text", "texts", multiple=True, help="A typed phrase. It repeats.")
@click.option("--milliseconds", type=click.IntRange(1, 1000), default=20, help="Of a chunk.")
@click.option("--rounds", type=click.IntRange(1), default=7)
def main(wav: Path, names: tuple[str, ...], texts: tuple[str, ...], milliseconds: int, rounds: int) -> None:
    if not PEER.is_installed():
        raise click.ClickException(f"{PEER.package}=={PEER.version} is not installed; see peers.py --help")
    try:
        samples = np.concatenate([block[0] for block in read_blocks(wav)])
        models = {f"`{x}`": Model.load(x) for x in names} | {f'"{x}"': Model.from_text(x) for x in texts}
    except SpikewakeError as fault:
        raise click.ClickException(str(fault)) from None
    if len(samples) < SAMPLE_RATE:
        raise click.ClickException("WAV must last a second or more")
    jobs: dict[str, Job] = {PEER.name: (PEER.start("alexa"), [x.tobytes() for x in cut(samples, PEER.frame_samples)])}
    for name, model in models.items():
        jobs |= jobs_of(name, model, samples, SAMPLE_RATE * milliseconds // 1000)
    turns = [[cpu_seconds(job) * 3600 * SAMPLE_RATE / len(samples) for job in jobs.values()] for _ in range(rounds)]
    click.echo(heading("Engine", "CPU s an hour", "Of Porcupine's", "In the worst round"))
    for index, name in enumerate(jobs):
        times = [turn[0] / turn[index] for turn in turns]
        ratios = [f"1/{x:.1f}" if index else "" for x in (median(times), min(times))]
        click.echo(line(name, f"{median(turn[index] for turn in turns):#.3g}", *ratios))


if __name__ == "__main__":
    main()
