"""Audio files and pipes as blocks of 16 kHz samples."""

import io
import os
import select
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from spikewake.errors import AudioError
from spikewake.samples import BLOCK_SAMPLES, Block, FrameResampler, check_format
from spikewake.stages import SAMPLE_RATE

STDIN = "-"
_OPTIONS = {
    "protocol_whitelist": "none",  # a playlist must not open other files or the network
    "max_probe_packets": "1",  # FFmpeg would search seconds of every WAV for a hidden codec
}
_LIVE_OPTIONS = {"max_size": "2048", "analyzeduration": "100000"}
# PyAV 18, the last for Python 3.11, refuses tags that are not UTF-8 unless told. PyAV 19 needs no such argument.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
_WAIT_SECONDS = 0.1
_UNKNOWN_WAV_BYTES = 0x7FFF0000  # recorders that write to a pipe declare this much or more
_WAV_SLACK_BYTES = 64  # some writers count the header wrongly
_LOSSY_SLACK_SECONDS = 0.2  # encoders pad both ends


class RawFormat(NamedTuple):
    """Describes signed 16-bit little-endian PCM that has no header."""

    sample_rate: int = SAMPLE_RATE
    channels: int = 1


def read_blocks(path: str | os.PathLike[str], raw: RawFormat | None = None) -> Iterator[Block]:
    """Streams a file, or stdin for "-", as int16 blocks of [channels, samples] at 16 kHz.

    Every block has the same channels. Damage raises AudioError after the blocks that precede it.
    """
    name = "standard input" if path == STDIN else os.fspath(path)
    try:
        with io.FileIO(0 if path == STDIN else path, closefd=path != STDIN) as file:
            file.name = ""  # FFmpeg must go by the content, since extensions lie
            yield from _read(io.BufferedReader(file), raw)
    except (av.FFmpegError, OSError) as fault:
        raise AudioError(f"{name}: {fault.strerror or fault}") from None
    except AudioError as fault:
        raise AudioError(f"{name}: {fault}") from None


class _Pipe:
    """Hands FFmpeg what has arrived, without waiting for a full buffer.

    PyAV would print a KeyboardInterrupt from `read` and carry on, and Python can raise one on entering a function,
    before any `try`. So `read` resumes a generator, which is already inside its `try`.
    """

    def __init__(self, file: io.BufferedReader) -> None:
        self._interrupted = False
        self.size = 0
        reads = self._reads(file, len(file.peek()))
        next(reads)
        self.read = reads.send

    def _reads(self, file: io.BufferedReader, buffered: int) -> Generator[bytes, int, None]:
        try:
            wanted = yield b""
            while True:
                # A signal that comes just before a wait does not end it, so each wait is short.
                if self.size < buffered or select.select([file], [], [], _WAIT_SECONDS)[0]:
                    data = file.read1(wanted)
                    self.size += len(data)
                    wanted = yield data
        except KeyboardInterrupt:
            self._interrupted = True
        while True:
            yield b""

    def raise_interrupt(self) -> None:
        if self._interrupted:
            raise KeyboardInterrupt


def _read(file: io.BufferedReader, raw: RawFormat | None) -> Iterator[Block]:
    head = file.peek(8)[:8]
    if not head:
        raise AudioError("it is empty")
    wav_bytes = int.from_bytes(head[4:], "little") if head.startswith(b"RIFF") and not raw else 0
    options = dict(_OPTIONS)
    if wav_bytes >= _UNKNOWN_WAV_BYTES:
        options["ignore_length"], wav_bytes = "1", 0
    if file.seekable():
        size = os.fstat(file.fileno()).st_size
        # Large WAV packets decode faster, but the first one is probed at a cost that a short file would feel.
        options["max_size"] = str(min(max(size >> 8, 1 << 12), 1 << 18))
        yield from _resample(_decode(file, raw, options), BLOCK_SAMPLES)
    else:
        pipe = _Pipe(file)
        try:
            yield from _resample(_decode(pipe, raw, options | _LIVE_OPTIONS), None)
        finally:
            pipe.raise_interrupt()
        size = pipe.size
    if size + _WAV_SLACK_BYTES < wav_bytes:
        raise AudioError(f"it is cut short: it has {size} of the {wav_bytes + 8} bytes that its header declares")


