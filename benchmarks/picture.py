"""Draws a clip's spectrogram, spikes and score, as the report of `spikewake evaluate` does.

python benchmarks/picture.py
python benchmarks/picture.py take.wav take.png --model computer
"""

import io
from functools import partial
from pathlib import Path

import click
from PIL import Image

from spikewake import Model, SpikewakeError
from spikewake.audio.pieces import read_pieces
from spikewake.evaluate.report import figures
from spikewake.evaluate.report.trace import trace
from spikewake.evaluate.sources import two_channels
from spikewake.files import write_atomically

CHECKOUT = Path(__file__).resolve().parents[1]
INCHES, DPI, COLOURS = (9.0, 5.0), 150, 96  # with a palette, the file is a third of the size


@click.command()
@click.argument("audio", type=click.Path(dir_okay=False, path_type=Path), default=CHECKOUT / "examples" / "alexa.wav")
@click.argument("png", type=click.Path(dir_okay=False, path_type=Path), default=CHECKOUT / "docs" / "spikes.png")
@click.option("--model", "source", default="alexa-small", show_default=True)
def main(audio: Path, png: Path, source: str) -> None:
    """Draws the model's first word in AUDIO into PNG. The defaults remake the README's picture."""
    try:
        model, samples = Model.load(source), two_channels(next(read_pieces(audio)))
    except SpikewakeError as fault:
        raise click.ClickException(str(fault)) from None
    plot = partial(figures.anatomy, trace(model, samples, 0, model.trigger.threshold_q8), INCHES)
    picture = Image.open(io.BytesIO(figures.draw(plot, figures.DARK, "png", DPI))).convert("RGB")
    file = io.BytesIO()
    picture.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1).save(file, "png", optimize=True)
    write_atomically(png, file.getvalue())
    print(f"{png}: {file.tell() / 1000:.0f} kB")


if __name__ == "__main__":
    main()
