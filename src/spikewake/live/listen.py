"""Spots words on a microphone, through lost audio and a device that comes and goes."""

import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from typing import NoReturn

from spikewake.audio.samples import Block
from spikewake.errors import AudioError
from spikewake.live.microphone import Microphone
from spikewake.live.spotter import KeywordSpotter, OnDetection
from spikewake.units import SAMPLE_RATE

RETRY_S = 1


def listen_forever(
    microphone: Microphone,
    spotter: KeywordSpotter,
    on_detection: OnDetection,
    on_status: Callable[[str], None],
    on_warning: Callable[[str], None],
) -> NoReturn:
    """Times count from the first sample, with every gap. Raises AudioError if the microphone never works."""
    while True:
        # Each recording is a stream of its own, so that half a word from before an absence cannot fire after it.
        recording = _Recording(microphone, on_status, on_warning)
        with closing(recording.blocks()) as blocks:
            spotter.run(blocks, time.strftime("%Y%m%d-%H%M%S"), on_detection, recording.offset_s)
        _wait_for(microphone)


class _Recording:
    """From the opening of the microphone until it fails."""

    def __init__(
        self, microphone: Microphone, on_status: Callable[[str], None], on_warning: Callable[[str], None]
    ) -> None:
        self._microphone, self._on_status, self._on_warning = microphone, on_status, on_warning
        self._samples = 0

    def offset_s(self) -> float:
        """What this recording's detector does not count: the earlier recordings, and every gap."""
        return self._microphone.elapsed_s - self._samples / SAMPLE_RATE

    def blocks(self) -> Generator[Block, None, None]:
        microphone, is_first = self._microphone, not self._microphone.elapsed_s
        try:
            with closing(microphone.read_blocks(self._report_loss)) as blocks:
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


def _wait_for(microphone: Microphone) -> None:
    while True:
        time.sleep(RETRY_S)
        with suppress(AudioError):
            return microphone.find_again()
