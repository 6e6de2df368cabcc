"""Trains a shipped model from its recipe, through `spikewake train`, and prints the time and memory that it took.

python benchmarks/train_shipped.py CORPUS alexa --out alexa.model

Options after the name, such as --phones, go to `spikewake train`. Give their paths in full.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import click
import corpus as lists
from unheard_voices import withheld

from spikewake import Model
from spikewake.data.word_folders import NOISE_FOLDER
from spikewake.recipe import Recipe

FROM_TEXT = {
    "okay-nabu": ["okay nabu"],
    "hey-jarvis": ["hey jarvis"],
    "hey-mycroft": ["hey mycroft", "--say=hey my croft"],
}


def credit_the_corpus(path: str) -> None:
    """The other models have these credits from their trunk."""
    model, credits = Model.load(path), Recipe.load("alexa").credits + Recipe.load("trunk").credits
    credits = [credit for credit in credits if not credit.startswith("Phone alignments")]
    replace(model, card=replace(model.card, credits=[*credits, *model.card.credits])).save(Path(path))


@click.command(context_settings={"ignore_unknown_options": True})
@lists.argument
@click.argument("name", type=click.Choice([*lists.WORDS, *FROM_TEXT, "stop", "commands", "multilingual", "portable"]))
@click.option("--out", type=click.Path(resolve_path=True), required=True)
@click.option("--recipe", help="[default: the model's own]")
@click.option(
    "--teacher", type=click.Path(exists=True, dir_okay=False), help="The model that the recipe names as such."
)
@click.argument("options", nargs=-1)
def main(corpus: Path, name: str, out: str, recipe: str | None, teacher: str | None, options: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder, withheld(["es", "ja"]) if name == "multilingual" else nullcontext():
        if teacher:
            shutil.copy(teacher, folder)
        if name == "commands":
            sources = lists.command_sources(corpus, Path(folder))
            sources = replace(sources, noise=[x for x in sources.noise if x.name != NOISE_FOLDER])  # --data has that
            words = [f"--data={corpus / 'speech-commands'}"]
        elif name == "multilingual":
            sources, words = lists.multilingual_sources(corpus, Path(folder)), []
        elif name in FROM_TEXT:
            sources = lists.without_words(corpus, name.partition("-")[2], Path(folder), lend=True)
            words, recipe = FROM_TEXT[name], recipe or "from-text"
        else:
            if name == "stop":
                sources = lists.stop_sources(corpus, Path(folder))
            else:
                sources = lists.sources(corpus, ["alexa" if name == "portable" else name], Path(folder), lend=True)
            [word] = sources.words
            words = [word.text, f"--positives={word.positives[0]}", f"--dev-positives={word.dev_positives[0]}"]
        command = [
            sys.executable,
            "-m",
            "spikewake",
            "train",
            *words,
            "--recipe",
            recipe or name,
            *lists.train_options(sources),
        ]
        command.append("--no-screen")  # the transcripts have screened it, and a hard negative must not be lost
        start = time.monotonic()
        if status := subprocess.run([*command, "--out", out, *options], check=False, cwd=folder).returncode:
            raise SystemExit(status)
    if name == "portable":
        credit_the_corpus(out)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(
        f"{(time.monotonic() - start) / 60:.1f} minutes, {sum(usage[:2]) / 60:.1f} of CPU, {megabytes:.0f} MB at most"
    )


if __name__ == "__main__":
    main()
