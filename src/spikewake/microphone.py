"""A microphone as blocks of 16 kHz samples. It needs the extra `listen`."""

from collections.abc import Callable, Iterator

from spikewake.errors import AudioError
from spikewake.samples import Block, Resampler, check_format
from spikewake.stages import SAMPLE_RATE

try:
    import sounddevice  # type: ignore[import-untyped]
except OSError:
    raise AudioError("the microphone needs the PortAudio library; on Debian, install libportaudio2") from None

_READ_SECONDS = 0.032


def input_devices() -> list[str]:
    """The number and name of each device that can record."""
    devices = sounddevice.query_devices()
    return [f"{device['index']}: {device['name']}" for device in devices if device["max_input_channels"]]


class Microphone:
    """`device` is a number, a part of a name, or None for the system's default."""

    def __init__(self, device: str | None = None, channels: int = 1) -> None:
        if not (devices := input_devices()):
            raise AudioError("no microphone was found")
        try:
            found = sounddevice.query_devices(int(device) if device and device.isdecimal() else device, "input")
        except (ValueError, OverflowError, sounddevice.PortAudioError):
            wanted = "there is no default microphone" if device is None else f'no single microphone matches "{device}"'
            raise AudioError(f"{wanted}; choose one of {'; '.join(devices)}") from None
        self.name: str = found["name"]
        self._index, self._channels = found["index"], channels
        if channels > found["max_input_channels"]:
            raise AudioError(f"the microphone {self.name} has only {found['max_input_channels']} channel(s)")
        try:
            sounddevice.check_input_settings(self._index, channels, "int16", samplerate=SAMPLE_RATE)
            self.sample_rate = SAMPLE_RATE
        except sounddevice.PortAudioError:
            self.sample_rate = round(found["default_samplerate"])
        check_format(self.sample_rate, channels)

    def read_blocks(self, on_overflow: Callable[[], None]) -> Iterator[Block]:
        """Records without end. Calls `on_overflow` when the device dropped audio that was not read in time."""
        resampler = Resampler(self.sample_rate, self._channels)
        try:
            with sounddevice.InputStream(
                self.sample_rate, device=self._index, channels=self._channels, dtype="int16"
            ) as stream:
                while True:
                    samples, overflowed = stream.read(round(self.sample_rate * _READ_SECONDS))
                    if overflowed:
                        on_overflow()
                    yield from resampler.push(samples)
        except sounddevice.PortAudioError as fault:
            raise AudioError(f"cannot record from the microphone {self.name}: {fault}") from None
