"""Instructions for each second of audio on an emulated Cortex-M4, for docs/results/cost.md.

It needs arm-none-eabi-gcc with newlib and qemu-system-arm, and for the other chips riscv64-unknown-elf-gcc,
xtensa-lx106-elf-gcc and qemu-system-riscv32.
"""

import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import click
import corpus as corpora
from chips import COMPILERS, Firmware
from m4_board import Board, Count
from m4_scenes import HOURS_A_DAY, TEN_PHRASES, scenes

from spikewake.errors import SpikewakeError
from spikewake.model import Model
from spikewake.units import Array

NETWORK = "synapses", "layer", "readout", "network", "branches", "silence", "m4_dense"
STAGES = {  # each with its source files
    "Intake and sleep gate": ("intake", "sleep"),
    "Window and bands": ("spectrum",),
    "FFT": ("fft",),
    "Noise floor": ("floor",),
    "Encoder": ("encoder",),
    "Synapses": ("synapses",),
    "Temporal convolutions and neurons": ("layer",),
    "Readout": ("readout",),
}
THREE = "computer-small", "jarvis-small", "smart-mirror-small"
Counts = Mapping[str, Count]  # by scene


def link_dense(board: Board, model: Model) -> str:
    """Its layers are as wide as they can be without more weights than the model has. Returns a description."""
    layers, taps, bands, pool = (
        len(model.layers),
        len(model.layers[0].filter),
        model.front_end.bands,
        model.encoder.pool,
    )

    def weights(width: int) -> int:
        return width * (pool * bands + (layers - 1) * width + layers * taps + 1)

    spiking = sum(layer.weights.size + layer.filter.size for layer in model.layers) + model.readout.output.weights.size
    width = max(width for width in range(4, 2049, 4) if weights(width) <= spiking)
    shape = {"LAYERS": layers, "WIDTH": width, "TAPS": taps, "BANDS": bands, "POOL": pool}
    board.link_dense(*(f"-D{key}={value}" for key, value in (shape | {"WINDOW": model.readout.window}).items()))
    return f"{layers} layers of {width}, with {weights(width):,} weights against the spiking network's {spiking:,}"


def share(counts: Counts, files: Iterable[str]) -> list[float]:
    return [sum(count.by_file.get(file, 0) for file in files) for count in counts.values()]


def totals(counts: Counts) -> list[float]:
    return [count.per_second for count in counts.values()]


def row(name: str, values: list[float], unit: float = 1000, suffix: str = "") -> str:
    day = sum(value * hours / 24 for value, hours in zip(values, HOURS_A_DAY.values(), strict=True))
    return f"| {name} | " + " | ".join(f"{value / unit:,.0f}{suffix}" for value in [*values, day]) + " |"


def table(rows: Iterable[str]) -> None:
    head = f"| | {' | '.join(HOURS_A_DAY)} | A day |\n|---|" + "--:|" * (len(HOURS_A_DAY) + 1)
    click.echo("\n".join([head, *rows, ""]))


def with_another_head(model: Model) -> Model:
    """It is as large as a trained one, and shares as much."""
    *trunk, head = model.layers
    return replace(model, layers=(*trunk, replace(head, weights=head.weights[:, ::-1])))


def report_several(board: Board, speech: Array, folder: Path) -> None:
    three = [Model.load(name) for name in THREE]
    four = [*three, Model.load("alexa-small")]
    exports = {"One word": three[:1], "Three words": three, "Eight words": [*four, *map(with_another_head, four)]}
    exports["Ten typed phrases"] = [Model.from_text(TEN_PHRASES, size="small")]
    click.echo(f"\nA single file: flash and static RAM, in bytes\n\n| | {' | '.join(exports)} |\n|---|" + "--:|" * 4)
    for chip in COMPILERS:
        sizes = [Firmware(chip, models, folder / chip / name).footprint() for name, models in exports.items()]
        click.echo(f"| {chip} | " + " | ".join(f"{flash:,} and {ram:,}" for flash, ram in sizes) + " |")
    counts = [board.count("spiking", first, speech, *others) for first, *others in exports.values()]
    cells = (f"{x.per_second / 1000:,.0f} ({x.per_second / counts[0].per_second:.2f})" for x in counts)
    click.echo(f"| Cortex-M4: thousands of instructions a second in speech | {' | '.join(cells)} |")


