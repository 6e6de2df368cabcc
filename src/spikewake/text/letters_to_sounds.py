"""A small network that reads a word from its last letter to its first, and gives each letter up to two phones."""

import gzip
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from spikewake.text.phones import Phones, decode
from spikewake.units import Array

FILE = Path(__file__).parent / "data" / "letters-to-sounds.bin.gz"
LETTERS = " 'abcdefghijklmnopqrstuvwxyz"  # the space lies beyond a word's ends
REACH = 7  # letters that it sees on each side
HISTORY = 6  # later letters whose sounds it sees
BEAM = 8


@dataclass(frozen=True, eq=False)
class LettersToSounds:
    sounds: list[str]  # what a letter can give, in the phones' codes. The first stands for beyond the end
    matrices: list[Array]  # the letters' vectors, the sounds' vectors, then each layer with its bias as a last column

    def readings(self, word: str) -> dict[Phones, float]:
        """The probabilities of the likeliest, in falling order."""
        letter_vectors, sound_vectors, *layers = self.matrices
        letters = letter_vectors[[LETTERS.index(x) for x in " " * REACH + word + " " * REACH]]
        paths, scores = np.zeros((1, HISTORY), int), np.zeros(1)
        for place in reversed(range(len(word))):
            window = np.tile(letters[place : place + 2 * REACH + 1].ravel(), (len(paths), 1))
            x = np.hstack([window, sound_vectors[paths[:, :HISTORY]].reshape(len(paths), -1)])
            for layer in layers[:-1]:
                x = x + np.maximum(x @ layer[:, :-1].T + layer[:, -1], 0)
            logits = x @ layers[-1][:, :-1].T + layers[-1][:, -1]
            totals = scores[:, None] + logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
            parents, sounds = np.unravel_index(np.argsort(-totals, axis=None, kind="stable")[:BEAM], totals.shape)
            paths, scores = np.column_stack([sounds, paths[parents]]), totals[parents, sounds]
        found: dict[Phones, float] = {}
        for path, score in zip(paths, scores, strict=True):
            if phones := decode("".join(self.sounds[sound] for sound in path)):
                found[phones] = found.get(phones, 0) + float(np.exp(score))
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    def pack(self) -> bytes:
        """A line of JSON, then each matrix as a float32 scale for each row and int8 values."""
        parts = [json.dumps({"sounds": self.sounds, "shapes": [x.shape for x in self.matrices]}).encode() + b"\n"]
        for matrix in self.matrices:
            scales = np.abs(matrix).max(axis=1, keepdims=True) / 127
            parts += [scales.astype("<f4").tobytes(), np.rint(matrix / scales).astype("i1").tobytes()]
        return gzip.compress(b"".join(parts), mtime=0)


@cache
def shipped() -> LettersToSounds:
    with gzip.open(FILE) as file:
        header, matrices = json.loads(file.readline()), []
        for rows, columns in header["shapes"]:
            scales = np.frombuffer(file.read(4 * rows), "<f4")
            matrices.append(scales[:, None] * np.frombuffer(file.read(rows * columns), "i1").reshape(rows, columns))
    return LettersToSounds(header["sounds"], matrices)
