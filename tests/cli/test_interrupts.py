import contextlib
import signal
import time

import pytest

from spikewake.cli.interrupts import AGAIN_AFTER_S, insistent_interrupts


def test_a_swallowed_interrupt_comes_again_and_spares_the_cleaning_up():
    reached = []

    def work():
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        try:
            time.sleep(60)
        finally:
            time.sleep(3 * AGAIN_AFTER_S)
            reached.append("cleaned up")

    with pytest.raises(KeyboardInterrupt), insistent_interrupts():
        work()
    assert reached == ["cleaned up"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)
