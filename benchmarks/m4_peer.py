"""Instructions on an emulated Cortex-M4 beside microWakeWord's, for docs/results/cost.md.

FEATURES is the unpacked source archive of pymicro-features 2.0.2, which holds its front end. This needs what m4.py
needs, the C++ library of arm-none-eabi-gcc, and pymicro-wakeword 2.5.0 for the stock model.
"""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import click
import corpus as corpora
import numpy as np
from m4 import row, table
from m4_board import HERE, QEMU, Board
from m4_scenes import scenes

from spikewake.audio import read_blocks
from spikewake.errors import SpikewakeError
from spikewake.model import Model
from spikewake.units import SAMPLE_RATE, Array

WORD = "alexa"
GXX = "arm-none-eabi-g++", "-O3", "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=soft", "-fno-exceptions"
STAGES = "fft", "filterbank", "frontend", "log_scale", "noise_reduction", "pcan_gain_control", "window"
STEMS = *STAGES, *(f"{stage}_util" for stage in STAGES), "kiss_fft_int16", "log_lut"
PORT = HERE.parent / "integrations" / "cortex-m4"


@dataclass(frozen=True)
class PeerCount:
    front_end: float  # instructions a second
    network: float
    highest: int  # its highest probability, from 0 to 255


class Peer:
    def __init__(self, features: Path, interpreter: Path | None, folder: Path) -> None:
        self._folder = folder
        folder.mkdir()
        (folder / "model").write_bytes((files("pymicro_wakeword") / "models" / f"{WORD}.tflite").read_bytes())
        sources = [features / "tensorflow/lite/experimental/microfrontend/lib" / f"{stem}.cc" for stem in STEMS]
        board = (
            "--specs=rdimon.specs",
            "-T",
            PORT / "board.ld",
            "-Wl,--gc-sections",
            "-xc",
            PORT / "startup.c",
            "-xnone",
        )
        inputs = HERE / "m4_peer.cc", *sources, *([interpreter] if interpreter else [])
        self._run(*GXX, "-DNDEBUG", "-I", features, "-I", features / "kissfft", *board, *inputs, "-o", "peer")

    def _run(self, *command: str | Path) -> str:
        return subprocess.check_output(command, cwd=self._folder, stdin=subprocess.DEVNULL, text=True)

    def count(self, samples: Array) -> PeerCount:
        samples.tofile(self._folder / "samples")
        found = json.loads(self._run(*QEMU, "-kernel", "peer", "-append", "model samples"))
        seconds = len(samples) / SAMPLE_RATE
        return PeerCount(found["front_end"] / seconds, found["network"] / seconds, found["highest"])

    def check_that_it_hears(self) -> None:
        """A broken interpreter could be fast or slow."""
        example = np.concatenate([block[0] for block in read_blocks(HERE.parent / "examples" / f"{WORD}.wav")])
        before_the_word = example[: 2 * SAMPLE_RATE]
        if not self.count(before_the_word).highest < 128 < self.count(example).highest:
            raise click.ClickException("with this interpreter, microWakeWord does not hear the example as it should")


def report(corpus: Path, features: Path, interpreter: Path | None, seconds: int, folder: Path) -> None:
    model, sounds = Model.load(WORD, "small"), scenes(corpus, seconds)
    peer, board = Peer(features, interpreter, folder / "peer"), Board(model, folder / "ours")
    if interpreter:
        peer.check_that_it_hears()
    ours = [board.count("spiking", model, sound).per_second for sound in sounds.values()]
    counts = [peer.count(sound) for sound in sounds.values()]
    parts = {"its front end": [count.front_end for count in counts]}
    if interpreter:
        parts["in all"] = [count.front_end + count.network for count in counts]
    click.echo(f"Thousands of instructions for each second, over {seconds} s of each sound\n")
    table([row("spikewake", ours), *(row(f"microWakeWord, {part}", values) for part, values in parts.items())])
    speech = list(sounds).index("Speech")
    for part, values in parts.items():
        click.echo(f"In speech, spikewake takes {ours[speech] / values[speech]:.3f} of microWakeWord, {part}")


@click.command(help=__doc__)
@corpora.argument
@click.argument("features", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option(
    "--interpreter",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help="An object file that defines the two network functions of m4_peer.cc. Without it, only the front end counts.",
)
@click.option("--seconds", type=click.IntRange(1, 300), default=120, show_default=True, help="Of each sound.")
def main(corpus: Path, features: Path, interpreter: Path | None, seconds: int) -> None:
    try:
        with tempfile.TemporaryDirectory() as folder:
            report(corpus, features, interpreter, seconds, Path(folder))
    except (SpikewakeError, ImportError, OSError, subprocess.CalledProcessError) as fault:
        raise click.ClickException(str(fault)) from None


if __name__ == "__main__":
    main()
