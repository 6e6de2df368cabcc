import io
import wave

import av
import numpy as np
import pytest
from beeps import add_audio, beeps, encode, on_channel

from audio.sounds import FORMATS, SOUND, STARTS, assert_refused, encoded, heard, read
from spikewake.audio import RawFormat


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_sound(saved, kind, channels):
    samples = read(saved(encoded(kind, channels)))
    assert samples.dtype == np.int16
    assert samples.shape == (channels, pytest.approx(len(SOUND), abs=1600))
    assert heard(samples) == STARTS


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "ogg", "webm", "aac"])
def test_a_pipe_is_heard_like_a_file(piped, kind):
    assert heard(read(piped(encoded(kind)))) == STARTS


@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le", "pcm_f64le"])
def test_deep_formats_are_exact(saved, codec):
    assert np.array_equal(read(saved(encode(SOUND, codec=codec)))[0], SOUND)


@pytest.mark.parametrize("channels", [3, 8, 9, 17, 64])
def test_channels_with_no_known_layout_keep_their_order(saved, channels):
    file = io.BytesIO()
    with wave.open(file, "wb") as output:
        output.setparams((channels, 2, 22050, 0, "NONE", ""))
        output.writeframes(on_channel(beeps([0.5], 1, 22050), channels - 2, channels).tobytes())
    samples = read(saved(file.getvalue()))
    assert np.flatnonzero(samples.any(axis=1)).tolist() == [channels - 2]
    assert heard(samples) == [0.5]


def test_eight_planar_channels(saved):
    samples = read(saved(encode(on_channel(SOUND, 7, 8), "ipod", "aac", layout="7.1")))
    assert len(samples) == 8
    assert heard(samples) == STARTS


@pytest.mark.parametrize("id3_version", ["0", "4"])
def test_rate_and_channels_may_change_on_the_way(saved, id3_version):
    options = {"id3v2_version": id3_version}
    first = encode(beeps([1], 3, 16000), "mp3", "libmp3lame", 16000, options=options)
    second = encode(on_channel(beeps([1.4], 3, 44100), 1, 2), "mp3", "libmp3lame", 44100, options=options)
    assert heard(read(saved(first + second))) == [1, 4.5]


def test_an_ogg_chain_that_changes_its_channels_is_refused(saved):
    assert_refused(saved(encoded("ogg") + encoded("ogg", 2)), "changes to a format")


@pytest.mark.parametrize("name", ["a:b.wav", "http:x", "pipe:0", "-x", "%d.png", "a.mp3", "a.txt", "北 京", "\udcff"])
def test_any_name(saved, tmp_path, monkeypatch, name):
    saved(encode(SOUND), name)
    monkeypatch.chdir(tmp_path)
    assert np.array_equal(read(name)[0], SOUND)


def test_tags_that_are_not_utf8(saved):
    file = io.BytesIO()
    with av.open(file, "w", "wav") as container:
        container.metadata["title"] = "TITLE"
        add_audio(container, SOUND, "pcm_s16le")
    assert b"TITLE" in file.getvalue()
    assert np.array_equal(read(saved(file.getvalue().replace(b"TITLE", b"\xff\xfe\xe9\x80a")))[0], SOUND)


@pytest.mark.parametrize("tail", [b"TAG" + bytes(125), b"APETAGEX" + bytes(56), bytes(700)], ids=["id3", "ape", "pad"])
@pytest.mark.parametrize("kind", ["mp3", "flac", "wav"])
def test_tags_and_padding_after_the_audio(saved, kind, tail):
    assert heard(read(saved(encoded(kind) + tail))) == STARTS


def with_picture(form, picture_codec, pixels, audio_codec, cover=False):
    file = io.BytesIO()
    with av.open(file, "w", form) as container:
        video = container.add_stream(picture_codec, 1, width=16, height=16, pix_fmt=pixels)
        if cover:
            video.disposition = av.stream.Disposition.attached_pic
        packets = video.encode(av.VideoFrame(16, 16, pixels)) + video.encode(None)
        if audio_codec:
            add_audio(container, SOUND, audio_codec)
        container.mux(packets)
    return file.getvalue()


def test_video_and_cover_art(saved):
    assert heard(read(saved(with_picture("mp4", "mpeg4", "yuv420p", "aac")))) == STARTS
    assert heard(read(saved(with_picture("mp3", "png", "rgb24", "libmp3lame", cover=True)))) == STARTS
    assert_refused(saved(with_picture("mp4", "mpeg4", "yuv420p", None)), "no audio track")


