import contextlib
import hashlib
import io
import re

import av
import numpy as np
import pytest
from beeps import beeps, encode

from audio.sounds import SOUND, STARTS, assert_refused, encoded, heard, read, read_damaged
from spikewake import AudioError
from spikewake.audio import read_blocks
from spikewake.audio.pieces import read_pieces


@pytest.mark.parametrize("kind", ["wav", "wav-24-bit", "aiff", "au", "flac", "mp3", "m4a", "webm"])
def test_a_file_that_is_cut_short(saved, kind):
    data = encoded(kind)
    assert_refused(saved(data[: len(data) * 2 // 3]), "(cut short|damaged)")


@pytest.mark.parametrize("kind", ["flac", "mp3", "m4a", "ogg", "webm"])
def test_a_file_with_a_hole(saved, kind):
    data = bytearray(encoded(kind))
    data[len(data) // 2 : len(data) // 2 + 3000] = bytes(3000)
    assert_refused(saved(data), "damaged")


def late_ogg(codec, start):
    """As a later segment of a broadcast is."""
    return encode(beeps(STARTS, 6, 48000), "ogg", codec, 48000, options={"output_ts_offset": str(start)})


@pytest.mark.parametrize("codec", ["libopus", "flac"])
@pytest.mark.parametrize("start", [0.5, 8.8, 90000])
@pytest.mark.parametrize("through", ["saved", "piped"])
def test_an_ogg_whose_timestamps_start_late_is_whole(request, through, codec, start):
    samples = read(request.getfixturevalue(through)(late_ogg(codec, start)))
    assert (heard(samples), samples.shape[1]) == (STARTS, pytest.approx(6 * 16000, abs=200))


@pytest.mark.parametrize("codec", ["libopus", "flac"])
@pytest.mark.parametrize("start", [0, 8.8])
def test_a_lost_page_in_the_middle_of_an_ogg_is_damage_wherever_its_timestamps_start(saved, codec, start):
    whole = late_ogg(codec, start)
    pages = [found.start() for found in re.finditer(b"OggS", whole)][3:-1]
    assert len(pages) > 3
    for page in pages:
        assert_refused(saved(whole[: page + 400] + bytes(8) + whole[page + 408 :]), "damaged")


def test_one_wrong_bit_in_flac(saved):
    data = bytearray(encoded("flac"))
    data[len(data) // 2] ^= 1
    assert_refused(saved(data), "damaged")


def test_audio_before_the_damage_is_delivered(saved):
    data, blocks = encoded("flac"), []
    with pytest.raises(AudioError):
        blocks.extend(read_blocks(saved(data[: len(data) // 2])))
    assert heard(np.concatenate(blocks, axis=1)) == STARTS[:1]


def test_flac_that_overflows_its_depth_decodes_to_its_own_checksum(sample_corpus):
    """libsndfile refuses these, but nothing in them is lost."""
    paths = list((sample_corpus / "damaged").glob("*.flac"))
    assert paths
    for path in paths:
        assert hashlib.md5(read(path).tobytes()).digest() == path.read_bytes()[26:42]


def time_in(message):
    return float(re.search(r" (?:at|from) ([\d.]+) s", message)[1])


@pytest.mark.parametrize("through", ["saved", "piped"])
@pytest.mark.parametrize("kind", ["mp3", "aac", "ts"])
def test_what_follows_a_bad_packet_is_heard_at_its_time(request, through, kind):
    data = bytearray(encoded(kind))
    at = len(data) * 2 // 5
    data[at : at + 400] = np.random.default_rng(0).bytes(400)
    samples, message = read_damaged(request.getfixturevalue(through)(data))
    assert heard(samples) == STARTS
    assert "damaged" in message
    assert time_in(message) == pytest.approx(2.4, abs=0.3)


@pytest.mark.parametrize("kind", ["m4a", "flac", "ogg"])
def test_a_long_hole_keeps_the_times_after_it(saved, kind):
    data = bytearray(encoded(kind))
    start, end = len(data) * 2 // 5, len(data) // 2
    data[start:end] = bytes(end - start)
    samples, message = read_damaged(saved(data))
    assert heard(samples) == STARTS
    assert 1.9 < time_in(message) < 2.6


def test_a_broadcast_that_lost_packets(saved):
    data = encoded("ts")
    at = len(data) // 188 // 2 * 188
    samples, message = read_damaged(saved(data[:at] + data[at + 60 * 188 :]))
    assert heard(samples) == STARTS
    assert time_in(message) == pytest.approx(3, abs=0.3)


def test_a_frame_that_decodes_far_beyond_full_scale(saved):
    data = bytearray(encoded("mp3"))
    with av.open(io.BytesIO(data)) as container:
        at = next(packet.pos for packet in container.demux() if packet.pts * packet.time_base > 2.5)
    data[at + 8] |= 0x01  # the first granule's gain
    data[at + 9] |= 0xFE
    samples, message = read_damaged(saved(data))
    assert heard(samples) == STARTS
    assert "beyond full scale" in message
    assert time_in(message) == pytest.approx(2.5, abs=0.1)


@pytest.mark.parametrize("kind", ["mp3", "aac", "m4a", "ts", "flac", "ogg"])
def test_no_wrong_byte_loses_the_end(saved, kind):
    clean, rng = encoded(kind), np.random.default_rng(0)
    for _ in range(8):
        data, blocks = bytearray(clean), []
        data[round(len(data) * rng.uniform(0.35, 0.5))] ^= int(rng.integers(1, 256))
        with contextlib.suppress(AudioError):
            blocks.extend(read_blocks(saved(data)))
        assert heard(np.concatenate(blocks, axis=1))[-1] == pytest.approx(STARTS[-1], abs=0.25)


WITH_SIZES = {
    "wav": ("wav", "pcm_s16le", None),
    "rf64": ("wav", "pcm_s16le", {"rf64": "always"}),
    "w64": ("w64", "pcm_s16le", None),
    "caf": ("caf", "pcm_s16be", None),
    "aiff": ("aiff", "pcm_s16be", None),
}


def with_sizes(kind, samples=SOUND):
    form, codec, options = WITH_SIZES[kind]
    return encode(samples, form, codec, options=options)


@pytest.mark.parametrize("through", ["saved", "piped"])
@pytest.mark.parametrize("kind", ["wav", "rf64", "w64", "caf"])
def test_every_file_that_declares_its_size_is_cut_short_alike(request, through, kind):
    data = with_sizes(kind)
    samples, message = read_damaged(request.getfixturevalue(through)(data[:100_000]))
    assert heard(samples) == STARTS[:1]
    assert message == f"it is cut short: it has 100000 of the {len(data)} bytes that its header declares"


@pytest.mark.parametrize("kind", ["wav", "rf64"])
@pytest.mark.parametrize("rest", [SOUND[8000:], np.pad(SOUND[9000:], (1000, 0))], ids=["sound", "silence-first"])
def test_a_wav_is_read_past_a_header_that_was_not_finished(saved, kind, rest):
    samples = read(saved(with_sizes(kind, SOUND[:8000]) + rest.tobytes()))
    assert np.array_equal(samples[0], np.concatenate([SOUND[:8000], rest]))


@pytest.mark.parametrize(
    ("through", "kind"), [("saved", "w64"), ("saved", "aiff"), *(("piped", kind) for kind in WITH_SIZES)]
)
def test_audio_past_the_declared_end_that_cannot_be_read_is_named(request, through, kind):
    path = request.getfixturevalue(through)(with_sizes(kind, SOUND[:8000]) + SOUND[8000:24000].tobytes())
    assert_refused(path, "longer than the 0.50 s that its header declares")


def test_a_wav_whose_data_chunk_alone_is_too_short(saved):
    data = bytearray(encode(SOUND))
    at = data.index(b"data") + 4
    data[at : at + 4] = (16000).to_bytes(4, "little")
    assert_refused(saved(data), "longer than the 0.50 s")


def test_joined_wavs_are_read_in_turn(saved):
    assert np.array_equal(read(saved(3 * encode(SOUND)))[0], np.tile(SOUND, 3))
    odd = encode(beeps([1], 3, 8000)[:-1], codec="pcm_u8", rate=8000)
    assert heard(read(saved(odd + encoded("wav-24-bit", 2) + encoded("wav-float")))) == [1, 4, 7.5, 10, 13.5]
    assert_refused(saved((2 * encode(SOUND))[:-5000]), "cut short")


@pytest.mark.parametrize(("through", "kind"), [("saved", "w64"), ("saved", "aiff"), ("piped", "wav")])
def test_other_joined_files_are_named(request, through, kind):
    path = request.getfixturevalue(through)(2 * with_sizes(kind, SOUND[:8000]))
    assert_refused(path, "another file is joined to it at 0.50 s")


MP4_AND_FLV = {
    "m4a": ("ipod", "aac", None),
    "fragmented m4a": ("ipod", "aac", {"movflags": "empty_moov", "frag_duration": "1000000"}),
    "dash": ("mp4", "aac", {"movflags": "dash", "frag_duration": "1000000"}),
    "flv": ("flv", "aac", None),
    "flv with mp3": ("flv", "libmp3lame", None),
}
MP4_AND_FLV_SOURCES = [*(("saved", kind) for kind in MP4_AND_FLV), ("piped", "dash"), ("piped", "flv")]


def mp4_or_flv(kind):
    form, codec, options = MP4_AND_FLV[kind]
    return encode(beeps([1], 3, 22050), form, codec, 22050, options=options)


def atom(name, content):
    return (8 + len(content)).to_bytes(4, "big") + name + content


@pytest.mark.parametrize(("through", "kind"), MP4_AND_FLV_SOURCES)
def test_joined_mp4_and_flv_files_are_named(request, through, kind):
    samples, message = read_damaged(request.getfixturevalue(through)(2 * mp4_or_flv(kind)))
    assert heard(samples) == [1]
    assert "another file is joined to it" in message
    assert time_in(message) == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(("through", "kind"), MP4_AND_FLV_SOURCES)
def test_one_mp4_or_flv_file_is_no_join(request, through, kind):
    assert heard(read(request.getfixturevalue(through)(mp4_or_flv(kind)))) == [1]


def test_a_long_flv_file_that_is_joined_is_named(saved):
    second = encode(np.zeros(44100 * 70, np.int16), "flv", "pcm_s16le", 44100)
    assert_refused(saved(mp4_or_flv("flv") + second), "another file is joined to it at 3.0")


def test_a_file_that_is_joined_after_a_large_atom_is_named(saved):
    data = mp4_or_flv("m4a")
    assert_refused(saved(data + atom(b"free", bytes(3 << 20)) + data), "another file is joined to it at 3.0")


@pytest.mark.parametrize("kind", MP4_AND_FLV)
@pytest.mark.parametrize(
    "trailer",
    [
        atom(b"free", bytes(50_000)),
        atom(b"uuid", np.random.default_rng(0).bytes(50_000)),
        b"TAG" + b"ftypM4A and FLV".ljust(125, b"\0"),
    ],
    ids=["padding", "private data", "a tag that names the formats"],
)
def test_what_trails_an_mp4_or_flv_file_is_not_audio(saved, kind, trailer):
    assert heard(read(saved(mp4_or_flv(kind) + trailer))) == [1]


@pytest.mark.parametrize("through", ["saved", "piped"])
@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("name", [b"id3 ", b"LIST", b"_PMX", b"ID3\4"])
def test_a_large_tag_after_a_wav_is_not_audio(request, through, counted, name):
    size = bytes(4) if name == b"ID3\4" else (50_000).to_bytes(4, "little")
    data = bytearray(encode(SOUND) + name + size + np.random.default_rng(0).bytes(50_000))
    if counted:
        data[4:8] = (len(data) - 8).to_bytes(4, "little")
    assert np.array_equal(read(request.getfixturevalue(through)(data))[0], SOUND)


def test_training_is_told_of_damage_that_was_read_past(saved):
    data = bytearray(encoded("mp3"))
    data[len(data) // 3 : len(data) // 3 + 400] = bytes(range(200)) * 2
    with pytest.raises(AudioError, match="damaged"):
        next(read_pieces(saved(data)))
