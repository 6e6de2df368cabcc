"""Decodes one audio track to its end. Silence stands in for what is missing, so that times stay right."""

from collections.abc import Iterator

import av
from av.container import InputContainer

from spikewake.audio.joins import JoinCheck
from spikewake.audio.sources import ByteSource
from spikewake.errors import AudioError

_SHORTEST_GAP_SECONDS = 0.1  # less is jitter in the timestamps
_SHORTEST_LOSS_SECONDS = 0.02  # a frame of AAC
_LONGEST_GAP_SECONDS = 3600.0  # more is a wrong timestamp
_LONGEST_BROADCAST_GAP_SECONDS = 10.0  # where clocks may jump; FFmpeg's own program has the same limit
_AMR_PAUSE_BYTES = 7  # frames of comfort noise and of no data are this short, and FFmpeg 8 cannot decode them
_ONE_PLACE_SECONDS = 0.5
_OGG_PAGE_HEADER_BYTES = 282  # at most


class Track:
    """The container's default audio track, or else its first."""

    def __init__(self, container: InputContainer, source: ByteSource, position: float) -> None:
        streams = [stream for stream in container.streams.audio if stream.codec_context]
        if not streams:
            raise AudioError("it has no audio track that can be decoded")
        self.container, self.kind = container, container.format.name.split(",")[0]
        self._source, self.joins = source, JoinCheck(source, self.kind)
        self.stream = max(streams, key=lambda stream: av.stream.Disposition.default in stream.disposition)
        self.stream.codec_context.options = {"err_detect": "crccheck+explode"}
        self.stream.codec_context.thread_count = 1
        self._codec = self.stream.codec_context.name
        self.is_pcm, self.is_joined_mp3 = self._codec.startswith("pcm_"), False
        may_jump = self.kind in ("mpegts", "mpeg", "ogg")
        self._longest_gap = _LONGEST_BROADCAST_GAP_SECONDS if may_jump else _LONGEST_GAP_SECONDS

        self.position = position  # in seconds of output, with the silence
        self.packet_seconds = 0.0  # without the gaps
        self.first_gap = 0.0
        # These three go by the file's clock.
        self.start_time = self.end_time = self.others_end_time = (container.start_time or 0) / av.time_base
        self.start_byte = self.end_byte = self._packet_bytes = 0
        self._last: av.AudioFrame | None = None
        self._owed_seconds = 0.0  # of silence
        self._gaps_are_losses = self.kind == "mpegts"  # a broadcast never pauses
        self._damaged_at: list[float] = []
        self._changed_format = False

    def frames(self) -> Iterator[av.AudioFrame]:
        for packet in self._packets():
            if packet.pos is not None:
                self.start_byte, self.end_byte = self.start_byte or packet.pos, packet.pos + packet.size
                self._packet_bytes += packet.size
                self._source.release(self.end_byte)
            for frame in self._decode(packet):
                self._reach(frame.time)
                self._last = frame
                if self._owed_seconds:
                    yield from self._silence(frame)
                seconds = frame.samples / frame.sample_rate
                self.position += seconds
                self.end_time += seconds
                self.packet_seconds += seconds
                yield frame
            if self._owed_seconds and self._last:
                yield from self._silence(self._last)
        self.joins.check_rest()

    def fault(self) -> str | None:
        if self._changed_format:
            return f"at {self.position:.2f} s it changes to a format that FFmpeg cannot follow"
        if not self._damaged_at:
            return None
        first, last = self._damaged_at[0], self._damaged_at[-1]
        if self.position - first < _ONE_PLACE_SECONDS or not self._last:
            return f"it is damaged or cut short at {first:.2f} s"
        where = f"at {first:.2f} s" if last - first < _ONE_PLACE_SECONDS else f"from {first:.2f} s to {last:.2f} s"
        return f"it is damaged {where}, and was read on to {self.position:.2f} s"

    def _packets(self) -> Iterator["av.Packet[av.AudioStream]"]:
        """Goes on after an error for as long as that gives packets."""
        advanced = True
        while advanced:
            advanced = False
            try:
                for packet in self.container.demux():
                    advanced = True
                    if self.joins.is_past_join(packet):
                        return
                    if packet.stream is self.stream:
                        yield packet  # type: ignore[misc]
                    elif packet.pts is not None and packet.time_base:
                        end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                        self.others_end_time = max(self.others_end_time, end)
                return
            except av.PatchWelcomeError:
                self._changed_format = True
                return
            except av.FFmpegError:
                self._note_damage()

    def _decode(self, packet: "av.Packet[av.AudioStream]") -> list[av.AudioFrame]:
        if self.kind == "mp3" and not self.is_joined_mp3:
            self.is_joined_mp3 = _starts_another_mp3(packet)
        try:
            return self.stream.decode(packet)
        except av.FFmpegError:
            if self._is_leftover(packet):
                return []
            if not (self._codec.startswith("amr") and packet.size <= _AMR_PAUSE_BYTES):
                self._note_damage()
            if 0 < (seconds := float((packet.duration or 0) * (packet.time_base or 0))) <= self._longest_gap:
                self._owe(seconds)
                self.packet_seconds += seconds
            return []

    def _is_leftover(self, packet: "av.Packet[av.AudioStream]") -> bool:
        """An MP3 can hold tags and padding, and a recording that was stopped can end inside a sample."""
        if self._codec.startswith("mp3"):
            data = bytes(packet)
            return data.startswith((b"ID3", b"TAG", b"LYRICS")) or not any(data)
        return self.is_pcm and packet.is_corrupt

    def _reach(self, time: float | None) -> None:
        """A frame may come late: after a video's first pictures, a pause in the recording, or a loss."""
        if time is None or (gap := time - self.end_time) <= 0:
            return
        if gap > _SHORTEST_GAP_SECONDS and self._is_at_first_ogg_stamp():
            self.start_time += gap
        elif (_SHORTEST_LOSS_SECONDS if self._gaps_are_losses else _SHORTEST_GAP_SECONDS) < gap <= self._longest_gap:
            if self._gaps_are_losses and self._last:
                self._note_damage()
            self.first_gap = self.first_gap or self.position
            self._owe(gap)
        self.end_time = time

    def _is_at_first_ogg_stamp(self) -> bool:
        """An Ogg page is stamped at its end, and FFmpeg times the first page of FLAC from 0. No loss lies before it."""
        is_unbroken = self.end_byte - self.start_byte <= self._packet_bytes + _OGG_PAGE_HEADER_BYTES
        return self.kind == "ogg" and self._codec == "flac" and not self.start_time and is_unbroken

    def _note_damage(self) -> None:
        self._damaged_at[1:] = [self.position]  # the first and the last
        self._gaps_are_losses = True

    def _owe(self, seconds: float) -> None:
        self._owed_seconds += seconds
        self.position += seconds
        self.end_time += seconds

    def _silence(self, like: av.AudioFrame) -> Iterator[av.AudioFrame]:
        samples, self._owed_seconds = round(self._owed_seconds * like.sample_rate), 0.0
        for start in range(0, samples, like.sample_rate):
            frame = av.AudioFrame("s16", like.layout, min(like.sample_rate, samples - start))
            frame.planes[0].update(bytes(frame.planes[0].buffer_size))
            frame.sample_rate = like.sample_rate
            yield frame


def _starts_another_mp3(packet: "av.Packet[av.AudioStream]") -> bool:
    """In MP3 files that were joined end to end, the first length header does not describe the whole."""
    head = bytes(packet)[:40]
    return head.startswith(b"ID3") or b"Xing" in head or b"Info" in head
