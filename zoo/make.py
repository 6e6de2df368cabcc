"""Makes shipped models and trunks from a corpus, and puts them in their places in this checkout.

python zoo/make.py CORPUS work/ alexa

WORK keeps the labels and the checkpoints, so the same command resumes. Empty its made/ to train a NAME again.
"""

import hashlib
import os
import shlex
import subprocess
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

import spikewake
from spikewake import Model
from spikewake.model.names import SHARED_SPAN, TOP, TRUNKS

ZOO = Path(__file__).resolve().parent
CHECKOUT, SUMS = ZOO.parent, ZOO / "SHA256SUMS"
MODELS = tomllib.loads((ZOO / "models.toml").read_text(encoding="utf-8"))


def lineage(names: Iterable[str], from_nothing: bool) -> Iterator[str]:
    """Each name, after what it needs. Unless `from_nothing`, a parent that is in the checkout is taken as it is."""
    for name in names:
        needed = [MODELS[name][role] for role in ("parent", "teacher") if role in MODELS[name]]
        yield from lineage([x for x in needed if from_nothing or "file" not in MODELS[x]], from_nothing)
        yield name


def place_of(name: str, work: Path) -> Path:
    return CHECKOUT / MODELS[name]["file"] if "file" in MODELS[name] else work / "made" / f"{name}.model"


def command_for(name: str, corpus: Path, work: Path) -> list[str]:
    """It writes WORK/made/NAME.model."""
    entry, out, phones = MODELS[name], work / "made" / f"{name}.model", work / "labels" / "phones.tsv"
    recipe = ZOO / "recipes" / entry["recipe"] if entry["recipe"].endswith(".toml") else entry["recipe"]
    if entry["data"] == "trunk":
        parent = place_of(entry["parent"], work) if "parent" in entry else ""
        words = ["benchmarks/pretrain.py", corpus, phones, out, f"--parent={parent}"]
    else:  # its recipe names its parent, which is a shipped trunk
        words = ["benchmarks/train_shipped.py", corpus, entry["data"], f"--out={out}"]
        if "teacher" in entry and "file" not in MODELS[entry["teacher"]]:  # the recipe finds a shipped one by its name
            words += [f"--teacher={place_of(entry['teacher'], work)}"]
        words += [f"--phones={phones}"] if entry.get("phones") else []
    return [*map(str, words), f"--recipe={recipe}", *entry.get("options", ())]


def top_of(model: Model) -> bytes:
    """What `whole_file` makes the model's file from, so that the wheel holds the large trunk once."""
    whole, trunk = model.to_bytes(), (TRUNKS / "large.model").read_bytes()
    shared = b"".join(layer.pack() for layer in model.layers[:-1])
    start = whole.index(shared)
    if trunk[start : (end := start + len(shared))] != shared:
        raise click.ClickException(f"{model.card.words[0]} is not on the large trunk of this checkout: train it again")
    return SHARED_SPAN.pack(start, end) + whole[:start] + whole[end:]


def checksums() -> str:
    files = sorted(entry["file"] for entry in MODELS.values() if "file" in entry)
    return "".join(f"{hashlib.sha256((CHECKOUT / x).read_bytes()).hexdigest()}  {x}\n" for x in files)


def _run(command: list[str], is_dry: bool) -> None:
    click.echo(shlex.join(["python", *command]))
    environment = {"OMP_NUM_THREADS": "1"} | dict(os.environ)  # another number of threads gives other weights
    if not is_dry and (status := subprocess.call([sys.executable, *command], cwd=CHECKOUT, env=environment)):
        raise SystemExit(status)


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.argument("names", metavar="NAME...", nargs=-1, required=True, type=click.Choice(list(MODELS)))
@click.option("--from-nothing", is_flag=True, help="Make its trunk, and that one's parents, again too.")
@click.option("--dry-run", is_flag=True, help="Only print the commands.")
def main(corpus: Path, work: Path, names: tuple[str, ...], from_nothing: bool, dry_run: bool) -> None:
    if not Path(spikewake.__file__).resolve().is_relative_to(CHECKOUT):
        raise click.ClickException('words must find the trunks of this checkout: run pip install -e ".[pretrain]"')
    order = list(dict.fromkeys(lineage(names, from_nothing)))
    if any(MODELS[name]["data"] == "trunk" or MODELS[name].get("phones") for name in order):
        _run(["benchmarks/labels.py", str(corpus), str(work / "labels")], dry_run)
    for name in order:
        if not (made := work / "made" / f"{name}.model").exists():
            _run(command_for(name, corpus, work), dry_run)
        if "file" in MODELS[name] and not dry_run:
            place = place_of(name, work)
            place.write_bytes(top_of(Model.load(made)) if place.suffix == TOP else made.read_bytes())
            SUMS.write_text(checksums(), encoding="utf-8")
            click.echo(f"wrote {MODELS[name]['file']}")


if __name__ == "__main__":
    main()
