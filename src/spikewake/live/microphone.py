"""A microphone as blocks of 16 kHz samples. It needs the extra `listen`."""

import queue
import re
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from threading import Event
from typing import Any, NamedTuple

from spikewake.audio.samples import Block, Resampler, check_format
from spikewake.errors import AudioError
from spikewake.units import SAMPLE_RATE, Array

try:
    import sounddevice  # type: ignore[import-untyped]
except OSError:
    raise AudioError("the microphone needs the PortAudio library; on Debian, install libportaudio2") from None

BACKLOG_S = 4  # what may wait for a busy machine before any is lost
STALL_S = 3  # some systems report no error when a device goes, and only stop sending
_STALL_WAITS = 10  # each outlasts a chunk, or it would be one more wake-up
_ALSA_ADDRESS = re.compile(r" \(hw:\d+,\d+\)$")
_Device = dict[str, Any]


def _inputs() -> list[_Device]:
    return [device for device in sounddevice.query_devices() if device["max_input_channels"]]


def input_devices() -> list[str]:
    """The number and name of each device that can record."""
    return [f"{device['index']}: {device['name']}" for device in _inputs()]


def look_up(wanted: str | None) -> _Device:
    if not (devices := input_devices()):
        raise AudioError("no microphone was found")
    try:
        return dict(sounddevice.query_devices(int(wanted) if wanted and wanted.isdecimal() else wanted, "input"))
    except (ValueError, OverflowError, sounddevice.PortAudioError):
        fault = "there is no default microphone" if wanted is None else f'no single microphone matches "{wanted}"'
        raise AudioError(f"{fault}; choose one of {'; '.join(devices)}") from None


def _of_same_make(device: _Device) -> list[_Device]:
    """The devices with its whole name, but for the address. That and the number change when one is plugged in again."""

    def make(each: _Device) -> tuple[str, int]:
        return _ALSA_ADDRESS.sub("", each["name"]), each["hostapi"]

    return [each for each in _inputs() if make(each) == make(device)]


def _same_device(device: _Device, known: list[_Device]) -> _Device | None:
    """`device` in today's list. `known` were those of its make when it last worked, and must not be taken for it."""
    present = _of_same_make(device)
    before, now = ([each["index"] for each in x if each["name"] == device["name"]] for x in (known, present))
    if len(now) >= len(before):
        return look_up(str(now[before.index(device["index"])]))
    return next((each for each in present if all(each["name"] != old["name"] for old in known)), None)


class _Chunk(NamedTuple):
    samples: Array
    arrived: float
    follows_loss: bool


class Microphone:
    """`device` is a number, a part of a name, or None for the system's default."""

    def __init__(self, device: str | None = None, channels: int = 1, chunk_s: float = 0.064) -> None:
        self._wanted, self._channels, self._chunk_s = device, channels, chunk_s
        self._choose(look_up(device))
        self._latest_arrival: float | None = None
        self.gap_s = 0.0  # the length of the latest loss or absence
        self.elapsed_s = 0.0  # from the first sample ever read to the latest, with every gap

    def _choose(self, found: _Device) -> None:
        if self._channels > found["max_input_channels"]:
            raise AudioError(f"the microphone {found['name']} has only {found['max_input_channels']} channel(s)")
        self.name: str = found["name"]
        self.index: int = found["index"]
        self._device, self._known = found, _of_same_make(found)
        try:
            sounddevice.check_input_settings(self.index, self._channels, "int16", samplerate=SAMPLE_RATE)
            self.sample_rate = SAMPLE_RATE
        except sounddevice.PortAudioError:
            self.sample_rate = round(found["default_samplerate"])
        check_format(self.sample_rate, self._channels)

    def find_again(self) -> None:
        """Raises AudioError while the device is away."""
        # PortAudio lists the devices only as it starts, and sounddevice has no public way to restart it.
        with suppress(sounddevice.PortAudioError):  # the last start may have failed
            sounddevice._terminate()
        try:
            sounddevice._initialize()
        except sounddevice.PortAudioError as fault:
            raise AudioError(f"cannot list the microphones: {fault}") from None
        self.choose_again()

    def choose_again(self) -> None:
        """From PortAudio's present list. Raises AudioError if the device is not in it."""
        found = None if self._wanted is None else _same_device(self._device, self._known)
        if not found and self._wanted and self._wanted.isdecimal():  # the number may be another device's by now
            raise AudioError(f"the microphone {self.name} is away")
        self._choose(found or look_up(self._wanted))

    def read_blocks(self, on_loss: Callable[[], None], stop: Event | None = None) -> Generator[Block, None, None]:
        """Records until `stop`, or raises AudioError when the device fails. Calls `on_loss` after dropped audio."""
        resampler = Resampler(self.sample_rate, self._channels)
        with closing(self._chunks(stop or Event())) as chunks:
            for count, chunk in enumerate(chunks):
                seconds = len(chunk.samples) / self.sample_rate
                # Only gaps go by the system's clock. The rest goes by the samples, which do not jitter.
                if self._latest_arrival is not None and (chunk.follows_loss or not count):
                    self.gap_s = max(chunk.arrived - self._latest_arrival - seconds, 0)
                    self.elapsed_s += self.gap_s
                if chunk.follows_loss and count:
                    on_loss()
                self._latest_arrival = chunk.arrived
                self.elapsed_s += seconds
                yield from resampler.push(chunk.samples)

    def _chunks(self, stop: Event) -> Generator[_Chunk, None, None]:
        with self.opened() as backlog:
            # Many short waits, since one long one would also run out while this process is stopped.
            waits = 0
            while (waits := waits + 1) <= _STALL_WAITS:
                if stop.is_set():
                    return
                try:
                    chunk = backlog.get(timeout=STALL_S / _STALL_WAITS)
                except queue.Empty:
                    continue
                waits = 0
                yield chunk
        raise AudioError(f"the microphone {self.name} sent nothing for {STALL_S} s")

    @contextmanager
    def opened(self) -> Iterator[queue.SimpleQueue[_Chunk]]:
        """Records into the queue, at the device's own rate."""
        # Ctrl-C can break the lock of a Queue, which is written in Python. That of a SimpleQueue is safe.
        backlog, is_open = queue.SimpleQueue[_Chunk](), True

        def take(samples: Array, _count: int, _times: Any, status: Any) -> None:
            """On PortAudio's thread. While it waits for room, the device overflows, and says so next time."""
            chunk = _Chunk(samples.copy(), time.monotonic(), status.input_overflow)
            while is_open and backlog.qsize() >= BACKLOG_S / self._chunk_s:
                time.sleep(self._chunk_s)
            backlog.put(chunk)

        size = round(self.sample_rate * self._chunk_s)
        try:
            with sounddevice.InputStream(self.sample_rate, size, self.index, self._channels, "int16", callback=take):
                try:
                    yield backlog
                finally:
                    is_open = False
        except sounddevice.PortAudioError as fault:
            raise AudioError(f"cannot record from the microphone {self.name}: {fault}") from None
