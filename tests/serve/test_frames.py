"""The reader of frames, which takes a run of like chunks without their JSON."""

import itertools
import json

import numpy as np
import pytest
from wyoming.audio import AudioChunk, AudioStop

from spikewake.serve.frames import ClientError, FrameReader, encode


def frame(data, payload):
    head = json.dumps({"type": "audio-chunk", "data_length": len(data), "payload_length": len(payload)})
    return head.encode() + b"\n" + data + payload


def read(pieces):
    """Each byte of audio with its rate and timestamp, or another event's type; and how many chunks were repeats."""
    reader, found, rate, repeats = FrameReader(), [], None, 0
    for event in itertools.chain.from_iterable(map(reader.read, pieces)):
        if isinstance(event, list):
            found += [(byte, rate, timestamp) for audio, timestamp in event for byte in audio]
            repeats += len(event)
        elif event.payload:
            rate = event.data.get("rate")
            found += [(byte, rate, event.data.get("timestamp")) for byte in event.payload]
        else:
            found.append(event.type)
    assert not reader.is_inside_frame
    return found, repeats


@pytest.mark.parametrize("seed", range(5))
def test_any_cut_gives_what_was_sent(seed):
    rng, sent, expected = np.random.default_rng(seed), b"", []
    for timestamp in range(0, 2000, 10):
        rate, size, stamp = (rng.choice(x, p=[0.9, 0.1]) for x in ([16000, 48000], [6, 8], [timestamp, None]))
        chunk = AudioChunk(int(rate), 2, 1, rng.bytes(size), stamp)
        sent, expected = sent + encode(chunk), expected + [(byte, rate, stamp) for byte in chunk.audio]
        if rng.random() < 0.05:
            sent, expected = sent + encode(AudioStop()), [*expected, "audio-stop"]
    cuts = [0, *np.sort(rng.integers(0, len(sent), 40)), len(sent)]
    found, repeats = read(sent[start:end] for start, end in itertools.pairwise(cuts))
    assert found == expected
    assert repeats > 40


def test_only_the_timestamp_itself_is_read_without_json():
    def timestamps(*datas):
        return [found[2] for found in read([b"".join(frame(data, b"x") for data in datas)])[0]]

    assert timestamps(*(b'{"timestamp": 1, "a\\"timestamp": %d}' % n for n in (1, 2))) == [1, 1]
    assert timestamps(*(b'{"a": 0, "timestamp": %s}' % n for n in (b"100", b"-10", b"1.5", b"200"))) == [
        100,
        -10,
        1.5,
        200,
    ]
    for broken in b'{"a": 0, "timestamp": 1x}', b'{"a": 0, "timestamp": 11]', b'{"a": 0, "timestamp": 1}}':
        with pytest.raises(ClientError, match="JSON object"):
            timestamps(b'{"a": 0, "timestamp": 10}', broken)
