"""The C runtime's CPU time for one frame of audio, on each path, with decoding and start-up left out."""

import time
from collections.abc import Callable
from functools import partial

import click
import numpy as np

from spikewake import _runtime
from spikewake.audio import read_blocks
from spikewake.errors import SpikewakeError
from spikewake.model import Model
from spikewake.units import SAMPLE_RATE


def cpu_seconds(job: Callable[[], object]) -> float:
    start = time.thread_time()
    job()
    return time.thread_time() - start


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True)
@click.option("--model", "source", default="alexa-small", show_default=True, help="A shipped model's name, or a file.")
@click.option("--rounds", type=click.IntRange(1), default=20, show_default=True)
def main(files: tuple[str, ...], source: str, rounds: int) -> None:
    try:
        model = Model.load(source)
        blocks = [block[0] for file in files for block in read_blocks(file)]
    except SpikewakeError as fault:
        raise click.ClickException(str(fault)) from None
    if sum(map(len, blocks)) < SAMPLE_RATE:
        raise click.ClickException("give it at least a second of audio")
    samples = np.concatenate(blocks)
    front_end, plain, vector = _runtime.FrontEndKernel(model.front_end.pack()), model.stream(), model.stream()
    plain.use_vectors(False)
    jobs = {"plain path": partial(plain.process, samples)}
    if vector.use_vectors(True):
        jobs["vector path"] = partial(vector.process, samples)
        jobs["  its spectrum"] = partial(front_end.levels, samples)
        jobs["  the rest"] = partial(vector.process_levels, front_end.levels(samples))

    # The jobs take turns, so that other load on the machine falls on all of them alike.
    times = np.array([[cpu_seconds(job) for job in jobs.values()] for _ in range(rounds)])
    seconds, frames = len(samples) / SAMPLE_RATE, len(samples) / model.front_end.hop
    click.echo(f"{seconds:.0f} s of audio, {rounds} rounds, {vector.state_size():,} bytes of state")
    click.echo(f"{'':16}{'best µs/frame':>15}{'median':>10}{'times real time':>17}{'share of plain':>16}")
    for name, column in zip(jobs, times.T, strict=True):
        best, median, share = column.min(), np.median(column), np.median(column / times[:, 0])
        click.echo(
            f"{name:16}{1e6 * best / frames:15.2f}{1e6 * median / frames:10.2f}{seconds / best:17,.0f}{share:16.2f}"
        )


if __name__ == "__main__":
    main()