@pytest.mark.parametrize("declared", [0, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
@pytest.mark.parametrize("through", ["saved", "piped"])
def test_wav_of_unknown_length(request, through, declared):
    data, size = bytearray(encode(SOUND)), declared.to_bytes(4, "little")
    at = data.index(b"data") + 4
    data[4:8] = data[at : at + 4] = size
    assert np.array_equal(read(request.getfixturevalue(through)(data + b"\1"))[0], SOUND)


def test_raw_pcm(saved):
    stereo = on_channel(SOUND, 1, 2)
    assert np.array_equal(read(saved(stereo.tobytes() + b"\1"), RawFormat(16000, 2)), stereo.T)
    assert heard(read(saved(beeps(STARTS, 6, 48000).tobytes()), RawFormat(48000))) == STARTS


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:6,\nother.mp3\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_no_other_file(saved, tmp_path, monkeypatch, playlist):
    saved(encoded("mp3"), "other.mp3")
    monkeypatch.chdir(tmp_path)
    assert_refused(saved(playlist.encode(), "list.m3u8"), "not audio")


def test_what_is_not_audio(saved, tmp_path):
    assert_refused(saved(b""), "empty")
    assert_refused(saved(b"some notes\n" * 500, "notes.wav"), "not audio")
    assert_refused(saved(np.random.default_rng(0).bytes(50_000)), "not audio")
    assert_refused(saved(encode(SOUND)[: -SOUND.nbytes]), "no samples")
    assert_refused(tmp_path / "absent", "No such file")
    assert_refused(tmp_path, "directory")


@pytest.mark.parametrize("rate", [16000, 44100])
@pytest.mark.parametrize(("value", "reason"), [(np.nan, "NaN"), (-np.inf, "infinity"), (20000, "from -1 to 1")])
def test_bad_floats(saved, rate, value, reason):
    samples = SOUND / np.float32(32768)
    samples[5000] = value
    assert_refused(saved(encode(samples, codec="pcm_f32le", rate=rate)), reason)


def test_amr_with_pauses(saved):
    speech, comfort_noise, no_data = b"\x3c" + bytes(31), b"\x44\x2a\xa9\xb1\x69\xfe", b"\x7c"
    pause = (comfort_noise + 4 * no_data) * 10
    assert read(saved(b"#!AMR\n" + pause + 50 * speech + pause + 50 * speech + pause)).shape == (1, 5 * 16000)


def with_tracks(form, tracks, default=None, seconds=0):
    """Each track is a list of (start, samples) at 16 kHz. `seconds` adds that much video."""
    file = io.BytesIO()
    with av.open(file, "w", form) as container:
        streams = [container.add_stream("aac", 16000, layout="mono") for _ in tracks]
        video = seconds and container.add_stream("mpeg4", 10, width=16, height=16, pix_fmt="yuv420p")
        if default is not None:
            streams[default].disposition = av.stream.Disposition.default
        packets = []
        for stream, stretches in zip(streams, tracks, strict=True):
            samples = np.concatenate([samples for _, samples in stretches])
            times = np.concatenate([round(16000 * start) + np.arange(len(samples)) for start, samples in stretches])
            frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
            frame.sample_rate, frame.pts = 16000, 0
            for packet in stream.encode(frame) + stream.encode(None):
                at = max(packet.pts, 0)
                packet.pts = packet.dts = packet.pts + int(times[at]) - at
                packets.append(packet)
        for index in range(10 * seconds):
            picture = av.VideoFrame.from_ndarray(np.zeros((24, 16), np.uint8), "yuv420p")
            picture.pts = index
            packets += video.encode(picture)
        container.mux(sorted(packets, key=lambda packet: packet.pts * packet.time_base))
    return file.getvalue()


@pytest.mark.parametrize("form", ["matroska", "mp4"])
@pytest.mark.parametrize(("default", "starts"), [(None, [2.0]), (0, [2.0]), (1, STARTS)])
def test_the_default_track_is_heard(saved, form, default, starts):
    assert heard(read(saved(with_tracks(form, [[(0, beeps([2], 6))], [(0, SOUND)]], default)))) == starts


@pytest.mark.parametrize("form", ["matroska", "mp4", "mpegts"])
def test_times_are_the_videos_when_its_sound_starts_late(saved, form):
    assert heard(read(saved(with_tracks(form, [[(2, beeps([0.95, 4.45], 6))]], seconds=8)))) == [3, 6.5]


@pytest.mark.parametrize("form", ["matroska", "mp4"])
def test_times_are_the_videos_after_a_pause_in_its_sound(saved, form):
    stretches = [(0, beeps([0.95], 2)), (5, beeps([0.95], 2))]
    assert heard(read(saved(with_tracks(form, [stretches], seconds=7)))) == [1, 6]


def test_a_video_may_outlast_its_sound_but_not_be_cut(saved):
    data = with_tracks("matroska", [[(0, SOUND)]], seconds=9)
    assert heard(read(saved(data))) == STARTS
    assert_refused(saved(data[: len(data) // 2]), "cut short")
