"""Prints figures for docs/results/shipped-models.md: Home Assistant's three words beside microWakeWord's.

\b
apt install flite; pip install pymicro-wakeword==2.5.0
python benchmarks/assistant_words.py CORPUS

The takes are synthetic. They are by Flite's voices, which neither engine was trained on.
"""

import itertools
import subprocess
import tempfile
from pathlib import Path

import click
import corpus as lists
from peers import false_accepts, measure_ours, measure_peer
from peers_engines import PEERS
from runs import heading, line

from spikewake import Model
from spikewake.evaluate.conditions import STANDARD_CONDITIONS
from spikewake.files.listing import list_recordings

SAID = {"okay nabu": "okay nah boo", "hey jarvis": "hey jarvis", "hey mycroft": "hey my croft"}
VOICES, STRETCHES, ENDINGS = ("slt", "awb", "rms", "kal16"), (0.9, 1.1, 1.3), (".", "?", ",")
PITCHES = 0.9, 1.15
SHOWN = "clean", "10 dB", "0 dB", "other talker"


def takes_of(word: str, folder: Path) -> list[Path]:
    ways, takes = itertools.product(VOICES, STRETCHES, ENDINGS, PITCHES), []
    for number, (voice, stretch, ending, pitch) in enumerate(ways):
        takes.append(folder / f"{word}-{number}.wav")
        settings = ["--setf", f"duration_stretch={stretch}", "--setf", f"f0_shift={pitch}"]
        subprocess.run(["flite", "-voice", voice, *settings, "-t", SAID[word] + ending, "-o", takes[-1]], check=True)
    return takes


@click.command(help=__doc__)
@lists.argument
@click.option(
    "--models", type=click.Path(path_type=Path), help="A folder of NAME-SIZE.model.  [default: the shipped ones]"
)
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
@click.option("--every", type=click.IntRange(1), default=1, help="Takes only every so many files of speech.")
def main(corpus: Path, models: Path | None, split: str, every: int) -> None:
    names, peer = [condition.name for condition in STANDARD_CONDITIONS], PEERS["microwakeword"]
    audio = {
        "negatives": list_recordings(corpus / "speech" / split)[::every],
        "noise": [corpus / "noise" / split, corpus / "music" / split],
        "reverb": [corpus / "rooms" / split],
    }
    click.echo(heading("Word", "Engine", "Takes", "Mean", *SHOWN, "False accepts an hour"))
    with tempfile.TemporaryDirectory() as folder:
        for word in SAID:
            takes, rows = takes_of(word, Path(folder)), {}
            for name in (word.replace(" ", "-") + size for size in ("-small", "-large")):
                model = Model.load(models / f"{name}.model" if models else name)
                rows[f"`{name}`"], _ = measure_ours(model, word, takes, audio)
            rows[peer.name] = measure_peer(peer, word.replace(" ", "_"), takes, audio)
            for engine, row in rows.items():
                hits = sum(row.hits) / len(row.hits), *(row.hits[names.index(name)] for name in SHOWN)
                recalls = (f"{100 * count / row.takes:.1f}" for count in hits)
                click.echo(line(word, engine, row.takes, *recalls, false_accepts(row.false_accepts, row.hours)[0]))


if __name__ == "__main__":
    main()
