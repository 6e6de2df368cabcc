"""The integer stages of a model, and their bytes. docs/reference/model-file.md has the layout and the limits."""

import math
import struct
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from spikewake.units import Array


def pack_fields(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def pack_array(values: Array, dtype: str) -> bytes:
    data = values.astype(dtype, casting="equiv").tobytes()
    return data + bytes(-len(data) % 4)


class Reader:
    """Reads bytes that the runtime's loader has already checked."""

    def __init__(self, data: bytes, offset: int) -> None:
        self._data, self._offset = data, offset

    def array(self, dtype: str, *shape: int) -> Array:
        values = np.frombuffer(self._data, dtype, math.prod(shape), self._offset)
        self._offset += values.nbytes + -values.nbytes % 4
        return values.reshape(shape)

    def fields(self, count: int) -> list[int]:
        return [int(value) for value in self.array("<i4", count)]


@dataclass(frozen=True, eq=False)
class FrontEnd:
    hop: int
    smooth: int
    rise_q8: int
    fall_q8: int
    minimum_q8: int
    margin_q8: int
    relative_q8: int
    taper_q15: Array  # [window]
    first_bin: Array  # [bands]
    bin_count: Array
    offset_q8: Array
    weights: Array  # each band's, one after another
    microphones: int = 1

    @property
    def window(self) -> int:
        return len(self.taper_q15)

    @property
    def bands(self) -> int:
        return len(self.first_bin)

    @property
    def frame_size(self) -> int:
        """A frame holds each microphone's bands in turn."""
        return self.microphones * self.bands

    @property
    def spectrum_key(self) -> bytes:
        """Equal for front ends that give the same levels. The noise floor comes after those, and may differ."""
        tables = self.taper_q15, self.first_bin, self.bin_count, self.offset_q8, self.weights
        sizes = pack_fields(self.hop, self.microphones, self.window, self.bands)
        return sizes + b"".join(table.tobytes() for table in tables)

    def pack(self) -> bytes:
        floor = self.smooth, self.rise_q8, self.fall_q8, self.minimum_q8, self.margin_q8, self.relative_q8
        tables = self.taper_q15, self.first_bin, self.bin_count, self.offset_q8
        return (
            pack_fields(self.window, self.hop, self.bands, self.microphones, *floor)
            + b"".join(pack_array(table, "<i2") for table in tables)
            + pack_array(self.weights, "u1")
        )

    @classmethod
    def read(cls, reader: Reader) -> Self:
        window, hop, bands, microphones, smooth, rise, fall, minimum, margin, relative = reader.fields(10)
        taper, first, count, offset = (reader.array("<i2", size) for size in (window, bands, bands, bands))
        weights = reader.array("u1", int(count.sum()))
        return cls(
            hop, smooth, rise, fall, minimum, margin, relative, taper, first, count, offset, weights, microphones
        )


@dataclass(frozen=True, eq=False)
class EncoderStage:
    coarse_q8: int
    fine_q8: int
    contrast_q8: int  # 0 leaves the contrast stream out
    pool: int
    residual: bool = True  # else the threshold encoder, whose threshold is `coarse_q8`
    cepstra_q9: Array | None = None  # [frame size, cepstra]

    @property
    def streams(self) -> int:
        return (4 if self.residual else 1) + bool(self.contrast_q8)

    def outputs(self, frame_size: int) -> int:
        return self.streams * (frame_size if self.cepstra_q9 is None else self.cepstra_q9.shape[1])

    def pack(self) -> bytes:
        cepstra = np.empty((0, 0), np.int8) if self.cepstra_q9 is None else self.cepstra_q9
        fields = self.residual, self.coarse_q8, self.fine_q8, self.contrast_q8, self.pool, cepstra.shape[1]
        return pack_fields(*fields) + pack_array(cepstra, "i1")

    @classmethod
    def read(cls, reader: Reader, frame_size: int) -> Self:
        residual, coarse, fine, contrast, pool, cepstra = reader.fields(6)
        matrix = reader.array("i1", frame_size, cepstra) if cepstra else None
        return cls(coarse, fine, contrast, pool, bool(residual), matrix)


@dataclass(frozen=True, eq=False)
class Layer:
    stride: int
    levels: int
    reset_to_zero: bool
    weights: Array  # [taps, inputs, width], newest input first
    filter: Array  # [filter taps, width], newest first
    gain_q28: Array  # [width]
    bias_q10: Array
    leak_q15: Array
    recurrence: tuple[Array, Array] | None = None  # weights [from, to], gain_q24
    adaptation: tuple[Array, Array] | None = None  # step_q10, leak_q15

    @property
    def width(self) -> int:
        return len(self.bias_q10)

    @property
    def parameters(self) -> int:
        arrays = self.weights, self.filter, self.gain_q28, self.bias_q10, self.leak_q15
        return sum(array.size for array in (*arrays, *(self.recurrence or ()), *(self.adaptation or ())))

    def pack(self) -> bytes:
        options = self.reset_to_zero, self.recurrence is not None, self.adaptation is not None
        data = pack_fields(self.width, len(self.weights), self.stride, len(self.filter), self.levels, *options)
        data += pack_array(self.weights, "i1") + pack_array(self.filter, "i1") + pack_array(self.gain_q28, "<i4")
        data += pack_array(self.bias_q10, "<i2") + pack_array(self.leak_q15, "<i2")
        if self.recurrence:
            data += pack_array(self.recurrence[0], "i1") + pack_array(self.recurrence[1], "<i4")
        return data + b"".join(pack_array(array, "<i2") for array in self.adaptation or ())

    @classmethod
    def read(cls, reader: Reader, inputs: int) -> Self:
        width, taps, stride, filter_taps, levels, reset_to_zero, recurrent, adaptive = reader.fields(8)
        return cls(
            stride,
            levels,
            bool(reset_to_zero),
            weights=reader.array("i1", taps, inputs, width),
            filter=reader.array("i1", filter_taps, width),
            gain_q28=reader.array("<i4", width),
            bias_q10=reader.array("<i2", width),
            leak_q15=reader.array("<i2", width),
            recurrence=(reader.array("i1", width, width), reader.array("<i4", width)) if recurrent else None,
            adaptation=(reader.array("<i2", width), reader.array("<i2", width)) if adaptive else None,
        )


@dataclass(frozen=True, eq=False)
class Dense:
    weights: Array  # [inputs, outputs]
    gain_q24: Array
    bias_q8: Array

    def pack(self) -> bytes:
        return pack_array(self.weights, "i1") + pack_array(self.gain_q24, "<i4") + pack_array(self.bias_q8, "<i2")

    @classmethod
    def read(cls, reader: Reader, inputs: int, outputs: int) -> Self:
        return cls(reader.array("i1", inputs, outputs), reader.array("<i4", outputs), reader.array("<i2", outputs))


@dataclass(frozen=True)
class Readout:
    window: int
    hidden: Dense | None
    output: Dense

    @property
    def words(self) -> int:
        return len(self.output.bias_q8)

    @property
    def parameters(self) -> int:
        return sum(dense.weights.size + dense.bias_q8.size for dense in (self.hidden, self.output) if dense)

    def pack(self) -> bytes:
        hidden_width, hidden = (len(self.hidden.bias_q8), self.hidden.pack()) if self.hidden else (0, b"")
        return pack_fields(self.words, self.window, hidden_width) + hidden + self.output.pack()

    @classmethod
    def read(cls, reader: Reader, inputs: int) -> Self:
        words, window, hidden_width = reader.fields(3)
        hidden = Dense.read(reader, inputs, hidden_width) if hidden_width else None
        return cls(window, hidden, Dense.read(reader, hidden_width or inputs, words))


def pack_layers(layers: tuple[Layer, ...]) -> bytes:
    return pack_fields(len(layers)) + b"".join(layer.pack() for layer in layers)


def read_layers(reader: Reader, inputs: int) -> tuple[Layer, ...]:
    layers: list[Layer] = []
    for _ in range(*reader.fields(1)):
        layers.append(Layer.read(reader, layers[-1].width if layers else inputs))
    return tuple(layers)


@dataclass(frozen=True)
class Listener:
    """A small network that always runs, and wakes the main one."""

    layers: tuple[Layer, ...]
    readout: Readout
    wake_q8: int
    past: int  # steps of spikes that are held for the main network to catch up on
    awake: int  # steps

    def pack(self) -> bytes:
        return pack_layers(self.layers) + self.readout.pack() + pack_fields(self.wake_q8, self.past, self.awake)

    @classmethod
    def read(cls, reader: Reader, inputs: int) -> Self | None:
        layers = read_layers(reader, inputs)
        return cls(layers, Readout.read(reader, layers[-1].width), *reader.fields(3)) if layers else None


@dataclass(frozen=True)
class Silence:
    """Times are in steps of the encoder. A `mute_after` or `reset_every` of 0 turns that measure off."""

    quiet_spikes: int = 0
    mute_after: int = 0
    reset_every: int = 0
    reset_after: int = 0
    keep_q15: int = 0

    def pack(self) -> bytes:
        return pack_fields(*astuple(self))


@dataclass(frozen=True)
class Sleep:
    after: int = 0  # steps of steady sound; at 0 it never sleeps
    past: int = 0  # steps of samples that are held, to be heard on waking
    margin_q8: int = 0

    def pack(self) -> bytes:
        return pack_fields(*astuple(self))


@dataclass(frozen=True)
class Trigger:
    threshold_q8: int
    hold: int  # steps in a row
    refractory: int  # steps
    keep_q8: int = 0  # minus the logarithm of the share that smoothing keeps; 0 for no smoothing
    take_q8: int = 0  # the same for the share that it takes from the new step
    sooner: int = 0  # steps by which another word may fire before the refractory time is over

    def pack(self) -> bytes:
        return pack_fields(*astuple(self))