def _resample(frames: Iterator[av.AudioFrame], block_samples: int | None) -> Iterator[Block]:
    resampler = FrameResampler(block_samples)
    try:
        for frame in frames:
            yield from resampler.push(frame)
    except AudioError:
        yield from resampler.drain()
        raise
    yield from resampler.drain()


def _open(source: io.BufferedReader | _Pipe, raw: RawFormat | None, options: dict[str, str]) -> InputContainer:
    if raw:
        check_format(*raw)
        options = options | {"sample_rate": str(raw.sample_rate), "ch_layout": f"{raw.channels} channels"}
    try:
        return av.open(source, "r", "s16le" if raw else None, container_options=options, **_ANY_TAGS)
    except (av.FFmpegError, OSError):
        raise AudioError("it is not audio in a known format, or its header is damaged") from None


def _decode(
    source: io.BufferedReader | _Pipe, raw: RawFormat | None, options: dict[str, str]
) -> Iterator[av.AudioFrame]:
    with _open(source, raw, options) as container:
        stream = next((stream for stream in container.streams.audio if stream.codec_context), None)
        if stream is None:
            raise AudioError("it has no audio track that can be decoded")
        stream.codec_context.options = {"err_detect": "crccheck+explode"}
        stream.codec_context.thread_count = 1
        seconds, last, joined, is_mp3 = 0.0, None, False, container.format.name == "mp3"
        try:
            for packet in container.demux(stream):
                joined = joined or (is_mp3 and _starts_another_mp3(packet))
                try:
                    frames = stream.decode(packet)
                except av.InvalidDataError:
                    if not _is_leftover(packet, stream):
                        raise
                    continue
                for last in frames:
                    seconds += last.samples / last.sample_rate
                    yield last
        except av.PatchWelcomeError:
            raise AudioError(f"at {seconds:.2f} s it changes to a format that FFmpeg cannot follow") from None
        except av.FFmpegError:
            raise AudioError(f"it is damaged or cut short at {seconds:.2f} s") from None
        if last is None:
            raise AudioError("it holds no samples")
        if not joined:
            _check_length(container, stream, seconds, last)


def _starts_another_mp3(packet: "av.Packet[av.AudioStream]") -> bool:
    """In MP3 files that were joined end to end, the first length header does not describe the whole."""
    head = bytes(packet)[:40]
    return head.startswith(b"ID3") or b"Xing" in head or b"Info" in head


def _is_leftover(packet: "av.Packet[av.AudioStream]", stream: av.AudioStream) -> bool:
    """An MP3 can hold tags and padding, and a recording that was stopped can end inside a sample."""
    codec, data = stream.codec_context.name, bytes(packet)
    if codec.startswith("mp3"):
        return data.startswith((b"ID3", b"TAG", b"LYRICS")) or not any(data)
    return codec.startswith("pcm_") and packet.is_corrupt


def _check_length(container: InputContainer, stream: av.AudioStream, seconds: float, last: av.AudioFrame) -> None:
    """FFmpeg passes over missing data in silence, so compare with the length that the file declares."""
    kind = container.format.name.split(",")[0]
    declared, slack = float((stream.duration or 0) * (stream.time_base or 0)), _LOSSY_SLACK_SECONDS
    if kind in ("flac", "aiff"):
        slack = 0.001
    elif kind == "mov":  # a screen recording may have gaps, so what counts is where the last frame ends
        seconds = max(seconds, (last.time or 0) + last.samples / last.sample_rate)
    elif kind == "matroska" and len(container.streams) == 1:  # it declares only where its longest track ends
        declared = ((container.duration or 0) - (container.start_time or 0)) / av.time_base
    elif not (kind == "ogg" or (kind == "mp3" and stream.start_time)):
        return  # the length is a guess from the bit rate; in an MP3, a start time shows that it has a length header
    if seconds + slack < declared:
        raise AudioError(f"it is damaged or cut short: only {seconds:.2f} s of its {declared:.2f} s can be read")
