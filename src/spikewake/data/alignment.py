"""Finds where each phone lies in English or Mandarin speech, from its transcripts. It needs the extra `pretrain`."""

import itertools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from pocketsphinx import Decoder

from spikewake.audio.pieces import loudest_channel, read_pieces
from spikewake.data.pinyin import syllables
from spikewake.data.progress import Say, counted
from spikewake.errors import AudioError, TrainingError
from spikewake.files import write_atomically
from spikewake.files.listing import read_lines, unquoted
from spikewake.units import SAMPLE_RATE, Array

FRAME_S = 0.01
JOINER = "+"  # no English word has it
DITHER = 2  # digital silence upsets the aligner


def read_transcripts(path: Path) -> list[tuple[Path, str]]:
    """A line for each recording: its path, relative to the file, a tab, and what is said."""
    transcripts = []
    for number, line in enumerate(read_lines(path), 1):
        file, _, text = map(unquoted, line.partition("\t"))
        if file and not text:
            raise TrainingError(f"{path}, line {number}: expected a file, a tab and what is said, not {line[:100]!r}")
        transcripts += [(path.parent / file, text)] * bool(file)
    return transcripts


def _phones(decoder: Decoder, samples: Array, text: str) -> Iterable[tuple[float, float, str]]:
    """One pass finds the words, and a second their phones. Raises RuntimeError if either fails."""

    def decode() -> None:
        decoder.start_utt()
        try:
            decoder.process_raw(samples.tobytes(), full_utt=True)
        finally:
            decoder.end_utt()

    decoder.set_align_text(text)
    decode()
    decoder.set_alignment()
    decode()
    return [
        (
            FRAME_S * x.start,
            FRAME_S * (x.start + x.duration),
            word.name.split(JOINER)[n] if JOINER in word.name else x.name,
        )
        for word in decoder.get_alignment()
        for n, x in enumerate(word)
    ]


def _entries(decoder: Decoder, word: str) -> list[str]:
    """The dictionary's entries that say a word. A Mandarin syllable gets a new one, named by its phones' labels."""
    if decoder.lookup_word(word) is not None:
        return [word]
    said = [("".join(label + JOINER for label in syllable.labels), syllable.phones) for syllable in syllables(word)]
    for entry, phones in said:
        if decoder.lookup_word(entry) is None:
            decoder.add_word(entry, " ".join(phones), update=False)
    return [entry for entry, _ in said]


def _aligned(decoder: Decoder, file: Path, text: str, rng: np.random.Generator) -> Iterable[tuple[float, float, str]]:
    # A digit or a foreign letter stays, so that its word is unknown, and is not passed over.
    words = re.findall(r"\w+(?:'\w+)*", text.lower().replace("\u2019", "'"))
    entries = [_entries(decoder, word) for word in words]
    if not all(entries):
        raise AudioError(f'{file}: "{words[entries.index([])]}" is not in the English dictionary, nor is it Mandarin')
    piece = next(pieces := read_pieces(file))
    if next(pieces, None) is not None:
        raise AudioError(f"{file}: it is longer than a minute")
    dithered = loudest_channel(piece) + rng.normal(0, DITHER, piece.shape[1])
    try:
        return _phones(decoder, dithered.clip(-32767, 32767).astype(np.int16), " ".join(itertools.chain(*entries)))
    except RuntimeError:
        raise AudioError(f"{file}: the sound does not fit the text") from None


def align(transcripts: Sequence[tuple[Path, str]], out: Path, say: Say) -> int:
    """Writes the file that training takes as `phones`, and returns how many recordings it holds."""
    decoder = Decoder(samprate=SAMPLE_RATE, bestpath=False, loglevel="FATAL", lm=None, topn=2, ds=2)
    rng, tables = np.random.default_rng(0), []
    for file, text in counted(transcripts, "aligning", len(transcripts)):
        name = os.path.relpath(file.resolve(), out.parent.resolve())
        try:
            tables.append("".join(f"{name}\t{a:.2f}\t{b:.2f}\t{x}\n" for a, b, x in _aligned(decoder, file, text, rng)))
        except AudioError as fault:
            say(f"skipped {fault}")
    if not tables:
        raise TrainingError("no recording could be aligned")
    write_atomically(out, "".join(tables).encode())
    return len(tables)
