"""Prints figures for docs/results/shipped-models.md: a word's edges, and the utterance after it.

It needs the extras `assistant` and `pretrain`.

python benchmarks/assistant.py CORPUS referee.py alexa-small computer-small jarvis-small smart-mirror-small
"""

import runpy
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import corpus as lists
import numpy as np
from cold_start import IN_THE_INDEX, recorded_words
from pocketsphinx import Decoder
from runs import heading, line

from spikewake import Detection, Detector, LiveDetector, Model
from spikewake.audio import read_blocks
from spikewake.audio.samples import to_int16
from spikewake.units import SAMPLE_RATE, Array

WITHIN_S = 0.2
EDGE_STREAMS = "clean", "after-speech", "command", "10dB", "talker-10dB"
SPEECH_AFTER_S = 0.08, 2.08  # from the word's end, in the referee's streams
LATE_S, ALIGNED_MARGIN_S = 2, 0.4
Spans = Sequence[Sequence[float]]


def cached_stream(streams: Any, name: str) -> tuple[Array, Spans]:
    path, spans = streams.get(name)
    return np.hstack([*read_blocks(path)])[0], spans


def noisy_command_stream(streams: Any, condition: Any) -> tuple[Array, Spans]:
    sounds, spans, at = [], [], 0
    for sound, span in streams.with_word(condition):
        sounds.append(to_int16(sound))
        spans += [[(at + edge) / SAMPLE_RATE for edge in span]] if span else []
        at += len(sound)
    return np.concatenate(sounds), spans


def span_of(detection: Detection, spans: Spans) -> Sequence[float] | None:
    """As for the referee, a hit comes between the word's start and a second after its end."""
    return next(((start, end) for start, end in spans if start < detection.time < end + 1), None)


def share(count: int, total: int) -> str:
    return f"{100 * count / max(total, 1):.1f}% ({count}/{total})"


def edge_errors(model: Model, word: str, sound: Array, spans: Spans) -> Array:
    """Seconds, as [detections, 2]. A detection where no word is has both wrong."""
    found = [x for x in Detector(model).process(sound) if x.word == word]
    return np.abs([np.subtract((x.start, x.end), span_of(x, spans) or np.inf) for x in found]).round(6).reshape(-1, 2)


def look_back_ms(model: Model, sound: Array) -> float:
    """What a `Detector` takes beyond the bare runtime, for each detection."""
    detector, stream, before = Detector(model), model.stream(), time.process_time()
    count, between = len(detector.process(sound)), time.process_time()
    stream.detect(sound)
    return 1000 * (2 * between - before - time.process_time()) / max(count, 1)


def edge_cells(model: Model, word: str, streams: Any, names: Sequence[str]) -> list[str]:
    errors = [edge_errors(model, word, *cached_stream(streams, name)) for name in names]
    medians = " / ".join(f"{1000 * x:.0f}" for x in np.median(errors[0], 0))
    cost = f"{look_back_ms(model, cached_stream(streams, names[0])[0]):.1f}"
    return [*(share((each <= WITHIN_S).all(1).sum(), len(each)) for each in errors), medians, cost]


def aligned_spans(word: str, sound: Array, spans: Spans) -> Spans:
    """A second opinion on each span, from a speech recogniser that knows the word and takes a click for no part of it.

    Where it fails, the referee's span stays.
    """
    decoder, aligned = Decoder(samprate=SAMPLE_RATE, bestpath=False, loglevel="FATAL", lm=None), []
    decoder.set_align_text(word)
    for start, end in spans:
        decoder.start_utt()
        first, last = (round(edge * SAMPLE_RATE) for edge in (start - ALIGNED_MARGIN_S, end + ALIGNED_MARGIN_S))
        decoder.process_raw(sound[first:last].tobytes(), full_utt=True)
        decoder.end_utt()
        found = [each for each in decoder.seg() or () if each.word.split("(")[0] in word.split()]
        frames = (found[0].start_frame, found[-1].end_frame + 1) if found else ()
        aligned.append([first / SAMPLE_RATE + frame / 100 for frame in frames] or [start, end])
    return aligned


def aligner_cells(model: Model, word: str, sound: Array, spans: Spans) -> list[str]:
    aligned = aligned_spans(word, sound, spans)
    errors = edge_errors(model, word, sound, aligned), np.abs(np.subtract(spans, aligned)).round(6)
    return [share((each <= WITHIN_S).all(1).sum(), len(each)) for each in errors]


def utterance_cells(model: Model, word: str, sound: Array, spans: Spans) -> list[str]:
    whole, leads, waits = 0, [], []
    with LiveDetector(model, audio=sound) as live:
        for detection, utterance in live:
            if detection.word == word and (span := span_of(detection, spans)):
                samples, first = to_int16(utterance.read()), round(utterance.start * SAMPLE_RATE)
                begins, ends = (round((span[1] + after) * SAMPLE_RATE) for after in SPEECH_AFTER_S)
                whole += first <= begins and np.array_equal(samples[begins - first : ends - first], sound[begins:ends])
                leads.append(span[1] - utterance.start)
                waits.append((first + len(samples) - ends) / SAMPLE_RATE)
    late = sum(wait > LATE_S for wait in waits)
    return [share(whole, len(waits)), f"{np.median(leads):.2f}", f"{np.median(waits):.2f}", str(late)]


@click.command(help=__doc__)
@lists.argument
@click.argument("script", metavar="REFEREE", type=click.Path(exists=True, dir_okay=False))
@click.argument("sources", metavar="MODEL...", nargs=-1, required=True)
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
@click.option(
    "--table",
    "tables",
    type=click.Choice(["edges", "aligner", "utterance", "noisy"]),
    multiple=True,
    help="Only these.",
)
@click.option("--stream", "names", multiple=True, default=EDGE_STREAMS, help="The streams of the table of edges.")
def main(
    corpus: Path, script: str, sources: Sequence[str], split: str, tables: Sequence[str], names: Sequence[str]
) -> None:
    referee = runpy.run_path(script)
    noisy = referee["Condition"](snr_db=10, speech_after=True)
    of_utterances = "Holds all the speech", "Begins before the word's end, s", "Ends after the speech, s", "Over 2 s"
    kinds = {
        "edges": (
            [*(f"`{name}`" for name in names), "Median error, ms", "Look-back, ms"],
            lambda model, word, streams: edge_cells(model, word, streams, names),
        ),
        "aligner": (
            ["Detections near the aligner's edges", "The referee's spans near them"],
            lambda model, word, streams: aligner_cells(model, word, *cached_stream(streams, "clean")),
        ),
        "utterance": (
            of_utterances,
            lambda model, word, streams: utterance_cells(model, word, *cached_stream(streams, "command")),
        ),
        "noisy": (
            of_utterances,
            lambda model, word, streams: utterance_cells(model, word, *noisy_command_stream(streams, noisy)),
        ),
    }
    for columns, cells in (kinds[table] for table in tables or kinds):
        print(heading("Model", *columns))
        for source in sources:
            for word in recorded_words(model := Model.load(source)):
                streams = referee["Streams"](corpus, [IN_THE_INDEX.get(word, word)], split, split, 0)
                name = f"`{Path(source).stem}`" + (f": {word}" if len(model.card.words) > 1 else "")
                print(line(name, *cells(model, word, streams)), flush=True)


if __name__ == "__main__":
    main()
