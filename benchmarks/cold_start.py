"""Prints figures for docs/results/shipped-models.md: hits and false accepts in sounds that each start a stream.

python benchmarks/cold_start.py CORPUS referee.py alexa-small computer-small jarvis-small smart-mirror-small
"""

import runpy
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import corpus as lists
import numpy as np
from runs import heading, line

from spikewake import Detector, Model
from spikewake.audio.samples import to_int16
from spikewake.units import SAMPLE_RATE, Array

LEAD, CUT = SAMPLE_RATE // 20, 2 * SAMPLE_RATE
IN_THE_INDEX = {"خيارات": "ar:options"}
Referee = dict[str, Any]  # its module's names
Piece = tuple[Array, tuple[int, int] | None]  # sound, and the word's span in it


def recorded_words(model: Model) -> list[str]:
    return [word for word in model.card.words if word in (*lists.WORDS.values(), "北京", *IN_THE_INDEX)]


def heard_in_a_stream(referee: Referee, model: Model, word: str, pieces: Iterable[Piece]) -> int:
    detector, found, spans, at = Detector(model), [], [], 0
    for sound, span in pieces:
        found += [{"word": x.word, "time": x.time} for x in detector.process(sound.clip(-1, 1))]
        spans += [[(at + edge) / SAMPLE_RATE for edge in span]] if span else []
        at += len(sound)
    return int(referee["score_hits"](found, word, spans)["hits"])


def heard_from_cold(model: Model, word: str, pieces: Iterable[Piece]) -> int:
    """Each sound is cut just before its word. As for the referee, a hit comes within a second of the word's end."""
    detector, hits = Detector(model), 0
    for sound, span in pieces:
        if span:
            cut = sound[max(span[0] - LEAD, 0) : span[1] + SAMPLE_RATE].clip(-1, 1)
            hits += any(x.word == word for x in detector.process(cut))
            detector.reset()
    return hits


def print_words(referee: Referee, corpus: Path, models: Sequence[Model], split: str) -> None:
    print(heading("Word", "Takes", "`clean`", "Cut", "Cut, not settled", "`10dB`", "Cut", "Cut, not settled"))
    for model in models:
        for word in recorded_words(model):
            streams, counts = referee["Streams"](corpus, [IN_THE_INDEX.get(word, word)], split, split, 0), []
            for condition in "clean", "10dB":
                pieces = list(streams.with_word(referee["WITH_WORD"][condition]))
                counts.append(heard_in_a_stream(referee, model, word, pieces))
                counts += [heard_from_cold(x, word, pieces) for x in (model, replace(model, settle=0))]
            print(line(word, len(pieces) - 1, *counts), flush=True)


def print_false_accepts(referee: Referee, corpus: Path, models: Sequence[Model], split: str, every: int) -> None:
    """Each model is spared the files whose transcript holds one of its words."""
    streams = referee["Streams"](corpus, [lists.WORDS["alexa"]], split, split, 0)
    rows = [x for x in streams.index if x["split"] == split and x["path"].startswith(("speech/", "noise/", "music/"))]
    listeners = [(Detector(x), Detector(replace(x, settle=0)), Detector(x), Counter[str]()) for x in models]
    for row in rows[::every]:
        sound = to_int16(referee["read"](corpus / row["path"]).clip(-1, 1))
        cuts = np.split(sound, range(CUT, len(sound), CUT))
        for unbroken, unsettled, cold, counts in listeners:
            if not any(word in row["text"].lower() for word in cold.models[0].card.words):
                counts.update(samples=len(sound), cuts=len(cuts), unbroken=len(unbroken.process(sound)))
                counts.update(unsettled=len(unsettled.process(sound)))
                counts.update(cold=sum(len(cold.process(cut) + cold.flush()) for cut in cuts))
    print(heading("False accepts", "Hours", "In one stream", "The same, not settled", "Cuts of 2 s", "In those"))
    for model, (*_, counts) in zip(models, listeners, strict=True):
        hours = f"{counts['samples'] / SAMPLE_RATE / 3600:.1f}"
        print(line(", ".join(model.card.words), hours, *(counts[x] for x in ("unbroken", "unsettled", "cuts", "cold"))))


@click.command(help=__doc__)
@lists.argument
@click.argument("script", metavar="REFEREE", type=click.Path(exists=True, dir_okay=False))
@click.argument("sources", metavar="MODEL...", nargs=-1, required=True)
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
@click.option("--every", type=click.IntRange(1), default=1, help="Takes only every so many files without a word.")
def main(corpus: Path, script: str, sources: Sequence[str], split: str, every: int) -> None:
    referee, models = runpy.run_path(script), [Model.load(source) for source in sources]
    print_words(referee, corpus, models, split)
    print_false_accepts(referee, corpus, models, split, every)


if __name__ == "__main__":
    main()