def report(model: Model, corpus: Path, seconds: int, folder: Path) -> None:
    front_end = model.front_end
    if (
        model.branches
        or model.listener
        or front_end.microphones > 1
        or front_end.bands % 4
        or len(model.layers[0].filter) % 2
    ):
        raise click.ClickException("the network without spikes can stand in only for a model shaped like alexa-small")
    board, sounds = Board(model, folder / "tuned"), scenes(corpus, seconds)
    wakeful = replace(model, sleep=replace(model.sleep, after=0))

    def run(board: Board, program: str, model: Model) -> Counts:
        return {scene: board.count(program, model, sound) for scene, sound in sounds.items()}

    shipped = run(board, "spiking", model)
    stages = {stage: share(shipped, files) for stage, files in STAGES.items()}
    stages["Trigger, copies and calls"] = [
        total - sum(rest) for total, *rest in zip(totals(shipped), *stages.values(), strict=True)
    ]
    asleep = row("Steps asleep", [count.asleep for count in shipped.values()], 0.01, "%")
    click.echo(f"Thousands of instructions for each second, over {seconds} s of each sound\n")
    riscv = Firmware("rv32imac", [model], folder / "riscv")
    sums = row("**All**", totals(shipped)), row("All, on rv32imac", [*map(riscv.rv32_instructions, sounds.values())])
    table([*(row(stage, values) for stage, values in stages.items()), *sums, asleep])

    click.echo(f"Without spikes: {link_dense(board, model)}\n")
    sleepless, dense = run(board, "spiking", wakeful), run(board, "dense", wakeful)
    table([
        row("Spikes, with sleep", totals(shipped)),
        row("No spikes, with sleep", totals(run(board, "dense", model))),
        row("Spikes, never asleep", totals(sleepless)),
        row("No spikes, never asleep", totals(dense)),
        row("The spiking network alone, never asleep", share(sleepless, NETWORK)),
        row("The same with its encoder", share(sleepless, [*NETWORK, "encoder"])),
        row("The other network alone, never asleep", share(dense, NETWORK)),
    ])  # fmt: skip

    plain = Board(model, folder / "plain", "-U__ARM_FEATURE_DSP", "-O2").count("spiking", model, sounds["Speech"])
    (flash, statics), stack = board.footprint(), max(count.stack_bytes for count in shipped.values())
    state = model.stream().state_size()
    figures = {
        "Flash, bytes": flash,
        "RAM, bytes": statics + stack,
        "Of that, the state": state,
        "Of that, the `sw_model`": statics - state,
        "Of that, the deepest stack": stack,
        "Instructions a second in speech": shipped["Speech"].per_second,
        "The same without the DSP loops, at `-O2`": plain.per_second,
        "Instructions a second in a quiet room": shipped["Quiet room"].per_second,
        "Instructions in the busiest 10 ms chunk": max(count.longest_chunk for count in shipped.values()),
    }
    click.echo("| | |\n|---|--:|")
    click.echo("\n".join(f"| {name} | {value:,.0f} |" for name, value in figures.items()))
    report_several(board, sounds["Speech"], folder)


@click.command(help=__doc__)
@corpora.argument
@click.option(
    "--model", "source", default="alexa-small", show_default=True, help="A wake word's model, by name or file."
)
@click.option("--seconds", type=click.IntRange(1, 300), default=120, show_default=True, help="Of each sound.")
def main(corpus: Path, source: str, seconds: int) -> None:
    try:
        with tempfile.TemporaryDirectory() as folder:
            report(Model.load(source), corpus, seconds, Path(folder))
    except (SpikewakeError, OSError, subprocess.CalledProcessError) as fault:
        raise click.ClickException(str(fault)) from None


if __name__ == "__main__":
    main()
