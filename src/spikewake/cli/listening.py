"""Keeps `listen` going through lost audio and a microphone that comes and goes."""

import time
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path

from spikewake.audio.samples import Block
from spikewake.cli.watch import Watch
from spikewake.errors import AudioError
from spikewake.live.clips import ClipKeeper
from spikewake.live.microphone import Microphone
from spikewake.units import SAMPLE_RATE

RETRY_S = 1


class Listening:
    def __init__(self, microphone: Microphone, watch: Watch, keep: Path | None) -> None:
        self._microphone, self._watch, self._keep = microphone, watch, keep
        self._recorded = 0  # samples, since the microphone was last opened

    def run(self) -> None:
        """Each recording has a fresh detector, so that half a word from before an absence cannot fire after it."""
        while True:
            keeper = ClipKeeper(self._keep, time.strftime("%Y%m%d-%H%M%S")) if self._keep else None
            with closing(self._recording()) as blocks:
                self._watch.run("microphone", blocks, keeper, self._unheard_s)
            self._wait_for_microphone()

    def _unheard_s(self) -> float:
        """What this recording's detector does not count: the earlier recordings, and every gap."""
        return self._microphone.elapsed_s - self._recorded / SAMPLE_RATE

    def _recording(self) -> Generator[Block, None, None]:
        microphone, is_first, self._recorded = self._microphone, not self._microphone.elapsed_s, 0
        try:
            with closing(microphone.read_blocks(self._report_loss)) as blocks:
                for block in blocks:
                    if not (is_first or self._recorded):
                        self._watch.say(f"Listening again on {microphone.name}, after {microphone.gap_s:.1f} s.")
                    self._recorded += block.shape[1]
                    yield block
        except AudioError as fault:
            if self._recorded:
                self._watch.warn(f"{fault}; waiting for it to come back")
            elif is_first:  # it never worked, so waiting would only hide a wrong option
                raise

    def _report_loss(self) -> None:
        lost_s = self._microphone.gap_s
        self._watch.warn(f"about {lost_s:.2f} s of audio was lost, because this machine did not read it in time")

    def _wait_for_microphone(self) -> None:
        while True:
            time.sleep(RETRY_S)
            with suppress(AudioError):
                return self._microphone.find_again()
