"""A model built without training that hears beeps, and audio for it, so that tests know the right answer."""

import io

import av
import numpy as np

from spikewake.model import Card, Model
from spikewake.model.stages import Dense, EncoderStage, FrontEnd, Layer, Readout, Trigger

BANDS = 9  # one for every 500 Hz
DELAY = 0.12  # from a beep's start to its detection


def beep_model(word="beep", hertz=1000, hop=160, refractory=50):
    taper = np.round(32767 * np.hanning(400)).astype("<i2")
    bins, ones = np.arange(16, 16 * BANDS + 1, 16, dtype="<i2"), np.ones(BANDS, "<i2")
    front_end = FrontEnd(hop, 0, 0, 4096, 6000, 0, 0, taper, bins, ones, 0 * ones, np.full(BANDS, 255, "u1"))
    weights = np.zeros((1, 5 * BANDS, 1), "i1")
    weights[0, 4 * BANDS + hertz // 500 - 1] = 32  # the spike that says this band stands above its neighbours
    zero = np.zeros(1, "<i2")
    layer = Layer(1, 2, False, weights, np.full((1, 1), 32, "i1"), np.array([1 << 28], "<i4"), zero, zero)
    output = Dense(np.full((1, 1), 64, "i1"), np.array([1 << 25], "<i4"), np.array([-1280], "<i2"))
    encoder, trigger = EncoderStage(256, 64, 1024, 2), Trigger(0, 2, refractory)
    return Model(front_end, encoder, (layer,), Readout(10, None, output), trigger, Card([word], ["en"]))


def beeps(starts, seconds, rate=16000, hertz=1000):
    """Mono int16 with a 0.3 s beep at each start, over faint noise."""
    time = np.arange(round(seconds * rate)) / rate
    sounding = np.zeros(len(time), bool)
    for start in starts:
        sounding |= (time >= start) & (time < start + 0.3)
    noise = np.random.default_rng(0).normal(0, 10, len(time))
    return np.round(12000 * np.sin(2 * np.pi * hertz * time) * sounding + noise).astype(np.int16)


def on_channel(samples, channel, channels):
    """[samples, channels], silent but for one channel."""
    spread = np.zeros((len(samples), channels), samples.dtype)
    spread[:, channel] = samples
    return spread


def add_audio(container, samples, codec, rate=16000, layout=None):
    """Encodes int16 or float32 [samples] or [samples, channels] as a new track."""
    channels = samples.size // len(samples)
    layout = layout or {1: "mono", 2: "stereo"}.get(channels, f"{channels} channels")
    # The MP3 encoder of PyAV 19.2 fails on some sounds with a silent channel, unless it is given a bit rate.
    options = {"b": "96000"} if codec == "libmp3lame" and channels > 1 else None
    stream = container.add_stream(codec, rate, options, layout=layout)
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt" if samples.dtype.kind == "f" else "s16", layout)
    frame.sample_rate, frame.pts = rate, 0
    container.mux(stream.encode(frame) + stream.encode(None))


def encode(samples, form="wav", codec="pcm_s16le", rate=16000, layout=None, options=None):
    """The bytes of an audio file."""
    file = io.BytesIO()
    with av.open(file, "w", form, container_options=options) as container:
        add_audio(container, samples, codec, rate, layout)
    return file.getvalue()


def starts_of(detections):
    """When the beeps began, to the nearest quarter of a second."""
    return [round(4 * (detection.time - DELAY)) / 4 for detection in detections]
