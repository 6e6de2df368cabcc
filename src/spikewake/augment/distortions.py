"""What a device does to sound that only the samples can show: it clips, and it compresses."""

import io
from dataclasses import dataclass
from typing import cast

import av
import numpy as np
from scipy.signal import resample_poly

from spikewake.units import SAMPLE_RATE, Array

OVERLOAD_DB = 3, 22
MP3_DELAY = 576 + 529  # samples, of LAME and of a decoder
CLIPPED_SHARE = 0.65  # clipping changes the levels far more than a codec does
# A container, a codec, its sample rate, and the range of its bit rate. FFmpeg's LGPL builds have all of them.
CODECS = (
    ("ogg", "libopus", 16_000, (7_000, 16_000)),
    ("mp3", "libmp3lame", 16_000, (16_000, 24_000)),
    ("wav", "adpcm_ima_wav", 16_000, (64_000, 64_000)),
    ("wav", "g726", 8_000, (16_000, 16_000)),
)


@dataclass(frozen=True)
class Clipping:
    overload_db: int  # how far the peak is over full scale

    def apply(self, samples: Array) -> Array:
        limit = np.abs(samples).max() * 10 ** (-self.overload_db / 20)
        return np.asarray(samples.clip(-limit, limit))


@dataclass(frozen=True)
class Codec:
    container: str
    name: str
    rate: int
    bit_rate: int

    def apply(self, samples: Array) -> Array:
        return np.stack([self._there_and_back(channel) for channel in samples])

    def _there_and_back(self, samples: Array) -> Array:
        """The sound keeps its place. A container records its codec's delay, but for MP3 FFmpeg gets it wrong."""
        options, delay = ({"write_xing": "0"}, MP3_DELAY) if self.container == "mp3" else ({}, 0)
        scale = 2 * max(float(np.abs(samples).max()), 1.0)
        padded = np.pad(samples, (0, SAMPLE_RATE // 4)) / scale
        frame = av.AudioFrame.from_ndarray(resample_poly(padded, self.rate, SAMPLE_RATE)[None], "flt", "mono")
        frame.sample_rate = self.rate
        with av.open(file := io.BytesIO(), "w", self.container, options=options) as out:
            fastest = {"compression_level": "0" if self.name == "libopus" else "9"}
            stream = cast(av.AudioStream, out.add_stream(self.name, self.rate, fastest))
            codec = stream.codec_context
            codec.layout, codec.bit_rate = av.AudioLayout("mono"), self.bit_rate
            out.mux([*stream.encode(frame), *stream.encode()])
        resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
        with av.open(io.BytesIO(file.getvalue()), "r", self.container) as coded:
            heard = [x.to_ndarray()[0] for frame in (*coded.decode(audio=0), None) for x in resampler.resample(frame)]
        return np.asarray(np.concatenate(heard)[delay : delay + len(samples)] * scale)


Distortion = Clipping | Codec


def draw_distortion(rng: np.random.Generator) -> Distortion:
    if rng.random() < CLIPPED_SHARE:
        return Clipping(int(rng.integers(*OVERLOAD_DB)))
    container, name, rate, (low, high) = CODECS[rng.integers(len(CODECS))]
    return Codec(container, name, rate, 1000 * int(rng.integers(low // 1000, high // 1000 + 1)))
