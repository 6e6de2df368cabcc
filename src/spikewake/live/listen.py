"""A microphone as a row of recordings, through lost audio and a device that comes and goes."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from threading import Event

from spikewake.audio.samples import Block
from spikewake.errors import AudioError
from spikewake.live.microphone import Microphone
from spikewake.progress import Say
from spikewake.units import SAMPLE_RATE

RETRY_S = 1


def recordings(microphone: Microphone, stop: Event, on_status: Say, on_warning: Say) -> Iterator["MicrophoneRecording"]:
    """Each is a stream of its own, so that half a word from before an absence cannot fire after it."""
    while not stop.is_set():
        yield MicrophoneRecording(microphone, stop, on_status, on_warning)
        while not stop.wait(RETRY_S):
            with suppress(AudioError):
                microphone.find_again()
                break


class MicrophoneRecording:
    """From the opening of the microphone until it fails. Its blocks raise AudioError if it has never worked."""

    def __init__(self, microphone: Microphone, stop: Event, on_status: Say, on_warning: Say) -> None:
        self._microphone, self._stop, self._on_status, self._on_warning = microphone, stop, on_status, on_warning
        self._samples = 0
        self.name = time.strftime("%Y%m%d-%H%M%S")

    def offset_s(self) -> float:
        """What this recording's detector does not count: the earlier recordings, and every gap."""
        return self._microphone.elapsed_s - self._samples / SAMPLE_RATE

    def blocks(self) -> Generator[Block, None, None]:
        microphone, is_first = self._microphone, not self._microphone.elapsed_s
        try:
            with closing(microphone.read_blocks(self._report_loss, self._stop)) as blocks:
                for block in blocks:
                    if not (is_first or self._samples):
                        self._on_status(f"Listening again on {microphone.name}, after {microphone.gap_s:.1f} s.")
                    self._samples += block.shape[1]
                    yield block
        except AudioError as fault:
            if self._samples:
                self._on_warning(f"{fault}; waiting for it to come back")
            elif is_first:  # it never worked, so waiting would only hide a wrong option
                raise

    def _report_loss(self) -> None:
        lost_s = self._microphone.gap_s
        self._on_warning(f"about {lost_s:.2f} s of audio was lost, because this machine did not read it in time")
