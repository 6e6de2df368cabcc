"""Two beeps in every format, and ways to read them back."""

import re

import numpy as np
import pytest
from beeps import beep_model, beeps, encode, on_channel, starts_of

from spikewake import AudioError, Detector
from spikewake.audio import read_blocks

STARTS = [1.0, 4.5]
SOUND = beeps(STARTS, 6)
FORMATS = {
    "wav": ("wav", "pcm_s16le", 16000),
    "wav-8-bit": ("wav", "pcm_u8", 8000),
    "wav-24-bit": ("wav", "pcm_s24le", 96000),
    "wav-32-bit": ("wav", "pcm_s32le", 44100),
    "wav-float": ("wav", "pcm_f32le", 48000),
    "wav-double": ("wav", "pcm_f64le", 11025),
    "wav-mu-law": ("wav", "pcm_mulaw", 8000),
    "wav-adpcm": ("wav", "adpcm_ima_wav", 22050),
    "w64": ("w64", "pcm_s24le", 44100),
    "caf": ("caf", "pcm_s16be", 16000),
    "caf-alac": ("caf", "alac", 44100),
    "au": ("au", "pcm_s16be", 16000),
    "ts": ("mpegts", "aac", 48000),
    "aiff": ("aiff", "pcm_s16be", 44100),
    "flac": ("flac", "flac", 44100),
    "mp3": ("mp3", "libmp3lame", 44100),
    "m4a": ("ipod", "aac", 44100),
    "aac": ("adts", "aac", 32000),
    "ogg": ("ogg", "libopus", 48000),
    "webm": ("webm", "libopus", 48000),
}


def encoded(kind, channels=1, **more):
    form, codec, rate = FORMATS[kind]
    return encode(on_channel(beeps(STARTS, 6, rate), channels - 1, channels), form, codec, rate, **more)


def read(path, raw=None):
    return np.concatenate(list(read_blocks(path, raw)), axis=1)


def heard(samples):
    return starts_of(Detector(beep_model(), channels=len(samples)).process(samples.T))


def assert_refused(path, reason):
    with pytest.raises(AudioError, match=f"^{re.escape(str(path))}: .*{reason}"):
        read(path)


def read_damaged(path):
    """All the samples that came, and the message that followed them."""
    blocks = []
    with pytest.raises(AudioError) as caught:
        blocks.extend(read_blocks(path))
    return np.concatenate(blocks, axis=1), str(caught.value).removeprefix(f"{path}: ")
