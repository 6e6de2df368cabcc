"""Finds where each phone lies in English or Mandarin speech, from its transcripts. It needs the extra `pretrain`."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pocketsphinx import Decoder

from spikewake.audio.pieces import loudest_channel, read_pieces
from spikewake.data.phones import SILENCE
from spikewake.errors import AudioError, TrainingError
from spikewake.files import system_text
from spikewake.files.listing import read_lines, unquoted
from spikewake.progress import Say
from spikewake.synthesis.languages.pinyin import syllables
from spikewake.trunk.journal import Labelling, Transcript, write_labels
from spikewake.units import SAMPLE_RATE, Array

FRAME_S = 0.01
JOINER = "+"  # no English word has it
DITHER = 2  # digital silence upsets the aligner
UNKNOWN_WORD = "?"  # any spoken noise fits it, and it gets no labels
WORDS_FOR_AN_UNKNOWN = 7  # with fewer, the known words do not hold the alignment in place
LOWEST_SCORE = -50  # a frame, in the aligner's units of likelihood
BEAMS = {"beam": 1e-120, "pbeam": 1e-120, "wbeam": 1e-100}  # the usual ones lose the path through an unknown word
FILES_A_TASK = 64


def read_transcripts(path: Path) -> list[Transcript]:
    """A line for each recording: its path, relative to the file, a tab, and what is said."""
    transcripts = []
    for number, line in enumerate(read_lines(path), 1):
        file, _, text = map(unquoted, line.partition("\t"))
        if file and not text:
            raise TrainingError(f"{path}, line {number}: expected a file, a tab and what is said, not {line[:100]!r}")
        transcripts += [(path.parent / system_text(file), text)] * bool(file)
    return transcripts


def _rows(decoder: Decoder, samples: Array, text: str) -> list[str]:
    """One pass finds the words, and a second their phones. Raises RuntimeError if either fails."""

    def decode() -> None:
        decoder.start_utt()
        try:
            decoder.process_raw(samples.tobytes(), full_utt=True)
        finally:
            decoder.end_utt()

    decoder.reinit_feat()  # or the noise of the recordings before would count
    decoder.set_align_text(text)
    decode()
    decoder.set_alignment()
    decode()
    rows, score, frames = [], 0, 0
    names = [word.name for word in decoder.get_alignment()]
    for place, word in enumerate(decoder.get_alignment()):
        if word.name.startswith(("<", "[")):
            if UNKNOWN_WORD in names[max(place - 1, 0) : place + 2]:
                continue  # silence takes in much of an unknown word
            rows.append(f"{FRAME_S * word.start:.2f}\t{FRAME_S * (word.start + word.duration):.2f}\t{SILENCE}")
        elif word.name != UNKNOWN_WORD:
            written, *labels = word.name.partition("(")[0].split(JOINER)
            for n, x in enumerate(word):
                span = f"{FRAME_S * x.start:.2f}\t{FRAME_S * (x.start + x.duration):.2f}"
                rows.append(f"{span}\t{labels[n] if labels else x.name}" + f"\t{written}" * (n == 0))
            score, frames = score + word.score, frames + word.duration
    if score < LOWEST_SCORE * frames or not frames:
        raise RuntimeError
    return rows


def _entries(decoder: Decoder, word: str) -> list[str]:
    """The dictionary's entries that say a word. A Mandarin syllable gets a new one, named by its phones' labels."""
    if decoder.lookup_word(word) is not None:
        return [word]
    said = [(JOINER.join([sign, *x.labels]), x.phones) for sign, x in zip(word, syllables(word), strict=False)]
    for entry, phones in said:
        if decoder.lookup_word(entry) is None:
            decoder.add_word(entry, " ".join(phones), update=False)
    return [entry for entry, _ in said]


def _aligned(decoder: Decoder, file: Path, text: str) -> list[str]:
    # A digit or a foreign letter stays, so that its word is unknown, and is not passed over.
    words = re.findall(r"\w+(?:'\w+)*", text.lower().replace("\u2019", "'"))
    entries = [_entries(decoder, word) for word in words]
    if sum(not x for x in entries) * WORDS_FOR_AN_UNKNOWN > len(words):
        raise AudioError(f'{file}: "{words[entries.index([])]}" is not in the English dictionary, nor is it Mandarin')
    piece = next(pieces := read_pieces(file))
    if next(pieces, None) is not None:
        raise AudioError(f"{file}: it is longer than a minute")
    dithered = loudest_channel(piece) + np.random.default_rng(0).normal(0, DITHER, piece.shape[1])
    said = " ".join(entry for of_word in entries for entry in of_word or [UNKNOWN_WORD])
    try:
        return _rows(decoder, dithered.clip(-32767, 32767).astype(np.int16), said)
    except RuntimeError:
        raise AudioError(f"{file}: the sound does not fit the text") from None


class _Aligner:
    def __init__(self) -> None:
        self._decoder = Decoder(samprate=SAMPLE_RATE, bestpath=False, loglevel="FATAL", lm=None, **BEAMS)
        self._decoder.add_word(UNKNOWN_WORD, "+SPN+ +SPN+ +SPN+", update=False)

    def __call__(self, transcripts: Sequence[Transcript]) -> list[list[str] | AudioError]:
        results: list[list[str] | AudioError] = []
        for file, text in transcripts:
            try:
                results.append(_aligned(self._decoder, file, text))
            except AudioError as fault:
                results.append(fault)
        return results


def align(transcripts: Sequence[Transcript], out: Path, say: Say) -> int:
    """Writes the file that training takes as `phones`, and returns how many recordings it holds."""
    if not (written := write_labels(Labelling("aligning", _Aligner, FILES_A_TASK), transcripts, out, say)):
        raise TrainingError("no recording could be aligned")
    return written
