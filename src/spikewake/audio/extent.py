"""FFmpeg passes over missing and surplus audio in silence, so what was read is compared with what was declared."""

import re
from typing import Literal, NamedTuple, Self

import av

from spikewake.audio.sources import ByteSource, File
from spikewake.audio.track import Track

# By a file's first four bytes: where it states its size, in which order, and how many bytes that leaves out.
_SIZE_FIELDS: dict[bytes, tuple[slice, Literal["little", "big"], int]] = {
    b"RIFF": (slice(4, 8), "little", 8),
    b"RIFX": (slice(4, 8), "big", 8),
    b"RF64": (slice(20, 28), "little", 8),
    b"BW64": (slice(20, 28), "little", 8),
    b"riff": (slice(16, 24), "little", 0),  # Wave64
}
_UNKNOWN_SIZE = 0x7FFF0000  # in four bytes; recorders that write to a pipe declare this much or more
_MISSING_SLACK_BYTES = 72  # some writers count the header wrongly
_SURPLUS_SLACK_BYTES = 1024  # and some pad the file
_STOP_AT_DECLARED_END = ("wav", "w64", "aiff", "caf", "au")
# What may follow the samples, after padding: a tag, one of the GUIDs of Wave64, or a chunk's name and size.
_METADATA = re.compile(rb"(?s)\0{0,7}(ID3.\0|APETAGEX|LYRICSBEGIN|.{7}\x11..(\0\xc0\x4f|\x28\xdb\x04))")
_CHUNK = re.compile(rb"(?s)\0?[\w ()]{4}(.{4})")
_JOINED = "another file is joined to it at {:.2f} s, and was not read; give each by itself"
_LOSSY_SLACK_SECONDS = 0.2  # encoders pad both ends
_VIDEO_SLACK_SECONDS = 1.0  # a last picture may not say how long it stays


class Extent(NamedTuple):
    """The bytes that one header declares as its own."""

    start: int
    end: int | None = None
    magic: bytes = b""
    is_wav: bool = False
    is_endless: bool = False  # a WAV whose samples run to the end of the file, whatever its header says

    @classmethod
    def at(cls, source: ByteSource, start: int) -> Self:
        head = source.look(start, 28)
        magic, is_wav = head[:4], head[8:12] == b"WAVE"
        if magic not in _SIZE_FIELDS:
            return cls(start, None, magic)
        field, order, uncounted = _SIZE_FIELDS[magic]
        size = int.from_bytes(head[field], order)
        end = start + size + uncounted
        is_unknown = size >= _UNKNOWN_SIZE << 8 * (field.stop - field.start - 4)
        is_stale = isinstance(source, File) and source.look(end, 5).find(magic) < 0 and _is_surplus(source, end)
        if is_unknown or (is_wav and is_stale):
            return cls(start, None, magic, is_wav, is_endless=is_wav)
        return cls(start, end, magic, is_wav)

    def following(self, source: ByteSource) -> Self | None:
        """The WAV that is joined to this one. A pipe cannot go back to it."""
        if self.is_wav and self.end and isinstance(source, File):
            padding = source.look(self.end, 5).find(self.magic)
            if padding >= 0:
                return self.at(source, self.end + padding)
        return None


def _is_surplus(source: ByteSource, offset: int) -> bool:
    """Whether more than padding follows `offset`, and it begins like neither a tag nor a chunk."""
    if not source.reaches(offset + _SURPLUS_SLACK_BYTES):
        return False
    head = source.look(offset, 24)
    if not head or _METADATA.match(head):
        return False
    if not (chunk := _CHUNK.match(head)):
        return True
    # Samples can spell a name by chance, but hardly a size that fits too.
    size = min(int.from_bytes(chunk[1], "little"), int.from_bytes(chunk[1], "big"))
    return not source.reaches(offset + size)


def check_end(source: ByteSource, extent: Extent, track: Track) -> str | None:
    """Says so if the file has fewer bytes than it declares, or audio after them."""
    end, codec = extent.end, track.stream.codec_context
    if track.kind == "caf" and track.is_pcm and codec.bit_rate:  # it declares only the size of its samples
        end = track.start_byte + track.stream.frames * codec.bit_rate // (8 * codec.sample_rate)
    if end and not source.reaches(end - _MISSING_SLACK_BYTES):
        return f"it is cut short: it has {source.size} of the {end} bytes that its header declares"
    if track.joins.found:
        return _JOINED.format(track.position)
    if track.kind in _STOP_AT_DECLARED_END and track.end_byte and not extent.is_endless:
        for offset in (track.end_byte, max(track.end_byte, extent.end or 0)):
            has_more = source.reaches(offset + _SURPLUS_SLACK_BYTES)
            if has_more and extent.magic.isalnum() and extent.magic in source.look(offset, 5):
                return _JOINED.format(track.position)
            if _is_surplus(source, offset):
                return f"it is longer than the {track.position:.2f} s that its header declares; the rest was not read"
    return None


def check_seconds(track: Track) -> str | None:
    """Says so if the track is shorter than it declares."""
    container, stream, kind, seconds = track.container, track.stream, track.kind, track.packet_seconds
    declared, slack = float((stream.duration or 0) * (stream.time_base or 0)), _LOSSY_SLACK_SECONDS
    if kind in ("flac", "aiff", "au", "wv", "tta"):
        slack = 0.001
    elif kind == "mov":  # a screen recording may have gaps, so what counts is where the last frame ends
        seconds = max(seconds, track.end_time)
    elif kind == "matroska" and stream.duration is None:  # it declares only where its longest track ends
        declared = ((container.duration or 0) - (container.start_time or 0)) / av.time_base
        if len(container.streams) > 1:
            seconds, slack = max(track.end_time, track.others_end_time), _VIDEO_SLACK_SECONDS
    elif kind == "ogg":
        if declared + slack >= track.end_time:  # with some codecs FFmpeg gives the last timestamp, and not the length
            declared -= track.start_time
    elif not (kind == "caf" or (kind == "mp3" and stream.start_time and not track.is_joined_mp3)):
        return None  # the length is a guess; in an MP3, a start time shows that it has a length header
    if seconds + slack < declared:
        gap = f", with a gap at {track.first_gap:.2f} s" if track.first_gap else ""
        return f"it is damaged or cut short: only {seconds:.2f} s of its {declared:.2f} s can be read{gap}"
    return None
