"""The adaptive echo filter of the system's SpeexDSP library."""

import ctypes
import ctypes.util
import weakref
from functools import cache

import numpy as np

from spikewake.errors import AudioError
from spikewake.units import SAMPLE_RATE, Array

FRAME_SAMPLES, FILTER_SAMPLES = 512, 6144  # the filter spans 0.38 s of a room's echo
_SET_SAMPLING_RATE = 24  # SPEEX_ECHO_SET_SAMPLING_RATE


@cache
def library() -> ctypes.CDLL:
    if not (name := ctypes.util.find_library("speexdsp")):
        raise AudioError("cancelling echo needs the SpeexDSP library; on Debian, install libspeexdsp1")
    speex = ctypes.CDLL(name)
    speex.speex_echo_state_init_mc.restype = ctypes.c_void_p
    return speex


class EchoFilter:
    """Learns the path from each loudspeaker to each microphone."""

    def __init__(self, microphones: int, loudspeakers: int) -> None:
        speex = library()
        state = speex.speex_echo_state_init_mc(FRAME_SAMPLES, FILTER_SAMPLES, microphones, loudspeakers)
        self._state, self._microphones, self._loudspeakers = ctypes.c_void_p(state), microphones, loudspeakers
        # Not at exit, when a listening thread may still use it.
        weakref.finalize(self, speex.speex_echo_state_destroy, self._state).atexit = False
        speex.speex_echo_ctl(self._state, _SET_SAMPLING_RATE, ctypes.byref(ctypes.c_int(SAMPLE_RATE)))

    def cancel(self, heard: Array, played: Array) -> Array:
        """Takes one frame of each as [samples, channels], and gives `heard` less the echo."""
        heard = np.ascontiguousarray(heard, np.int16).reshape(FRAME_SAMPLES, self._microphones)
        played = np.ascontiguousarray(played, np.int16).reshape(FRAME_SAMPLES, self._loudspeakers)
        rest = np.empty_like(heard)
        library().speex_echo_cancellation(self._state, heard.ctypes, played.ctypes, rest.ctypes)
        return rest
