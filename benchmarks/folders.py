"""Trains a word from clean folders and from spoiled ones, and prints figures for docs/results/own-words.md.

OMP_NUM_THREADS=1 python benchmarks/folders.py CORPUS computer
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import click
import corpus as lists
import numpy as np
import platformdirs
from runs import heading, line

from spikewake.audio.pieces import read_pieces
from spikewake.audio.wav import wav_bytes
from spikewake.data.corpus import hours_of
from spikewake.data.gather import gather
from spikewake.data.sources import Sources, WordSources
from spikewake.files.fingerprints import spread
from spikewake.files.listing import list_recordings
from spikewake.recipe import Recipe
from spikewake.train.output import Output
from spikewake.train.run import Run
from spikewake.word.api import train
from spikewake.word.from_text import complete
from spikewake.word.scan import count_detections, count_heard

TAKES, WRONG, EVERY = 27, 8, 13
# The seed, what is spoiled, and whether it is screened.
ROWS = {
    "Clean": (0, "", True),
    "Clean, another seed": (1, "", True),
    "Three mislabelled": (0, "negatives", True),
    "Three mislabelled in other voices": (0, "guests", True),
    "Eight wrong takes": (0, "takes", True),
    "Three mislabelled, `--no-screen`": (0, "negatives", False),
    "Eight wrong takes, `--no-screen`": (0, "takes", False),
}


def with_mislabelled(sources: Sources, mislabelled: list[Path], speech: list[Path], recording: Path) -> Sources:
    """One is trained on, one is held out, and one lies within a long held-out recording."""
    sounds = [next(read_pieces(file))[:1] for file in (*speech[:12], mislabelled[2], *speech[12:16])]
    recording.write_bytes(wav_bytes(np.concatenate(sounds, axis=1)))
    negatives = [*sources.negatives[:-1], (*list_recordings(sources.negatives[-1]), mislabelled[0])]
    return replace(sources, negatives=negatives, dev_negatives=[*sources.dev_negatives, mislabelled[1], recording])


@click.command()
@lists.argument
@click.argument("name", type=click.Choice(list(lists.WORDS)))
@click.option("--steps", type=click.IntRange(200), default=1200, show_default=True)
@click.option("--cache", type=Path, envvar="SPIKEWAKE_CACHE", default=platformdirs.user_cache_path("spikewake"))
def main(corpus: Path, name: str, steps: int, cache: Path) -> None:
    text, other = lists.WORDS[name], "jarvis" if name != "jarvis" else "alexa"
    own, dev = (list_recordings(corpus / "wake" / name / split) for split in ("train", "dev"))
    takes, others = list(spread(own, TAKES)), list_recordings(corpus / "wake" / other / "train")
    mislabelled, guests = list(spread([x for x in own if x not in takes], 3)), list(spread(dev, 3))
    wrong = dict(zip(spread(takes, WRONG), spread(others, WRONG), strict=True))
    print(
        f"mislabelled: {', '.join(map(str, mislabelled + guests))}\nwrong takes: {', '.join(map(str, wrong.values()))}"
    )
    with tempfile.TemporaryDirectory() as folder:
        # Without the files that hold any wake word, so that the model is never taught to refuse the other one.
        clean = replace(
            lists.sources(corpus, list(lists.WORDS), work := Path(folder), EVERY),
            words=[WordSources(text, [tuple(takes)])],
        )
        unheard = [file for listing in clean.dev_negatives for file in list_recordings(listing)]
        clean = replace(clean, dev_negatives=[tuple(unheard[::2])])
        clean, recipe = complete(
            clean, Recipe().sized("small").changed(training={"steps": steps}), Run(cache, lambda _: None)
        )
        tried = (
            [tuple(x for x in own + dev if x not in takes + mislabelled + guests)],
            [tuple(x for x in others if x not in wrong.values())],
        )
        judged = Sources(
            [WordSources(text, [tuple(takes)], x) for x in tried], clean.negatives[:1], [tuple(unheard[1::2])]
        )
        judge = gather(judged, recipe.changed(augment={"word_variants": 0, "spliced": 0}), cache, 1, lambda _: None)
        speech = list_recordings(corpus / "speech/train/librispeech")
        spoiled = {
            "": clean,
            "negatives": with_mislabelled(clean, mislabelled, speech, work / "household.wav"),
            "guests": with_mislabelled(clean, guests, speech, work / "guests.wav"),
            "takes": replace(clean, words=[replace(clean.words[0], positives=[tuple(wrong.get(x, x) for x in takes)])]),
        }
        hours, counts = hours_of(judge.held_out.negatives, judge.cache), [len(x) for x in judge.held_out.words]
        columns = f"Heard of {counts[0]}", f"False accepts in {hours:.1f} h", f'Fired on "{other}", of {counts[1]}'
        print(heading("Folders", "Left out", *columns, "CPU seconds"))
        for row, (seed, what, screen) in ROWS.items():
            said, start = list[str](), time.process_time()
            run = Run(cache, said.append, Output(work / "model", True), screens=screen)
            model = train(spoiled[what], recipe.changed(training={"seed": seed}), run).model
            seconds, named = time.process_time() - start, [x for x in said if x.startswith("left out")]
            heard, confused = (count_heard(model, judge.cache, x, 0) for x in judge.held_out.words)
            false_accepts = count_detections(model, judge.cache, judge.held_out.negatives, 1)
            click.echo("".join(f"  {x}\n" for x in named), err=True, nl=False)
            click.echo(line(row, len(named), heard, false_accepts, confused, round(seconds)))


if __name__ == "__main__":
    main()
