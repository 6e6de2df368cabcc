"""The readout of typed words, in integers, and its bytes."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from spikewake.model.stages import Dense, Reader, pack_array, pack_fields
from spikewake.text.phones import Pronunciation
from spikewake.units import Array

TABLES = 6
ENDS_WORD = 128  # added to a phone's number
LONGEST_CHAIN = 64
MOST_SPARE_PHONES = 4096
RIVAL = -1
MARK = -1  # in a file, in place of the number of branches
NAME_BYTES = 4
FIELD_BYTES = 24  # of the mark and the five fields after it


class Chain(NamedTuple):
    """One way to say a word, or a rival."""

    word: int
    phones: bytes
    offset_q8: int = 0


def without_ends(phones: bytes) -> bytes:
    """A chain's sounds, wherever its spoken words end."""
    return bytes(phone % ENDS_WORD for phone in phones)


@dataclass(frozen=True, eq=False)
class Search:
    names: tuple[str, ...]  # of the phones
    tables: Dense
    worth_q8: Array  # [phone, next phone], where 0 is the edge of a chain
    window: int  # steps for which a word keeps its score
    words: int = 1
    chains: tuple[Chain, ...] = ()
    spare: int = 0  # phones that firmware may add

    @property
    def parameters(self) -> int:
        return self.tables.weights.size + self.tables.bias_q8.size + self.worth_q8.size

    def numbered(self, pronunciation: Pronunciation) -> bytes:
        """As a chain's phones."""
        return bytes(
            1 + self.names.index(name) + ENDS_WORD * (place == len(word))
            for word in pronunciation
            for place, name in enumerate(word, 1)
        )

    def named(self, phones: bytes) -> Pronunciation:
        """The inverse of `numbered`."""
        names = [self.names[phone - 1] for phone in without_ends(phones)]
        ends = [place for place, phone in enumerate(phones[:-1], 1) if phone >= ENDS_WORD]
        return tuple(tuple(names[start:end]) for start, end in pairwise([0, *ends, len(names)]))

    def spelled(self, phones: bytes) -> str:
        """As `sw_set_phones` takes it."""
        return ", ".join(map(" ".join, self.named(phones)))

    def worth_q8_of(self, phones: bytes) -> int:
        return sum(int(self.worth_q8[pair]) for pair in pairwise([0, *without_ends(phones), 0]))

    def pack_tables(self) -> bytes:
        """What all the typed models of one trunk have in common. It starts FIELD_BYTES into `pack`."""
        names = np.array([name.encode("latin-1") for name in self.names], f"S{NAME_BYTES}")
        return names.tobytes() + self.tables.pack() + pack_array(self.worth_q8, "<i2")

    def pack(self) -> bytes:
        phones = np.frombuffer(b"".join(chain.phones for chain in self.chains), "u1")
        chains = np.array([(x.word, len(x.phones), x.offset_q8) for x in self.chains], "<i2")
        return (
            pack_fields(MARK, len(self.names), self.words, self.window, len(self.chains), self.spare)
            + self.pack_tables()
            + pack_array(chains, "<i2")
            + pack_array(phones, "u1")
        )

    @classmethod
    def read(cls, reader: Reader, inputs: int) -> Self:
        """From after its mark."""
        count, words, window, chain_count, spare = reader.fields(5)
        names = tuple(name.decode("latin-1") for name in reader.array(f"S{NAME_BYTES}", count))
        tables, worth_q8 = Dense.read(reader, inputs, TABLES * (count + 1)), reader.array("<i2", count + 1, count + 1)
        rows = reader.array("<i2", chain_count, 3).tolist()
        phones = np.split(reader.array("u1", sum(row[1] for row in rows)), np.cumsum([row[1] for row in rows]))
        chains = tuple(Chain(row[0], own.tobytes(), row[2]) for row, own in zip(rows, phones, strict=False))
        return cls(names, tables, worth_q8, window, words, chains, spare)
