"""The playback as an input device gives it back, such as a monitor of PulseAudio. It needs the extra `listen`."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager

from spikewake.audio.samples import Block, Resampler
from spikewake.errors import AudioError
from spikewake.live.echo import MOST_LOUDSPEAKERS
from spikewake.live.microphone import STALL_S, Microphone, look_up
from spikewake.progress import Say
from spikewake.units import SAMPLE_RATE

_CHUNK_S = 0.032  # short, or the microphone's chunks would wait for it


class Loopback:
    """It must work at first. If it fails later, listening goes on with the echo, and it is tried again and again."""

    def __init__(self, device: str, microphone: Microphone, on_status: Say, on_warning: Say) -> None:
        try:
            self.channels: int = min(look_up(device)["max_input_channels"], MOST_LOUDSPEAKERS)
            self._input = Microphone(device, self.channels, _CHUNK_S)
        except AudioError as fault:
            raise AudioError(f"for the playback, {fault}") from None
        if self._input.index == microphone.index:
            raise AudioError(f"the playback must be another input than the microphone, {microphone.name}")
        self._on_status, self._on_warning = on_status, on_warning
        self._has_opened = self._is_away = False
        self._silent_samples = 0  # heard since it last gave any

    @contextmanager
    def opened(self) -> Iterator[None]:
        with closing(self._polls()) as self._next_poll:
            yield

    def played(self, samples: int) -> list[Block]:
        self._silent_samples += samples
        return next(self._next_poll)

    def _polls(self) -> Generator[list[Block], None, None]:
        """Each gives what has come since the last, and never waits."""
        while True:
            try:
                yield from self._until_it_stalls()
            except AudioError as fault:
                if not self._has_opened:
                    raise AudioError(f"for the playback, {fault}") from None
            if not self._is_away:
                self._on_warning(f"no playback comes from {self._input.name}; its echo stays until it is back")
            self._is_away = True
            while not self._has_stalled():
                yield []
            self._silent_samples = 0

    def _until_it_stalls(self) -> Iterator[list[Block]]:
        if self._has_opened:  # its number may have changed while the microphone was away
            self._input.choose_again()
        resampler = Resampler(self._input.sample_rate, self.channels)
        with self._input.opened() as backlog:
            self._has_opened = True
            while not (backlog.empty() and self._has_stalled()):
                if chunks := [backlog.get() for _ in range(backlog.qsize())]:
                    if self._is_away:
                        self._on_status(f"Cancelling the echo of {self._input.name} again.")
                    self._is_away, self._silent_samples = False, 0
                yield [block for chunk in chunks for block in resampler.push(chunk.samples)]

    def _has_stalled(self) -> bool:
        return self._silent_samples > STALL_S * SAMPLE_RATE
