"""Any format that FFmpeg knows, from a file or a pipe, as blocks."""

import io
from collections.abc import Iterator
from typing import Any, cast

import av
from av.container import InputContainer

from spikewake.audio.extent import Extent, check_end, check_seconds
from spikewake.audio.float_bytes import FloatCheck
from spikewake.audio.frames import FrameResampler
from spikewake.audio.samples import BLOCK_SAMPLES, Block, RawFormat, check_format
from spikewake.audio.sources import ByteSource, File, Pipe
from spikewake.audio.track import Track
from spikewake.errors import AudioError

_OPTIONS = {
    "protocol_whitelist": "none",  # a playlist must not open other files or the network
    "max_probe_packets": "1",  # FFmpeg would search seconds of every WAV for a hidden codec
}
_LIVE_OPTIONS = {"analyzeduration": "100000"}
# PyAV 18, the last for Python 3.11, refuses tags that are not UTF-8 unless told. PyAV 19 needs no such argument.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}


def decoded_blocks(file: io.BufferedReader, raw: RawFormat | None) -> Iterator[Block]:
    pipe = None if file.seekable() else Pipe(file)
    try:
        yield from _resample(_decode(pipe or File(file), raw), None if pipe else BLOCK_SAMPLES)
    except av.FFmpegError as fault:
        raise AudioError(fault.strerror or str(fault)) from None
    finally:
        if pipe:
            pipe.raise_interrupt()


def _resample(frames: Iterator[av.AudioFrame], block_samples: int | None) -> Iterator[Block]:
    resampler = FrameResampler(block_samples)
    try:
        for frame in frames:
            yield from resampler.push(frame)
    except AudioError:
        yield from resampler.drain()
        raise
    yield from resampler.drain()
    if resampler.overloaded_at is not None:
        raise AudioError(f"it is damaged at {resampler.overloaded_at:.2f} s, where it goes far beyond full scale")


def _decode(source: ByteSource, raw: RawFormat | None) -> Iterator[av.AudioFrame]:
    """Each of several WAVs that were joined end to end is opened in its turn."""
    extent: Extent | None = Extent(0) if raw else Extent.at(source, 0)
    seconds, faults = 0.0, list[str]()
    while extent:
        following = extent.following(source)
        with _open(source, raw, extent) as container:
            track = Track(container, source, seconds)
            yield from _unless_floats(track.frames()) if raw else track.frames()
            seconds = track.position
            ending = None if following else check_end(source, extent, track) or check_seconds(track)
            faults += filter(None, (track.fault(), ending))
        extent = following
    if not seconds:
        faults.insert(0, "it holds no samples")
    if faults:
        raise AudioError("; ".join(faults))


def _unless_floats(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """With no header to say so, floats would pass for loud noise."""
    check: FloatCheck | None = FloatCheck(advice="convert them, or give them a WAV header")
    for frame in frames:
        check = check and check.after([frame.to_ndarray().tobytes()])
        yield frame


def _open(source: ByteSource, raw: RawFormat | None, extent: Extent) -> InputContainer:
    options = _OPTIONS | (_LIVE_OPTIONS if isinstance(source, Pipe) else {})
    if raw:
        check_format(*raw)
        options |= {"sample_rate": str(raw.sample_rate), "ch_layout": f"{raw.channels} channels"}
    if extent.is_wav:
        # Large packets decode faster, but the first one is probed at a cost that a short file would feel.
        options["max_size"] = str(2048 if isinstance(source, Pipe) else min(max(source.size >> 8, 1 << 14), 1 << 18))
    if extent.is_endless:
        options["ignore_length"] = "1"
    if extent.start:
        options["skip_initial_bytes"] = str(extent.start)
    try:
        opened = av.open(source.reader(), "r", "s16le" if raw else None, container_options=options, **_ANY_TAGS)
        return cast(InputContainer, opened)
    except (av.FFmpegError, OSError):
        subject = f"what is joined to it at byte {extent.start}" if extent.start else "it"
        raise AudioError(f"{subject} is not audio in a known format, or its header is damaged") from None
